package text

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// MaxLine is the longest piece that EachLine hands over.
const MaxLine = 64 << 10

// EachLine calls visit with every line, without its newline, and with the pieces of a longer one.
// whole is false for a piece that no newline ended. The slice is reused.
func EachLine(r io.Reader, visit func(line []byte, whole bool)) error {
	reader := bufio.NewReaderSize(r, MaxLine)
	for {
		line, err := reader.ReadSlice('\n')
		if len(line) > 0 {
			visit(bytes.CutSuffix(line, []byte("\n")))
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}
