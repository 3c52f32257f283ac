package loader

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/fragment"
)

// WithSite returns a library that also holds a site's own documents, whose fragments apply after those already there.
func (l *Library) WithSite(documents []*yamltree.Node, messages *yamltree.Messages) *Library {
	site := &Library{Entries: slices.Clone(l.Entries), Fragments: slices.Clone(l.Fragments), places: maps.Clone(l.places)}
	for _, document := range documents {
		site.addDocument(document, true, messages)
	}
	if len(site.Entries) == len(l.Entries) && len(site.Fragments) == len(l.Fragments) {
		return l
	}
	site.validateSince(l, messages)
	// Checked now, since a mistake in a fragment would otherwise wait for the day that it first matches.
	values := map[string]string{"gpusPerNode": "1", "tensorParallel": "1", "runnerImage": "runner"}
	for _, entry := range site.Entries {
		maps.Copy(values, entry.Values(nil, messages))
	}
	for _, entry := range site.Entries[len(l.Entries):] {
		own := entry.Values(nil, messages)
		validateSettings(entry.Settings, messages, own, values)
		for _, variant := range entry.Variants {
			validateSettings(variant.Settings, messages, own, values)
		}
	}
	taken := site.takenNames()
	for _, fragment := range site.Fragments[len(l.Fragments):] {
		validateSettings(fragment.Settings, messages, values)
		taken.validate(fragment, messages)
	}
	site.Mistyped = append(yamltree.Mistyped(documents...), messages.Notices()...)
	return site
}

func validateSettings(settings *yamltree.Node, messages *yamltree.Messages, values ...map[string]string) {
	if settings != nil {
		yamltree.Decode(Substitute(recipe.Merge(messages, settings), values...), new(recipe.Settings), messages)
	}
}

// names are what a fragment may refer to, or clash with.
type names struct {
	fragments map[string]*yamltree.Node // the first of each name
	facts     map[string]*choices
}

// choices are distinct names in their order.
type choices struct {
	list []string
	has  map[string]bool
}

func (c *choices) add(name string) {
	if name != "" && !c.has[name] {
		c.list, c.has[name] = append(c.list, name), true
	}
}

func (l *Library) takenNames() names {
	families, checks := &choices{has: map[string]bool{}}, &choices{has: map[string]bool{}}
	for _, entry := range l.Entries {
		families.add(entry.Family)
		checks.add(entry.Name)
	}
	fragments := make(map[string]*yamltree.Node, len(l.Fragments))
	for _, fragment := range slices.Backward(l.Fragments) {
		fragments[fragment.Name] = fragment.At
	}
	return names{fragments, map[string]*choices{"family": families, "check": checks}}
}

func (n names) validate(fragment fragment.Fragment, messages *yamltree.Messages) {
	if fragment.Name == "" {
		messages.Errorf(fragment.At, "a fragment needs a name, which `seatrial plan` shows beside its settings")
	} else if first := n.fragments[fragment.Name]; first != fragment.At {
		messages.Errorf(fragment.At.At("name"), "the fragment at %s has this name; choose another, since a later fragment overrides it anyway", first.Position)
	}
	for _, key := range []string{"scope", "launcher"} {
		if value := fragment.Settings.Get(key); value != nil {
			messages.Errorf(value, "%s decides which fragments match, so a fragment cannot set it; set it on the check", key)
		}
	}
	for fact, known := range n.facts {
		fragment.At.Get("when", fact).Walk(func(name *yamltree.Node) {
			if name.Kind == yamltree.Scalar && !known.has[name.Text] {
				messages.Errorf(name, "%s", yamltree.Unknown(fact, name.Text, known.list))
			}
		})
	}
}
