package results

import (
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
)

// IsFormat1 reports whether the run began under format 1. Such a run keeps the verdicts that it had:
// its failures have no causes and its attempts no SameInRack, so the rules that rest on those pass it by.
func (h *Header) IsFormat1() bool { return h.Format < 2 }

// Format1Speeds are the only metrics that a run of format 1 compared, whatever names later parsers have brought.
var Format1Speeds = []string{"avgTFLOPsPerGPU", "busBandwidthGBps", "minDeviceToDeviceGBps", "minDeviceToHostGBps", "minHostToDeviceGBps"}

// Migrate says in today's terms what a run of format 1 meant. It leaves a later run as it is.
func (r *Run) Migrate() {
	if !r.Header.IsFormat1() {
		return
	}
	outliers := &r.Header.Outline.Outliers
	outliers.OnlyWarn = !outliers.Fail

	// These are the reasons that something is decided by.
	codes := map[string]cause.Code{
		"cordoned": cause.NodeCordoned, "the node has left the cluster": cause.NodeGone, "the node was replaced under the same name": cause.NodeReplaced,
	}
	causesOf := func(reason string) cause.List {
		if code, known := codes[reason]; known {
			return cause.List{cause.New(code, "%s", reason)}
		}
		return nil
	}
	var excluded [][]fleet.Exclusion
	if r.Survey != nil {
		excluded = append(excluded, r.Survey.LeftOut)
	}
	if r.Capture != nil {
		excluded = append(excluded, r.Capture.Changed)
	}
	for _, nodes := range excluded {
		for i := range nodes {
			nodes[i].Causes = causesOf(nodes[i].Reason)
		}
	}
	for _, attempt := range r.Attempts {
		for i := range attempt.Gangs {
			attempt.Gangs[i].Causes = causesOf(attempt.Gangs[i].Reason)
		}
	}
}
