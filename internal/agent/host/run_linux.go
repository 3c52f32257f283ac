package host

import (
	"flag"
	"io"

	"github.com/seatrial/seatrial/internal/evidence/fio"
)

func run(check string, args []string, out io.Writer) error {
	flags := flag.NewFlagSet(check, flag.ContinueOnError)
	switch check {
	case "disk":
		folder := flags.String("folder", fio.Scratch, "")
		load, err := parseLoad(flags, args)
		if err != nil {
			return err
		}
		return testDisk(*folder, load, out)
	case "memory":
		load, err := parseLoad(flags, args)
		if err != nil {
			return err
		}
		return testMemory("/sys", load, out)
	}
	return unfitf("there is no check %q of the host", check)
}
