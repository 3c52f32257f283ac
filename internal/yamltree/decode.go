package yamltree

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// ScalarDecoder is a type that reads itself from the text of a scalar. Its error is shown as it is.
type ScalarDecoder interface {
	DecodeScalar(text string) error
}

// Shorthand is a struct or a list that may be written as a scalar, or in full.
type Shorthand interface {
	DecodeShorthand(text string) error
}

// Decode fills a value of a json-tagged type from a tree, and reports whether all of it was understood.
// Unknown fields are errors, null leaves a field unset, and a field of type *Node takes its subtree as it is.
func Decode[T any](node *Node, into *T, messages *Messages) bool {
	d := decoder{messages: messages}
	d.decode(node, reflect.ValueOf(into).Elem())
	return !d.failed
}

type decoder struct {
	messages *Messages
	failed   bool
}

func (d *decoder) reject(node *Node, format string, args ...any) {
	d.failed = true
	d.messages.reject(node, format, args...)
}

func (d *decoder) expect(node *Node, kind Kind, wanted string) bool {
	if node.Kind != kind {
		d.reject(node, "expected %s, found %s", wanted, node.describe())
	}
	return node.Kind == kind
}

func (d *decoder) decode(node *Node, into reflect.Value) {
	if node == nil || node.Kind == Null {
		return
	}
	if into.Type() == reflect.TypeFor[*Node]() {
		into.Set(reflect.ValueOf(node))
		return
	}
	if d.decodeCustom(node, into) {
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, into.Elem())
	case reflect.Struct:
		d.decodeStruct(node, into)
	case reflect.Map:
		d.decodeMap(node, into)
	case reflect.Slice:
		d.decodeSlice(node, into)
	case reflect.String:
		if d.expect(node, Scalar, "text") {
			into.SetString(node.Text)
		}
	case reflect.Bool:
		if !strings.EqualFold(node.Text, "true") && !strings.EqualFold(node.Text, "false") {
			d.reject(node, "expected true or false, found %s", node.describe())
		}
		into.SetBool(strings.EqualFold(node.Text, "true"))
	case reflect.Int, reflect.Int32, reflect.Int64:
		d.decodeInt(node, into)
	case reflect.Float64:
		number, err := strconv.ParseFloat(node.Text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			d.reject(node, "expected a number, found %s", node.describe())
		}
		into.SetFloat(number)
	default:
		d.reject(node, "this field cannot be set in a recipe")
	}
}

func (d *decoder) decodeInt(node *Node, into reflect.Value) {
	// Base 0, because a file mode such as 0755 is octal to kubectl too. Kubernetes' numbers have a size, and our counts are plain ints.
	number, err := strconv.ParseInt(node.Text, 0, into.Type().Bits())
	digits := strings.ReplaceAll(node.Text, "_", "")
	decimal, notDecimal := strconv.ParseInt(digits, 10, into.Type().Bits())
	switch {
	case into.Kind() == reflect.Int && notDecimal == nil && decimal != number && strings.HasPrefix(strings.TrimLeft(node.Text, "+-"), "0"):
		d.messages.Noticef(node, "this is read as %d, but its leading 0 makes it octal to other YAML readers; write %[1]d", decimal)
		number = decimal
	case err != nil:
		d.reject(node, "expected a whole number, found %s", node.describe())
	}
	into.SetInt(number)
}

// decodeCustom handles the types that read themselves, and reports whether this is one.
func (d *decoder) decodeCustom(node *Node, into reflect.Value) bool {
	var read func(string) error
	switch target := into.Addr().Interface().(type) {
	case Shorthand:
		if node.Kind == Map || (node.Kind == List && into.Kind() == reflect.Slice) {
			return false
		}
		read = target.DecodeShorthand
	case ScalarDecoder:
		read = target.DecodeScalar
	case json.Unmarshaler:
		read = func(string) error { return decodeKubernetesScalar(node, target) }
	default:
		return false
	}
	if d.expect(node, Scalar, "a single value") {
		if err := read(node.Text); err != nil {
			d.reject(node, "%v", err)
		}
	}
	return true
}

// decodeKubernetesScalar reads a quantity, or a port that is a number or a name.
func decodeKubernetesScalar(node *Node, target json.Unmarshaler) error {
	encoded := strconv.Quote(node.Text)
	if number, err := strconv.Atoi(node.Text); err == nil && !node.Quoted {
		encoded = strconv.Itoa(number)
	}
	if HasHugeExponent(node.Text) || target.UnmarshalJSON([]byte(encoded)) != nil {
		return fmt.Errorf("%s is not a Kubernetes quantity; write it like 4, 500m or 16Gi", node.describe())
	}
	return nil
}

// HasHugeExponent spots 1e999999999, which a quantity would spend minutes expanding.
func HasHugeExponent(text string) bool {
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	power, err := strconv.Atoi(exponent)
	return err == nil && (power > 18 || power < -18)
}

// fewToList is how many of a struct's fields still make a short hint.
const fewToList = 4

func (d *decoder) decodeStruct(node *Node, into reflect.Value) {
	known := fieldsOf(into.Type())
	if node.Kind != Map {
		wanted := "a mapping"
		if n := len(known); n > 0 && n <= fewToList {
			wanted += " with " + strings.Join(slices.Sorted(maps.Keys(known)), ", ")
		}
		d.expect(node, Map, wanted)
		return
	}
	for _, field := range node.Fields {
		index, ok := known[field.Key]
		if !ok {
			d.failed = true
			d.messages.KeyErrorf(field, "%s", Unknown("field", field.Key, slices.Sorted(maps.Keys(known))))
			continue
		}
		d.decode(field.Value, into.FieldByIndex(index))
	}
}

func (d *decoder) decodeMap(node *Node, into reflect.Value) {
	if !d.expect(node, Map, "a mapping") {
		return
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(node.Fields)))
	for _, field := range node.Fields {
		if field.Value.Kind != Null {
			value := reflect.New(into.Type().Elem()).Elem()
			d.decode(field.Value, value)
			into.SetMapIndex(reflect.ValueOf(field.Key).Convert(into.Type().Key()), value)
		}
	}
}

func (d *decoder) decodeSlice(node *Node, into reflect.Value) {
	if !d.expect(node, List, "a list, such as [a, b]") {
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Items), len(node.Items)))
	for i, item := range node.Items {
		if item.Kind == Null {
			d.reject(item, "this item is empty; remove it, or quote it if it is meant as text")
		}
		d.decode(item, into.Index(i))
	}
}

// Keys lists the fields that Decode accepts for a struct, in alphabetical order.
func Keys[T any]() []string { return slices.Sorted(maps.Keys(fieldsOf(reflect.TypeFor[T]()))) }

// fieldsOf gives the index of each json name, and looks into embedded structs as encoding/json does.
func fieldsOf(structType reflect.Type) map[string][]int {
	indexes := make(map[string][]int, structType.NumField())
	for i := range structType.NumField() {
		field := structType.Field(i)
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			for inner, index := range fieldsOf(field.Type) {
				indexes[inner] = append([]int{i}, index...)
			}
		case name != "" && name != "-":
			indexes[name] = []int{i}
		}
	}
	return indexes
}
