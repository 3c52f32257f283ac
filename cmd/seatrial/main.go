// Command seatrial compiles recipes into Argo WorkflowTemplates that prove a GPU cluster fit for work.
package main

import (
	"os"

	"github.com/seatrial/seatrial/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
