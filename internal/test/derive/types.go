package derive

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

const definitions = "#/definitions/"

// builder mirrors yamltree.Decode, under which null leaves any field unset.
type builder struct {
	comments Comments
	library  *loader.Library
	defined  map[string]*jsonschema.Schema
	err      error
}

// member names a field by the struct that declares it.
type member struct {
	owner reflect.Type
	key   string
}

func in[Owner any](key string) member { return member{reflect.TypeFor[Owner](), key} }

func (b *builder) fail(err error) { b.err = errors.Join(b.err, err) }

// define refers to a shared definition, which it builds the first time.
func (b *builder) define(name string, build func() *jsonschema.Schema) *jsonschema.Schema {
	if b.defined[name] == nil {
		b.defined[name] = build()
	}
	return &jsonschema.Schema{Ref: definitions + name}
}

func of[T any](b *builder) *jsonschema.Schema { return b.schemaOf(reflect.TypeFor[T]()) }

func (b *builder) schemaOf(t reflect.Type) *jsonschema.Schema {
	switch value := reflect.New(t).Interface().(type) {
	case *recipe.Duration:
		return b.define("duration", duration)
	case *recipe.Percent:
		return b.define("percent", percent)
	case *resource.Quantity:
		return b.define("quantity", quantity)
	case *recipe.Names:
		return b.define("names", func() *jsonschema.Schema {
			return &jsonschema.Schema{Types: append(text().Types, "array"), Items: b.present(text())}
		})
	case *recipe.Witness:
		return b.define(nameOf(t), func() *jsonschema.Schema {
			words := word(anyCase(value.Choices()...), value.Choices())
			return &jsonschema.Schema{Types: []string{"boolean", "string", "null"}, AnyOf: []*jsonschema.Schema{{Type: "boolean"}, words}}
		})
	case recipe.Word:
		return b.define(nameOf(t), func() *jsonschema.Schema { return word(anyCase(value.Choices()...), value.Choices()) })
	case yamltree.Shorthand:
		return b.define(nameOf(t), func() *jsonschema.Schema { return b.shorthand(t) })
	case yamltree.ScalarDecoder, json.Unmarshaler:
		return b.define("text", text)
	case *yamltree.Node:
		b.fail(errors.New("a field holds a *yamltree.Node; say in builder.special what it may be"))
		return &jsonschema.Schema{}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return b.schemaOf(t.Elem())
	case reflect.Struct:
		return b.define(nameOf(t), func() *jsonschema.Schema { return b.object(t) })
	case reflect.Map:
		return mapping(b.schemaOf(t.Elem()))
	case reflect.Slice:
		if t.Elem() == reflect.TypeFor[string]() {
			return b.define("texts", func() *jsonschema.Schema { return b.list(text()) })
		}
		return b.list(b.schemaOf(t.Elem()))
	case reflect.String:
		return b.define("text", text)
	case reflect.Bool:
		return b.define("boolean", boolean)
	case reflect.Int, reflect.Int32, reflect.Int64:
		return b.define("integer", integer)
	case reflect.Float64:
		return b.define("number", number)
	default:
		b.fail(fmt.Errorf("a recipe cannot hold a %s", t))
		return &jsonschema.Schema{}
	}
}

var typeArgument = regexp.MustCompile(`\[(?:.*\.)?(\w+)\]`)

func nameOf(t reflect.Type) string {
	switch {
	case t.Name() == "":
		var names []string
		for field := range t.Fields() {
			names = append(names, field.Name)
		}
		return "struct." + strings.Join(names, ".")
	case strings.HasPrefix(t.PkgPath(), "k8s.io/"):
		return "kubernetes." + t.Name()
	}
	return path.Base(t.PkgPath()) + "." + typeArgument.ReplaceAllString(t.Name(), ".$1")
}

func (b *builder) object(t reflect.Type) *jsonschema.Schema {
	fields, err := b.comments.Fields(t)
	b.fail(err)
	object := closed()
	for _, field := range fields {
		object.Properties[field.Key] = b.property(field)
		if field.Required {
			b.require(object, field.Key)
		}
	}
	b.constrain(t, object)
	return object
}

func (b *builder) property(field Field) *jsonschema.Schema {
	property := b.special(member{field.Owner, field.Key}, field.Type)
	if property == nil {
		property = b.schemaOf(field.Type)
	}
	// The default is only described: editors would write it in unasked, where it beats a catalog entry's value.
	property.Description = field.description()
	return property
}

// shorthand is a struct, or a scalar of the type of its first field.
func (b *builder) shorthand(t reflect.Type) *jsonschema.Schema {
	scalar, object := b.schemaOf(t.Field(0).Type), b.object(t)
	return &jsonschema.Schema{Types: append(slices.Clone(b.typesOf(scalar)), "object"), AnyOf: []*jsonschema.Schema{scalar, object}}
}

// require makes fields necessary. An explicit null counts as none.
func (b *builder) require(object *jsonschema.Schema, keys ...string) {
	for _, key := range keys {
		object.Required = append(object.Required, key)
		object.Properties[key] = b.present(object.Properties[key])
	}
}

func (b *builder) present(schema *jsonschema.Schema) *jsonschema.Schema {
	types := b.typesOf(schema)
	schema = open(schema)
	schema.Types = withoutNull(types)
	return schema
}

func (b *builder) typesOf(schema *jsonschema.Schema) []string {
	if schema.Ref == "" {
		return schema.Types
	}
	return b.typesOf(b.defined[strings.TrimPrefix(schema.Ref, definitions)])
}

// open lets a schema take further rules, which draft-07 ignores beside a reference. Editors do read a description there.
func open(schema *jsonschema.Schema) *jsonschema.Schema {
	if schema.Ref == "" {
		return schema
	}
	return &jsonschema.Schema{Description: schema.Description, AllOf: []*jsonschema.Schema{{Ref: schema.Ref}}}
}

func (b *builder) list(item *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"array", "null"}, Items: b.present(item)}
}

func mapping(value *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: value}
}

// closed is a mapping that takes only the properties that it is then given.
func closed() *jsonschema.Schema {
	object := mapping(&jsonschema.Schema{Not: &jsonschema.Schema{}})
	object.Properties = map[string]*jsonschema.Schema{}
	return object
}
