package schema_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/generator/schema"
)

// validator checks the schema against its metaschema too.
var validator = sync.OnceValues(func() (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema.JSON()))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("recipe.schema.json", document); err != nil {
		return nil, err
	}
	return compiler.Compile("recipe.schema.json")
})

// validate returns what an editor would mark. It reads the YAML without our own reader, as an editor does.
func validate(t *testing.T, text string) error {
	t.Helper()
	compiled, err := validator()
	require.NoError(t, err)
	for decoder := yaml.NewDecoder(bytes.NewBufferString(text)); ; {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		require.NoError(t, err, text)
		data, err := json.Marshal(document)
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		require.NoError(t, err)
		if err := compiled.Validate(value); err != nil {
			return err
		}
	}
}

func compiles(text string) error {
	_, err := compile.Sources([]compile.Source{{Name: "recipe.yaml", Data: []byte(text)}}, compile.Options{GPU: "gb300"})
	return err
}

func TestSchemaIsDraft7(t *testing.T) {
	compiled, err := validator()
	require.NoError(t, err)
	require.Equal(t, 7, compiled.DraftVersion)
}

func TestOurRecipesValidate(t *testing.T) {
	for _, pattern := range []string{"workflows/*.yaml", "testdata/golden/*/recipe.yaml", "testdata/convert/*/recipe.yaml"} {
		for path, text := range readAll(t, pattern) {
			require.NoError(t, validate(t, text), path)
		}
	}
}

func TestRecipesInTheManualValidate(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n((?:#[^\n]*\n)*apiVersion: seatrial.dev/.*?)```")
	for _, pattern := range []string{"README.md", "docs/*/*.md"} {
		found := 0
		for path, text := range readAll(t, pattern) {
			for _, match := range example.FindAllStringSubmatch(text, -1) {
				require.NoError(t, validate(t, match[1]), path)
				found++
			}
		}
		require.NotZero(t, found, pattern)
	}
}

// The built-in entries and fragments use more of the format than any site's will.
func TestBuiltInLayersValidateAsARecipesOwn(t *testing.T) {
	for _, pattern := range []string{"catalog/*.yaml", "platforms/*.yaml"} {
		for path, text := range readAll(t, pattern) {
			var file struct{ Checks, Fragments []any }
			require.NoError(t, yaml.Unmarshal([]byte(text), &file))
			own, err := json.Marshal(map[string][]any{"catalog": file.Checks, "fragments": file.Fragments})
			require.NoError(t, err)
			require.NotEmpty(t, append(file.Checks, file.Fragments...), path)
			require.NoError(t, validate(t, inRoot("spec: {checks: [{use: own}], <<: "+string(own)+"}")), path)
		}
	}
}

func readAll(t *testing.T, pattern string) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../" + pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	texts := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[path] = string(data)
	}
	return texts
}
