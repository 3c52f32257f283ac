// Package certificate joins an acceptance run and its repair runs into one judgement of the hardware that is there now. It does no I/O.
// The same runs give the same certificate, in whichever order they come.
package certificate

import (
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/record"
)

// Format is the version of the JSON. Within it fields may be added, never changed.
const Format = 1

// The kinds of document.
const (
	KindCertificate = "seatrial-certificate"
	KindRefusal     = "seatrial-refusal"
)

// Document is a certificate or a refusal. A refusal has only what is missing, so that no part of it can pass for a certificate.
type Document struct {
	Format    int    `json:"format"`
	Kind      string `json:"kind"`
	Certified bool   `json:"certified"`
	// Acceptance names the run whose checks every tray must have passed. AsOf is when the last run ended.
	Acceptance string    `json:"acceptance"`
	AsOf       time.Time `json:"asOf,omitzero"`
	Tally      Tally     `json:"tally"`
	Runs       []Run     `json:"runs"`

	Gaps     []Gap            `json:"gaps,omitempty"`
	Commands []report.Command `json:"commands,omitempty"`

	Recipe    Recipe   `json:"recipe,omitzero"`
	NotTested []string `json:"notTested,omitempty"`
	// Cluster holds the checks of scope once.
	Cluster Outcome `json:"cluster,omitzero"`
	Trays   []Tray  `json:"trays,omitempty"`

	acceptance results.Header
	measures   []history.Measure
}

// Tally counts the fleet. Lacking are the trays that have a gap.
type Tally struct {
	Racks   int `json:"racks"`
	Trays   int `json:"trays"`
	Lacking int `json:"lacking,omitempty"`
}

// Run is one of those that were joined.
type Run struct {
	results.ID
	Namespace  string             `json:"namespace"`
	Parameters results.Parameters `json:"parameters,omitzero"`
	Started    time.Time          `json:"started"`
	Finished   time.Time          `json:"finished,omitzero"`
	Verdict    results.RunVerdict `json:"verdict"`
}

// Gap is a reason to refuse. It may concern no node, or no check in particular.
type Gap struct {
	Nodes  []string `json:"nodes,omitempty"`
	Checks []string `json:"checks,omitempty"`
	Why    string   `json:"why"`
}

// Recipe is that of the acceptance run.
type Recipe struct {
	Name     string  `json:"name"`
	Platform string  `json:"platform,omitempty"`
	GPU      string  `json:"gpu,omitempty"`
	Checks   []Check `json:"checks"`
}

// Check is what the recipe asked. It has no Terms if no run recorded them.
type Check struct {
	Name        string     `json:"name"`
	Scope       plan.Scope `json:"scope"`
	Skip        string     `json:"skip,omitempty"`
	NodesPerJob int        `json:"nodesPerJob,omitempty"`
	// Depth holds the numbers that make the check harder as they rise, such as DCGM's level.
	Depth map[string]int `json:"depth,omitempty"`
	*plan.Terms
}

// Outcome is what passed, and what failed on the way there.
type Outcome struct {
	Checks   []Pass    `json:"checks,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// Tray is the hardware that is in one place of the fleet.
type Tray struct {
	Node    string       `json:"node"`
	Rack    string       `json:"rack,omitempty"`
	Machine string       `json:"machine,omitempty"`
	Parts   witness.Tray `json:"tray,omitzero"`
	// Facts are the serials and versions that checks recorded, where the witness read no GPU.
	Facts map[string]string `json:"facts,omitempty"`
	// LoadHours is how long the checks that count, and that hold GPUs, ran their commands.
	LoadHours float64 `json:"loadHours"`
	Outcome
	Replaced []record.Swap `json:"replaced,omitempty"`
}

// Pass is the one that counts for a check.
type Pass struct {
	Check   string    `json:"check"`
	Run     string    `json:"run"`
	Started time.Time `json:"started"`
	// Skipped is why the check's own tool found that it does not apply.
	Skipped     string           `json:"skipped,omitempty"`
	GangNodes   int              `json:"gangNodes,omitempty"`
	LoadSeconds int              `json:"loadSeconds,omitempty"`
	ImageID     string           `json:"imageID,omitempty"`
	Values      []Value          `json:"values,omitempty"`
	Notes       []string         `json:"notes,omitempty"`
	Unread      []witness.Unread `json:"unread,omitempty"`
	// OtherFirmware says that the tray's driver or firmware has changed since.
	OtherFirmware bool `json:"otherFirmware,omitempty"`
}

// Value is the gang's or, if each part was measured, that of the tray's worst part.
type Value struct {
	Metric string     `json:"metric"`
	Value  float64    `json:"value"`
	Part   cause.Part `json:"part,omitzero"`
	// Better is set for a metric that is compared with peers.
	Better plan.Better `json:"better,omitempty"`
	// Limits are the rules that name the metric.
	Limits []string `json:"limits,omitempty"`
	Peers  *Peers   `json:"peers,omitempty"`
	// Own says that the check's command chose the name.
	Own bool `json:"-"`
}

// Peers is how a value stands among those of the other passes that count.
type Peers struct {
	Median float64 `json:"median"`
	// Limit is the worst value that does not fail. It is nil if the recipe lets outliers only warn.
	Limit *float64 `json:"limit,omitempty"`
	// Slow marks a value that is past the tolerance, but not past the limit.
	Slow bool `json:"slow,omitempty"`
}

// Failure is one that a later pass or a swap has answered.
type Failure struct {
	Check string `json:"check"`
	Run   string `json:"run"`
	// Node is the name that the tray had, and Serials are those of its GPUs as that run last read them.
	Node    string `json:"node,omitempty"`
	Serials string `json:"serials,omitempty"`
	// Suspect says that the evidence pointed at the tray without proof, and Shared that it pointed at no tray.
	Suspect bool       `json:"suspect,omitempty"`
	Shared  bool       `json:"shared,omitempty"`
	Reason  string     `json:"reason"`
	Causes  cause.List `json:"causes,omitempty"`
}

// Of judges some runs. It returns an error if they are not an acceptance run and others of the same cluster.
// now is asked about the cluster that the acceptance run tested, by its target.kubeconfigSecret, and may be nil.
func Of(stored []*results.Run, now func(cluster string) (Now, error)) (*Document, error) {
	runs, acceptance, err := arrange(stored)
	if err != nil {
		return nil, err
	}
	j := newJoin(runs, acceptance)
	var present Now
	if now != nil {
		if present, err = now(j.outline.Target.KubeconfigSecret); err != nil {
			return nil, err
		}
	}
	j.holdAgainst(present)
	j.prove()
	j.comparePeers()
	j.holdVotes()
	return j.document(), nil
}

// Digest is what later runs compare with, if the document is a certificate: the measures of the passes that count.
func (d *Document) Digest() *results.Digest {
	digest := &results.Digest{ID: d.acceptance.ID, Started: d.acceptance.Started, Verdict: results.RunFailed, Tested: d.Tally.Trays, Targeted: d.Tally.Trays}
	if d.Certified {
		digest.Verdict = results.RunPassed
		history.Record(digest, d.measures)
	}
	return digest
}
