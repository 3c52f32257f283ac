package compile

import (
	"slices"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// Source is the content of a file, and the name that messages call it by.
type Source struct {
	Name string
	Data []byte
}

// Sources compiles every recipe in the files. Mistakes in them come back together, as yamltree.Errors.
func Sources(sources []Source, options Options) ([]*Result, error) {
	var results []*Result
	err := eachDocument(sources, options, func(document *yamltree.Node, known *loader.Library) yamltree.Errors {
		c := newCompiler(options, known)
		if result := c.compile(document); result != nil {
			result.Notices = slices.Concat(known.Mistyped, yamltree.Mistyped(document), result.Notices)
			c.refuseNamesake(result, results)
			results = append(results, result)
		}
		return c.messages.Errors()
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// eachDocument visits every document of the files, and gathers the mistakes of them all.
func eachDocument(sources []Source, options Options, visit func(*yamltree.Node, *loader.Library) yamltree.Errors) error {
	if err := options.Validate(); err != nil {
		return err
	}
	known, err := Library(options.Catalog)
	if err != nil {
		return err
	}
	var mistakes yamltree.Errors
	for _, source := range sources {
		documents, unreadable := readSource(source)
		mistakes = append(mistakes, unreadable...)
		for _, document := range documents {
			mistakes = append(mistakes, visit(document, known).Explained(document)...)
		}
	}
	if len(mistakes) > 0 {
		return mistakes
	}
	return nil
}

// Library returns the built-in checks and fragments, followed by those in a site's files.
func Library(catalog []Source) (*loader.Library, error) {
	builtIn, err := loader.BuiltIn()
	if err != nil {
		return nil, err
	}
	var documents []*yamltree.Node
	var mistakes yamltree.Errors
	for _, source := range catalog {
		read, unreadable := yamltree.Read(source.Name, source.Data)
		documents, mistakes = append(documents, read...), append(mistakes, unreadable...)
	}
	var messages yamltree.Messages
	site := builtIn.WithSite(documents, &messages)
	if mistakes = append(mistakes, messages.Errors().Explained(documents...)...); len(mistakes) > 0 {
		return nil, mistakes
	}
	return site, nil
}

func readSource(source Source) ([]*yamltree.Node, yamltree.Errors) {
	documents, mistakes := yamltree.Read(source.Name, source.Data)
	if len(documents) == 0 && mistakes == nil {
		mistakes = yamltree.Errors{{Position: yamltree.Position{File: source.Name}, Text: "the file holds no recipe"}}
	}
	return documents, mistakes
}

func (c *compiler) refuseNamesake(result *Result, earlier []*Result) {
	for _, other := range earlier {
		if other.Metadata.Name == result.Metadata.Name {
			c.messages.Errorf(c.root.At("metadata", "name"), "the recipe at %s is also named %q; rename one", other.At.Position, other.Metadata.Name)
		}
	}
}
