package convert

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// treeOf turns a json-tagged value into a tree, leaving out what is zero.
func treeOf[T any](value T, at *yamltree.Node) *yamltree.Node {
	return reflectTree(reflect.ValueOf(value), at)
}

func reflectTree(value reflect.Value, at *yamltree.Node) *yamltree.Node {
	if value.IsZero() {
		return nil
	}
	switch value.Kind() {
	case reflect.Pointer:
		node, _ := reflect.TypeAssert[*yamltree.Node](value)
		return node
	case reflect.Bool:
		return plain(at, "true")
	case reflect.Slice:
		list := &yamltree.Node{Origin: at.Origin, Kind: yamltree.List}
		for i := range value.Len() {
			if item := reflectTree(value.Index(i), at); item != nil {
				list.Items = append(list.Items, item)
			}
		}
		return given(list)
	case reflect.Struct:
		return reflectStruct(value, at)
	default:
		return text(at, value.String())
	}
}

func reflectStruct(value reflect.Value, at *yamltree.Node) *yamltree.Node {
	if own := value.FieldByName("At"); own.IsValid() {
		at = cmp.Or(reflectTree(own, at), at)
	}
	node := mapping(at)
	for i := range value.NumField() {
		field, child := value.Type().Field(i), reflectTree(value.Field(i), at)
		if key := field.Tag.Get("json"); key != "" && child != nil {
			node = node.With(key, child)
		} else if field.Anonymous {
			node = merged(node, child)
		}
	}
	return given(node)
}

// withDefaults moves the settings that every check shares to spec.defaults.
func withDefaults(tree *yamltree.Node) *yamltree.Node {
	spec := tree.Get("spec")
	checks := spec.Get("checks")
	if checks == nil || len(checks.Items) < 2 {
		return tree
	}
	defaults := mapping(spec)
	for _, field := range checks.Items[0].Fields {
		differs := func(check *yamltree.Node) bool {
			return !check.Has(field.Key) || !check.Get(field.Key).Equal(field.Value)
		}
		// An entry that is made for its own account takes none from the defaults, whose rules are only for the witness.
		if field.Key == "serviceAccountName" || field.Key == "expect" || !slices.Contains(yamltree.Keys[recipe.Defaults](), field.Key) || slices.ContainsFunc(checks.Items, differs) {
			continue
		}
		defaults = defaults.With(field.Key, field.Value)
		for i, check := range checks.Items {
			checks.Items[i] = check.Without(field.Key)
		}
	}
	if given(defaults) == nil {
		return tree
	}
	return tree.With("spec", spec.With("defaults", defaults).With("checks", checks))
}

// extract takes some settings out, by their names in a recipe.
func (s *Settings) extract(wanted func(key string) bool) (taken Settings) {
	from, to := reflect.ValueOf(s).Elem(), reflect.ValueOf(&taken).Elem()
	for i := range from.NumField() {
		if wanted(from.Type().Field(i).Tag.Get("json")) {
			to.Field(i).Set(from.Field(i))
			from.Field(i).SetZero()
		}
	}
	return taken
}
