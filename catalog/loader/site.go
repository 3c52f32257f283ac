package loader

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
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
	var families []string // a replaced entry's family stays known
	for _, entry := range site.Entries {
		if entry.Family != "" && !slices.Contains(families, entry.Family) {
			families = append(families, entry.Family)
		}
	}
	site.dropReplaced()
	checks := site.Names()
	for i := len(l.Fragments); i < len(site.Fragments); i++ {
		validateSettings(site.Fragments[i].Settings, messages, values)
		site.Fragments[i].Validate(site.Fragments[:i], families, checks, messages)
	}
	site.Mistyped = append(yamltree.Mistyped(documents...), messages.Notices()...)
	return site
}

func (l *Library) dropReplaced() {
	var kept []Entry
	for i, entry := range l.Entries {
		if l.places[entry.Name] == i {
			l.places[entry.Name], kept = len(kept), append(kept, entry)
		}
	}
	l.Entries = kept
}

func validateSettings(settings *yamltree.Node, messages *yamltree.Messages, values ...map[string]string) {
	if settings != nil {
		yamltree.Decode(Substitute(recipe.Merge(messages, settings), values...), new(recipe.Settings), messages)
	}
}
