// Package results defines what is stored of a run. The JSON of these types is a stored format: fields may be added, never changed.
package results

import (
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// Version is the version of the stored format. A reader of format 1 would judge a run of format 2 too kindly.
const Version = 2

// Run is everything stored of a run but its logs.
type Run struct {
	Header   Header        `json:"header"`
	Survey   *fleet.Survey `json:"survey,omitempty"` // nil until discovery has succeeded
	Lanes    []fleet.Lane  `json:"lanes,omitempty"`
	Attempts []Attempt     `json:"attempts,omitempty"`
	Capture  *Capture      `json:"capture,omitempty"`
	Ending   *Ending       `json:"ending,omitempty"` // nil until the verdict step has run
	// Losses tells of each runner pod that the warden removed from a dead node.
	Losses []string `json:"losses,omitempty"`
}

// Racks lists the racks of every lane.
func (r *Run) Racks() []fleet.Rack {
	var racks []fleet.Rack
	for _, lane := range r.Lanes {
		racks = append(racks, lane.Racks...)
	}
	return racks
}

// RackOf names the rack of each node of the lanes.
func (r *Run) RackOf() map[string]string {
	rackOf := map[string]string{}
	for _, rack := range r.Racks() {
		for _, node := range rack.Nodes {
			rackOf[node.Name] = rack.Name
		}
	}
	return rackOf
}

// AttemptID names one attempt within a run.
type AttemptID struct {
	Step string `json:"step"`
	Lane string `json:"lane,omitempty"`
	// Number counts from 1 and goes on across Argo's Retry, so that no evidence is overwritten.
	Number int `json:"number"`
}

// Attempt is what one runner pod found. It is stored before any workload starts and again at the end,
// so that a runner that is killed leaves an error behind rather than nothing.
type Attempt struct {
	AttemptID
	Pod        string    `json:"pod"`
	Generation int       `json:"generation,omitempty"`
	Started    time.Time `json:"started"`
	Finished   time.Time `json:"finished,omitzero"`
	// Unrecorded says that Argo retried an attempt that stored nothing.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// SameInRack names the facts on which the step's nodes must agree with their racks.
	SameInRack []string `json:"sameInRack,omitempty"`
	// Terms is nil for setup and teardown, and in the runs of earlier releases.
	Terms *plan.Terms `json:"terms,omitempty"`
	Gangs []Gang      `json:"gangs"`
}

// Gang is the outcome for nodes that were judged together: one node, a rack, the fleet, or none for a once step.
type Gang struct {
	Rack    string   `json:"rack,omitempty"`
	Nodes   []string `json:"nodes,omitempty"`
	Verdict Verdict  `json:"verdict"`
	// Reason puts the causes into words. Runs of format 1 have only the words.
	Reason string     `json:"reason,omitempty"`
	Causes cause.List `json:"causes,omitempty"`
	// Suspects are the nodes that the evidence points at, where it points at some and not all.
	Suspects []string `json:"suspects,omitempty"`
	// Culprits are the nodes that isolation convicted, and Isolation is its conclusion in a sentence.
	Culprits  []string             `json:"culprits,omitempty"`
	Isolation string               `json:"isolation,omitempty"`
	Metrics   map[string]float64   `json:"metrics,omitempty"`
	Parts     []evidence.PartValue `json:"parts,omitempty"`
	Curve     []evidence.Point     `json:"curve,omitempty"`
	Facts     map[string]string    `json:"facts,omitempty"`
	Notes     []string             `json:"notes,omitempty"`
	// Limits are the rules that the metrics were held to: the check's expect, and the floors that fit this gang.
	Limits []string `json:"limits,omitempty"`
	// Images is kept only of a pass.
	Images Images `json:"images,omitempty"`
	// LoadSeconds is how long the command ran, over all rounds. Rounds is nil without repeat or duration.
	LoadSeconds int     `json:"loadSeconds,omitempty"`
	Rounds      *Rounds `json:"rounds,omitempty"`
	// Answers holds the hash that each GPU computed, for its rack's vote.
	Answers []evidence.Answer `json:"answers,omitempty"`
	// Victims are the nodes that lost traffic, or need a reset, only because of another's fault.
	Victims []string `json:"victims,omitempty"`
	// Witnessed has an entry for each node of which the witness has something to keep.
	Witnessed []witness.Observed `json:"witnessed,omitempty"`
	// CulpritRacks are the racks that failed beside a proven one. Their nodes are only suspects.
	CulpritRacks []string `json:"culpritRacks,omitempty"`
	// Unstarted are the nodes that could not start their pods, where enough others could have run.
	Unstarted []string `json:"unstarted,omitempty"`
	// Without are the nodes that held up the gang before this one, which is its remainder.
	Without []string `json:"without,omitempty"`
	// Hopeless tells the runner that no pod could start, and that none will until somebody corrects the set-up.
	Hopeless bool `json:"-"`
}

// longestReason keeps the attempt of a whole fleet within its room.
const longestReason = 1000

// Settle gives a gang a verdict and its causes.
func (g *Gang) Settle(verdict Verdict, causes ...cause.Cause) {
	details := cause.List(causes).Details()
	for i, c := range causes {
		if len(g.Nodes) > 1 && !strings.Contains(c.Detail, c.Node) {
			details[i] = "on " + c.Node + ": " + c.Detail
		}
	}
	g.Verdict, g.Causes, g.Reason = verdict, causes, text.Line(strings.Join(details, "; "), longestReason)
}

// Judge gives a gang the verdict that some causes call for.
func (g *Gang) Judge(causes ...cause.Cause) { g.Settle(VerdictOf(causes), causes...) }

// Capture is what the exit handler saw before teardown.
type Capture struct {
	// Changed lists the nodes that were swapped or removed since discovery. Their results no longer count.
	Changed []fleet.Exclusion `json:"changed,omitempty"`
	// Failed lists the nodes that had lost a GPU, or were NotReady for too long, by the end of the run.
	Failed []fleet.Exclusion `json:"failed,omitempty"`
	// Interruption says how the workflow was cut short, if it was.
	Interruption string `json:"interruption,omitempty"`
	// Memoized marks a resubmission that skipped steps because another run had passed them.
	Memoized bool     `json:"memoized,omitempty"`
	Problems []string `json:"problems,omitempty"`
}

// Ending is what Argo told the verdict step. The phases are Argo's.
type Ending struct {
	Finished        time.Time `json:"finished"`
	MainPhase       string    `json:"mainPhase"`
	CapturePhase    string    `json:"capturePhase"`
	TeardownPhases  []string  `json:"teardownPhases,omitempty"`
	KeptEnvironment bool      `json:"keptEnvironment,omitempty"`
	// Attempts is how many attempts there were then. More mean that a Retry is under way.
	Attempts int `json:"attempts"`
	// Undelivered says why the webhook did not get the run's summary.
	Undelivered string `json:"undelivered,omitempty"`
	// Comparison is nil for a run that had nothing to compare.
	Comparison *Comparison `json:"comparison,omitempty"`
	// Quarantine is nil if there was nothing to do or say.
	Quarantine *Quarantine `json:"quarantine,omitempty"`
}

// PhaseSucceeded is Argo's phase for a step or workflow that passed.
const PhaseSucceeded = "Succeeded"
