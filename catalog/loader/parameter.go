package loader

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// Parameter is something that a recipe may set under `with`.
type Parameter struct {
	// What `seatrial catalog` says of it.
	Description string `json:"description"`
	// Such as `integer`, `size`, `text`, `duration`, `name` or `repository`.
	Type string `json:"type"` // one of typeNames
	// The value if a recipe gives none.
	Default string `json:"default"`
	// The lowest integer allowed.
	Minimum int `json:"minimum"`
	// The highest integer allowed, or 0 for no limit.
	Maximum int `json:"maximum"`
	// Marks an integer that makes the same test harder as it rises.
	Depth bool `json:"depth"`
	// The default on some GPUs, as in `[{gpus: [l40s], default: 8G}]`.
	GPUDefaults []GPUDefault `json:"gpuDefaults"`
	// The default in some scopes, as in `{node: 80}`. It overrides both others.
	ScopeDefaults map[string]string `json:"scopeDefaults"`
}

// GPUDefault is a parameter's default on some GPUs.
type GPUDefault struct {
	GPUs    []gpus.Type `json:"gpus"`
	Default string      `json:"default"`
}

// On returns the entry with the defaults that hold on a GPU and in a scope.
func (e Entry) On(gpu gpus.Type, scope string) Entry {
	e.Parameters = maps.Clone(e.Parameters)
	for name, parameter := range e.Parameters {
		for _, other := range parameter.GPUDefaults {
			if slices.Contains(other.GPUs, gpu) {
				parameter.Default = other.Default
			}
		}
		parameter.Default = cmp.Or(parameter.ScopeDefaults[scope], parameter.Default)
		e.Parameters[name] = parameter
	}
	return e
}

// ParameterNames lists the parameters in alphabetical order.
func (e Entry) ParameterNames() []string { return slices.Sorted(maps.Keys(e.Parameters)) }

// Values returns every parameter's value: the one in `with`, or else its default.
func (e Entry) Values(with *yamltree.Node, messages *yamltree.Messages) map[string]string {
	values := map[string]string{}
	for name, parameter := range e.Parameters {
		values[name] = parameter.Default
		if read, ok := readers[parameter.Type]; ok {
			values[name], _ = read.fromDefault(parameter.Default) // checked when the entry was loaded
		}
	}
	for _, field := range with.Entries() {
		parameter, known := e.Parameters[field.Key]
		if !known {
			messages.KeyErrorf(field, "%s", yamltree.Unknown("parameter", field.Key, e.ParameterNames()))
			continue
		}
		if read, ok := readers[parameter.Type]; ok && field.Value.Kind != yamltree.Null {
			values[field.Key] = read(field.Value, messages)
			continue
		}
		var text string
		if field.Value.Kind == yamltree.Null || !yamltree.Decode(field.Value, &text, messages) {
			continue
		}
		if err := parameter.accept(text); err != nil {
			messages.Errorf(field.Value, "%v", err)
			continue
		}
		values[field.Key] = text
	}
	return values
}

func (e Entry) validateParameters(messages *yamltree.Messages) {
	for name, parameter := range e.Parameters {
		if err := parameter.accept(parameter.Default); err != nil {
			messages.Errorf(e.at.At("parameters", name), "%v", err)
		}
		if parameter.Depth && parameter.Type != "integer" {
			messages.Errorf(e.at.At("parameters", name, "depth"), "depth is for a parameter of the type integer")
		}
		for scope, other := range parameter.ScopeDefaults {
			if err := cmp.Or(new(recipe.Scope).DecodeScalar(scope), parameter.accept(other)); err != nil {
				messages.Errorf(e.at.At("parameters", name, "scopeDefaults", scope), "%v", err)
			}
		}
		for i, other := range parameter.GPUDefaults {
			if err := parameter.accept(other.Default); err != nil {
				messages.Errorf(e.at.At("parameters", name, "gpuDefaults").Item(i), "%v", err)
			}
		}
	}
}

var size = regexp.MustCompile(`^[1-9][0-9]{0,11}[KMG]?$`)

func (p Parameter) accept(text string) error {
	if read, ok := readers[p.Type]; ok {
		_, err := read.fromDefault(text)
		return err
	}
	switch p.Type {
	case "text":
	case "size":
		if !size.MatchString(text) {
			return fmt.Errorf("expected a size such as 512M or 16G (K, M and G are powers of 1024), found %.60q", text)
		}
	case "integer":
		maximum, bounds := p.Maximum, fmt.Sprintf("from %d to %d", p.Minimum, p.Maximum)
		if maximum == 0 {
			maximum, bounds = math.MaxInt32, fmt.Sprintf("of at least %d", p.Minimum)
		}
		// A tool may read 010 as eight, so only the plain spelling passes.
		if number, err := strconv.Atoi(text); err != nil || strconv.Itoa(number) != text || number < p.Minimum || number > maximum {
			return fmt.Errorf("expected a whole number %s, found %.60q", bounds, text)
		}
	default:
		return fmt.Errorf("%s", yamltree.Unknown("type", p.Type, typeNames()))
	}
	return nil
}
