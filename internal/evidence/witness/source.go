// Package witness is what a node shows of itself while a check runs: its kernel log, its GPUs' state and its error counters.
// The sources are in folders beside this one, and the agent reads them.
package witness

import (
	"context"
	"errors"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// Source is one thing to read. Its first reading is the baseline of the later ones. It is not safe for concurrent use.
type Source interface {
	// Read takes a reading. An error means that the source went unread this time, which is never the same as clean.
	Read(ctx context.Context) (Reading, error)
}

// ErrAbsent is a source's answer on a node that has nothing of its kind, such as one without RDMA ports.
var ErrAbsent = errors.New("the node has none")

// SMI runs nvidia-smi. It returns what that printed, even beside an error.
type SMI func(ctx context.Context, args ...string) ([]byte, error)

// Reading is what a source shows now, and all that it has shown since its first reading.
type Reading struct {
	Account
	// Tray and Gauges hold the source's share, if it has one.
	Tray   Tray
	Gauges Gauges
	// Values put the present reading into lines for a vendor. The first and the last are kept.
	Values []string
	// Events are the lines that are new since the reading before.
	Events []string
}

// Account is the judgement of what happened on one node. Its causes name parts, but no node.
type Account struct {
	// Causes are faults of this node.
	Causes cause.List `json:"causes,omitempty"`
	// Effects are what a fault elsewhere in the NVLink domain leaves on a healthy node too, such as a GPU that needs a reset.
	// They count against the node only if nothing else explains them.
	Effects cause.List `json:"effects,omitempty"`
	// Notes are worth a look, and fail nothing.
	Notes   []string           `json:"notes,omitempty"`
	Metrics map[string]float64 `json:"metrics,omitempty"`
}
