package results

import (
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
)

// Occasion is a moment of a run.
type Occasion struct {
	Run string    `json:"run"`
	UID string    `json:"uid"`
	At  time.Time `json:"at"`
}

// Fault is what one check of one recipe holds against a tray. It outlives the runs that found it.
type Fault struct {
	Recipe string `json:"recipe"`
	// Check is discover or capture for a fault that the Node object showed, which has no Scope.
	Check string     `json:"check"`
	Scope plan.Scope `json:"scope,omitempty"`
	// First and Latest are when it was found, and last found again.
	First  Occasion `json:"first"`
	Latest Occasion `json:"latest"`
	// Suspect says that the evidence points at the tray without proof.
	Suspect bool `json:"suspect,omitempty"`
	// Reason puts the causes into words. A fault from a run of format 1 has only the words.
	Reason string     `json:"reason"`
	Causes cause.List `json:"causes,omitempty"`
	// Rigor is the least that a check must have for its pass to answer the fault.
	Rigor plan.Rigor `json:"rigor,omitzero"`
	// Bars are what a tray that failed as an outlier must reach, since it has no peers when it is retested alone.
	Bars []Bar `json:"bars,omitempty"`
	// Borrows says that the recipe finds rack-mates for a tray that a run names.
	Borrows bool `json:"borrows,omitempty"`
	// InstanceID is that of the recipe's Argo controller.
	InstanceID string `json:"instanceID,omitempty"`
	// Via is a node check of the recipe that can answer a fault of the Node object.
	Via string `json:"via,omitempty"`
	// Orphaned says that the recipe's latest run had no check that could answer it.
	Orphaned bool `json:"orphaned,omitempty"`
}

// Bar is the worst value of a metric that is no outlier.
type Bar struct {
	Metric string      `json:"metric"`
	Better plan.Better `json:"better"`
	Value  float64     `json:"value"`
}

// Retest is the command that repeats the fault's check on a tray, with the nodes that the check needs beside it.
func (f Fault) Retest(namespace, node, rack string) string {
	parameters := Parameters{Checks: []string{f.Check}}
	parameters.IncludeCordoned = true
	switch {
	case f.Via != "":
		parameters.Checks, parameters.Nodes = []string{f.Via}, []string{node}
	case f.Scope == "" && (f.Borrows || rack == ""):
		parameters.Checks, parameters.Nodes = nil, []string{node}
	case f.Scope == "":
		parameters.Checks, parameters.Racks = nil, []string{rack}
	case f.Scope == plan.ScopeNode, f.Borrows:
		parameters.Nodes = []string{node}
	case f.Scope == plan.ScopeRack && rack != "":
		parameters.Racks = []string{rack}
	}
	return (&Header{ID: ID{Recipe: f.Recipe}, Namespace: namespace, Outline: plan.Outline{InstanceID: f.InstanceID}}).SubmitCommand(parameters)
}

// Dismissal is the command that closes the fault by hand.
func (f Fault) Dismissal(namespace, node string) string {
	return "seatrial dismiss -n " + namespace + " " + node + " --check " + f.Check + " --reason REASON"
}

// Remedy is the command that can close the fault.
func (f Fault) Remedy(namespace, node, rack string) string {
	if f.Orphaned {
		return f.Dismissal(namespace, node)
	}
	return f.Retest(namespace, node, rack)
}
