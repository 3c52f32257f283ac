package results

import (
	"fmt"
	"math"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
)

// Kind is what two measures must share to be compared.
type Kind struct {
	Check  string `json:"check"`
	Metric string `json:"metric"`
	// GangNodes and GangRacks are 0 for several, if a part's value does not depend on how many.
	GangNodes     int            `json:"gangNodes"`
	GangRacks     int            `json:"gangRacks"`
	MessageBytes  int64          `json:"messageBytes,omitempty"`
	PartKind      cause.PartKind `json:"partKind,omitempty"`
	Model         string         `json:"model,omitempty"`
	LowerIsBetter bool           `json:"lowerIsBetter,omitempty"`
}

// Tolerance is the run's share, or the metric's own scatter if that is wider.
func (k Kind) Tolerance(share float64) float64 { return max(share, formats.Scatter(k.Metric)) }

// FailingShare is the shortfall past which an outlier fails. It is 0 if none does.
func (k Kind) FailingShare(limits plan.Outliers) float64 {
	return k.Tolerance(limits.Share()) * (limits.FailingShare() / limits.Share())
}

// Better says which way the metric improves.
func (k Kind) Better() plan.Better {
	if k.LowerIsBetter {
		return plan.Lower
	}
	return plan.Higher
}

// WorseSide is where a worse value lies: "below" or "above".
func (k Kind) WorseSide() string {
	if k.LowerIsBetter {
		return "above"
	}
	return "below"
}

// Subject is what was measured: a node or one of its parts, a rack, some nodes of a rack or of the fleet, or, if it is empty, the fleet.
type Subject struct {
	Rack string `json:"rack,omitempty"`
	// Node is the one node, or the first of some.
	Node string `json:"node,omitempty"`
	// Hardware is set along with Node, and changes when a tray is swapped.
	Hardware string `json:"hardware,omitempty"`
	// GPUSet changes when one of its GPUs is swapped. It is empty if the witness did not see them, and then matches any.
	GPUSet string     `json:"gpuSet,omitempty"`
	Part   cause.Part `json:"part,omitzero"`
}

// Reference is what an outlier was compared with.
type Reference string

// The references.
const (
	Peers      Reference = "peers"
	Baseline   Reference = "baseline"
	RecentRuns Reference = "recent runs"
)

// Outlier is a gang or a part that passed, but was worse than its reference by more than the tolerance.
type Outlier struct {
	Kind
	Subject
	Value    float64   `json:"value"`
	Expected float64   `json:"expected"`
	Against  Reference `json:"against"`
	// Fails is decided along with the run's verdict. Other outliers only warn.
	Fails bool `json:"fails,omitempty"`
	// Shared marks a part that lags alike on every node of its rack or of the run, which makes no node bad.
	Shared bool `json:"shared,omitempty"`
}

// Shortfall is how far the value lies from the expected one, in percent. It is infinite if that is 0.
func (o Outlier) Shortfall() float64 { return 100 * math.Abs(1-o.Value/o.Expected) }

// Distance puts the shortfall into words with so many decimals, as in "12.5% below".
func (o Outlier) Distance(decimals int) string {
	if math.IsInf(o.Shortfall(), 0) {
		return o.WorseSide()
	}
	return fmt.Sprintf("%.*f%% %s", decimals, o.Shortfall(), o.WorseSide())
}

// Comparison is what the verdict step learned from other runs. It is stored, since those runs come and go.
type Comparison struct {
	// Baseline is the name of the pinned run that was used.
	Baseline string `json:"baseline,omitempty"`
	// Drift and Overdue hold the worst cases only; the counts are of them all.
	Drift        []Outlier `json:"drift,omitempty"`
	DriftCount   int       `json:"driftCount,omitempty"`
	Overdue      []Overdue `json:"overdue,omitempty"`
	OverdueCount int       `json:"overdueCount,omitempty"`
	// KnownBad holds the first of the trays whose records have open faults, and KnownBadCount counts them all.
	KnownBad      []KnownBad `json:"knownBad,omitempty"`
	KnownBadCount int        `json:"knownBadCount,omitempty"`
	// Problems keep the run from being green; Notices do not.
	Problems []string `json:"problems,omitempty"`
	Notices  []string `json:"notices,omitempty"`
}

// Overdue is a node that has gone untested for longer than target.testedWithin.
type Overdue struct {
	Node string `json:"node"`
	// Since is its last test or, if it has never had one, when it was first seen.
	Since time.Time `json:"since"`
	Never bool      `json:"never,omitempty"`
}

// Sighting is what a recipe remembers of a node, beyond the runs that it keeps. Times are Unix seconds.
type Sighting struct {
	Hardware string `json:"hardware"`
	First    int64  `json:"first"`
	Last     int64  `json:"last"`
	Tested   int64  `json:"tested,omitempty"`
}

// Sightings is indexed by the node's name.
type Sightings map[string]Sighting
