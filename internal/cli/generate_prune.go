package cli

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/generator"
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
	documents := bytes.Split(text, []byte("\n---"))
	return marks <= len(kinds) && slices.EqualFunc(documents, kinds[:marks], func(document []byte, kind string) bool {
		var object struct {
			metav1.PartialObjectMetadata
			Spec any
		}
		return yaml.UnmarshalStrict(document, &object) == nil && object.Kind == kind && object.Name == recipe
	})
}
