// Package cli is the seatrial command. Each subcommand has a file of its own.
package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/version"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// The exit codes of the command.
const (
	exitOK           = 0
	exitFailed       = 1 // a bad recipe or a failed verdict
	exitUsage        = 2
	exitCouldNotTest = 3
)

func commands() []*cli.Command {
	return []*cli.Command{
		demoCommand(),
		initCommand(),
		runCommand(),
		watchCommand(),
		generateCommand(),
		planCommand(),
		catalogCommand(),
		judgeCommand(),
		imagesCommand(),
		reportCommand(),
		statusCommand(),
		historyCommand(),
		certifyCommand(),
		baselineCommand(),
		dismissCommand(),
		convertCommand(),
		doctorCommand(),
		schemaCommand(),
		completionCommand(),
		versionCommand(),
	}
}

const overview = `To start, see a report with no cluster. Then write a recipe that fits yours, which needs Argo Workflows and Seatrial's chart, and run it.

   seatrial demo
   seatrial init --runner-image registry.example.com/seatrial-runner:0.1.0
   seatrial doctor acceptance.yaml        # what the cluster lacks
   seatrial plan acceptance.yaml --live   # what would run, and for how long
   seatrial run acceptance.yaml

Flags may follow the file name. Results go to standard output, and notices to standard error.
The exit code is 0 for success, 1 for a bad recipe or a failed verdict, 2 for wrong usage, and 3 for "could not test".`

// Main runs the command and returns its exit code. As in os.Args, args[0] is the program's name.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	app := &cli.App{
		Name:           "seatrial",
		HelpName:       "seatrial",
		Usage:          "prove a GPU cluster fit for work, with Argo Workflows",
		Description:    overview,
		Version:        version.Version,
		Commands:       commands(),
		Action:         unknownCommand,
		Reader:         stdin,
		Writer:         stdout,
		ErrWriter:      stderr,
		OnUsageError:   onUsageError,
		ExitErrHandler: func(*cli.Context, error) {}, // the default one calls os.Exit
		// A value such as an expectation may hold commas.
		DisableSliceFlagSeparator: true,
	}
	for _, command := range app.Commands {
		command.OnUsageError = onUsageError
		command.HideHelpCommand = true // or a file named "help" could not be given
		for _, flag := range command.Flags {
			if toggle, ok := flag.(*cli.BoolFlag); ok {
				toggle.DisableDefaultText = true // every one is off by default
			}
		}
	}
	args, err := flagsFirst(app, args)
	if err == nil {
		err = app.Run(args)
	}
	return exitCodeOf(err, stderr)
}

// exitError is an error that chooses the exit code. Without a cause it prints nothing.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }
func (e exitError) Unwrap() error { return e.cause }

func usageErrorf(c *cli.Context, format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf("%w (see `%s --help`)", fmt.Errorf(format, args...), c.Command.HelpName)}
}

func onUsageError(c *cli.Context, err error, _ bool) error { return usageErrorf(c, "%w", err) }

func unknownCommand(c *cli.Context) error {
	var names []string
	for _, command := range c.App.VisibleCommands() {
		names = append(names, command.Name)
	}
	if !c.Args().Present() {
		cli.HelpPrinter(c.App.ErrWriter, cli.AppHelpTemplate, c.App)
		return exitError{code: exitUsage}
	}
	return usageErrorf(c, "%s", yamltree.Unknown("command", c.Args().First(), names))
}

// exitCodeOf prints an error and returns the exit code that goes with it.
func exitCodeOf(err error, stderr io.Writer) int {
	if err == nil {
		return exitOK
	}
	exit := exitError{exitFailed, err}
	if _, fromHelp := errors.AsType[cli.ExitCoder](err); fromHelp {
		exit.code = exitUsage
	}
	errors.As(err, &exit)
	if _, positioned := errors.AsType[yamltree.Errors](err); positioned {
		fmt.Fprintln(stderr, err) // as editors expect it, with the file's name first
	} else if exit.cause != nil {
		fmt.Fprintln(stderr, "seatrial:", err)
	}
	return exit.code
}
