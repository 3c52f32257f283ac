package verdict_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// story is a run on racks r1 (a to d) and r2 (e, f), whose attempts follow one another.
type story struct{ *results.Run }

func newStory(checks ...string) story {
	run := &results.Run{
		Header: results.Header{Format: results.Version, Outline: plan.Outline{Hardware: plan.Hardware{GPU: "gb300"}}},
		Survey: &fleet.Survey{Targeted: 6}, Capture: &results.Capture{},
		Ending: &results.Ending{MainPhase: results.PhaseSucceeded, CapturePhase: results.PhaseSucceeded, Comparison: &results.Comparison{}},
		Lanes: []fleet.Lane{{Racks: []fleet.Rack{
			{Name: "r1", Nodes: []fleet.Identity{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d"}}},
			{Name: "r2", Nodes: []fleet.Identity{{Name: "e"}, {Name: "f"}}},
		}}},
	}
	for _, check := range checks {
		run.Header.Outline.Checks = append(run.Header.Outline.Checks, plan.Summary{Name: check, Scope: plan.ScopeRack})
	}
	return story{run}
}

// attempt takes gangs as in "abcd ef". Each gets the causes that name its nodes, and the first those that name none.
func (s story) attempt(check, gangs string, causes ...cause.Cause) *results.Attempt {
	started := time.Unix(int64(1000*(len(s.Attempts)+1)), 0)
	attempt := results.Attempt{AttemptID: results.AttemptID{Step: check, Number: 1}, Started: started, Finished: started.Add(time.Minute)}
	for _, earlier := range s.Attempts {
		if earlier.Step == check {
			attempt.Number++
		}
	}
	for i, nodes := range strings.Fields(gangs) {
		gang := results.Gang{Nodes: strings.Split(nodes, "")}
		if rack := s.RackOf()[nodes[:1]]; rack == s.RackOf()[nodes[len(nodes)-1:]] {
			gang.Rack = rack
		}
		gang.Judge(cause.List(causes).Where(func(c cause.Cause) bool { return slices.Contains(gang.Nodes, c.Node) || c.Node == "" && i == 0 })...)
		gang.Suspects = gang.Causes.Nodes()
		attempt.Gangs = append(attempt.Gangs, gang)
	}
	s.Attempts = append(s.Attempts, attempt)
	s.Ending.Attempts++
	return &s.Attempts[len(s.Attempts)-1]
}

// sees gives node a two GPUs. The second has a UUID and a lifetime count of the caller's choice.
func sees(attempt *results.Attempt, uuid string, uncorrected int64) {
	attempt.Gangs[0].Witnessed = []witness.Observed{{Node: "a", Tray: witness.Tray{Slot: "25", GPUs: []witness.GPU{
		{Index: 0, UUID: "GPU-0", Serial: "s0", Address: "0008:06:00.0", Module: "2"},
		{Index: 1, UUID: uuid, Serial: "s-" + uuid, Address: "0009:06:00.0", Module: "1", Lifetime: witness.Lifetime{UncorrectedECC: uncorrected}},
	}}}}
}

func onLink(code cause.Code, node string, link int) cause.Cause {
	return cause.New(code, "link %d of %s", link, node).On(node).At(cause.Part{Kind: cause.NVLink, ID: fmt.Sprint("0/", link)})
}

func onGPU(code cause.Code, index string) cause.Cause {
	return cause.New(code, "GPU %s is sick", index).On("a").At(cause.Part{Kind: cause.GPU, ID: index})
}

func accused(d *verdict.Decision) (names string) {
	for _, node := range d.BadNodes {
		names += node.Node
	}
	return names
}

func switchFaults(findings []verdict.Finding) (details []string) {
	for _, f := range findings {
		details = append(details, f.Causes.Where(func(c cause.Cause) bool { return c.Code == cause.SwitchFault && c.Node == "" }).Details()...)
	}
	return details
}

func TestSeveralTraysPointAtTheSwitch(t *testing.T) {
	far, errs := func(node string, link int) cause.Cause { return onLink(cause.NVLinkFarEnd, node, link) }, func(node string, link int) cause.Cause { return onLink(cause.NVLinkErrors, node, link) }
	reset := cause.New(cause.GPUNeedsReset, "reset it").On("a")
	for name, test := range map[string]struct {
		causes      cause.List
		bad, detail string
	}{
		"one far end":        {cause.List{far("a", 11)}, "a", ""},
		"two of one tray":    {cause.List{far("a", 11), far("a", 12)}, "a", ""},
		"two racks":          {cause.List{far("a", 11), far("e", 11)}, "ae", ""},
		"two far ends":       {cause.List{far("a", 11), far("b", 2), cause.New(cause.Crashed, "died").On("b")}, "", "NVLink links 2, 11 fell at the far end on 2 trays of rack r1 (a, b), which points at a switch"},
		"errors on two":      {cause.List{errs("a", 4), errs("b", 4), errs("c", 5)}, "abc", ""},
		"errors on three":    {cause.List{errs("a", 4), reset, errs("b", 4), errs("c", 4), errs("d", 5)}, "d", "NVLink link 4 had errors on 3 trays of rack r1 (a, b, c), which points at a switch"},
		"another fault, too": {cause.List{far("a", 1), far("b", 1), onGPU(cause.GPUMemoryErrors, "0")}, "a", "NVLink link 1 fell at the far end on 2 trays of rack r1 (a, b), which points at a switch"},
	} {
		for _, gangs := range []string{"abcd ef", "abcdef", "a b c d e f"} {
			t.Run(name+"/"+gangs, func(t *testing.T) {
				s := newStory("x")
				s.attempt("x", gangs, test.causes...)
				stored, _ := json.Marshal(s.Run)
				d := verdict.Decide(s.Run)
				after, _ := json.Marshal(s.Run)
				require.JSONEq(t, string(stored), string(after), "deciding changes no record")
				assert.Equal(t, results.RunFailed, d.Verdict)
				assert.Equal(t, results.NodeFailed, d.RackVerdicts()["r1"])
				assert.Equal(t, test.bad, accused(d))
				for _, node := range d.BadNodes {
					assert.False(t, node.Causes.Has(cause.SwitchFault))
				}
				for _, node := range d.Nodes {
					assert.Equal(t, strings.Contains(test.bad, node.Name), node.Label == "failed" || node.Label == "suspect", node.Name)
				}
				faults := switchFaults(d.Findings)
				assert.Equal(t, test.detail, strings.Join(slices.Compact(slices.Clone(faults)), ""))
				assert.Equal(t, faults, switchFaults(verdict.OfStep(s.Run, plan.RoleCheck, s.Header.Outline.Checks[0])))
				if test.bad == "" {
					assert.Len(t, faults, 1)
				}
			})
		}
	}
}

func TestWhatMostOfARackShowsPointsAtTheSwitch(t *testing.T) {
	on := func(nodes string, code cause.Code, parts ...string) (causes cause.List) {
		for _, node := range strings.Split(nodes, "") {
			for _, part := range parts {
				causes = append(causes, cause.New(code, "%s is unwell", part).On(node).At(cause.Part{ID: part}))
			}
		}
		return causes
	}
	for want, causes := range map[string]cause.List{
		":the NVLink fabric was unhealthy on 4 trays of rack r1 (a, b, c, d), which points at a switch": on("abcd", cause.FabricUnhealthy, "0", "1"),
		"d:port mlx5_0/1 had errors on 3 trays of rack r1 (a, b, c), which points at a switch":          on("abc", cause.PortErrors, "mlx5_0/1").With(on("d", cause.PortErrors, "mlx5_1/1")...),
		"ab:": on("ab", cause.FabricUnhealthy, "0", "1"),
	} {
		for _, gangs := range []string{"abcd ef", "a b c d e f"} {
			s := newStory("x")
			sees(s.attempt("x", gangs, causes...), "GPU-1", 0)
			d := verdict.Decide(s.Run)
			assert.Equal(t, results.RunFailed, d.Verdict)
			assert.Equal(t, want, accused(d)+":"+strings.Join(slices.Compact(switchFaults(d.Findings)), ""))
		}
	}
	s := newStory("x")
	s.attempt("x", "a b c d e f", on("abcd", cause.FabricUnhealthy, "0")...)
	assert.Equal(t, "abcd", accused(verdict.Decide(s.Run)), "a run from before the witness")
}

func TestASlowdownOfMostTraysIsTheRacks(t *testing.T) {
	slowed := func(nodes ...string) (causes cause.List) {
		for _, node := range nodes {
			causes = append(causes, cause.New(cause.GPUSlowdown, "power brake").On(node), cause.New(cause.TooSlow, "slow").On(node))
		}
		return causes
	}
	for _, gangs := range []string{"abcd ef", "a b c d e f"} {
		s := newStory("x")
		sees(s.attempt("x", gangs, slowed("a", "b", "c", "e").With(cause.New(cause.GPUMemoryErrors, "Xid 48").On("b"))...), "GPU-1", 0)
		d := verdict.Decide(s.Run)
		assert.Equal(t, "be", accused(d))
		assert.Contains(t, d.Findings[0].Reason, "slowed GPUs on 3 trays of rack r1 (a, b, c), which points at its cooling or power")
	}
}

func TestALaterCheckDoesNotBlameAVictimForItsReset(t *testing.T) {
	reset := func(node string) cause.Cause { return cause.New(cause.GPUNeedsReset, "reset it").On(node) }
	for _, gangs := range []string{"abcd ef", "a b c d e f"} {
		s := newStory("x", "y", "z")
		s.attempt("x", "abcd ef", onLink(cause.NVLinkErrors, "a", 11)).Gangs[0].Victims = []string{"b", "c", "d"}
		s.attempt("y", gangs, reset("a"), reset("b"), reset("c"), cause.New(cause.GPUMemoryErrors, "Xid 48").On("c"), reset("e"))
		d := verdict.Decide(s.Run)
		assert.Equal(t, "ace", accused(d))
		assert.True(t, d.Has(func(f verdict.Finding) bool { return f.Causes.Has(cause.AwaitsReset) && slices.Contains(f.Nodes, "b") }))

		s.attempt("y", "b")
		s.attempt("z", "b", reset("b"))
		assert.Equal(t, "abce", accused(verdict.Decide(s.Run)), "a tray that has passed since is no victim")
	}
}

func TestASwitchFaultAcrossAttempts(t *testing.T) {
	a, b := onLink(cause.NVLinkFarEnd, "a", 1), onLink(cause.NVLinkFarEnd, "b", 1)
	s := newStory("x")
	s.attempt("x", "a b c d e f", a, cause.New(cause.PodLost, "evicted").On("b"))
	s.attempt("x", "b", b)
	assert.Empty(t, accused(verdict.Decide(s.Run)))
	s.attempt("x", "a")
	assert.Empty(t, accused(verdict.Decide(s.Run)), "one tray's pass is no evidence against the other")
	s.attempt("x", "b")
	assert.Equal(t, results.NodePassed, verdict.Decide(s.Run).RackVerdicts()["r1"])

	s = newStory("x")
	s.attempt("x", "a b c d e f", a, b)
	s.Header.Outline.Hardware.GPU = "h100"
	assert.Equal(t, "ab", accused(verdict.Decide(s.Run)), "these machines share no switch")
}

func TestAFaultElsewhereConvictsNobody(t *testing.T) {
	lost, sxid := cause.New(cause.TrafficLost, "lost"), cause.New(cause.SwitchFault, "SXid")
	for bad, causes := range map[string][]cause.List{"": {{lost}, {sxid}}, "a": {{sxid.On("a")}, {lost, onGPU(cause.GPUDamaged, "0")}}} {
		for _, list := range causes {
			s := newStory("x")
			s.attempt("x", "a b c d e f", list...)
			d := verdict.Decide(s.Run)
			assert.Equal(t, results.RunFailed, d.Verdict)
			assert.Equal(t, bad, accused(d), list)
		}
	}
	s := newStory("x")
	s.attempt("x", "abcd ef", lost, cause.New(cause.Crashed, "died").On("a"), cause.New(cause.Crashed, "died").On("b")).Gangs[0].Victims = []string{"a"}
	assert.Equal(t, "b", accused(verdict.Decide(s.Run)))
}

func TestAToolsPartIsCompletedFromTheTray(t *testing.T) {
	whole := cause.Part{Kind: cause.GPU, ID: "1", UUID: "GPU-1", Serial: "s-GPU-1", Address: "0009:06:00.0", Module: "1"}
	link := whole
	link.Kind, link.ID = cause.NVLink, "1/7"
	for part, want := range map[cause.Part]cause.Part{
		{Kind: cause.GPU, ID: "1"}:                             whole,
		{Kind: cause.GPU, ID: "37", Address: "00000009:06:00"}: whole,
		{Kind: cause.NVLink, ID: "1/7"}:                        link,
		{Kind: cause.NVLink, ID: "1"}:                          {Kind: cause.NVLink, ID: "1"},
		{Kind: cause.GPU, ID: "1", Serial: "other"}:            {Kind: cause.GPU, ID: "1", Serial: "other"},
		{Kind: cause.GPU, ID: "5"}:                             {Kind: cause.GPU, ID: "5"},
	} {
		s := newStory("x", "y")
		sees(s.attempt("x", "abcd ef"), "GPU-1", 0)
		s.attempt("y", "abcd ef", cause.New(cause.GPUFault, "sick").On("a").At(part))
		d := verdict.Decide(s.Run)
		assert.Equal(t, want, d.BadNodes[0].Causes[0].Part)
		assert.Equal(t, "25", d.BadNodes[0].Tray.Slot)
		assert.Equal(t, "25", d.Nodes[0].Tray.Slot)
	}
}

func TestASwappedGPUInheritsNothing(t *testing.T) {
	fault := onGPU(cause.GPUMemoryErrors, "1")
	for _, gangs := range []string{"abcd ef", "a b c d e f"} {
		s := newStory("x", "y")
		sees(s.attempt("x", gangs, fault), "GPU-old", 1)
		sees(s.attempt("y", gangs), "GPU-new", 0)
		d := verdict.Decide(s.Run)
		assert.Empty(t, d.BadNodes)
		assert.Equal(t, results.NodeNotEvaluated, d.Nodes[0].Verdict)
		assert.Equal(t, "GPU-old", d.Findings[0].Answered[0].Part.UUID)
		assert.Empty(t, d.Changed, "Retry repeats the step that failed")

		s.attempt("x", gangs)
		d = verdict.Decide(s.Run)
		assert.True(t, d.Green())
		assert.Empty(t, d.Notices)
		assert.False(t, len(d.Findings[0].Nodes) == 1 && d.Findings[0].Flaky)
	}

	s := newStory("x", "y", "z")
	sees(s.attempt("x", "abcd ef"), "GPU-old", 0)
	s.attempt("y", "abcd ef", fault, onGPU(cause.GPUDamaged, "0"))
	sees(s.attempt("z", "abcd ef"), "GPU-new", 0)
	d := verdict.Decide(s.Run)
	assert.Equal(t, []cause.Code{cause.GPUsReplaced}, d.Findings[0].Causes.Codes(), "the old GPU's pass")
	assert.Equal(t, []cause.Code{cause.GPUDamaged}, d.BadNodes[0].Causes.Codes(), "the GPU that stayed")
	assert.Contains(t, d.Changed, "a")
	assert.True(t, d.Has(func(f verdict.Finding) bool { return f.Step == "z" && f.Verdict == results.Passed && len(f.Nodes) == 4 }))
}

func TestARebootIsNoRepair(t *testing.T) {
	s := newStory("x", "y")
	sees(s.attempt("x", "abcd ef"), "GPU-1", 1)
	sees(s.attempt("y", "abcd ef"), "GPU-1", 3)
	d := verdict.Decide(s.Run)
	require.Equal(t, "a", accused(d))
	assert.Equal(t, "GPU 1 had 2 uncorrected memory errors that no check saw: its lifetime count rose from 1 to 3 since x", d.BadNodes[0].Causes.String())
	assert.Equal(t, results.NodePassed, d.Nodes[1].Verdict)
	assert.Equal(t, results.Failed, verdict.OfStep(s.Run, plan.RoleCheck, s.Header.Outline.Checks[1])[0].Verdict)
	assert.Equal(t, results.Failed, results.NewLedger(s.Attempts).Verdict("y", "a"), "so Retry runs it again")

	s.attempt("y", "abcd")
	d = verdict.Decide(s.Run)
	assert.True(t, d.Green())
	assert.Equal(t, []string{"a GPU that passed after a memory fault was reset and not replaced: a GPU 1 (in its lifetime: 3 uncorrected errors, 0 corrected, 0 remapped rows)"}, d.Notices)
}

func TestWhichRisesAreAccountedFor(t *testing.T) {
	fault := cause.List{onGPU(cause.GPUMemoryErrors, "1")}
	for name, test := range map[string]struct {
		counts []int64
		// causes are those of the second attempt.
		causes cause.List
		unseen bool
	}{
		"high and steady":      {[]int64{5, 5, 5}, nil, false},
		"once unread":          {[]int64{5, 0, 5}, nil, false},
		"seen":                 {[]int64{0, 1, 1}, fault, false},
		"counted late":         {[]int64{0, 0, 1}, fault, false},
		"more after the fault": {[]int64{0, 1, 2}, fault, true},
		"another GPU's fault":  {[]int64{0, 1, 1}, cause.List{onGPU(cause.GPUMemoryErrors, "0")}, true},
		"after a lost pod":     {[]int64{0, 0, 1}, cause.List{cause.New(cause.PodLost, "gone")}, true},
	} {
		s := newStory("x", "y", "z")
		sees(s.attempt("x", "a b c d e f"), "GPU-1", test.counts[0])
		sees(s.attempt("y", "a b c d e f", test.causes...), "GPU-1", test.counts[1])
		sees(s.attempt("z", "a b c d e f"), "GPU-1", test.counts[2])
		d := verdict.Decide(s.Run)
		assert.Equal(t, test.unseen, d.Has(func(f verdict.Finding) bool { return strings.Contains(f.Reason, "no check saw") }), name)
		assert.Contains(t, d.Notices, fmt.Sprintf("the lifetime count of uncorrected memory errors is above zero on 1 GPU: a GPU 1 (%d)", test.counts[2]), name)
	}
}

func TestWhatWentUnreadIsSaidOnce(t *testing.T) {
	s := newStory("x", "y")
	unread := func(attempt *results.Attempt, why string) {
		for _, node := range attempt.Gangs[0].Nodes {
			seen := witness.Observed{Node: node, Tray: witness.Tray{Slot: "1"}, Unread: []witness.Unread{{Source: witness.KernelLog, Why: why}}}
			attempt.Gangs[0].Witnessed = append(attempt.Gangs[0].Witnessed, seen)
		}
	}
	unread(s.attempt("x", "abcd ef", cause.New(cause.PodLost, "gone")), "it no longer counts")
	unread(s.attempt("x", "abcd"), "no right")
	unread(s.attempt("y", "abcd ef"), "no right")
	d := verdict.Decide(s.Run)
	assert.Equal(t, []verdict.Unread{{Unread: witness.Unread{Source: witness.KernelLog, Why: "no right"}, Checks: []string{"x", "y"}, Nodes: 4}}, d.Unread)
	assert.Equal(t, []string{"the kernel log went unread in 2 checks on 4 nodes: no right"}, d.Notices)
	require.Len(t, d.Findings[0].Witnessed, 4)
	assert.Zero(t, d.Findings[0].Witnessed[0].Tray)
}

func TestAMeasureNamesItsGPUs(t *testing.T) {
	subject := func(uuid string) results.Subject {
		s := newStory("x")
		attempt := s.attempt("x", "a b c d e f")
		sees(attempt, uuid, 0)
		attempt.Gangs[0].Metrics = map[string]float64{"busBandwidthGBps": 700}
		return verdict.Decide(s.Run).Measures[0].Subject
	}
	assert.Equal(t, subject("GPU-old").Hardware, subject("GPU-new").Hardware)
	assert.NotEqual(t, subject("GPU-old").GPUSet, subject("GPU-new").GPUSet)
}
