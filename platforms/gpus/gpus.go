// Package gpus holds the GPU types as data. It is not a stable API.
package gpus

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"
)

// Model is a GPU type in one form factor. gpus.yaml explains the fields.
type Model struct {
	Type       string   `yaml:"type"`
	Form       string   `yaml:"form"`
	Names      []string `yaml:"names"`
	NVLinks    int      `yaml:"nvlinks"`
	Bridged    bool     `yaml:"bridged"`
	RackFabric bool     `yaml:"rackFabric"`
}

//go:embed gpus.yaml
var table []byte

var models = sync.OnceValue(func() (all []Model) {
	if err := yaml.Unmarshal(table, &all); err != nil {
		panic("gpus.yaml: " + err.Error())
	}
	return all
})

// OfProduct finds the model of a name as nvidia-smi or a node's label gives it.
func OfProduct(product string) (Model, bool) {
	words := strings.FieldsFunc(strings.ToLower(product), func(r rune) bool { return strings.ContainsRune("-_. ", r) })
	spaced := " " + strings.Join(words, " ") + " "
	return find(func(m Model) bool {
		return slices.ContainsFunc(m.Names, func(name string) bool { return strings.Contains(spaced, " "+name+" ") })
	})
}

// OfType finds a type's usual model, which is the SXM one where it has several.
func OfType(name string) (Model, bool) {
	return find(func(m Model) bool { return m.Type == name && !m.Bridged })
}

func find(fits func(Model) bool) (Model, bool) {
	if i := slices.IndexFunc(models(), fits); i >= 0 {
		return models()[i], true
	}
	return Model{}, false
}
