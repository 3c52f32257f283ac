package library

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/doc"
	"github.com/seatrial/seatrial/internal/recipe"
)

// WithSite returns a library that also holds a site's own documents, whose fragments apply after those already there.
func (l *Library) WithSite(documents []*doc.Node, report *doc.Report) *Library {
	site := &Library{Entries: slices.Clone(l.Entries), Fragments: slices.Clone(l.Fragments), Mistyped: doc.Mistyped(documents...)}
	for _, document := range documents {
		site.addDocument(document, true, report)
	}
	if len(site.Entries) == len(l.Entries) && len(site.Fragments) == len(l.Fragments) {
		return l
	}
	site.validateSince(l, report)
	// Checked now, since a mistake in a fragment would otherwise wait for the day that it first matches.
	values := map[string]string{"gpusPerNode": "1", "tensorParallel": "1", "runnerImage": "runner"}
	for _, entry := range site.Entries {
		maps.Copy(values, entry.Values(nil, report))
	}
	for _, entry := range site.Entries[len(l.Entries):] {
		own := maps.Clone(values)
		maps.Copy(own, entry.Values(nil, report))
		validateSettings(entry.Settings, own, report)
		for _, variant := range entry.Variants {
			validateSettings(variant.Settings, own, report)
		}
	}
	for _, fragment := range site.Fragments[len(l.Fragments):] {
		validateSettings(fragment.Settings, values, report)
		site.validateFragment(fragment, report)
	}
	return site
}

func validateSettings(settings *doc.Node, values map[string]string, report *doc.Report) {
	if settings != nil {
		doc.Decode(Substitute(recipe.Merge(report, settings), values), new(recipe.Settings), report)
	}
}

func (l *Library) validateFragment(fragment Fragment, report *doc.Report) {
	if fragment.Name == "" {
		report.Errorf(fragment.At, "a fragment needs a name, which `seatrial plan` shows beside its settings")
	} else if first := l.Fragments[slices.IndexFunc(l.Fragments, func(f Fragment) bool { return f.Name == fragment.Name })]; first.At != fragment.At {
		report.Errorf(fragment.At.At("name"), "the fragment at %s has this name; choose another, since a later fragment overrides it anyway", first.At.Position)
	}
	for _, key := range []string{"scope", "launcher"} {
		if value := fragment.Settings.Get(key); value != nil {
			report.Errorf(value, "%s decides which fragments match, so a fragment cannot set it; set it on the check", key)
		}
	}
	var families []string
	for _, entry := range l.Entries {
		if entry.Family != "" && !slices.Contains(families, entry.Family) {
			families = append(families, entry.Family)
		}
	}
	for fact, known := range map[string][]string{"family": families, "check": l.Names()} {
		fragment.At.Get("when", fact).Walk(func(n *doc.Node) {
			if n.Kind == doc.Scalar && !slices.Contains(known, n.Text) {
				report.Errorf(n, "%s", doc.Unknown(fact, n.Text, known))
			}
		})
	}
}
