package cli

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// isWholeOutput says whether -o could have written a file in this format, so that removing it loses nothing of the user's.
func isWholeOutput(file change, format string) bool {
	name, text := strings.TrimSuffix(filepath.Base(file.path), ".yaml"), asGenerated(file.have)
	if format != formatHelmValues {
		return isManifestOf(name, text)
	}
	var values chartValues
	if yaml.Unmarshal(text, &values) != nil {
		return false
	}
	manifest := []byte(values.Workflows[name])
	alone, err := helmValues(generator.File{Name: name + ".yaml", Data: manifest})
	return err == nil && bytes.Equal(alone, text) && isManifestOf(name, manifest)
}

// isManifestOf says whether a text is a recipe's WorkflowTemplate, perhaps its CronWorkflow, and nothing else.
func isManifestOf(recipe string, text []byte) bool {
	kinds := []string{"WorkflowTemplate", "CronWorkflow"}
	marks := bytes.Count(append([]byte("\n"), text...), []byte("\n"+generatedMark))
	objects, _ := yamltree.Read("", text) // none after a mistake
	if n := len(objects); n == 0 || n > len(kinds) || marks != n || bytes.Count(text, []byte("\n---")) >= n {
		return false
	}
	return slices.EqualFunc(objects, kinds[:len(objects)], func(object *yamltree.Node, kind string) bool {
		others := object.Without("apiVersion", "kind", "metadata", "spec").Fields
		return object.At("kind").Text == kind && object.At("metadata", "name").Text == recipe && len(others) == 0
	})
}
