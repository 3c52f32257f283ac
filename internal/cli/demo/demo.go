// Package demo runs a recipe on made-up trays. It stands in for Argo and the cluster, and leaves all judging to the code of a real run.
package demo

import (
	"context"
	_ "embed"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/evidence/madeup"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/results/logs"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

//go:embed recipe.yaml
var recipe []byte

// UID is that of every run of the demo, and of no Workflow.
const UID = "made-up"

// notice is in the report, and begins each log.
const notice = "this is made up by `seatrial demo`: no real GPU was tested"

// Fleet is some trays, which fill their racks in turn, and what is wrong with them by name.
type Fleet struct {
	Trays  int
	Faults map[string]madeup.Fault
}

// Troubled is the fleet that the command shows.
func Troubled() Fleet {
	return Fleet{Trays: 54, Faults: map[string]madeup.Fault{
		"r001-tray07": madeup.BadLink,
		"r002-tray03": madeup.WrongResult,
		"r002-tray12": madeup.SlowGPU,
	}}
}

// Run gives what a run on the fleet would store, which is the same every time.
func (f Fleet) Run(ctx context.Context) (*bundle.Bundle, error) {
	compiled, err := generator.Compile(compile.Options{}, compile.Source{Name: "demo.yaml", Data: recipe})
	if err != nil {
		return nil, err
	}
	planned := compiled.Recipes[0].Plan
	nodes, trays := f.build()
	survey, err := fleet.Take(nodes, planned.Outline, fleet.Narrowing{})
	if err != nil {
		return nil, err
	}
	survey.Notices = append(survey.Notices, notice)
	run := &results.Run{
		Header: results.Header{
			ID: results.ID{Name: planned.Outline.Recipe, UID: UID, Recipe: planned.Outline.Recipe}, Format: results.Version, Namespace: planned.Metadata.Namespace,
			Started: time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC), Outline: planned.Outline,
		},
		Survey: survey, Lanes: fleet.Lanes(survey.Racks, planned.Outline.MaxLanes), Capture: &results.Capture{},
	}

	lanes := make([]lane, len(run.Lanes))
	var running errgroup.Group
	for i := range lanes {
		lanes[i] = lane{run: results.Run{Header: run.Header, Survey: survey, Lanes: run.Lanes[i : i+1]}, trays: trays, now: run.Header.Started}
		running.Go(func() error { return lanes[i].runChecks(ctx, planned.Stages().Rack) })
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}
	return conclude(run, lanes), nil
}

func (f Fleet) build() (nodes []fleet.Node, trays map[string]madeup.Tray) {
	trays = map[string]madeup.Tray{}
	for i := range f.Trays {
		node := sample.Tray(i)
		node.UID = types.UID(sample.UUID(node.Name))
		nodes, trays[node.Name] = append(nodes, fleet.NodeOf(node)), madeup.Tray{Number: i, Fault: f.Faults[node.Name]}
	}
	return nodes, trays
}

// conclude joins the lanes, and ends the run as Argo would.
func conclude(run *results.Run, lanes []lane) *bundle.Bundle {
	saved := &bundle.Bundle{Run: run}
	ending := &results.Ending{MainPhase: results.PhaseSucceeded, CapturePhase: results.PhaseSucceeded, Comparison: &results.Comparison{}}
	for _, l := range lanes {
		run.Attempts, saved.Logs = append(run.Attempts, l.run.Attempts...), append(saved.Logs, l.logs...)
		if l.now.After(ending.Finished) {
			ending.Finished = l.now
		}
	}
	if verdict.Decide(run).Has(verdict.Finding.Red) {
		ending.MainPhase = "Failed"
	}
	ending.Attempts, run.Ending = len(run.Attempts), ending
	return saved
}

// lane is one rack's part of the run.
type lane struct {
	run   results.Run
	trays map[string]madeup.Tray
	logs  []store.Log
	now   time.Time
}

func (l *lane) runChecks(ctx context.Context, checks []plan.Step) error {
	nodes := l.run.Racks()[0].NodeNames()
	for _, check := range checks {
		gangs := []verdict.Remainder{{Nodes: nodes}}
		if check.Scope == plan.ScopeNode {
			gangs = nil
			for _, node := range nodes {
				gangs = append(gangs, verdict.Remainder{Nodes: []string{node}})
			}
		}
		for number := 1; len(gangs) > 0 && number <= 1+plan.MostGoingOn; number++ {
			if err := l.attempt(ctx, &check, number, gangs); err != nil {
				return err
			}
			gangs = verdict.Remainders(&l.run, check.Summary)
		}
	}
	return nil
}

// attempt runs some gangs side by side, and stores their outcomes and logs.
func (l *lane) attempt(ctx context.Context, check *plan.Step, number int, gangs []verdict.Remainder) error {
	rackOf := l.run.RackOf()
	work := &workload.Attempt{Step: check, RackOf: rackOf, NIC: l.run.Survey.NICs[check.Name], Logs: logs.NewCollector(io.Discard, len(rackOf))}
	record := results.Attempt{
		AttemptID: results.AttemptID{Step: check.Name, Lane: l.run.Lanes[0].Name, Number: number}, Started: l.now, Terms: check.Terms(),
	}
	passed, seconds := map[string]bool{}, 0
	for _, gang := range gangs {
		round, notes := work.RoundOn(gang.Nodes, plan.Span{Nodes: len(gang.Nodes), Racks: 1}, check.Expect)
		pods, err := l.act(ctx, check, round)
		if err != nil {
			return err
		}
		outcome := work.JudgeEnded(round, pods)
		outcome.Rack, outcome.Without, outcome.Notes, outcome.Limits = rackOf[gang.Nodes[0]], gang.Without, append(outcome.Notes, notes...), round.Expect
		record.Gangs, seconds = append(record.Gangs, outcome), max(seconds, outcome.LoadSeconds)
		for _, node := range gang.Nodes {
			passed[node] = outcome.Verdict == results.Passed
		}
	}
	l.now = l.now.Add(time.Duration(seconds) * time.Second)
	record.Finished = l.now
	l.run.Attempts = append(l.run.Attempts, record)

	clips := work.Logs.Clips()
	for _, source := range slices.Sorted(maps.Keys(clips)) {
		if node, ofWitness := strings.CutSuffix(source, witness.LogSuffix); !ofWitness || !passed[node] {
			l.logs = append(l.logs, store.Log{AttemptID: record.AttemptID, Source: source, Text: clips[source].Text(1 << 20)})
		}
	}
	return nil
}
