package loader

import (
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/fragment"
)

// Entry is one check of the catalog.
type Entry struct {
	Name        string               `json:"name"`
	Family      string               `json:"family"`
	Description string               `json:"description"`
	Parameters  map[string]Parameter `json:"parameters"`
	Settings    *yamltree.Node       `json:"settings"` // a recipe.Settings, with ${parameter} in its scalars
	// RunsFor is how long the command is meant to take, with ${parameter}. A timeout must leave room for it.
	RunsFor string `json:"runsFor"`
	// NeedsOneOf lists parameters of which a recipe must give at least one.
	NeedsOneOf []string  `json:"needsOneOf"`
	Variants   []Variant `json:"variants"`
	Floors     []Floor   `json:"floors"`
	// Replaces means that it is a site's, and has taken the place of the built-in entry of its name.
	Replaces bool `json:"-"`

	at *yamltree.Node
}

// Position is where the entry is written.
func (e Entry) Position() yamltree.Position { return e.at.Position }

// Variant is settings of a catalog entry that hold only for some hardware, scopes or parameters.
type Variant struct {
	When     fragment.When     `json:"when"`
	With     map[string]string `json:"with"`
	Settings *yamltree.Node    `json:"settings"`
}

// RunsForWith is RunsFor with the parameters filled in, or nil if the entry does not say.
func (e Entry) RunsForWith(values map[string]string) *yamltree.Node {
	if e.RunsFor == "" {
		return nil
	}
	return Substitute(e.at.Get("runsFor"), values)
}

// SettingsFor returns an entry's layers: its settings, then each variant that fits.
func (e Entry) SettingsFor(subject fragment.Subject, values map[string]string, messages *yamltree.Messages) []*yamltree.Node {
	layers := []*yamltree.Node{e.Settings}
	for _, variant := range e.Variants {
		fits := fragment.Fragment{When: variant.When, At: variant.Settings}.Match(subject, messages).Holds
		for name, value := range variant.With {
			fits = fits && values[name] == value
		}
		if fits {
			layers = append(layers, variant.Settings)
		}
	}
	return layers
}
