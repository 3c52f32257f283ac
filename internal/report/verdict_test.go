package report

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

func attemptOf(step string, number int, gangs ...results.Gang) results.Attempt {
	return results.Attempt{AttemptID: results.AttemptID{Step: step, Number: number}, Generation: 1, Finished: time.Unix(1, 0), Gangs: gangs}
}

// greenRun has setup "up", a rack check "nccl" on racks r1 (a, b) and r2 (c, d), and teardown "down".
func greenRun() *results.Run {
	rack := func(name string, nodes ...string) results.Gang {
		return results.Gang{Rack: name, Nodes: nodes, Verdict: results.Passed, Metrics: map[string]float64{"busBandwidthGBps": 900}}
	}
	pass := results.Gang{Verdict: results.Passed}
	return &results.Run{
		Header: results.Header{
			ID: results.ID{Name: "night-1", Recipe: "night"}, Format: results.Version, Namespace: "ns", Environment: results.Environment{Generation: 1},
			Outline: plan.Outline{
				Setup: []string{"up"}, Checks: []plan.Summary{{Name: "nccl", Scope: plan.ScopeRack}}, Teardown: []string{"down"},
				Target: plan.Target{MinCoverage: 100},
			},
		},
		Survey: &fleet.Survey{Targeted: 4},
		Lanes: []fleet.Lane{{Racks: []fleet.Rack{
			{Name: "r1", Nodes: []fleet.Identity{{Name: "a"}, {Name: "b"}}}, {Name: "r2", Nodes: []fleet.Identity{{Name: "c"}, {Name: "d"}}},
		}}},
		Attempts: []results.Attempt{attemptOf("up", 1, pass), attemptOf("nccl", 1, rack("r1", "a", "b"), rack("r2", "c", "d")), attemptOf("down", 1, pass)},
		Capture:  &results.Capture{},
		Ending:   &results.Ending{MainPhase: "Succeeded", CapturePhase: "Succeeded", TeardownPhases: []string{"Succeeded"}, Attempts: 3},
	}
}

func TestOnlyAProvenRunIsGreen(t *testing.T) {
	r2 := func(r *results.Run) *results.Gang { return &r.Attempts[1].Gangs[1] }
	retried := func(r *results.Run) {
		r.Attempts = append(r.Attempts, attemptOf("nccl", 2, *r2(r)))
		r2(r).Verdict, r2(r).Reason = results.Error, "evicted"
		r.Ending.Attempts++
	}
	cordoned := func(r *results.Run) {
		r.Survey.Targeted, r.Survey.LeftOut = 5, []fleet.Exclusion{{Node: "e", Reason: "cordoned"}}
	}
	for name, test := range map[string]struct {
		change  func(*results.Run)
		verdict results.RunVerdict
		text    string
	}{
		"as it is":         {func(*results.Run) {}, results.RunPassed, "PASSED  night-1: 4 of 4 nodes tested"},
		"a missing record": {func(r *results.Run) { r.Attempts[1].Gangs = r.Attempts[1].Gangs[:1] }, results.RunError, "nccl, rack r2 (c, d): not reached"},
		"no discovery":     {func(r *results.Run) { r.Survey, r.Lanes = nil, nil }, results.RunError, "nccl: not reached"},
		"a swapped tray": {func(r *results.Run) {
			r.Capture.Changed = []fleet.Exclusion{fleet.Exclude("d", "r2", cause.List{cause.New(cause.NodeReplaced, "replaced")})}
		}, results.RunError, "(d): replaced, so its earlier pass does not count"},
		"swapped GPUs": {func(r *results.Run) {
			for i, serials := range []string{"1,2", "1,3"} {
				r.Attempts = append(r.Attempts, attemptOf("inventory", i+1, results.Gang{Nodes: []string{"d"}, Facts: map[string]string{"gpuSerials": serials}}))
				r.Ending.Attempts++
			}
		}, results.RunError, "(d): its GPUs were replaced"},
		"low coverage":      {cordoned, results.RunError, "coverage is 4 of 5 nodes"},
		"enough coverage":   {func(r *results.Run) { cordoned(r); r.Header.Outline.Target.MinCoverage = 80 }, results.RunPassed, "e: cordoned"},
		"busy at the check": {func(r *results.Run) { r2(r).Verdict = results.LeftOut }, results.RunError, "coverage is 2 of 4 nodes"},
		"all skipped":       {func(r *results.Run) { r.Header.Outline.Checks[0].Skip = "why" }, results.RunError, "no check passed"},
		"only a once check passed": {func(r *results.Run) {
			r.Header.Outline.Checks[0].Skip = "why"
			r.Header.Outline.Checks = append(r.Header.Outline.Checks, plan.Summary{Name: "api", Scope: plan.ScopeOnce})
			r.Attempts[1] = attemptOf("api", 1, results.Gang{Verdict: results.Passed})
		}, results.RunError, "no check ran on the nodes"},
		"a tray with no clique": {func(r *results.Run) { r.Survey.Failed = []fleet.Exclusion{{Node: "e", Reason: "no clique"}} },
			results.RunFailed, "\ne\n  discover: no clique"},
		"flaky":                {retried, results.RunPassed, "flaky, passed after: evicted"},
		"flaky and strict":     {func(r *results.Run) { retried(r); r.Header.Outline.FailOnFlaky = true }, results.RunError, "failOnFlaky"},
		"capture failed":       {func(r *results.Run) { r.Ending.CapturePhase = "Error" }, results.RunError, "log capture failed"},
		"no record of capture": {func(r *results.Run) { r.Capture = nil }, results.RunError, "log capture failed"},
		"teardown's pod died":  {func(r *results.Run) { r.Ending.TeardownPhases[0] = "Error" }, results.RunError, "--entrypoint teardown-only"},
		"an older teardown":    {func(r *results.Run) { r.Header.Environment.Generation = 2 }, results.RunError, "may have leaked"},
		"Argo is red":          {func(r *results.Run) { r.Ending.MainPhase = "Failed" }, results.RunError, "ended as Failed in Argo"},
		"terminated":           {func(r *results.Run) { r.Ending = nil }, results.RunUnfinished, "nccl, on 4 nodes in 2 racks"},
		"a Retry under way":    {func(r *results.Run) { r.Ending.Attempts-- }, results.RunUnfinished, "UNFINISHED"},
	} {
		t.Run(name, func(t *testing.T) {
			run := greenRun()
			test.change(run)
			report := Of(run)
			assert.Equal(t, test.verdict, report.Verdict)
			assert.Contains(t, report.Text(), test.text)
		})
	}
}

func TestRetryIsAdvisedOnlyWhereItCanHelp(t *testing.T) {
	run := greenRun()
	run.Attempts[1].Gangs[1].Verdict, run.Ending.MainPhase = results.Failed, "Failed"
	commands := []Command{
		{"repeat what did not pass", "argo retry -n ns night-1"},
		{"test what did not pass in a new run", "argo submit -n ns --from workflowtemplate/night -p racks=r2"},
	}
	assert.Equal(t, commands, Of(run).Commands)

	run.Header.Environment.TeardownBegan = true
	assert.Equal(t, slices.Delete(commands, 0, 1), Of(run).Commands)
}
