// Package loader loads the catalog's checks and the platform fragments: the layers below a recipe's own settings. It is not a stable API.
package loader

import (
	"io/fs"
	"sync"

	"github.com/seatrial/seatrial/catalog"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms"
	"github.com/seatrial/seatrial/platforms/fragment"
)

// Library is read-only once loaded.
type Library struct {
	Entries   []Entry
	Fragments []fragment.Fragment // in the order in which they apply
	// Mistyped is what looks wrong in a site's own files, and is no error.
	Mistyped []yamltree.Message

	places map[string]int // of each name in Entries
}

// file is the format of a catalog or platform file.
type file struct {
	// Definitions is a place for anchors, and is otherwise ignored.
	Definitions *yamltree.Node      `json:"definitions"`
	Checks      []Entry             `json:"checks"`
	Fragments   []fragment.Fragment `json:"fragments"`
}

var builtIn = sync.OnceValues(func() (*Library, error) { return read(catalog.Files(), platforms.Files()) })

// BuiltIn returns the embedded checks and fragments.
func BuiltIn() (*Library, error) { return builtIn() }

// read takes the YAML files of each folder in the order of their names.
func read(folders ...fs.FS) (*Library, error) {
	library := &Library{places: map[string]int{}}
	var messages yamltree.Messages
	for _, folder := range folders {
		names, _ := fs.Glob(folder, "*.yaml") // fails only on a bad pattern
		for _, name := range names {
			data, err := fs.ReadFile(folder, name)
			if err != nil {
				return nil, err
			}
			documents, mistakes := yamltree.Read(name, data)
			if mistakes != nil {
				return nil, mistakes
			}
			for _, document := range documents {
				library.addDocument(document, false, &messages)
			}
		}
	}
	if messages.Count() > 0 {
		return nil, messages.Errors()
	}
	return library, nil
}

func (l *Library) addDocument(document *yamltree.Node, site bool, messages *yamltree.Messages) {
	var content file
	yamltree.Decode(document, &content, messages)
	for i, entry := range content.Checks {
		at := document.At("checks").Item(i)
		entry.at = at
		// A site's entry must keep working when a release ships one of the same name.
		earlier, taken := l.Entry(entry.Name)
		entry.Replaces = taken && site && !earlier.at.Layer.Site
		if taken && !entry.Replaces || entry.Name == "" {
			messages.Errorf(at.At("name"), "a check needs a name of its own; to change one that exists, write a fragment that matches it")
		} else {
			l.places[entry.Name] = len(l.Entries)
		}
		if site && entry.Settings == nil {
			messages.Errorf(at, "a check needs settings, with at least its scope, image and command")
		}
		if entry.Replaces && entry.Settings != nil && !entry.Settings.Has("command") && !entry.Settings.Has("scope") && len(entry.Variants) == 0 {
			messages.Errorf(at.At("name"), "this would replace the whole built-in check, and has no scope or command; to change some of its settings, write a fragment that matches it")
		}
		entry.validateParameters(messages)
		entry.validateFloors(messages)
		at.SetLayer(yamltree.Layer{Name: "catalog " + entry.Name, BuiltIn: true, Site: site})
		l.Entries = append(l.Entries, entry)
	}
	for i, fragment := range content.Fragments {
		fragment.At = document.At("fragments").Item(i)
		fragment.At.SetLayer(yamltree.Layer{Name: "fragment " + fragment.Name, BuiltIn: true, Site: site})
		l.Fragments = append(l.Fragments, fragment)
	}
}

// Entry finds a check by name.
func (l *Library) Entry(name string) (Entry, bool) {
	if i, found := l.places[name]; found {
		return l.Entries[i], true
	}
	return Entry{}, false
}

// Names lists the checks.
func (l *Library) Names() []string {
	var names []string
	for _, entry := range l.Entries {
		names = append(names, entry.Name)
	}
	return names
}
