// Package counters judges the error counters of NVLink, RDMA ports and PCIe by their increase.
package counters

import (
	"context"
	"errors"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/witness"
)

type source struct{}

// NVLink watches nvidia-smi nvlink -e.
func NVLink(smi witness.SMI) witness.Source { return source{} }

// Ports watches the RDMA ports under sys, which is /sys. ignored holds the words of SEATRIAL_IGNORE_PORTS.
func Ports(sys string, now func() time.Time, ignored []string) witness.Source { return source{} }

// PCIe watches the AER totals of the GPUs and NICs under sys, which is /sys.
func PCIe(sys string, now func() time.Time) witness.Source { return source{} }

func (source) Read(context.Context) (witness.Reading, error) {
	return witness.Reading{}, errors.ErrUnsupported
}
