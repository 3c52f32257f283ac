// Package progress follows a run, and shows how far it has come. Of works that out, and does no I/O.
package progress

import (
	"fmt"
	"slices"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// Snapshot is what has been read of a run.
type Snapshot struct {
	Workflow *Workflow
	// Run is nil until the first step has stored its header.
	Run *results.Run
	// Findings are FindingsOf the run, which take too long to work out every second.
	Findings []verdict.Finding
	// Earlier holds attempts of the recipe's earlier runs, for their times.
	Earlier []results.Attempt
}

// Stage is what a run is busy with.
type Stage string

// The stages of a run.
const (
	Submitted Stage = "waiting for Argo's controller"
	Queued    Stage = "queued"
	Starting  Stage = "starting"
	Testing   Stage = "testing"
	Stopping  Stage = "stopping"
	Finishing Stage = "finishing"
)

// closing reports that only the exit handler remains.
func (s Stage) closing() bool { return s == Stopping || s == Finishing }

// Progress is how far a run has come.
type Progress struct {
	Name    string
	Stage   Stage
	Elapsed time.Duration
	// Estimate goes by how long the steps took before, and Bound by the run's deadline. Each is 0 if it is not known.
	Estimate, Bound time.Duration

	Setup, Once     Row
	Racks           []Row
	Fleet, Teardown Row
	// Faults are what has not passed so far, and Waits what holds the run up now.
	Faults, Waits []Note
	// Glimpse is a line of a running step's log, which Follow adds.
	Glimpse Glimpse
}

// Note is a line that is said once. Topic and Key tell it from the others, whatever its words.
type Note struct{ Topic, Key, Text string }

// Row is the steps of a rack, or of a stage that has no racks.
type Row struct {
	Name  string
	Steps []Step
	// Unfit says that discovery failed one of the rack's nodes.
	Unfit bool
}

// State is how far a step has come.
type State int

// The states of a step.
const (
	Ahead State = iota
	Running
	Done
)

// Step is one step of a row.
type Step struct {
	Name  string
	State State
	// Verdict is the worst so far. While the step runs it is Failed or empty.
	Verdict results.Verdict
	Attempt int
	// Took and Pod, which is the runner's, are set while the step runs.
	Took time.Duration
	Pod  string
}

// FindingsOf judges a run as one that is under way, though a Retry may have left it an ending.
func FindingsOf(run *results.Run) []verdict.Finding {
	open := *run
	open.Ending = nil
	findings := verdict.Decide(&open).Findings
	if run.Header.Environment.TeardownBegan {
		for _, step := range run.Header.Outline.Teardown {
			findings = append(findings, verdict.OfStep(&open, plan.RoleTeardown, plan.Summary{Name: step, Scope: plan.ScopeOnce})...)
		}
	}
	return findings
}

// Of works out the progress of a run. The steps come from the stored results, so they need none of Argo's nodes.
func Of(s Snapshot, now time.Time) Progress {
	p := Progress{Name: s.Workflow.Name, Stage: s.stage(), Waits: s.Workflow.waits()}
	if started := s.Workflow.Status.StartedAt; !started.IsZero() {
		p.Elapsed = max(0, now.Sub(started.Time))
	}
	p.Bound = s.Workflow.bound(p.Stage, now)
	if s.Run == nil {
		return p
	}
	t := newTally(s, now)
	header := s.Run.Header
	var once, inRack, fleet []string
	for _, check := range header.Outline.Checks {
		switch {
		case check.Skip != "" || !header.Parameters.Selects(check.Name):
		case check.Scope == plan.ScopeOnce && !check.Exclusive:
			once = append(once, check.Name)
		case check.Scope.InRack():
			inRack = append(inRack, check.Name)
		default:
			fleet = append(fleet, check.Name)
		}
	}
	if !header.Parameters.TeardownOnly {
		p.Setup = Row{Name: "setup", Steps: t.inTurn(header.Outline.Setup, "", "")}
	}
	p.Once.Name = "cluster"
	for _, name := range once {
		p.Once.Steps = append(p.Once.Steps, t.inTurn([]string{name}, "", "")...)
	}
	if s.Run.Survey != nil && len(inRack) > 0 {
		for _, lane := range s.Run.Lanes {
			for _, rack := range lane.Racks {
				unfit := t.verdicts[stepAt{string(plan.RoleDiscover), rack.Name}] != ""
				p.Racks = append(p.Racks, Row{Name: rack.Name, Steps: t.inTurn(inRack, lane.Name, rack.Name), Unfit: unfit})
			}
		}
	}
	p.Fleet = Row{Name: "fleet", Steps: t.inTurn(fleet, "", "")}
	p.Teardown = Row{Name: "teardown", Steps: t.inTurn(header.Outline.Teardown, "", "")}
	p.Faults = faultsOf(s.Findings)
	if len(inRack) == 0 || len(p.Racks) > 0 {
		p.Estimate = paceOf(s, t.clocks).estimate(p)
	}
	return p
}

func (s Snapshot) stage() Stage {
	switch run, status := s.Run, s.Workflow.Status; {
	case status.Phase == wfv1.WorkflowUnknown:
		return Submitted
	case status.Phase == wfv1.WorkflowPending:
		return Queued
	case s.Workflow.Spec.Shutdown.Enabled():
		return Stopping
	case run == nil || (run.Survey == nil && len(run.Attempts) == 0):
		return Starting
	case run.Capture != nil && (run.Ending == nil || s.judged()):
		return Finishing
	}
	return Testing
}

// judged reports whether the verdict is stored. A Retry starts the Workflow's clock again, and finds an ending from before it.
func (s Snapshot) judged() bool {
	return s.Run != nil && s.Run.Ending != nil && s.Run.Ending.Finished.After(s.Workflow.Status.StartedAt.Time)
}

// stepAt is a step in a lane or a rack, or with neither.
type stepAt struct{ step, place string }

// tally indexes a snapshot.
type tally struct {
	now, started time.Time
	clocks       map[string]plan.Clock
	// attempts are by lane, in order, and verdicts by rack.
	attempts map[stepAt][]*results.Attempt
	verdicts map[stepAt]results.Verdict
}

var worstFirst = []results.Verdict{results.Failed, results.Error, results.NotEvaluated, results.Passed, results.Skipped, results.LeftOut, ""}

func newTally(s Snapshot, now time.Time) tally {
	t := tally{
		now: now, started: s.Workflow.Status.StartedAt.Time, clocks: s.Workflow.clocks(),
		attempts: map[stepAt][]*results.Attempt{}, verdicts: map[stepAt]results.Verdict{},
	}
	for i, attempt := range s.Run.Attempts {
		at := stepAt{attempt.Step, attempt.Lane}
		t.attempts[at] = append(t.attempts[at], &s.Run.Attempts[i])
	}
	for _, finding := range s.Findings {
		for _, at := range []stepAt{{finding.Step, finding.Rack}, {finding.Step, ""}} {
			if !finding.Excused && slices.Index(worstFirst, finding.Verdict) < slices.Index(worstFirst, t.verdicts[at]) {
				t.verdicts[at] = finding.Verdict
			}
		}
	}
	return t
}

// inTurn gives the steps that run one at a time. One whose runner was lost is over once another has begun.
func (t tally) inTurn(names []string, lane, rack string) []Step {
	var lastBegun time.Time
	for _, name := range names {
		for _, attempt := range t.attempts[stepAt{name, lane}] {
			if attempt.Started.After(lastBegun) {
				lastBegun = attempt.Started
			}
		}
	}
	steps := make([]Step, len(names))
	for i, name := range names {
		steps[i].Name = name
		attempts, found := t.attempts[stepAt{name, lane}], t.verdicts[stepAt{name, rack}]
		if len(attempts) == 0 {
			continue
		}
		switch last := attempts[len(attempts)-1]; {
		case found.Red() && last.Started.Before(t.started): // a Retry is yet to repeat it
		case last.Finished.IsZero() && last.Started.Equal(lastBegun):
			steps[i] = Step{Name: name, State: Running, Attempt: last.Number, Pod: last.Pod, Took: max(0, t.now.Sub(t.began(attempts)))}
			if found == results.Failed {
				steps[i].Verdict = found
			}
		default:
			steps[i] = Step{Name: name, State: Done, Verdict: found, Attempt: last.Number}
		}
	}
	return steps
}

// began is the start of the last attempt. Those of a burn-in share its duration, so there it is that of the first.
func (t tally) began(attempts []*results.Attempt) time.Time {
	for _, attempt := range attempts {
		if t.clocks[attempt.Step].Duration > 0 && !attempt.Started.Before(t.started) {
			return attempt.Started
		}
	}
	return attempts[len(attempts)-1].Started
}

// faultsOf words what a step has found. Whom to blame is left to the report, which has all the evidence.
func faultsOf(findings []verdict.Finding) []Note {
	verbs := map[results.Verdict]string{results.Failed: "failed", results.Error: "could not test"}
	var notes []Note
	for _, finding := range findings {
		if verb := verbs[finding.Verdict]; verb != "" && !finding.Excused {
			place := verdict.Place(finding.Gang)
			if place != "" {
				place = " on " + place
			}
			notes = append(notes, Note{
				Topic: "fault " + finding.Step, Key: fmt.Sprint(verb, finding.Attempt, finding.Rack, finding.Nodes[:min(1, len(finding.Nodes))]),
				Text: finding.Step + " " + verb + place + ": " + finding.Reason,
			})
		}
	}
	return notes
}

// rows lists those that have steps, in running order, with the given ones for the racks.
func (p Progress) rows(racks []Row) []Row {
	return slices.DeleteFunc(slices.Concat([]Row{p.Setup, p.Once}, racks, []Row{p.Fleet, p.Teardown}), func(row Row) bool { return len(row.Steps) == 0 })
}

// red reports a step that has not passed. One with no verdict holds only trays that were out of service already.
func (s Step) red() bool { return s.Verdict != "" && s.Verdict.Red() }

func (r Row) done() int {
	done := 0
	for _, step := range r.Steps {
		if step.State == Done {
			done++
		}
	}
	return done
}
