package report_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/test/sample"
)

const submit = "argo submit -n seatrial --from workflowtemplate/nvl72-nightly"

func fail(gang *results.Gang) *results.Gang {
	gang.Verdict, gang.Reason = results.Failed, "it broke"
	return gang
}

func verdictsOf(r *report.Report, rack string) (verdicts []results.NodeVerdict) {
	for _, node := range r.Nodes {
		if node.Rack == rack {
			verdicts = append(verdicts, node.Verdict)
		}
	}
	return verdicts
}

func TestACulpritIsTheOnlyNodeNamed(t *testing.T) {
	run := sample.Troubled(3, 4, 0).Run
	sample.RackGang(run, 3).Suspects = []string{"r003-tray04"}
	r := report.Of(run)

	assert.EqualExportedValues(t, []verdict.BadNode{{
		Node: "r003-tray02", Rack: "r003",
		Reasons: []string{"nccl-all-reduce: busBandwidthGBps is 612.4, expected busBandwidthGBps >= 800 (found by isolation)"},
		Causes:  cause.List{cause.New(cause.TooSlow, "busBandwidthGBps is 612.4, expected busBandwidthGBps >= 800").On("r003-tray02")},
		Facts:   map[string]string{"driverVersion": "580.82.07", "ncclVersion": "2.27.7", "gpuSerials": "1650000036,1650000037,1650000038,1650000039"},
	}}, r.BadNodes)
	assert.Equal(t, []results.NodeVerdict{results.NodeInconclusive, results.NodeFailed, results.NodeInconclusive, results.NodeInconclusive}, verdictsOf(r, "r003"))
	top, _, _ := strings.Cut(r.Text(), "\nPassed\n")
	assert.NotRegexp(t, "r003-tray0[134]", top+r.Headline())
	assert.Contains(t, top, "1650000036")
}

func TestSuspectsAreNamedOnlyWhereNoFaultIsProven(t *testing.T) {
	run := sample.Green(1, 3, 1)
	fail(sample.RackGang(run, 1)).Suspects = []string{"r001-tray03"}
	assert.Contains(t, report.Of(run).Text(), "r001-tray03   rack r001, a suspect only\n  nccl-all-reduce: it broke")

	fail(sample.NodeGang(run, 1, 1))
	assert.Equal(t, []results.NodeVerdict{results.NodeFailed, results.NodeInconclusive, results.NodeInconclusive}, verdictsOf(report.Of(run), "r001"))
}

func TestAnOutlierWarnsUnlessTheRecipeFailsIt(t *testing.T) {
	run := sample.Green(2, 2, 1)
	sample.SetBandwidth(sample.RackGang(run, 1), 900)
	sample.SetBandwidth(sample.RackGang(run, 2), 810)
	r := report.Of(run)
	assert.True(t, r.Green())
	assert.Contains(t, r.Text(), "Outliers (warnings)\n  nccl-all-reduce, rack r002: busBandwidthGBps is 810, 10.0% below the median of its peers (900; tolerance 5%)")
	assert.Equal(t, []results.NodeVerdict{results.NodeSlow, results.NodeSlow}, verdictsOf(r, "r002"))

	run.Header.Outline.Outliers.Fail = true
	r = report.Of(run)
	assert.Equal(t, results.RunFailed, r.Verdict)
	assert.Contains(t, r.Headline(), "rack r002")
	assert.Equal(t, []report.Command{{Purpose: "resubmit, since Retry does not rerun an outlier", Line: submit}}, r.Commands)

	run.Header.Outline.Outliers.Tolerance = 11
	assert.True(t, report.Of(run).Green())
}

func TestWhatWasLearnedFromOtherRunsDecides(t *testing.T) {
	for phrase, comparison := range map[string]*results.Comparison{
		"was not compared":            nil,
		"could not be judged":         {Problems: []string{"drift could not be judged"}},
		"n: never tested, first seen": {Overdue: []results.Overdue{{Node: "n", Never: true}}, OverdueCount: 1},
		"below baseline acceptance-1": {Baseline: "acceptance-1", Drift: []results.Outlier{{Value: 1, Expected: 2, Against: results.Baseline}}},
	} {
		run := sample.Green(2, 2, 1)
		run.Header.Outline.Outliers.Fail, run.Ending.Comparison = true, comparison
		r := report.Of(run)
		assert.False(t, r.Green(), phrase)
		assert.Contains(t, r.Text(), phrase)
		assert.NotContains(t, r.Text(), "argo retry")
	}
}

func TestASwappedTrayHasNoPastButItsRackDoes(t *testing.T) {
	baseline := report.Of(sample.Green(1, 2, 1)).Digest()
	run := sample.Green(1, 2, 2)
	run.Lanes[0].Racks[0].Nodes[0].Machine = "new"
	sample.SetBandwidth(sample.RackGang(run, 1), 500)
	sample.NodeGang(run, 1, 1).Metrics["minDeviceToDeviceGBps"], sample.NodeGang(run, 1, 2).Metrics["minDeviceToDeviceGBps"] = 600, 600

	var drifted []string
	for _, outlier := range history.Drift(report.Of(run).Measures, baseline, nil, 0.05) {
		drifted = append(drifted, history.Name(outlier.Subject, outlier.GangNodes))
	}
	assert.Equal(t, []string{"rack r001", "r001-tray02 (rack r001)"}, drifted)
}

func TestTheRerunCoversJustWhatDidNotPass(t *testing.T) {
	borrow := func(r *results.Run) {
		r.Lanes[0].Racks[0].Partners, r.Survey.Targeted = []string{"r001-tray02", "r001-tray03"}, 4
	}
	for name, test := range map[string]struct {
		change func(*results.Run)
		want   []string
	}{
		"a node": {func(r *results.Run) { fail(sample.NodeGang(r, 1, 2)) }, []string{" -p checks=nvbandwidth -p nodes=r001-tray02"}},
		"a rack": {func(r *results.Run) { fail(sample.RackGang(r, 2)) }, []string{" -p checks=nccl-all-reduce -p racks=r002"}},
		"a node needs its rack-mates if a rack check is to run": {
			func(r *results.Run) { fail(sample.NodeGang(r, 1, 2)); fail(sample.RackGang(r, 2)) }, []string{" -p racks=r001,r002"},
		},
		"no partner is named": {func(r *results.Run) { borrow(r); fail(sample.RackGang(r, 1)) }, []string{" -p checks=nccl-all-reduce -p nodes=r001-tray01"}},
		"a node that has gone cannot be named": {func(r *results.Run) {
			r.Capture.Changed = []fleet.Exclusion{fleet.Exclude("r002-tray03", "r002", fleet.ChangeSince(fleet.Identity{}, nil))}
		}, []string{" -p nodes=r002-tray01,r002-tray02"}},
		"a fleet check follows on all nodes": {func(r *results.Run) {
			fail(sample.NodeGang(r, 1, 2))
			r.Header.Outline.Checks = append(r.Header.Outline.Checks, plan.Summary{Name: "across", Scope: plan.ScopeFleet})
		}, []string{" -p checks=nvbandwidth -p nodes=r001-tray02", " -p checks=across"}},
		"a cordoned node is apart": {func(r *results.Run) {
			fail(sample.RackGang(r, 2))
			r.Survey.LeftOut = []fleet.Exclusion{fleet.Exclude("r002-tray04", "r002", (&fleet.Node{Cordoned: true}).Unavailable(false))}
		}, []string{" -p checks=nccl-all-reduce -p nodes=r002-tray01,r002-tray02,r002-tray03", " -p racks=r002 -p include-cordoned=true"}},
	} {
		run := sample.Green(2, 3, 1)
		test.change(run)
		var got []string
		for _, command := range report.Of(run).Commands {
			got = append(got, strings.TrimPrefix(command.Line, submit))
		}
		assert.Equal(t, test.want, got, name)
	}

	run := sample.Green(2, 3, 1)
	borrow(run)
	sample.NodeGang(run, 1, 3).Verdict = results.LeftOut
	assert.Equal(t, verdict.Coverage{Targeted: 4, Tested: 4, Required: 90}, report.Of(run).Coverage)
}

func TestTheDigestOfTenThousandNodesFitsAConfigMap(t *testing.T) {
	run := sample.Green(556, 18, 1)
	for rack := range 556 {
		for tray := range 18 {
			metrics := sample.NodeGang(run, rack+1, tray+1).Metrics
			for i, name := range []string{"minHostToDeviceGBps", "minDeviceToHostGBps", "busBandwidthGBps", "avgTFLOPsPerGPU"} {
				metrics[name] = metrics["minDeviceToDeviceGBps"] / float64(i+3)
			}
		}
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	require.NoError(t, json.NewEncoder(zipper).Encode(report.Of(run).Digest()))
	require.NoError(t, zipper.Close())
	assert.Less(t, packed.Len(), 400<<10)
}
