package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/sample"
)

func badNodes(r *report.Report) (names []string) {
	for _, node := range r.BadNodes {
		names = append(names, node.Node)
	}
	return names
}

func TestABadNodeComesWithItsPartAndWhatToDo(t *testing.T) {
	run := sample.Green(1, 3, 1)
	link := cause.New(cause.PortDown, "mlx5_2 is down").On("r001-tray02").At(cause.Part{Kind: cause.NIC, ID: "mlx5_2", Address: "0000:03:00.0"})
	sample.RackGang(run, 1).Judge(link, cause.New(cause.Crashed, "rank 0 died").On("r001-tray01"))
	sample.RackGang(run, 1).Suspects = []string{"r001-tray02", "r001-tray01"}
	r := report.Of(run)

	require.Equal(t, []string{"r001-tray02"}, badNodes(r), "the victim is not named")
	assert.Equal(t, cause.List{link}, r.BadNodes[0].Causes)
	assert.Contains(t, r.Text(), "r001-tray02   rack r001\n  NIC mlx5_2 (PCI 0000:03:00.0), in nccl-all-reduce: mlx5_2 is down\n")
	assert.Contains(t, r.Text(), "\n  Do: "+cause.PortDown.Row().Remedy+" (port-down)\n")
}

func TestAFailureThatAllNodesShareIsSaidOnce(t *testing.T) {
	failing := func(code cause.Code, racks int) *report.Report {
		run := sample.Green(2, 3, 1)
		for i := range 3 * racks {
			gang := sample.NodeGang(run, i/3+1, i%3+1)
			gang.Judge(cause.New(code, "it said %d", i).On(gang.Nodes[0]))
		}
		return report.Of(run)
	}
	r := failing(cause.Crashed, 2)
	assert.Equal(t, results.RunFailed, r.Verdict)
	assert.Empty(t, r.BadNodes)
	assert.Equal(t, 1, strings.Count(r.Text(), "it said"))
	assert.Contains(t, r.Text(), "nvbandwidth failed in the same way on all 6 nodes, and nothing points at hardware: the check or the site is the likely cause")
	assert.Empty(t, r.Digest().Offences)

	r = failing(cause.Crashed, 1)
	assert.Empty(t, r.BadNodes)
	assert.Contains(t, r.Text(), "on all 3 nodes of rack r001")

	assert.Len(t, failing(cause.GPUMissing, 2).BadNodes, 6, "evidence of hardware")

	r = failing(cause.MemoryLimit, 2)
	assert.Equal(t, results.RunError, r.Verdict)
	assert.Empty(t, r.BadNodes)
	assert.Contains(t, r.Text(), "Do: set resources.limits.memory")
}

func TestTwoNodesThatCrashDifferentlyAreBothBad(t *testing.T) {
	for line, bad := range map[string]int{"no space left on device": 2, "r001-tray02: segfault at 77": 0} {
		run := sample.Green(1, 2, 1)
		sample.NodeGang(run, 1, 1).Judge(cause.New(cause.Crashed, "r001-tray01: segfault at 10"))
		sample.NodeGang(run, 1, 2).Judge(cause.New(cause.Crashed, "%s", line))
		assert.Len(t, report.Of(run).BadNodes, bad, line)
	}
}

func TestALaterFailureClearsNoNode(t *testing.T) {
	run := sample.Green(1, 3, 1)
	sample.RackGang(run, 1).Judge(cause.New(cause.GPUFault, "ECC").On("r001-tray02"))
	retry := func(causes ...cause.Cause) *report.Report {
		attempt := run.Attempts[1]
		attempt.Number, attempt.Gangs = len(run.Attempts), slices.Clone(attempt.Gangs)
		attempt.Gangs[0].Judge(causes...)
		run.Attempts = append(run.Attempts, attempt)
		return report.Of(run)
	}
	assert.Equal(t, []string{"r001-tray02"}, badNodes(retry(cause.New(cause.Hung, "hung"))))
	assert.Equal(t, []cause.Code{cause.GPUFault, cause.Hung}, retry().Findings[3].Answered.Codes())
}

func TestAnOutlierFailsPastTwiceTheTolerance(t *testing.T) {
	for _, test := range []struct {
		limits  plan.Outliers
		speed   float64
		verdict results.RunVerdict
		label   string
	}{
		{plan.Outliers{}, 720, results.RunPassed, "passed"},
		{plan.Outliers{}, 680, results.RunFailed, "slow"},
		{plan.Outliers{Tolerance: 7}, 680, results.RunPassed, "passed"},
		{plan.Outliers{Fail: true}, 720, results.RunFailed, "slow"},
		{plan.Outliers{OnlyWarn: true}, 90, results.RunPassed, "passed"},
	} {
		run, name := sample.Green(1, 4, 1), fmt.Sprint(test)
		run.Header.Outline.Outliers = test.limits
		sample.NodeGang(run, 1, 3).Metrics["minDeviceToDeviceGBps"] = test.speed
		r := report.Of(run)
		assert.Equal(t, test.verdict, r.Verdict, name)
		assert.Equal(t, r.Green(), r.Digest().CanBeBaseline(), name)
		assert.Equal(t, results.NodeSlow, r.Nodes[2].Verdict, name)
		assert.Equal(t, test.label, r.Nodes[2].Label, name)
		if r.Green() {
			assert.Empty(t, r.BadNodes, name)
		} else {
			assert.Equal(t, []string{"r001-tray03"}, badNodes(r), name)
		}
	}
}

// again adds an attempt of the node check on the first tray.
func again(run *results.Run, causes ...cause.Cause) {
	attempt, gang := run.Attempts[0], results.Gang{Rack: "r001", Nodes: []string{"r001-tray01"}}
	gang.Judge(causes...)
	attempt.Number, attempt.Gangs = len(run.Attempts), []results.Gang{gang}
	run.Attempts = append(run.Attempts, attempt)
	run.Ending.Attempts++
}

func TestOnlyAPassOrASwapAnswersAFailure(t *testing.T) {
	crash, stop := cause.New(cause.Crashed, "it crashed"), cause.New(cause.Stopped, "the workflow was stopped")
	run := sample.Green(1, 2, 1)
	sample.NodeGang(run, 1, 1).Judge(crash)
	again(run, stop)
	r := report.Of(run)
	assert.Equal(t, results.RunFailed, r.Verdict)
	assert.Equal(t, []string{"r001-tray01"}, badNodes(r))
	assert.Contains(t, r.Text(), "it crashed (not tested since: the workflow was stopped)")

	run.Capture.Changed = []fleet.Exclusion{fleet.Exclude("r001-tray01", "r001", fleet.ChangeSince(fleet.Identity{UID: "old"}, &fleet.Node{}))}
	r = report.Of(run)
	assert.Equal(t, results.RunError, r.Verdict)
	assert.Empty(t, r.BadNodes)
	assert.Contains(t, r.Text(), "replaced under the same name after it failed, and the new one is untested (earlier: it crashed)")

	run.Capture.Changed = nil
	again(run)
	r = report.Of(run)
	assert.True(t, r.Green())
	assert.Contains(t, r.Text(), "nvbandwidth, rack r001 (r001-tray01): failed, then passed: it crashed")
	run.Header.Outline.FailOnFlaky = true
	assert.Equal(t, "flaky", report.Of(run).Nodes[0].Label)

	run = sample.Green(1, 2, 1)
	run.Header.Outline.FailOnFlaky = true
	sample.NodeGang(run, 1, 1).Judge(stop)
	again(run)
	assert.True(t, report.Of(run).Green(), "a stop is no flake")
}

func TestCoverageCountsOnlyWhatWasTested(t *testing.T) {
	run := sample.Green(1, 4, 1)
	run.Attempts, run.Ending.Attempts, run.Capture.Interruption = nil, 0, "the workflow was stopped"
	r := report.Of(run)
	assert.Contains(t, r.Title(), "0 of 4 nodes tested")
	assert.Zero(t, r.Digest().Tested)

	run = sample.Green(1, 4, 1)
	run.Header.Outline.Checks = []plan.Summary{{Name: "api", Scope: plan.ScopeOnce}}
	run.Attempts[0].Step, run.Attempts[0].Gangs = "api", []results.Gang{{Verdict: results.Passed}}
	r = report.Of(run)
	assert.True(t, r.Green())
	assert.Zero(t, r.Coverage)
	assert.Empty(t, r.Nodes[0].Label)
}

func TestOnlyAVerdictBecomesALabel(t *testing.T) {
	run := sample.Green(1, 3, 1)
	sample.NodeGang(run, 1, 2).Judge(cause.New(cause.Crashed, "died"))
	sample.NodeGang(run, 1, 3).Judge(cause.New(cause.PodLost, "evicted"))
	labels := func() (values []string) {
		for _, node := range report.Of(run).Nodes {
			values = append(values, node.Label)
		}
		return values
	}
	assert.Equal(t, []string{"passed", "failed", ""}, labels())
	run.Header.Parameters.Checks = []string{sample.NodeCheck}
	assert.Equal(t, []string{"", "failed", ""}, labels(), "a pass of only some checks")
}

func TestARunOfFormat1KeepsItsVerdict(t *testing.T) {
	for name, test := range map[string]struct {
		change  func(*results.Run)
		verdict results.RunVerdict
	}{
		"a slow tray": {func(r *results.Run) { sample.NodeGang(r, 1, 1).Metrics["minDeviceToDeviceGBps"] = 90 }, results.RunPassed},
		"a slow tray under outliers.fail": {func(r *results.Run) {
			sample.NodeGang(r, 1, 1).Metrics["minDeviceToDeviceGBps"], r.Header.Outline.Outliers.Fail = 90, true
		}, results.RunFailed},
		"an odd driver": {func(r *results.Run) { sample.NodeGang(r, 1, 1).Facts["driverVersion"] = "570" }, results.RunPassed},
		"a failure and then an error": {func(r *results.Run) {
			fail(sample.NodeGang(r, 1, 1))
			again(r, cause.New(cause.PodLost, "evicted"))
		}, results.RunError},
		"only a once check": {func(r *results.Run) {
			r.Header.Outline.Checks = []plan.Summary{{Name: "api", Scope: plan.ScopeOnce}, {Name: "nodes", Scope: plan.ScopeNode, Skip: "why"}}
			r.Attempts[0].Step, r.Attempts[0].Gangs = "api", []results.Gang{{Verdict: results.Passed}}
		}, results.RunPassed},
	} {
		run := sample.Green(1, 3, 1)
		run.Header.Format = 0
		test.change(run)
		run.Migrate()
		r := report.Of(run)
		assert.Equal(t, test.verdict, r.Verdict, name)
		assert.Empty(t, r.BadNodes, name)
	}
}
