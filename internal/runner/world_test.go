package runner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/runner/isolate"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

type fault string

const (
	healthy   fault = ""
	badMemory fault = "fails its inventory"
	oddDriver fault = "has another driver"
	slowAlone fault = "is half as fast as its peers"
	crashes   fault = "crashes in a gang"
	drags     fault = "slows any gang"
	badLink   fault = "loses an NVLink link in a gang"
	lostGPU   fault = "has lost a GPU"
	dead      fault = "is NotReady"
)

type tray struct {
	fleet.Node
	fault      fault
	everFaulty bool
	swapped    bool
}

func (t *tray) become(f fault) {
	t.fault, t.everFaulty, t.Ready, t.NotReadyFor = f, t.everFaulty || f != healthy, f != dead, time.Hour
	gpus := int64(4)
	if f == lostGPU {
		gpus = 3
	}
	t.Allocatable = corev1.ResourceList{fleet.GPUResource: *resource.NewQuantity(gpus, resource.DecimalSI)}
}

type checkOnNode struct{ check, node string }

// world is a fleet, and Argo's part in a run on it. Which gangs run, isolation, salvage, exit codes and capture are the runner's own.
type world struct {
	random *rand.Rand
	trays  []*tray
	run    *results.Run
	clock  time.Time
	// unanswered holds the failures that a workload has shown, until a pass or a swap.
	unanswered map[checkOnNode]bool
	// erred holds the checks that had an error other than a stop, and succeeded those that Argo will not run again.
	erred, succeeded map[string]bool
	stopped          bool
	// badSwitch takes down a link of every tray in the first rack.
	badSwitch bool
}

var worldSteps = []*plan.Step{
	{Summary: plan.Summary{Name: "inventory", Scope: plan.ScopeNode, GPUsPerNode: 4}, Demands: plan.Demands{SameInRack: []string{"driver"}}},
	{Summary: plan.Summary{Name: "speed", Scope: plan.ScopeNode, GPUsPerNode: 4, Needs: []string{"inventory"}}},
	{Summary: plan.Summary{Name: "rack", Scope: plan.ScopeRack, GPUsPerNode: 4, MinNodes: 2}, Clock: plan.Clock{GoesOn: true}},
	{Summary: plan.Summary{Name: "across", Scope: plan.ScopeFleet, GPUsPerNode: 4, MinNodes: 2}, Clock: plan.Clock{GoesOn: true}},
}

func newWorld(seed uint64) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), clock: time.Unix(1, 0),
		unanswered: map[checkOnNode]bool{}, erred: map[string]bool{}, succeeded: map[string]bool{},
	}
	for rack := range 1 + w.random.IntN(3) {
		for slot := range 2 + w.random.IntN(4) {
			name := fmt.Sprintf("r%d-%d", rack, slot)
			t := &tray{Node: fleet.Node{
				Identity: fleet.Identity{Name: name, UID: name}, Cordoned: slot > 1 && w.chance(5), Labels: map[string]string{fleet.CliqueLabel: fmt.Sprint("r", rack)},
			}}
			t.become(healthy)
			w.trays = append(w.trays, t)
		}
	}
	// One of a kind at most: nothing in a run can tell a majority of odd drivers from a healthy rack.
	for _, f := range []fault{badMemory, oddDriver, slowAlone, crashes, drags, badLink, lostGPU, dead} {
		if w.chance(12) {
			w.anyTray().become(f)
		}
	}
	w.badSwitch = w.chance(5)
	outline := plan.Outline{Hardware: plan.Hardware{Platform: "onprem"}, Target: plan.Target{MinCoverage: 10}, MaxLanes: 3}
	for _, step := range worldSteps {
		outline.Checks = append(outline.Checks, step.Summary)
	}
	survey, err := fleet.Take(w.nodes(), outline, fleet.Narrowing{})
	if err != nil {
		panic(err)
	}
	w.run = &results.Run{Header: results.Header{Format: results.Version, Outline: outline}, Survey: survey, Lanes: fleet.Lanes(survey.Racks, outline.MaxLanes)}
	return w
}

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

func (w *world) anyTray() *tray { return w.trays[w.random.IntN(len(w.trays))] }

func (w *world) tray(name string) *tray {
	return w.trays[slices.IndexFunc(w.trays, func(t *tray) bool { return t.Name == name })]
}

func (w *world) nodes() []fleet.Node {
	var nodes []fleet.Node
	for _, t := range w.trays {
		nodes = append(nodes, t.Node)
	}
	return nodes
}

func (w *world) now() time.Time {
	w.clock = w.clock.Add(time.Second)
	return w.clock
}

// press is a submission or a Retry, to the end of its exit handler.
func (w *world) press() {
	w.stopped = false
	green := len(w.run.Lanes) > 0
	for _, step := range worldSteps {
		lanes := w.run.Lanes
		if step.Scope == plan.ScopeFleet && len(lanes) > 0 {
			lanes = []fleet.Lane{{}}
		}
		for _, lane := range lanes {
			key := step.Name + lane.Name
			w.succeeded[key] = w.succeeded[key] || (w.task(step, lane) && (green || step.Scope != plan.ScopeFleet))
			green = green && w.succeeded[key]
		}
		if t := w.anyTray(); w.chance(2) && t.fault == healthy {
			t.become([]fault{lostGPU, dead}[w.random.IntN(2)])
		}
	}
	now := fleet.ByName(w.nodes())
	capture := &results.Capture{Failed: brokenNodes(w.run, now)}
	for _, rack := range w.run.Racks() {
		for _, node := range rack.Nodes {
			if change := fleet.ChangeSince(node, now[node.Name]); change != nil {
				capture.Changed = append(capture.Changed, fleet.Exclude(node.Name, rack.Name, change))
			}
		}
	}
	w.run.Capture = capture
	w.run.Ending = &results.Ending{Finished: w.now(), MainPhase: "Failed", CapturePhase: results.PhaseSucceeded, Attempts: len(w.run.Attempts), Comparison: &results.Comparison{}}
	if green {
		w.run.Ending.MainPhase = results.PhaseSucceeded
	}
}

// task runs a step with Argo's retries, and reports whether it succeeded.
func (w *world) task(step *plan.Step, lane fleet.Lane) bool {
	for retry := 0; retry < 3 && !w.stopped; retry++ {
		m := gangChooser{step: step, run: w.view(lane), now: fleet.ByName(w.nodes()), keepFailures: retry > 0}
		m.ledger = results.NewLedger(m.run.Attempts)
		if toRun, settled := m.gangs(); len(toRun)+len(settled) > 0 && (!w.attempt(step, lane, toRun, settled) || !w.goOn(step, lane)) {
			continue
		}
		if code := standing(w.view(lane), plan.RoleCheck, step.Summary).code; code != plan.ExitError {
			return code == plan.ExitPassed
		}
	}
	return false
}

// goOn reports whether the runner lived.
func (w *world) goOn(step *plan.Step, lane fleet.Lane) bool {
	for i := 0; i < plan.MostGoingOn && step.Clock.GoesOn && !w.stopped; i++ {
		m := gangChooser{step: step, run: w.view(lane), now: fleet.ByName(w.nodes())}
		m.ledger = results.NewLedger(m.run.Attempts)
		gangs := m.remaining(slices.DeleteFunc(verdict.Remainders(m.run, step.Summary), func(rest verdict.Remainder) bool { return rest.Erred }))
		if len(gangs) == 0 {
			break
		}
		if !w.attempt(step, lane, gangs, nil) {
			return false
		}
	}
	return true
}

// view is what a step's runner reads.
func (w *world) view(lane fleet.Lane) *results.Run {
	if lane.Name == "" {
		return w.run
	}
	own := slices.DeleteFunc(slices.Clone(w.run.Attempts), func(a results.Attempt) bool { return a.Lane != lane.Name })
	return &results.Run{Header: w.run.Header, Survey: w.run.Survey, Lanes: []fleet.Lane{lane}, Attempts: own}
}

// attempt reports whether its runner lived.
func (w *world) attempt(step *plan.Step, lane fleet.Lane, toRun, settled []results.Gang) bool {
	r := &runner{task: plan.Task{Step: step, Agent: &plan.AgentImage{}}}
	a := r.newAttempt(w.run, nil, lane.Name)
	a.record.Started, w.stopped = w.now(), w.chance(4)
	killed := !w.stopped && w.chance(4)
	var outcomes []results.Gang
	for i := range toRun {
		outcome := w.perform(step, toRun[i])
		if toRun[i].Judge(cause.New(cause.RunnerLost, "killed")); !killed {
			toRun[i] = outcome
		}
		outcomes, w.erred[step.Name] = append(outcomes, outcome), w.erred[step.Name] || killed
		w.witness(step, outcome, killed)
		if isolable(toRun[i]) && w.chance(70) {
			w.isolate(a.work, step, &toRun[i])
		}
	}
	if a.record.Gangs = slices.Concat(toRun, settled); !killed {
		a.record.Finished = w.now()
	}
	w.run.Attempts = append(w.run.Attempts, a.record)
	restoreFailures(w.run, a.record.AttemptID, outcomes)
	return !killed
}

func (w *world) witness(step *plan.Step, outcome results.Gang, killed bool) {
	for _, node := range outcome.Nodes {
		if outcome.Verdict == results.Failed {
			w.unanswered[checkOnNode{step.Name, node}] = true
		} else if outcome.Verdict == results.Passed && !killed {
			delete(w.unanswered, checkOnNode{step.Name, node})
		}
	}
}

func (w *world) isolate(work *workload.Attempt, step *plan.Step, gang *results.Gang) {
	s := (&attempt{stored: w.run, work: work}).newSearch(gang)
	s.run(gang, func(pairs []isolate.Pair) (outcomes []results.Gang) {
		for _, pair := range pairs {
			outcomes = append(outcomes, w.perform(step, results.Gang{Nodes: slices.Concat(s.nodesOf[pair[0]], s.nodesOf[pair[1]])}))
		}
		return outcomes
	})
}

// perform is what a workload shows on some trays.
func (w *world) perform(step *plan.Step, planned results.Gang) results.Gang {
	gang := results.Gang{Rack: planned.Rack, Nodes: planned.Nodes, Without: planned.Without}
	if w.stopped && w.chance(70) {
		gang.Judge(cause.New(cause.Stopped, "stopped"))
		return gang
	}
	if w.chance(6) {
		w.erred[step.Name] = true
		gang.Judge(cause.New(cause.PodLost, "evicted"))
		return gang
	}
	var causes cause.List
	for _, name := range gang.Nodes {
		switch fault := w.tray(name).fault; {
		case step.Name == "inventory" && fault == badMemory:
			causes = causes.With(cause.New(cause.GPUMemoryErrors, "ECC").On(name))
		case step.Name == "inventory":
			gang.Facts = map[string]string{"driver": fmt.Sprint(fault == oddDriver)}
		case step.Name == "speed":
			gang.Metrics = map[string]float64{"busBandwidthGBps": map[bool]float64{false: 900, true: 450}[fault == slowAlone]}
		case step.Name == "rack" && w.badSwitch && strings.HasPrefix(name, "r0-"):
			causes = causes.With(cause.New(cause.NVLinkFarEnd, "Xid 149").On(name).At(cause.Part{Kind: cause.NVLink, ID: "0/5"}))
		case fault == badLink:
			causes = causes.With(cause.New(cause.NVLinkErrors, "Xid 149").On(name).At(cause.Part{Kind: cause.NVLink, ID: "2/11"}))
			gang.Victims = slices.DeleteFunc(slices.Clone(gang.Nodes), func(node string) bool { return node == name })
		case fault == drags:
			causes = causes.With(cause.New(cause.TooSlow, "slow"))
		case fault == crashes:
			// Now and then a victim's death is the first to be heard.
			if w.chance(20) {
				name = gang.Nodes[w.random.IntN(len(gang.Nodes))]
			}
			causes, gang.Suspects = causes.With(cause.New(cause.Crashed, "crashed").On(name)), []string{name}
		}
	}
	gang.Judge(causes...)
	return gang
}

// tend is what operators do before they press Retry.
func (w *world) tend() {
	w.badSwitch = w.badSwitch && w.chance(50)
	for _, t := range w.trays {
		switch {
		case t.fault != healthy && w.chance(50):
			t.become(healthy)
		case !t.swapped && w.chance(map[bool]int{true: 1, false: 25}[t.fault == healthy]):
			t.UID, t.swapped = "new", true
			t.become(healthy)
			for _, step := range worldSteps {
				delete(w.unanswered, checkOnNode{step.Name, t.Name})
			}
		}
	}
}

func (w *world) story() string {
	var story strings.Builder
	for _, t := range w.trays {
		fmt.Fprintf(&story, "%s %s (ever faulty %t, swapped %t, cordoned %t)\n", t.Name, t.fault, t.everFaulty, t.swapped, t.Cordoned)
	}
	for _, attempt := range w.run.Attempts {
		for i := range attempt.Gangs {
			fmt.Fprintf(&story, "%s %d: %s %s\n", attempt.Step, attempt.Number, describeGang(&attempt.Gangs[i]), attempt.Gangs[i].Isolation)
		}
	}
	return story.String()
}
