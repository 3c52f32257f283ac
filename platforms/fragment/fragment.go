// Package fragment holds settings that apply only on some hardware, and the matchers that say which. It is not a stable API.
package fragment

import (
	corev1 "k8s.io/api/core/v1"

	"slices"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// Fragment is a set of settings and the condition under which they apply. The manual shows the comments of its fields.
type Fragment struct {
	// What `seatrial plan` calls it. Required.
	Name string `json:"name"`
	// What it is for.
	Description string `json:"description"`
	// Conditions that must all hold, on `platform`, `gpu`, `fabric`, `launcher`, `scope`, and the entry's `family` and name (`check`).
	// Each is a value, or a mapping of `equals`, `in` and `notIn`. `expression` adds a condition in CEL on the same strings.
	When When `json:"when"`
	// A message to print when it matches, for something that the user must supply.
	Notice string `json:"notice"`
	// The [fields of a check](recipes.md#checks), except `scope` and `launcher`. They apply only to checks that hold GPUs.
	Settings *yamltree.Node `json:"settings"` // a recipe.Settings
	// `tolerations` for every pod that holds no GPU. Match these only on `platform`, `gpu` and `fabric`.
	Runner struct {
		Tolerations []corev1.Toleration `json:"tolerations"`
	} `json:"runner"`
	// At is the whole fragment, for the positions of messages.
	At *yamltree.Node `json:"-"`
}

// Match is how a fragment's condition came out.
type Match struct {
	Holds bool
	// Why gives the facts that were tested, or the first that did not fit.
	Why string
}

// Match tests the fragment's condition. An expression that cannot be evaluated is an error, never a quiet miss.
func (f Fragment) Match(subject Subject, messages *yamltree.Messages) Match {
	match, err := f.When.match(subject)
	if err != nil {
		messages.Errorf(f.At.At("when", "expression"), "%v", err)
	}
	return match
}

// Validate checks a fragment against those before it, and against the families and checks that there are.
func (f Fragment) Validate(earlier []Fragment, families, checks []string, messages *yamltree.Messages) {
	if f.Name == "" {
		messages.Errorf(f.At, "a fragment needs a name, which `seatrial plan --full` shows beside its settings")
	} else if i := slices.IndexFunc(earlier, func(other Fragment) bool { return other.Name == f.Name }); i >= 0 {
		messages.Errorf(f.At.At("name"), "the fragment at %s has this name; choose another, since a later fragment overrides it anyway", earlier[i].At.Position)
	}
	for _, key := range []string{"scope", "launcher"} {
		if value := f.Settings.Get(key); value != nil {
			messages.Errorf(value, "%s decides which fragments match, so a fragment cannot set it; set it on the check", key)
		}
	}
	for fact, known := range map[string][]string{"family": families, "check": checks} {
		f.At.Get("when", fact).Walk(func(name *yamltree.Node) {
			if name.Kind == yamltree.Scalar && !slices.Contains(known, name.Text) {
				messages.Errorf(name, "%s", yamltree.Unknown(fact, name.Text, known))
			}
		})
	}
}
