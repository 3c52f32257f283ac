package compile

import (
	"slices"

	"github.com/seatrial/seatrial/internal/doc"
	"github.com/seatrial/seatrial/internal/library"
)

// Source is the content of a file, and the name that messages call it by.
type Source struct {
	Name string
	Data []byte
}

// Sources compiles every recipe in the files. Mistakes in them come back together, as doc.Errors.
func Sources(sources []Source, options Options) ([]*Result, error) {
	var results []*Result
	err := eachDocument(sources, options, func(document *doc.Node, known *library.Library) doc.Errors {
		c := newCompiler(options, known)
		if result := c.compile(document); result != nil {
			result.Notices = slices.Concat(known.Mistyped, doc.Mistyped(document), result.Notices)
			c.refuseNamesake(result, results)
			results = append(results, result)
		}
		return c.report.Errors()
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// eachDocument visits every document of the files, and gathers the mistakes of them all.
func eachDocument(sources []Source, options Options, visit func(*doc.Node, *library.Library) doc.Errors) error {
	if err := options.Validate(); err != nil {
		return err
	}
	known, err := Library(options.Catalog)
	if err != nil {
		return err
	}
	var mistakes doc.Errors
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
func Library(catalog []Source) (*library.Library, error) {
	builtIn, err := library.BuiltIn()
	if err != nil {
		return nil, err
	}
	var documents []*doc.Node
	var mistakes doc.Errors
	for _, source := range catalog {
		read, unreadable := doc.Read(source.Name, source.Data)
		documents, mistakes = append(documents, read...), append(mistakes, unreadable...)
	}
	var report doc.Report
	site := builtIn.WithSite(documents, &report)
	if mistakes = append(mistakes, report.Errors().Explained(documents...)...); len(mistakes) > 0 {
		return nil, mistakes
	}
	return site, nil
}

func readSource(source Source) ([]*doc.Node, doc.Errors) {
	documents, mistakes := doc.Read(source.Name, source.Data)
	if len(documents) == 0 && mistakes == nil {
		mistakes = doc.Errors{{Position: doc.Position{File: source.Name}, Text: "the file holds no recipe"}}
	}
	return documents, mistakes
}

func (c *compiler) refuseNamesake(result *Result, earlier []*Result) {
	for _, other := range earlier {
		if other.Metadata.Name == result.Metadata.Name {
			c.report.Errorf(c.root.At("metadata", "name"), "the recipe at %s is also named %q; rename one", other.At.Position, other.Metadata.Name)
		}
	}
}
