package host

import (
	"flag"
	"io"
	"os"
	"strings"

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
		return testDisk("/sys", *folder, load, out)
	case "memory":
		load, err := parseLoad(flags, args)
		if err != nil {
			return err
		}
		return testMemory("/sys", load, out)
	case "optics":
		if err := parse(flags, args); err != nil {
			return err
		}
		return testOptics("/sys", strings.Fields(os.Getenv("SEATRIAL_IGNORE_PORTS")), out)
	}
	return unfitf("there is no check %q of the host", check)
}
