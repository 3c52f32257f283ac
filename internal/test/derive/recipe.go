package derive

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"

	"github.com/google/jsonschema-go/jsonschema"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/platforms/fragment"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// Schema returns the recipe's JSON Schema. It is in draft-07, which editors know best.
func Schema(comments Comments, builtIn *loader.Library) ([]byte, error) {
	b := &builder{comments: comments, library: builtIn, defined: map[string]*jsonschema.Schema{}}
	root := b.object(reflect.TypeFor[recipe.Recipe]())
	root.Schema, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "Seatrial recipe", b.defined
	if b.err != nil {
		return nil, b.err
	}
	data, err := json.MarshalIndent(root, "", "\t")
	// One line for each innermost value keeps the file, and its diffs, short.
	data = innermost.ReplaceAllFunc(data, func(value []byte) []byte { return lineBreak.ReplaceAll(value, []byte(" ")) })
	return append(data, '\n'), err
}

var (
	innermost = regexp.MustCompile(`[\[{]\n(.*[^\[{\n]\n)+?\t*[\]}]`)
	lineBreak = regexp.MustCompile(`\n\t*`)
)

// special describes the fields whose Go type does not tell what they take. It returns nil for the others.
func (b *builder) special(field member, t reflect.Type) *jsonschema.Schema {
	switch field {
	case in[recipe.Recipe]("apiVersion"):
		return enum([]string{recipe.APIVersion})
	case in[recipe.Recipe]("kind"):
		return enum([]string{recipe.Kind})
	case in[recipe.Metadata]("name"), in[recipe.Check]("name"), in[recipe.Step]("name"):
		return b.define("name", name)
	case in[recipe.Spec]("gpu"):
		return of[gpus.Type](b)
	case in[recipe.Spec]("catalog"):
		return b.list(of[loader.Entry](b))
	case in[recipe.Spec]("fragments"):
		return b.list(of[fragment.Fragment](b))
	case in[recipe.Spec]("defaults"):
		return of[recipe.Defaults](b)
	case in[recipe.Spec]("setup"), in[recipe.Spec]("teardown"):
		return b.list(of[recipe.Step](b))
	case in[recipe.Spec]("checks"):
		checks := b.list(of[recipe.Check](b))
		checks.MinItems = new(1)
		return checks
	case in[recipe.Check]("use"):
		return b.use()
	case in[recipe.Check]("with"):
		return mapping(nil)
	case in[recipe.Settings]("parser"):
		return word("", formats.Names())
	case in[loader.Entry]("settings"), in[loader.Variant]("settings"), in[fragment.Fragment]("settings"):
		return of[recipe.Settings](b)
	case in[recipe.Pod]("env"):
		return b.keyed("name", of[corev1.EnvVar](b), b.schemaOf(t.Elem()))
	}
	if key := recipe.ListKey(field.key); key != "" && field == in[recipe.Pod](field.key) {
		return b.keyed(key, b.schemaOf(t.Elem()), b.schemaOf(t.Elem()))
	}
	return nil
}

// keyed is a list of items that hold a key, or a mapping from that key.
func (b *builder) keyed(key string, item, value *jsonschema.Schema) *jsonschema.Schema {
	either := b.list(item)
	either.Types, either.AdditionalProperties = []string{"array", "object", "null"}, value
	either.Items.Required = []string{key}
	return either
}

// constrain adds what the compiler demands of a struct beyond the types of its fields.
func (b *builder) constrain(t reflect.Type, object *jsonschema.Schema) {
	switch t {
	case reflect.TypeFor[recipe.Step]():
		b.require(object, "image", "command")
	case reflect.TypeFor[loader.Entry]():
		b.require(object, "name", "settings")
	case reflect.TypeFor[loader.Parameter]():
		b.require(object, "type")
	case reflect.TypeFor[fragment.Fragment]():
		b.require(object, "name")
	case reflect.TypeFor[recipe.Check]():
		object.AnyOf = []*jsonschema.Schema{given("use"), given("scope")}
		object.AllOf = append(b.parameterRules(), &jsonschema.Schema{If: given("with"), Then: given("use")})
	}
}

// given holds for a mapping in which a key is set, and not to null.
func given(key string) *jsonschema.Schema {
	set := &jsonschema.Schema{Not: &jsonschema.Schema{Type: "null"}}
	return &jsonschema.Schema{Required: []string{key}, Properties: map[string]*jsonschema.Schema{key: set}}
}

func name() *jsonschema.Schema {
	advice := fmt.Sprintf("Expected at most %d lower-case letters, digits and -, with a letter or digit at each end.", compile.MaxNameLength)
	schema := text()
	schema.Pattern = fmt.Sprintf("^([a-z0-9]([a-z0-9-]{0,%d}[a-z0-9])?)?$", compile.MaxNameLength-2)
	schema.Extra = map[string]any{"patternErrorMessage": advice}
	return schema
}
