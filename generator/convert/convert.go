// Package convert turns CRE's Certifications and WorkloadRuns, and AICR's resolved recipes, into recipes.
// It judges only what has no place in a recipe. The compiler judges the rest, at the source's own positions.
// It is not a stable API.
package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// Options say what a source cannot.
type Options struct {
	// ValidatorServiceAccount is the account that AICR's own validators run as.
	ValidatorServiceAccount string
	// SkipUnknown goes on without the checks that have no counterpart.
	SkipUnknown bool
}

// Flags beat what a source says, and are written into its recipe.
type Flags struct{ Platform, GPU, Namespace, RunnerImage, ImageRegistry string }

// Recipe is a converted document.
type Recipe struct {
	Text []byte
	// Document is Text read back, with each value's position in the source.
	Document *yamltree.Node
}

// maxName is the compiler's limit on the name of a recipe.
const maxName = 40

const metal3Notice = "nodes with a metal3:// provider ID count as onprem here, where CRE takes them for mistral; --platform mistral selects that site's pinned adapters"

type converter struct {
	Options
	flags    Flags
	messages *yamltree.Messages
	out      outRecipe
	// objectName is what the source is called, which may be longer than the name of a recipe.
	objectName string
	// leftOut names what SkipUnknown let go.
	leftOut []string
	// variables names what any env list of the source sets.
	variables map[string]bool
}

// Foreign reports whether a document belongs to CRE or AICR, even if it is of a kind that cannot be converted.
func Foreign(document *yamltree.Node) bool { return readerOf(document) != nil }

func readerOf(document *yamltree.Node) func(*converter, *yamltree.Node) {
	group, _, _ := strings.Cut(textOf(document.Get("apiVersion")), "/")
	switch group {
	case "nvcre.nvidia.com", "cre.nvidia.com":
		return (*converter).cre
	case "eidos.nvidia.com", "aicr.nvidia.com", "aicr.run":
		return (*converter).aicr
	case "chainsaw.kyverno.io":
		return func(c *converter, document *yamltree.Node) {
			c.messages.Errorf(document.At("kind"), "a Chainsaw file is not a recipe; list it under with.asserts of the check expected-resources")
		}
	}
	return nil
}

// Document converts one document. It returns nil after an error.
func Document(document *yamltree.Node, options Options, flags Flags, messages *yamltree.Messages) *Recipe {
	readSource := readerOf(document)
	if readSource == nil {
		messages.Errorf(document.At("kind"), "only CRE's Certification and WorkloadRun, and AICR's RecipeResult, can be converted; a Seatrial recipe needs no converting")
		return nil
	}
	// As for a recipe, nearly every path would start with "spec.".
	document.Walk(func(n *yamltree.Node) { n.Path = strings.TrimPrefix(n.Path, "spec.") })
	c := &converter{Options: options, flags: flags, messages: messages, out: outRecipe{APIVersion: recipe.APIVersion, Kind: recipe.Kind}}
	c.out.Metadata.At, c.out.Spec.At = document.At("metadata"), document.At("spec")
	c.variables = variablesOf(document)
	before := messages.Count()
	readSource(c, document)
	if messages.Count() > before {
		return nil
	}
	spec := &c.out.Spec
	spec.Platform, spec.GPU = cmp.Or(strings.ToLower(flags.Platform), spec.Platform), cmp.Or(strings.ToLower(flags.GPU), spec.GPU)
	spec.RunnerImage, spec.ImageRegistry = flags.RunnerImage, flags.ImageRegistry
	if flags.Namespace != "" {
		c.out.Metadata.Namespace = text(document, flags.Namespace)
	}

	comment := "# Converted from a " + textOf(document.Get("kind")) + ".\n"
	if len(c.leftOut) > 0 {
		comment += "# Left out: " + strings.Join(c.leftOut, ", ") + ".\n"
	}
	converted, err := write(comment, withDefaults(treeOf(c.out, document)))
	if err != nil {
		messages.Errorf(document, "%v", err)
	}
	return converted
}

// unknown is about a check or constraint that nothing here can run.
func (c *converter) unknown(at *yamltree.Node, what, name string, choices []string) {
	if c.SkipUnknown {
		c.messages.Noticef(at, "%s %.60q is unknown and is left out, so a green run proves nothing about it", what, name)
		c.leftOut = append(c.leftOut, fmt.Sprintf("%+.60q", name))
		return
	}
	c.messages.Errorf(at, "%s (--skip-unknown goes on without it)", yamltree.Unknown(what, name, choices))
}

func (c *converter) setName(name *yamltree.Node) {
	fitted := strings.ReplaceAll(name.Text, ".", "-")
	fitted = strings.TrimRight(fitted[:min(len(fitted), maxName)], "-")
	if fitted != name.Text {
		c.messages.Noticef(name, "the recipe is named %q, since a name has at most %d letters, digits and '-'", fitted, maxName)
	}
	c.objectName, c.out.Metadata.Name = name.Text, text(name, fitted)
}

func (c *converter) addCheck(out check) { c.out.Spec.Checks = append(c.out.Spec.Checks, out) }

// setGPU leaves a type that is not built in to the flag or to detection.
func (c *converter) setGPU(at *yamltree.Node, gpu string) {
	if slices.Contains(gpus.Types(), gpu) {
		c.out.Spec.GPU = gpu
	} else if c.flags.GPU == "" {
		c.messages.Noticef(at, "nothing is built in for the GPU %.60q; pass --gpu to borrow the settings of another", at.Text)
	}
}

// setFabric takes the platform from a fabric that only one has.
func (c *converter) setFabric(fabric *yamltree.Node) {
	c.out.Spec.Fabric = fabric
	c.out.Spec.Platform = cmp.Or(c.out.Spec.Platform, map[string]string{"efa": "aws", "tcpxo": "gcp"}[textOf(fabric)])
}

// note gives a notice about a field, if it is there.
func (c *converter) note(at *yamltree.Node, format string, args ...any) {
	if at != nil {
		c.messages.Noticef(at, format, args...)
	}
}

// refuse gives an error about a field, if it is there.
func (c *converter) refuse(at *yamltree.Node, format string, args ...any) {
	if at != nil {
		c.messages.Errorf(at, format, args...)
	}
}

// noteOthers names the fields of a mapping that are not among those handled.
func (c *converter) noteOthers(mapping *yamltree.Node, why string, handled ...string) {
	var others []string
	for _, field := range mapping.Without(handled...).Entries() {
		if field.Value.Kind != yamltree.Null {
			others = append(others, fmt.Sprintf("%.60q", field.Key))
		}
	}
	if len(others) > 0 {
		c.messages.Noticef(mapping, "%s: %s", why, strings.Join(others, ", "))
	}
}

// read decodes a value that the converter must understand itself. An absent or bad one is zero.
func read[T any](c *converter, node *yamltree.Node) (value T) {
	yamltree.Decode(node, &value, c.messages)
	return value
}
