package results

import "time"

// Digest is the little of a run that later runs and `seatrial history` need.
type Digest struct {
	ID
	Started  time.Time  `json:"started"`
	Verdict  RunVerdict `json:"verdict"`
	Partial  bool       `json:"partial,omitempty"`
	Tested   int        `json:"tested"`
	Targeted int        `json:"targeted"`
	// Racks holds the worst verdict among each rack's nodes.
	Racks    map[string]NodeVerdict `json:"racks,omitempty"`
	Offences []Offence              `json:"offences,omitempty"`
	Subjects []Subject              `json:"subjects,omitempty"`
	Series   []Series               `json:"series,omitempty"`
}

// CanBeBaseline holds for a green run of the whole recipe.
func (d *Digest) CanBeBaseline() bool { return d.Verdict == RunPassed && !d.Partial }

// Series holds a value for each of a digest's subjects, or 0. Naming each subject once keeps 10,000 nodes within a ConfigMap.
type Series struct {
	Kind
	Values []float64 `json:"values"`
}

// Offence is a node or rack that a run held something against.
type Offence struct {
	Subject
	What string `json:"what"`
}
