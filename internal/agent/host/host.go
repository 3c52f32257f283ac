// Package host drives the checks of a tray's disk, memory and optics, inside their pods.
package host

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Command is the runner binary's command for these checks.
const Command = "host"

// unfit is why a pod cannot make a fair test. It says nothing of the hardware.
type unfit struct{ error }

func unfitf(format string, args ...any) error { return unfit{fmt.Errorf(format, args...)} }

// load is how much a check moves, and for how long.
type load struct {
	bytes    int64
	duration time.Duration
}

const mebibyte = 1 << 20

// Main runs the check that args name, and returns its exit code.
func Main(args []string, out io.Writer) int {
	err := unfitf("expected the name of a check")
	if len(args) > 0 {
		err = run(args[0], args[1:], out)
	}
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(unfit)):
		fmt.Fprintln(out, "SEATRIAL_UNTESTED", err)
	default:
		fmt.Fprintf(out, "%s: %v\n", args[0], err)
	}
	return 1
}

// parseLoad adds the flags of a load to a check's own, and reads them all.
func parseLoad(flags *flag.FlagSet, args []string) (load, error) {
	size, seconds := flags.String("size", "", ""), flags.Int("seconds", 0, "")
	if err := parse(flags, args); err != nil {
		return load{}, err
	}
	quantity, err := resource.ParseQuantity(*size + "i") // K, M and G are powers of 1024
	if err != nil || quantity.Value() < 4*mebibyte || *seconds < 1 {
		return load{}, unfitf("expected a size of at least 4M and at least 1 second, found %q and %d", *size, *seconds)
	}
	return load{bytes: quantity.Value() / mebibyte * mebibyte, duration: time.Duration(*seconds) * time.Second}, nil
}

func parse(flags *flag.FlagSet, args []string) error {
	flags.SetOutput(io.Discard)
	if err := flags.Parse(args); err != nil {
		return unfit{err}
	}
	if flags.NArg() > 0 {
		return unfitf("the check takes no argument such as %q; remove its args", flags.Arg(0))
	}
	return nil
}
