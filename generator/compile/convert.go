package compile

import (
	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// Converted is the recipe that a document of CRE or AICR stands for.
type Converted struct {
	Text    []byte
	Notices []yamltree.Message
}

// Convert returns the very recipes that Sources would compile for these files. Mistakes come back as yamltree.Errors.
func Convert(sources []Source, options Options) ([]Converted, error) {
	var all []Converted
	err := eachDocument(sources, options, func(document *yamltree.Node, known *loader.Library) yamltree.Errors {
		var messages yamltree.Messages
		converted := options.convert(document, &messages)
		if converted == nil {
			return messages.Errors()
		}
		all = append(all, Converted{Text: converted.Text, Notices: messages.Notices()})
		return append(mistakesIn(converted.Document, options, known), messages.Errors()...)
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// mistakesIn accepts a recipe that leaves its GPU to detection if it is sound for any.
func mistakesIn(document *yamltree.Node, options Options, known *loader.Library) (mistakes yamltree.Errors) {
	types := gpus.Types()
	if gpu := document.Get("spec", "gpu"); gpu != nil {
		types = []string{gpu.Text}
	}
	for _, gpu := range types {
		options.GPU = gpu
		c := newCompiler(options, known)
		if c.compile(document); mistakes == nil || c.messages.Count() < len(mistakes) {
			mistakes = c.messages.Errors()
		}
		if mistakes == nil {
			break
		}
	}
	return mistakes
}
