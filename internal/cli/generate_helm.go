package cli

import (
	"bytes"
	"errors"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/seatrial/seatrial/generator"
)

type chartValues struct {
	Workflows map[string]string `yaml:"workflows"`
}

// helmValues writes manifests as the chart's value `workflows`. It is a map, so that Helm merges several such files.
// Each manifest is one text, because Helm would read its integers as floats.
func helmValues(manifests ...generator.File) ([]byte, error) {
	values := chartValues{map[string]string{}}
	for _, manifest := range manifests {
		values.Workflows[strings.TrimSuffix(manifest.Name, ".yaml")] = string(manifest.Data)
	}
	out := bytes.NewBufferString(generatedMark + " These are values for its Helm chart. Edit the recipe, not this file.\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(values), encoder.Close())
	return out.Bytes(), err
}
