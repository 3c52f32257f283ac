package parse

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const maxLineBytes = 64 << 10

// Read streams a saved log through p. A line longer than 64 KiB arrives in pieces.
func Read(p Parser, r io.Reader) (Evidence, error) {
	lines := bufio.NewReaderSize(r, maxLineBytes)
	for {
		line, err := lines.ReadSlice('\n')
		if len(line) > 0 {
			p.Line(bytes.TrimSuffix(line, []byte("\n")))
		}
		if errors.Is(err, io.EOF) {
			return p.Finish(), nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return Evidence{}, fmt.Errorf("reading the log: %w", err)
		}
	}
}

// launcherTag matches what mpirun --tag-output and torchrun put before a line.
var launcherTag = pattern(`^\[(?:[^\]\s]+,\d+\]<std(?:out|err)>|(?:rank|default)\d+\]):`)

// texts yields what a tool wrote on a line, trimmed and without colours or launcher tags.
// A carriage return separates texts, as when a progress bar is overwritten.
func texts(line []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text := range strings.SplitSeq(ansi.Strip(string(line)), "\r") {
			if text = untag(text); text != "" && !yield(text) {
				return
			}
		}
	}
}

func untag(text string) string {
	for {
		text = strings.TrimSpace(text)
		if !strings.HasPrefix(text, "[") {
			return text
		}
		tag := launcherTag().FindString(text)
		if tag == "" {
			return text
		}
		text = text[len(tag):]
	}
}

// measurement reads a finite number that is not negative.
func measurement(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && finite(value) && value >= 0
}

func startsWithDigit(text string) bool {
	return text != "" && text[0] >= '0' && text[0] <= '9'
}

// integer reads digits that a pattern has already matched and limited in length.
func integer(digits string) int {
	value, _ := strconv.Atoi(digits)
	return value
}
