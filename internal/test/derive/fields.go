// Package derive builds the recipe's JSON Schema from the Go types, their comments and the catalog.
package derive

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/recipe"
)

// Comments holds the comment of each field in package recipe, by "Type.Field".
type Comments map[string]string

// ReadComments reads the source of package recipe from its folder.
func ReadComments(folder string) (Comments, error) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	if err != nil {
		return nil, err
	}
	comments := Comments{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		var owner string
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				owner = node.Name.Name
			case *ast.Field:
				if node.Tag != nil && len(node.Names) == 1 {
					comments[owner+"."+node.Names[0].Name] = strings.Join(strings.Fields(node.Doc.Text()), " ")
				}
			}
		}
	}
	return comments, nil
}

// Field is one key of a mapping in a recipe. Only those of package recipe have a meaning and a default.
type Field struct {
	Key   string
	Type  reflect.Type
	Owner reflect.Type // the struct that declares it, which may be an embedded one

	Meaning, Default string // Markdown
	Required         bool
}

var ending = regexp.MustCompile(`^(.*?)(?: ?(Required)\.| ?Default: (.+)\.)?$`)

// Fields lists a struct's fields in their order, with those of the structs that it embeds.
func (c Comments) Fields(of reflect.Type) ([]Field, error) {
	var fields []Field
	for declared := range of.Fields() {
		switch key, _, _ := strings.Cut(declared.Tag.Get("json"), ","); {
		case key == "" && declared.Anonymous:
			embedded, err := c.Fields(declared.Type)
			if err != nil {
				return nil, err
			}
			fields = append(fields, embedded...)
		case key == "" || key == "-":
		case of.PkgPath() != reflect.TypeFor[recipe.Recipe]().PkgPath():
			fields = append(fields, Field{Key: key, Type: declared.Type, Owner: of})
		default:
			parts := ending.FindStringSubmatch(c[of.Name()+"."+declared.Name])
			if !strings.HasSuffix(parts[1], ".") {
				return nil, fmt.Errorf("%s.%s needs a comment above it, in sentences, which describes it to users", of, declared.Name)
			}
			fields = append(fields, Field{Key: key, Type: declared.Type, Owner: of, Meaning: parts[1], Required: parts[2] != "", Default: parts[3]})
		}
	}
	return fields, nil
}

var link = regexp.MustCompile(`\[([^\[\]]+)\]\([^)]+\)`)

// description leaves out the links, which lead nowhere from an editor.
func (f Field) description() string {
	text := f.Meaning
	if f.Default != "" {
		text += " Default: " + f.Default + "."
	}
	return link.ReplaceAllString(text, "$1")
}
