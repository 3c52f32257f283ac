package cli

import (
	"strings"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/internal/yamltree"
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
	body, err := yamltree.Marshal(values)
	return append([]byte(generatedMark+" These are values for its Helm chart. Edit the recipe, not this file.\n"), body...), err
}
