package docs

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/jsonschema-go/jsonschema"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/generator"
)

type mapping = map[string]json.RawMessage

var (
	wholeDocument = regexp.MustCompile(`(?m)^apiVersion:|^\s*"apiVersion":`)
	namesItsFile  = regexp.MustCompile(`\A# ((?:\w+/)?[\w-]+\.yaml)\n`)
)

// tryYAML takes a part for whatever it compiles as. Every reader refuses unknown fields, so a wrong one fits none.
func (s *scratch) tryYAML(text string) error {
	if named := namesItsFile.FindStringSubmatch(text); named != nil {
		if err := save(named[1], text); err != nil {
			return err
		}
	}
	if wholeDocument.MatchString(text) {
		result, err := generator.Generate(generator.Options{}, generator.File{Name: "example", Data: []byte(text)})
		if err != nil {
			return err
		}
		return save(result.Files[0].Name, text)
	}
	data, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		return err
	}
	var fields mapping
	if json.Unmarshal(data, &fields) != nil {
		return compileSpec(mapping{"checks": data})
	}
	if spec, ok := fields["spec"]; ok && len(fields) == 1 {
		return s.tryYAML(string(spec))
	}

	check := mapping{"use": []byte(`"nccl-all-reduce"`)}
	maps.Copy(check, fields)
	checks, err := json.Marshal([]mapping{check})
	if err != nil {
		return err
	}
	var mistakes []error
	for _, reading := range []struct {
		as  string
		err error
	}{
		{"a part of spec", compileSpec(fields)},
		{"a check's settings", compileSpec(mapping{"checks": checks})},
		{"a site's catalog", compileSpec(nil, generator.File{Name: "example", Data: []byte(text)})},
		{"the chart's values", s.checkValues(data)},
	} {
		if reading.err == nil {
			return nil
		}
		mistakes = append(mistakes, fmt.Errorf("as %s: %w", reading.as, reading.err))
	}
	return errors.Join(mistakes...)
}

// compileSpec fills in what a recipe must have and the example leaves out.
func compileSpec(fields mapping, catalog ...generator.File) error {
	spec := mapping{"gpu": []byte(`"gb300"`), "checks": []byte(`[{"use": "gpu-inventory"}]`)}
	maps.Copy(spec, fields)
	data, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	recipe := fmt.Appendf(nil, "apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: example}\nspec: %s", data)
	_, err = generator.Generate(generator.Options{Catalog: catalog}, generator.File{Name: "example", Data: recipe})
	return err
}

func (s *scratch) checkValues(data []byte) error {
	text, err := os.ReadFile(filepath.Join(s.checkout, "charts/seatrial/values.schema.json"))
	if err != nil {
		return err
	}
	var schema jsonschema.Schema
	var values any // what the validator takes
	if err := errors.Join(json.Unmarshal(text, &schema), json.Unmarshal(data, &values)); err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(values)
}
