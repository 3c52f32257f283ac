package workload

import (
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// testimony is what the witnesses of a gang's pods add up to. It tells culprits from victims by the kind of
// each event and never by its time, so the nodes' clocks need not agree.
type testimony struct {
	// faults convict their nodes.
	faults  cause.List
	victims []string
	// lost is set if there are victims and no culprit.
	lost cause.List
	// broken holds the rules on the witness's metrics that do not hold, and gaps what had to be read and was not.
	broken, gaps cause.List
	metrics      map[string]float64
	// toolRules are the other rules.
	toolRules []*expect.Rule
}

// spreading lists the faults that leave effects on the other GPUs of an NVLink domain.
var spreading = []cause.Code{cause.NVLinkErrors, cause.NVLinkFarEnd, cause.NVLinkInterrupted, cause.SwitchFault, cause.GPUMissing, cause.GPUFault, cause.GPUMemoryErrors, cause.GPUDamaged, cause.HostFault}

// mostWitnessNotes keeps a gang of a thousand nodes within its room.
const mostWitnessNotes = 6

// testimony also copies into the outcome what is kept of each node.
func (s *observation) testimony(outcome *results.Gang) testimony {
	var t testimony
	var origins []string
	answered, stricken := false, 0
	for _, pod := range s.pods {
		record := pod.record()
		if pod.disruption != "" || pod.halted || s.down[pod.node] || (record != nil && record.Causes.Has(spreading...)) {
			origins = append(origins, pod.node)
		}
		if record != nil && isStricken(record.Account) {
			stricken++
		}
		answered = answered || (record != nil && len(record.Tray.GPUs) > 0)
	}
	for _, pod := range s.pods {
		record := pod.record()
		if record == nil {
			continue
		}
		elsewhere := slices.ContainsFunc(origins, func(node string) bool { return node != pod.node })
		// The first fault stops a gang, so two trays at once are no coincidence.
		if stricken > 1 && origins == nil && isStricken(record.Account) {
			record = withEffectsAsLoss(*record)
		}
		for _, c := range t.hear(pod.node, record.Account, elsewhere) {
			// An nvidia-smi that has never answered anywhere may be the image's fault.
			if c.Code == cause.GPUHung && !answered {
				c = cause.New(cause.GPUUnresponsive, "%s", c.Detail).At(c.Part)
			}
			t.faults = append(t.faults, c.On(s.named(pod.node)))
		}
		s.keep(outcome, pod.node, record)
	}
	if len(t.faults) > 0 {
		t.lost = nil
	} else if len(t.lost) > 0 && len(s.nodes) > 1 {
		t.lost[0].Detail = text.Count(len(t.victims), "node") + " lost traffic, and none shows a fault of its own; on " + t.victims[0] + ": " + t.lost[0].Detail
	}
	outcome.Victims = t.victims
	s.judgeRules(&t)
	return t
}

// isStricken holds for a node that has no fault of its own, and whose GPUs' state would convict it.
func isStricken(account witness.Account) bool {
	return len(account.Causes) == 0 && account.Effects.Blames(cause.Hardware) && !account.Effects.Has(cause.TrafficLost, cause.GPUHung)
}

func withEffectsAsLoss(record witness.Record) *witness.Record {
	record.Effects = cause.List{cause.New(cause.TrafficLost, "%s", record.Effects[0].Detail)}
	return &record
}

// named is how a cause names a pod's node. A once step has none.
func (s *observation) named(node string) string {
	if len(s.nodes) == 0 {
		return ""
	}
	return node
}

// hear returns what counts against one node. elsewhere says that another node has a fault that spreads, or has vanished.
func (t *testimony) hear(node string, account witness.Account, elsewhere bool) cause.List {
	lost := account.Effects.Where(func(c cause.Cause) bool { return c.Code == cause.TrafficLost })
	outside := account.Causes.Where(func(c cause.Cause) bool { return c.Code == cause.NVLinkFarEnd || c.Code == cause.NVLinkInterrupted })
	switch {
	case len(outside) > 0:
		// A link's own counters rise, and its GPU needs a reset, whoever took it down.
		return account.Causes.Where(func(c cause.Cause) bool {
			return c.Code != cause.NVLinkErrors || !slices.ContainsFunc(outside, func(down cause.Cause) bool { return down.Part.Link() == c.Part.Link() })
		})
	case account.Causes.Has(spreading...) || (!elsewhere && lost == nil):
		return account.Causes.With(account.Effects.Where(func(c cause.Cause) bool { return c.Code != cause.TrafficLost })...)
	case len(account.Effects) > 0 && len(account.Causes) == 0:
		t.victims = append(t.victims, node)
		if t.lost == nil && lost != nil {
			t.lost = cause.List{lost[0].At(cause.Part{})}
		}
	}
	return account.Causes
}

func (s *observation) keep(outcome *results.Gang, node string, record *witness.Record) {
	if seen := record.Observed; len(s.nodes) > 0 || len(seen.Unread) > 0 {
		seen.Node = node
		outcome.Witnessed = append(outcome.Witnessed, seen)
	}
	for _, note := range record.Notes {
		if len(outcome.Notes) < mostWitnessNotes {
			outcome.Notes = appendNew(outcome.Notes, s.on(node, "", note).Detail)
		}
	}
}

// overrule puts the witness's evidence before how the gang ended, which a fault of the hardware explains.
// It returns nil if neither stands in the way of a pass.
func (t testimony) overrule(ending *ruling, tool toolOutput) *ruling {
	var rest cause.List
	if ending != nil && !ending.byWitness {
		rest = ending.causes
	}
	ofVictim := func(c cause.Cause) bool {
		return slices.Contains(t.victims, c.Node) || (c.Node == "" && c.Code == cause.NVLinkFault)
	}
	switch {
	case len(t.faults) > 0:
		// What the tool found by itself stands, unless the witness says the same.
		own := tool.causes.Where(func(c cause.Cause) bool {
			same := func(fault cause.Cause) bool {
				return fault.Code == c.Code && fault.Part.ID == c.Part.ID && (c.Node == "" || fault.Node == c.Node)
			}
			stands := c.Blame == cause.Hardware || (tool.complete && c.IsFault())
			return stands && !ofVictim(c) && !slices.ContainsFunc(t.faults, same)
		})
		return ruled(t.faults.With(own...).With(t.broken.On("")...)...)
	case len(t.lost) > 0 && (rest == nil || len(rest.Faults()) > 0):
		// The peers of a pod that was evicted lose traffic too, and that stays an error.
		return ruled(t.lost.With(rest.Where(func(c cause.Cause) bool { return !ofVictim(c) })...)...)
	case ending == nil && len(t.broken) > 0:
		return ruled(t.broken...)
	case len(rest.Faults()) > 0:
		// A peer's crash leaves Xids on a healthy node too.
		ending.causes = rest.With(t.broken.On("")...)
	}
	return ending
}
