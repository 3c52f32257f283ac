package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// readRecipe reads a file, or standard input for "-". It stops just past the size limit, which the compiler then reports.
func readRecipe(c *cli.Context, name string) (compile.Source, error) {
	input := c.App.Reader
	if name == "-" {
		name = "<stdin>"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return compile.Source{}, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return compile.Source{}, fmt.Errorf("%s is a directory; name the files in it, as in %s", name, filepath.Join(name, "*.yaml"))
		}
		input = file
	}
	data, err := io.ReadAll(io.LimitReader(input, yamltree.MaxFileBytes+1))
	return compile.Source{Name: name, Data: data}, err
}
