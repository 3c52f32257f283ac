package loader

import (
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/fragment"
)

// Entry is one check of the catalog. The manual shows the comments of its fields, and those of Parameter and Floor.
type Entry struct {
	// What `use` calls it. An entry with a built-in check's name replaces that check; to change only a setting, use a fragment.
	Name string `json:"name"`
	// A group name that fragments can match.
	Family string `json:"family"`
	// What `seatrial catalog` says of it.
	Description string `json:"description"`
	// What a recipe may set under `with`.
	Parameters map[string]Parameter `json:"parameters"`
	// The [fields of a check](recipes.md#checks). `${PARAMETER}`, `${gpusPerNode}`, `${tensorParallel}` and `${runnerImage}` are filled in.
	Settings *yamltree.Node `json:"settings"` // a recipe.Settings
	// How long the command should take, such as `${seconds}s`. The `timeout` must be at least a minute longer.
	RunsFor string `json:"runsFor"`
	// Parameters of which a recipe must give at least one.
	NeedsOneOf []string `json:"needsOneOf"`
	// Further `settings`, which apply only `when` a fragment's condition holds, or `with` certain parameter values.
	Variants []Variant `json:"variants"`
	// The [lowest values](#floors) that pass. They need a `parser`.
	Floors []Floor `json:"floors"`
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
