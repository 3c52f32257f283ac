package certificate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// The reasons why some runs cannot be joined.
var (
	ErrNoAcceptance = errors.New("none of these is an acceptance run, which no parameter narrows and which gets as far as its nodes; give that run too")
	ErrOtherCluster = errors.New("one document covers one cluster")
)

// run is a stored run with its verdict, indexed.
type run struct {
	*results.Header
	stored   *results.Run
	decision *verdict.Decision
	attempts map[results.AttemptID]*results.Attempt
	measures map[measured][]*history.Measure
	// tooSlow holds the outliers that failed the run.
	tooSlow map[measured]results.Outlier
	charges map[string][]verdict.Charge
	// records gives the hardware that each node was.
	records map[string]*record.Tray
}

// measured is what a measure is of: a node's parts, or a gang. A gang is known by its first node, unless it is alone in its rack.
type measured struct {
	check, rack, node string
	parts             bool
}

func measuredOf(kind results.Kind, subject results.Subject) measured {
	if subject.Node != "" {
		subject.Rack = ""
	}
	return measured{kind.Check, subject.Rack, subject.Node, kind.PartKind != ""}
}

func newRun(stored *results.Run) *run {
	r := &run{
		Header: &stored.Header, stored: stored, decision: verdict.Decide(stored),
		attempts: map[results.AttemptID]*results.Attempt{}, measures: map[measured][]*history.Measure{}, tooSlow: map[measured]results.Outlier{},
	}
	r.charges = map[string][]verdict.Charge{}
	for _, bad := range r.decision.BadNodes {
		r.charges[bad.Node] = bad.Charges()
	}
	for i, attempt := range stored.Attempts {
		r.attempts[attempt.AttemptID] = &stored.Attempts[i]
	}
	for i, m := range r.decision.Measures {
		of := measuredOf(m.Kind, m.Subject)
		r.measures[of] = append(r.measures[of], &r.decision.Measures[i])
	}
	for _, o := range slices.Backward(r.decision.Outliers) {
		if o.Fails {
			r.tooSlow[measuredOf(o.Kind, o.Subject)] = o
		}
	}
	return r
}

// arrange puts the runs in order of their starts, and finds the acceptance run. Of two copies of a run it keeps the one that was saved later.
func arrange(stored []*results.Run) (runs []*run, acceptance *run, err error) {
	stored = slices.Clone(stored)
	slices.SortStableFunc(stored, func(a, b *results.Run) int {
		return cmp.Or(a.Header.Started.Compare(b.Header.Started), cmp.Compare(a.Header.UID, b.Header.UID), len(b.Attempts)-len(a.Attempts), endOf(b).Compare(endOf(a)))
	})
	for _, each := range slices.CompactFunc(stored, func(a, b *results.Run) bool { return a.Header.UID == b.Header.UID }) {
		runs = append(runs, newRun(each))
	}
	isWhole := func(r *run) bool { return !r.Parameters.Partial() && r.stored.Survey != nil }
	// An earlier nightly, given for the fault that it found, must not lower the bar to its own checks.
	at := slices.IndexFunc(runs, func(r *run) bool { return isWhole(r) && !r.Outline.Scheduled })
	if at < 0 {
		at = slices.IndexFunc(runs, isWhole)
	}
	if at < 0 {
		return nil, nil, ErrNoAcceptance
	}
	if stranger := strangerTo(runs[at], runs); stranger != nil {
		return nil, nil, fmt.Errorf("%w, and run %s shares no Node object with run %s; leave one of them out", ErrOtherCluster, stranger.Name, runs[at].Name)
	}
	return runs, runs[at], nil
}

func endOf(stored *results.Run) time.Time {
	if stored.Ending == nil {
		return time.Time{}
	}
	return stored.Ending.Finished
}

// strangerTo finds a run that no chain of shared Node objects ties to the acceptance run. Names prove nothing, since every site has a tray-07.
func strangerTo(acceptance *run, runs []*run) *run {
	known := acceptance.nodeUIDs()
	// A run that never saw a node can prove nothing either.
	apart := slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return r == acceptance || r.stored.Survey == nil })
	for before := 0; before != len(apart); {
		before = len(apart)
		apart = slices.DeleteFunc(apart, func(r *run) bool {
			own := r.nodeUIDs().UnsortedList()
			if !known.HasAny(own...) {
				return false
			}
			known.Insert(own...)
			return true
		})
	}
	return cmp.Or(apart...)
}

func (r *run) nodeUIDs() sets.Set[string] {
	uids := sets.New(r.Landmarks...)
	for _, node := range r.decision.Nodes {
		uids.Insert(node.UID)
	}
	return uids.Delete("")
}

// terms gives those of each check that the run reached.
func (r *run) terms() map[string]*plan.Terms {
	terms := map[string]*plan.Terms{}
	for _, attempt := range r.stored.Attempts {
		terms[attempt.Step] = cmp.Or(terms[attempt.Step], attempt.Terms)
	}
	return terms
}

func (r *run) unfinished() bool { return r.decision.Verdict == results.RunUnfinished }

// doubt says why none of the run's passes counts. Its failures always do.
func (r *run) doubt() string {
	switch ending := r.stored.Ending; {
	case r.unfinished():
		return "that run has not finished"
	case r.stored.Survey == nil:
		return "that run found no nodes"
	case r.stored.Capture == nil || ending.CapturePhase != results.PhaseSucceeded:
		return "that run's capture step failed, so a swap would have gone unseen"
	case ending.Comparison != nil && len(ending.Comparison.Problems) > 0:
		return "in that run " + ending.Comparison.Problems[0]
	case ending.Comparison != nil && ending.Comparison.DriftCount > len(ending.Comparison.Drift) && r.decision.FailsOnOutliers():
		return "in that run more speeds had drifted than it could list"
	}
	return ""
}

// namesRacksAs reports whether a rack has the same name in both runs. The groups of a fleet without racks depend on the recipe's target.
func (r *run) namesRacksAs(other *run) bool {
	label := r.Outline.Target.RackLabel
	grouped := label == "" && slices.ContainsFunc(r.stored.Racks(), func(rack fleet.Rack) bool { return rack.Clique == "" })
	return r.Recipe == other.Recipe || label == other.Outline.Target.RackLabel && !grouped
}

// lists reports whether the run would have listed any node that a rack had.
func (r *run) lists(rack string) bool {
	return r.stored.Survey != nil && (!r.Parameters.Narrows() || slices.Contains(r.Parameters.Racks, rack))
}
