// Package gpustate judges what nvidia-smi -q -x says of a node's GPUs.
package gpustate

import (
	"context"
	"errors"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/witness"
)

type source struct{}

// NewSource watches the GPUs.
func NewSource(smi witness.SMI, now func() time.Time) witness.Source { return source{} }

func (source) Read(context.Context) (witness.Reading, error) {
	return witness.Reading{}, errors.ErrUnsupported
}
