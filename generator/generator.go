// Package generator compiles Seatrial recipes into Argo WorkflowTemplates.
// It reads no files and needs no cluster, and the same input always gives the same bytes.
package generator

import (
	"bytes"

	"github.com/seatrial/seatrial/generator/argo"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/generator/convert"
	"github.com/seatrial/seatrial/internal/fleet/saved"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// Options beat what a recipe says. An empty field leaves the recipe's value.
type Options struct {
	Platform    string // such as "onprem"
	GPU         string // such as "gb300"
	Namespace   string
	RunnerImage string
	// ImageRegistry moves every image to a mirror.
	ImageRegistry string
	// Nodes is saved output of `kubectl get nodes`, from which a platform or GPU that nobody set is detected.
	Nodes *File
	// Catalog holds a site's own checks and fragments, in the order in which they apply.
	Catalog []File
	// ValidatorServiceAccount is the account that AICR's own validators run as, for an AICR recipe that needs them.
	ValidatorServiceAccount string
	// SkipUnknown goes on without the checks of a CRE or AICR file that have no counterpart.
	SkipUnknown bool
}

// File is a named piece of YAML.
type File struct {
	Name string
	Data []byte
}

// Result is what Generate made.
type Result struct {
	// Files holds a manifest for each recipe, named RECIPE-NAME.yaml.
	Files []File
	// Notices say what was assumed or adjusted, each as "file:line:column: path: message".
	Notices []string
}

// Generate compiles every recipe in the given files, which may also be CRE's or AICR's. If any has mistakes, it makes
// nothing, and the error lists all of them, one a line, in the form of the notices.
func Generate(options Options, recipes ...File) (*Result, error) {
	settings := compile.Options{
		Platform: options.Platform, GPU: options.GPU, Namespace: options.Namespace, RunnerImage: options.RunnerImage, ImageRegistry: options.ImageRegistry,
		Catalog:    sources(options.Catalog),
		Conversion: convert.Options{ValidatorServiceAccount: options.ValidatorServiceAccount, SkipUnknown: options.SkipUnknown},
	}
	if options.Nodes != nil {
		nodes, err := saved.Read(options.Nodes.Name, bytes.NewReader(options.Nodes.Data))
		if err != nil {
			return nil, err
		}
		settings.Nodes = nodes
	}
	compiled, err := Compile(settings, sources(recipes)...)
	if err != nil {
		return nil, err
	}
	return &compiled.Result, nil
}

// Compiled is a Result, with the plan that each of its files was built from.
type Compiled struct {
	Result
	Recipes []*compile.Result
}

// Compile is the one way in, for Generate, the seatrial command and the end-to-end tests.
// It takes and gives the compiler's own types, so it is not a stable API.
func Compile(options compile.Options, recipes ...compile.Source) (*Compiled, error) {
	compiled, err := compile.Sources(recipes, options)
	if err != nil {
		return nil, err
	}
	result := &Compiled{Recipes: compiled}
	var notices []yamltree.Message
	for _, recipe := range compiled {
		name, manifest, err := argo.Manifest(recipe.Plan)
		if err != nil {
			return nil, err
		}
		result.Files = append(result.Files, File{Name: name, Data: manifest})
		notices = append(notices, recipe.Notices...)
	}
	// A file that several recipes share gives each of them the same notices.
	for _, notice := range text.Distinct(notices) {
		result.Notices = append(result.Notices, notice.String())
	}
	return result, nil
}

func sources(files []File) []compile.Source {
	converted := make([]compile.Source, len(files))
	for i, file := range files {
		converted[i] = compile.Source(file)
	}
	return converted
}
