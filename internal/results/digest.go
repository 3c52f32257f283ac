package results

import (
	"slices"
	"time"
)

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
	// Zeros lists, in order, the places at which 0 is a value and not the lack of one.
	Zeros []int `json:"zeros,omitempty"`
}

// At gives the value at a place, if there is one.
func (s *Series) At(i int) (value float64, found bool) {
	_, zero := slices.BinarySearch(s.Zeros, i)
	return s.Values[i], zero || s.Values[i] != 0
}

// KeepWorst puts a value at a place, unless that has a worse one.
func (s *Series) KeepWorst(i int, value float64) {
	if old, found := s.At(i); found {
		value = s.Better().Worse(old, value)
	}
	s.Values[i] = value
	switch at, listed := slices.BinarySearch(s.Zeros, i); {
	case value == 0 && !listed:
		s.Zeros = slices.Insert(s.Zeros, at, i)
	case value != 0 && listed:
		s.Zeros = slices.Delete(s.Zeros, at, at+1)
	}
}

// Offence is a node or rack that a run held something against.
type Offence struct {
	Subject
	What string `json:"what"`
}
