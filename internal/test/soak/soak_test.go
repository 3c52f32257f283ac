package soak

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

var trays = []string{"a", "b", "c", "d"}

func greenRun() *Run {
	r := &Run{Plan: Plan{Trays: trays}, Report: &verdict.Decision{Verdict: results.RunPassed}, Succeeded: true}
	for _, check := range checks {
		r.Report.Findings = append(r.Report.Findings, verdict.Finding{Step: check, Attempt: 1, Gang: results.Gang{Nodes: trays, Verdict: results.Passed}})
		for _, tray := range trays {
			line := fmt.Sprintf("began %s 1 %s %[1]s-%[2]s\n", check, tray)
			r.Journal = append(r.Journal, ParseJournal(line+"began "+check+" 1 a half")...)
			r.Logs = append(r.Logs, store.Log{AttemptID: results.AttemptID{Step: check}, Source: tray, Text: []byte(line)})
		}
	}
	for _, tray := range trays {
		node := verdict.Node{Verdict: results.NodePassed}
		node.Name = tray
		r.Report.Nodes = append(r.Report.Nodes, node)
	}
	return r
}

func TestTheAuditFindsEachBreach(t *testing.T) {
	type step = func(*Run)
	red := func(r *Run) { r.Report.Verdict, r.Succeeded = results.RunFailed, false }
	plant := func(kind Kind, tray string) step {
		return func(r *Run) { r.Faults = append(r.Faults, Fault{Kind: kind, Check: RackCheck, Tray: tray}) }
	}
	accuse := func(tray string, code cause.Code, suspect bool) step {
		return func(r *Run) {
			r.Report.BadNodes = append(r.Report.BadNodes, verdict.BadNode{Node: tray, Suspect: suspect, Causes: cause.List{cause.New(code, "seen")}})
		}
	}
	strike := func(pod string, at int) step {
		return func(r *Run) { r.Struck, r.Blow = pod, Blow{Kind: RunnerKilled, Check: RackCheck, Pod: at} }
	}
	fleeting := func(r *Run) { r.Faults[0].Fleeting = true }
	loseLog := func(r *Run) { r.Logs = r.Logs[1:] }
	wrongOnA, convictA := plant(Wrong, "a"), accuse("a", cause.WrongValues, false)

	for name, test := range map[string]struct {
		steps []step
		want  Rule
	}{
		"a clean run":                    {nil, ""},
		"a culprit that is named":        {[]step{wrongOnA, red, convictA}, ""},
		"green despite a fault":          {[]step{wrongOnA, strike("runner", 1)}, FalseGreen},
		"green in Argo alone":            {[]step{red, strike("runner", 1), func(r *Run) { r.Succeeded = true }}, FalseGreen},
		"green with a tray untested":     {[]step{strike("runner", 1), func(r *Run) { r.Journal = r.Journal[1:] }}, FalseGreen},
		"a fleeting fault cut short":     {[]step{wrongOnA, fleeting, strike("runner", 4)}, ""},
		"a fleeting Xid missed":          {[]step{plant(Xid149, "a"), fleeting, strike("runner", 4)}, FalseGreen},
		"a second chance":                {[]step{wrongOnA, fleeting, strike("runner", 5)}, FalseGreen},
		"a healthy tray convicted":       {[]step{wrongOnA, red, convictA, accuse("b", cause.WrongValues, false)}, FalseConviction},
		"a suspect beside the culprit":   {[]step{wrongOnA, red, convictA, accuse("b", cause.WrongValues, true)}, NeedlessSuspect},
		"a suspect with no good partner": {[]step{wrongOnA, plant(Wrong, "c"), red, accuse("b", cause.WrongValues, true)}, ""},
		"a log lost":                     {[]step{loseLog}, LostLog},
		"a log lost with the runner":     {[]step{loseLog, strike("runner", 1)}, LostLog},
		"a log lost with its own pod":    {[]step{loseLog, strike(RackCheck+"-a-x7k2p", 1)}, ""},
		"last words lost":                {[]step{plant(Crash, "a"), red, accuse("a", cause.Crashed, false)}, LostLog},
		"a Job left":                     {[]step{func(r *Run) { r.Left = []string{"jobs/x"} }}, LeftBehind},
		"red for nothing":                {[]step{red}, FalseRed},
		"a culprit not named":            {[]step{wrongOnA, red}, Unnamed},
		"a culprit with another cause":   {[]step{wrongOnA, red, accuse("a", cause.Hung, false)}, Unnamed},
		"a set-up fault not named":       {[]step{red, func(r *Run) { r.Setup = Setup{Kind: WrongImage, Check: NodeCheck} }}, Unnamed},
		"a rack-mate left in doubt":      {[]step{wrongOnA, red, convictA, func(r *Run) { r.Report.Nodes[1].Verdict = results.NodeInconclusive }}, HeldUp},
	} {
		t.Run(name, func(t *testing.T) {
			r := greenRun()
			for _, step := range test.steps {
				step(r)
			}
			breaches := r.Audit()
			if test.want == "" {
				assert.Empty(t, breaches)
				return
			}
			assert.Contains(t, Tally([]*Run{greenRun(), r}), fmt.Sprintf("- %s: 1\n", test.want))
			assert.Empty(t, slices.DeleteFunc(breaches, func(b Breach) bool { return b.Rule == test.want }))
		})
	}
}

func TestASeedDrawsTheSamePlanOnAnyRack(t *testing.T) {
	others := []string{"w", "x", "y", "z"}
	for seed := range uint64(200) {
		here, there := Draw(seed, trays), Draw(seed, others)
		for i, fault := range there.Faults {
			there.Faults[i].Tray = trays[slices.Index(others, fault.Tray)]
		}
		assert.Equal(t, here.Faults, there.Faults)
		assert.Equal(t, here.Blow, there.Blow)
	}
}

func TestEveryKindOfPlanCompiles(t *testing.T) {
	const head = "apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: trial}\nspec:\n  platform: onprem\n  gpu: gb300"
	for seed := range uint64(len(deck)) {
		p := Draw(seed, trays)
		recipe := head + strings.ReplaceAll(p.Spec(), "\n", "\n  ")
		_, err := generator.Compile(compile.Options{Headroom: p.Headroom()}, compile.Source{Name: "recipe.yaml", Data: []byte(recipe)})
		assert.NoError(t, err, p.String())
	}
}
