package library

import (
	"slices"

	"github.com/seatrial/seatrial/internal/doc"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
)

// Entry is one check of the catalog.
type Entry struct {
	Name        string               `json:"name"`
	Family      string               `json:"family"`
	Description string               `json:"description"`
	Parameters  map[string]Parameter `json:"parameters"`
	Settings    *doc.Node            `json:"settings"` // a recipe.Settings, with ${parameter} in its scalars
	// NeedsOneOf lists parameters of which a recipe must give at least one.
	NeedsOneOf []string  `json:"needsOneOf"`
	Variants   []Variant `json:"variants"`
	Floors     []Floor   `json:"floors"`

	at *doc.Node
}

// Variant is settings of a catalog entry that hold only for some hardware, scopes or parameters.
type Variant struct {
	When     When              `json:"when"`
	With     map[string]string `json:"with"`
	Settings *doc.Node         `json:"settings"`
}

// SettingsFor returns an entry's layers: its settings, then each variant that fits.
func (e Entry) SettingsFor(subject Subject, values map[string]string, report *doc.Report) []*doc.Node {
	layers := []*doc.Node{e.Settings}
	for _, variant := range e.Variants {
		fits := Fragment{When: variant.When, At: variant.Settings}.Match(subject, report).Holds
		for name, value := range variant.With {
			fits = fits && values[name] == value
		}
		if fits {
			layers = append(layers, variant.Settings)
		}
	}
	return layers
}

// Floor is a floor drawn from a published figure, with the conditions under which that was measured.
type Floor struct {
	plan.Floor
	GPU   recipe.GPU   `json:"gpu"`
	Scope recipe.Scope `json:"scope"` // any, if empty
	// With lists the values of parameters that are comparable.
	With map[string][]string `json:"with"`
}

// FloorsFor returns the floors that were measured on this GPU and with such parameters.
func (e Entry) FloorsFor(subject Subject, values map[string]string) []plan.Floor {
	var floors []plan.Floor
	for _, floor := range e.Floors {
		fits := floor.GPU == subject.GPU && (floor.Scope == "" || floor.Scope == subject.Scope)
		for name, comparable := range floor.With {
			fits = fits && slices.Contains(comparable, values[name])
		}
		if fits {
			floors = append(floors, floor.Floor)
		}
	}
	return floors
}
