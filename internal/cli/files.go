package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// readInput hands a file, or standard input for "-", to read.
func readInput[T any](c *cli.Context, name string, read func(name string, input io.Reader) (T, error)) (none T, _ error) {
	if name == "-" {
		return read("<stdin>", c.App.Reader)
	}
	file, err := os.Open(name)
	if err != nil {
		return none, err
	}
	defer file.Close()
	return read(name, file)
}

// readRecipe stops just past the size limit, which the compiler then reports.
func readRecipe(name string, input io.Reader) (compile.Source, error) {
	data, err := io.ReadAll(io.LimitReader(input, yamltree.MaxFileBytes+1))
	if errors.Is(err, syscall.EISDIR) {
		err = fmt.Errorf("%s is a directory; name the files in it, as in %s", name, filepath.Join(name, "*.yaml"))
	}
	return compile.Source{Name: name, Data: data}, err
}
