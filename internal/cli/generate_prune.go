package cli

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"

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
	if marks == 0 || marks > len(kinds) {
		return false
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for _, kind := range kinds[:marks] {
		var object struct {
			APIVersion string `yaml:"apiVersion"`
			Kind       string
			Metadata   struct{ Name string }
			Spec       yaml.Node
			Others     map[string]yaml.Node `yaml:",inline"`
		}
		if decoder.Decode(&object) != nil || object.Kind != kind || object.Metadata.Name != recipe || len(object.Others) > 0 {
			return false
		}
	}
	return errors.Is(decoder.Decode(new(yaml.Node)), io.EOF)
}
