package derive

import (
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/recipe"
)

// use offers the built-in checks, and takes any other name for a site's own.
func (b *builder) use() *jsonschema.Schema {
	var descriptions []string
	for _, entry := range b.library.Entries {
		descriptions = append(descriptions, entry.Description)
	}
	builtIn := enum(b.library.Names())
	builtIn.Extra = map[string]any{"enumDescriptions": descriptions}
	// As text, it would have editors offer true and false among the checks.
	scalar := &jsonschema.Schema{Not: &jsonschema.Schema{Types: []string{"object", "array"}}}
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{builtIn, scalar}}
}

// parameterRules gives each built-in check its own `with`.
func (b *builder) parameterRules() []*jsonschema.Schema {
	var rules []*jsonschema.Schema
	for _, entry := range b.library.Entries {
		with := closed()
		for _, name := range entry.ParameterNames() {
			with.Properties[name] = b.parameter(entry.Parameters[name])
		}
		then := &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{"with": with}}
		for _, name := range entry.NeedsOneOf {
			with.AnyOf = append(with.AnyOf, given(name))
		}
		if with.AnyOf != nil {
			b.require(then, "with")
		}
		uses := &jsonschema.Schema{Required: []string{"use"}, Properties: map[string]*jsonschema.Schema{"use": enum([]string{entry.Name})}}
		rules = append(rules, &jsonschema.Schema{If: uses, Then: then})
	}
	return rules
}

func (b *builder) parameter(parameter loader.Parameter) *jsonschema.Schema {
	schema := b.parameterType(parameter)
	schema.Description = parameter.Description
	if parameter.Default == "" {
		return schema
	}
	schema.Description += " Default: `" + parameter.Default + "`."
	var err error
	if parameter.Type == "text" {
		schema.Default, err = json.Marshal(parameter.Default)
	} else {
		schema.Default, err = yaml.YAMLToJSON([]byte(parameter.Default))
	}
	b.fail(err)
	return schema
}

func (b *builder) parameterType(parameter loader.Parameter) *jsonschema.Schema {
	switch parameter.Type {
	case "text", "name", "namespace", "key", "repository":
		return of[string](b)
	case "integer":
		schema := integer()
		schema.Types = []string{"integer", "string", "null"} // so that editors do not quote the default
		schema.Minimum = new(float64(parameter.Minimum))
		if parameter.Maximum != 0 {
			schema.Maximum = new(float64(parameter.Maximum))
		}
		return schema
	case "size":
		return b.define("size", func() *jsonschema.Schema {
			return spelled(`[1-9][0-9]*[KMG]?`, "Expected a size, such as 512M or 16G.", "string", "integer")
		})
	case "duration":
		return of[recipe.Duration](b)
	case "labels":
		return of[map[string]string](b)
	case "namespaces":
		return of[[]string](b)
	case "resources":
		return of[[]param.Resource](b)
	case "constraints":
		return of[[]param.Constraint](b)
	case "probes":
		return b.list(enum([]string{param.ProbeOperator, param.ProbeDRA, param.ProbeTuning, param.ProbeRDMA}))
	case "asserts":
		return b.list(&jsonschema.Schema{Types: []string{"object", "string"}})
	}
	b.fail(fmt.Errorf("builder.parameterType does not know the type %s", parameter.Type))
	return &jsonschema.Schema{}
}
