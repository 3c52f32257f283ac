// Package cause says why something did not pass: what is wrong, who is to blame, which part it is, and what to do.
// Sentences are made from causes, and nothing decides by reading one.
package cause

import (
	"errors"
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
	// ID is the tool's own name for it, such as 2 or mlx5_1. An NVLink link's is its number, after its GPU's index if that is known: 2/11.
	ID     string `json:"id,omitempty"`
	UUID   string `json:"uuid,omitempty"`
	Serial string `json:"serial,omitempty"`
	// Address is its PCI address.
	Address string `json:"address,omitempty"`
	// Module is a GPU's position in its tray.
	Module string `json:"module,omitempty"`
}

// Link is the number of an NVLink link, and empty for any other part.
func (p Part) Link() string {
	if p.Kind != NVLink {
		return ""
	}
	return p.ID[strings.LastIndex(p.ID, "/")+1:]
}

// String names the part as a technician looks for it, as in "gpu 2 (serial 1650012)".
func (p Part) String() string {
	var marks []string
	for _, mark := range [][2]string{{"serial ", p.Serial}, {"", p.UUID}, {"PCI ", p.Address}} {
		if mark[1] != "" {
			marks = append(marks, mark[0]+mark[1])
		}
	}
	name := strings.TrimSpace(string(p.Kind) + " " + p.ID)
	if marks == nil {
		return name
	}
	return name + " (" + strings.Join(marks, ", ") + ")"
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

// Error lets a cause travel as an error, as the reason why a context ended.
func (c Cause) Error() string { return c.Detail }

// Of makes a cause of an error. It keeps the code of a cause that the error wraps.
func Of(err error, otherwise Code) Cause {
	found := New(otherwise, "")
	errors.As(err, &found)
	found.Detail = err.Error()
	return found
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

// OnlySlow reports whether there are causes, and all of them concern speed.
func (l List) OnlySlow() bool {
	return len(l) > 0 && !slices.ContainsFunc(l, func(c Cause) bool { return c.Code != TooSlow && c.Code != Outlier && c.Code != SlowGPU })
}

// Nodes lists the nodes that the causes point at.
func (l List) Nodes() []string {
	var nodes []string
	for _, c := range l {
		if c.Node != "" && !slices.Contains(nodes, c.Node) {
			nodes = append(nodes, c.Node)
		}
	}
	return nodes
}

// About keeps the causes that point at a node.
func (l List) About(node string) List { return l.Where(func(c Cause) bool { return c.Node == node }) }

// On says of every cause on which node its evidence lies.
func (l List) On(node string) List {
	var moved List
	for _, c := range l {
		moved = append(moved, c.On(node))
	}
	return moved
}

// Codes lists each code once, in alphabetical order.
func (l List) Codes() []Code {
	var codes []Code
	for _, c := range l {
		codes = append(codes, c.Code)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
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
