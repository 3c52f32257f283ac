// Package cause says why something did not pass: what is wrong, who is to blame, which part it is, and what to do.
// Sentences are made from causes, and nothing decides by reading one.
package cause

import (
	"fmt"
	"slices"
	"strings"
)

// Blame is what a cause is held against.
type Blame string

// The blames.
const (
	Hardware Blame = "hardware"
	// Setup is the recipe, the image or the cluster. It makes no node bad.
	Setup Blame = "setup"
	// Unknown could be either, and fails closed.
	Unknown Blame = "unknown"
)

// Action is what an operator does about a cause.
type Action string

// The actions.
const (
	FixSetup    Action = "fix-setup"
	Retest      Action = "retest"
	ResetGPU    Action = "reset-gpu"
	Reboot      Action = "reboot"
	InspectLink Action = "inspect-link"
	Replace     Action = "replace"
	Investigate Action = "investigate"
)

// PartKind is a kind of component.
type PartKind string

// The kinds of part.
const (
	GPU    PartKind = "gpu"
	NVLink PartKind = "nvlink"
	NIC    PartKind = "nic"
	Disk   PartKind = "disk"
	Host   PartKind = "host"
	Switch PartKind = "switch"
)

// Part is a component of a node.
type Part struct {
	Kind PartKind `json:"kind"`
	// ID is the tool's own name for it, such as 2 or mlx5_1.
	ID     string `json:"id,omitempty"`
	UUID   string `json:"uuid,omitempty"`
	Serial string `json:"serial,omitempty"`
	// Address is its PCI address.
	Address string `json:"address,omitempty"`
}

// Cause is one reason why something did not pass. Its JSON is stored.
type Cause struct {
	Code  Code  `json:"code"`
	Blame Blame `json:"blame"`
	// Node is where the evidence points, if it does. A victim is never named.
	Node   string `json:"node,omitempty"`
	Part   Part   `json:"part,omitzero"`
	Action Action `json:"action"`
	// Detail is the evidence: a value against its limit, or the line of the log. It reads as a sentence by itself.
	Detail string `json:"detail"`
}

// New makes a cause with the blame and action of its code.
func New(code Code, format string, args ...any) Cause {
	row := code.Row()
	return Cause{Code: code, Blame: row.Blame, Action: row.Action, Detail: fmt.Sprintf(format, args...)}
}

// On says on which node the evidence lies.
func (c Cause) On(node string) Cause {
	c.Node = node
	return c
}

// At says which part it concerns.
func (c Cause) At(part Part) Cause {
	c.Part = part
	return c
}

// IsFault reports whether the cause is evidence against what was tested, and not only a gap in the proof.
func (c Cause) IsFault() bool { return c.Blame != Setup && c.Action != Retest }

// List is the causes of one outcome, the most telling first.
type List []Cause

// With adds the causes that the list lacks.
func (l List) With(more ...Cause) List {
	l = slices.Clip(l)
	for _, c := range more {
		if !slices.Contains(l, c) {
			l = append(l, c)
		}
	}
	return l
}

// Where keeps the causes for which a test holds.
func (l List) Where(test func(Cause) bool) List {
	var kept List
	for _, c := range l {
		if test(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// Has reports whether a cause has one of the codes.
func (l List) Has(codes ...Code) bool {
	return slices.ContainsFunc(l, func(c Cause) bool { return slices.Contains(codes, c.Code) })
}

// Blames reports whether a cause has the blame.
func (l List) Blames(blame Blame) bool {
	return slices.ContainsFunc(l, func(c Cause) bool { return c.Blame == blame })
}

// Faults keeps the causes that fail what was tested. A list that has causes but no faults is an error.
// A set-up problem explains whatever is of unknown blame beside it, but nothing that points at hardware.
func (l List) Faults() List {
	explained := l.Blames(Setup)
	return l.Where(func(c Cause) bool { return c.IsFault() && (c.Blame == Hardware || !explained) })
}

// Details lists each cause's evidence.
func (l List) Details() []string {
	var details []string
	for _, c := range l {
		details = append(details, c.Detail)
	}
	return details
}

// String joins the details.
func (l List) String() string { return strings.Join(l.Details(), "; ") }
