package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/test/derive"
)

const recipeSchemaFile = root + "/generator/schema/recipe.schema.json"

func recipeComments(t *testing.T) derive.Comments {
	t.Helper()
	comments, err := derive.ReadComments(filepath.Join(root, "internal/recipe"))
	require.NoError(t, err)
	return comments
}

func TestRecipeSchemaIsCurrent(t *testing.T) {
	builtIn, err := loader.BuiltIn()
	require.NoError(t, err)
	want, err := derive.Schema(recipeComments(t), builtIn)
	require.NoError(t, err)
	for _, path := range []string{recipeSchemaFile, root + "/workflows/recipe.schema.json"} {
		if *update {
			require.NoError(t, os.WriteFile(path, want, 0o666))
		}
		have, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, string(want), string(have), "%s is out of date; run `make docs`", path)
		info, err := os.Lstat(path)
		require.NoError(t, err)
		require.True(t, info.Mode().IsRegular(), "%s is a link, which would dangle in a copy of its folder", path)
	}
}

func TestShippedRecipesNameTheSchema(t *testing.T) {
	want, err := os.ReadFile(recipeSchemaFile)
	require.NoError(t, err)
	paths, err := filepath.Glob(filepath.Join(root, "workflows/*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	firstLine := regexp.MustCompile(`^# yaml-language-server: \$schema=(\S+)\n`)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		match := firstLine.FindSubmatch(data)
		require.NotNil(t, match, "%s does not start by naming the schema", path)
		named, err := os.ReadFile(filepath.Join(filepath.Dir(path), string(match[1])))
		require.NoError(t, err)
		require.Equal(t, want, named, path)
	}
}
