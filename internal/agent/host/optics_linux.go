package host

import (
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/mlxlink"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
)

func testOptics(sys string, ignored []string, out io.Writer) (failure error) {
	program, err := exec.LookPath("mlxlink")
	if err != nil {
		program, err = exec.LookPath("mstlink")
	}
	if err != nil {
		return unfitf("the image has neither mlxlink nor mstlink on its PATH; the check's own image, nic-configuration-operator-daemon, has both")
	}
	links := rdma.Links(filepath.Join(sys, "class/infiniband"), ignored)
	if len(links) == 0 {
		return unfitf("the pod sees no RDMA port that is not in SEATRIAL_IGNORE_PORTS; check the adapters' driver, or skip the check")
	}
	for _, link := range links {
		fmt.Fprintln(out, mlxlink.Heading(link))
		if link.Spare {
			continue
		}
		cmd := exec.Command(program, "-d", link.Address, "-m", "-c", "--json")
		report, err := cmd.CombinedOutput()
		fmt.Fprintf(out, "%s\n", report)
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("%s failed on %s: %w", filepath.Base(program), link.Device, err))
		}
	}
	fmt.Fprintln(out, evidence.ClosingLine)
	return failure
}
