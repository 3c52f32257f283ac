// Package record keeps what is known of each tray across runs and recipes. It follows the hardware, not the node's name, and does no I/O.
// The JSON of its types is a stored format: fields may be added, never changed.
package record

import (
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// What a record keeps at most. Past a limit the oldest go, but never an open fault.
const (
	mostResults = 64
	mostTrends  = 24
	mostSwaps   = 24
	mostClosed  = 12
	mostCauses  = 8
	mostValues  = 16
	mostNICs    = 32
	longestText = 300
)

// Records is the trays of a namespace, in the order in which they were first seen. The zero value has none.
type Records struct{ Trays []*Tray }

// Tray is the record of one tray.
type Tray struct {
	// ID stays the same whatever happens to the tray.
	ID string `json:"id"`
	// Node is its name now or, once it is Gone, its last. Cluster is the target.kubeconfigSecret of the runs that saw it.
	Node    string `json:"node"`
	Cluster string `json:"cluster,omitempty"`
	// Machine is the firmware's UUID. It is empty if that is unknown, or the same on other nodes.
	Machine string `json:"machine,omitempty"`
	Rack    string `json:"rack,omitempty"`
	// Seen is when it was last found under its name, and Gone when it was found to have left the cluster, or to have been replaced.
	Seen time.Time `json:"seen"`
	Gone time.Time `json:"gone,omitzero"`
	// Service is as the last Locate found it.
	Service fleet.Service `json:"service,omitempty"`

	// Parts is its place, parts and firmware as the witness last read them, at the time Read.
	Parts witness.Tray `json:"parts,omitzero"`
	Read  time.Time    `json:"read,omitzero"`
	// Facts are the serials and versions that checks recorded, for a tray whose GPUs the witness has never read.
	Facts map[string]string `json:"facts,omitempty"`
	Swaps []Swap            `json:"swaps,omitempty"`

	// Tested is the last time that a check came to a verdict on it, and TestedBy that run's recipe.
	Tested   results.Occasion `json:"tested,omitzero"`
	TestedBy string           `json:"testedBy,omitempty"`
	// Covered is the start of the last run in which all of a recipe's checks did so.
	Covered time.Time `json:"covered,omitzero"`
	// Proven says that its present parts have passed every node and rack check of some recipe, which put all its GPUs under load.
	Proven bool `json:"proven,omitempty"`
	// Prover is the last run that took it in, of a recipe that can prove a tray.
	Prover Prover `json:"prover,omitzero"`
	// Faults are the open ones, and Closed the latest of the others. Both are oldest first.
	Faults []results.Fault `json:"faults,omitempty"`
	Closed []Closed        `json:"closed,omitempty"`

	// Past is most of a record's size, so the store reads it only when it is asked for.
	Past Past `json:"past,omitzero"`
}

// Prover is the start of a run, and its recipe.
type Prover struct {
	results.Occasion
	Recipe string `json:"recipe"`
}

// Past is a tray's results and trends.
type Past struct {
	// Results has the last of each check of each recipe.
	Results []Result `json:"results,omitempty"`
	Trends  []Trend  `json:"trends,omitempty"`
}

// Result is what one check made of a tray. One that came to no verdict never takes the place of one that did.
type Result struct {
	Recipe string     `json:"recipe"`
	Check  string     `json:"check"`
	Scope  plan.Scope `json:"scope"`
	results.Occasion
	Verdict results.NodeVerdict `json:"verdict"`
	// Values are the gang's metrics or, for one that is measured part by part, the value of the tray's worst part.
	Values map[string]float64 `json:"values,omitempty"`
	// Rigor is the check's, less what the witness could not read.
	Rigor plan.Rigor `json:"rigor,omitzero"`
	// Flaky marks a pass right after a failure, with no verdict between them. It answers no other run's fault.
	Flaky bool `json:"flaky,omitempty"`
	// Named says that the run named its nodes, and Compared that most of the nodes that the check measured were not known to be slow.
	Named    bool `json:"named,omitempty"`
	Compared bool `json:"compared,omitempty"`
}

// Passed holds for a slow pass too, unless that failed the run.
func (r Result) Passed() bool {
	return r.Verdict == results.NodePassed || r.Verdict == results.NodeSlow
}

// Swap is a part that took the place of another. A NIC's Serial is its GUID.
// For a whole tray both parts are of the kind host, with the firmware's UUID and the GPUs' serials.
type Swap struct {
	// Occasion is when it was noticed. It has no run if Locate did so.
	results.Occasion
	Old cause.Part `json:"old"`
	New cause.Part `json:"new"`
	// Replaces is the ID of the old tray's record, if a whole tray was swapped.
	Replaces string `json:"replaces,omitempty"`
}

// Closure is how a fault was closed.
type Closure string

// The closures.
const (
	ByPass Closure = "passed"
	BySwap Closure = "replaced"
	ByHand Closure = "dismissed"
)

// Closed is a fault that no longer counts.
type Closed struct {
	results.Fault
	How Closure `json:"how"`
	// By has no run for a fault that was dismissed, and Note is then the operator's reason.
	By   results.Occasion `json:"by"`
	Note string           `json:"note,omitempty"`
}

// Standing says whether a tray is fit.
type Standing string

// The standings.
const (
	// Bad is a tray with an open fault, and Suspect one whose open faults lack proof.
	Bad     Standing = "bad"
	Suspect Standing = "suspect"
	// Unproven is a tray with no open fault that is not Proven: it is new, has a new part, or was tested only in part or without load.
	Unproven Standing = "unproven"
	Good     Standing = "good"
)

// Standings lists them, the worst first.
var Standings = []Standing{Bad, Suspect, Unproven, Good}

// Standing says nothing of whether the tray is still there.
func (t *Tray) Standing() Standing {
	switch {
	case slices.ContainsFunc(t.Faults, func(f results.Fault) bool { return !f.Suspect }):
		return Bad
	case len(t.Faults) > 0:
		return Suspect
	case !t.Proven:
		return Unproven
	}
	return Good
}

// Present reports whether the tray is in the cluster, as far as is known.
func (t *Tray) Present() bool { return t.Gone.IsZero() }

// ByNode indexes the trays that are present in a cluster, which is "" for the workflow's own.
func (r *Records) ByNode(cluster string) map[string]*Tray {
	index := map[string]*Tray{}
	for _, tray := range r.Trays {
		if tray.Present() && tray.Cluster == cluster {
			index[tray.Node] = tray
		}
	}
	return index
}

// Named lists the trays that have a node's name, or had it when they left, in any cluster. Those that are present come first, and then the latest.
func (r *Records) Named(node string) []*Tray {
	named := slices.DeleteFunc(slices.Clone(r.Trays), func(t *Tray) bool { return t.Node != node })
	slices.SortStableFunc(named, likeliestFirst)
	return named
}

func likeliestFirst(a, b *Tray) int {
	switch {
	case a.Present() == b.Present():
		return b.Seen.Compare(a.Seen)
	case a.Present():
		return -1
	}
	return 1
}

// latest keeps the end of a list.
func latest[T any](list []T, most int) []T { return list[max(0, len(list)-most):] }
