// Package fragment holds settings that apply only on some hardware, and the matchers that say which. It is not a stable API.
package fragment

import (
	corev1 "k8s.io/api/core/v1"

	"slices"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// Fragment is a set of settings and the condition under which they apply.
type Fragment struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	When        When   `json:"when"`
	// Notice is shown when the fragment reaches a check, for an input that the site must supply.
	Notice string `json:"notice"`
	// Settings is a recipe.Settings. It reaches only checks that hold GPUs.
	Settings *yamltree.Node `json:"settings"`
	// Runner reaches every pod that holds none.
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
		messages.Errorf(f.At, "a fragment needs a name, which `seatrial plan` shows beside its settings")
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
