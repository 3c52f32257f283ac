// Package gpus holds the GPU types as data. It is not a stable API.
package gpus

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// Model is a GPU type in one form factor. gpus.yaml explains the fields.
type Model struct {
	Type       string              `yaml:"type"`
	Form       string              `yaml:"form"`
	Names      []string            `yaml:"names"`
	Instances  []string            `yaml:"instances"`
	Unnamed    []map[string]string `yaml:"unnamed"`
	NVLinks    int                 `yaml:"nvlinks"`
	Bridged    bool                `yaml:"bridged"`
	RackFabric bool                `yaml:"rackFabric"`
	CRENICs    bool                `yaml:"creNICs"`
	Source     string              `yaml:"source"`
}

// Type is a type of GPU as a user writes it.
type Type string

// Choices lists the types.
func (Type) Choices() []string { return Types() }

// DecodeScalar accepts one of Choices, in any case.
func (t *Type) DecodeScalar(text string) error { return yamltree.Choose(t, "GPU", text, Types()) }

//go:embed gpus.yaml
var table []byte

var models = sync.OnceValue(func() (all []Model) {
	if err := yaml.Unmarshal(table, &all); err != nil {
		panic("gpus.yaml: " + err.Error())
	}
	return all
})

// Types lists the types in alphabetical order.
func Types() []string { return distinct(func(m Model) string { return m.Type }) }

// Named words the types that have a trait, as in "GB200 or GB300".
func Named(has func(Model) bool) string {
	var names []string
	for _, name := range Types() {
		if model, _ := OfType(name); has(model) {
			names = append(names, strings.ToUpper(name))
		}
	}
	return strings.Join(names, " or ")
}

// Forms lists the form factors in alphabetical order.
func Forms() []string { return distinct(func(m Model) string { return m.Form }) }

// OfProduct finds the model of a name as nvidia-smi or a node's label gives it.
func OfProduct(product string) (Model, bool) {
	words := Words(product)
	return find(func(m Model) bool { return hasAny(words, m.Names) })
}

// OfInstance finds the model in a cloud's instance type, such as BM.GPU.GB200.4 or p5.48xlarge.
func OfInstance(instance string) (Model, bool) {
	words := Words(instance)
	return find(func(m Model) bool { return hasAny(words, m.Instances) || hasAny(words, m.Names) })
}

// OfUnnamed tells by a node's other labels a GPU that its driver has no name for.
func OfUnnamed(labels map[string]string) (Model, bool) {
	fits := func(wanted map[string]string) bool {
		for key, value := range wanted {
			if labels[key] != value {
				return false
			}
		}
		return true
	}
	return find(func(m Model) bool { return slices.ContainsFunc(m.Unnamed, fits) })
}

// OfType finds a type's usual model, which is the SXM one where it has several.
func OfType(name string) (Model, bool) {
	return find(func(m Model) bool { return m.Type == name && !m.Bridged })
}

// IsGeneric reports whether a product name is the one that a driver gives to any GPU that it has no name for.
func IsGeneric(product string) bool { return hasAny(Words(product), []string{"graphics device"}) }

// Words splits a product name or an instance type, in lower case.
func Words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_. ", r) })
}

func hasAny(words, names []string) bool {
	have := sets.New(words...)
	return slices.ContainsFunc(names, func(name string) bool { return have.HasAll(strings.Fields(name)...) })
}

func find(fits func(Model) bool) (Model, bool) {
	if i := slices.IndexFunc(models(), fits); i >= 0 {
		return models()[i], true
	}
	return Model{}, false
}

func distinct(field func(Model) string) []string {
	values := sets.New[string]()
	for _, model := range models() {
		values.Insert(field(model))
	}
	return sets.List(values.Delete(""))
}
