package generator_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/argoproj/argo-workflows/v3/workflow/validate"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/generator"
)

var update = flag.Bool("update", false, "rewrite the expected files")

func TestGolden(t *testing.T) {
	for _, path := range glob(t, "../testdata/golden/*/recipe.yaml") {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			result, err := generator.Generate(generator.Options{}, read(t, path))
			require.NoError(t, err)
			require.Len(t, result.Files, 1)
			acceptedByArgo(t, result.Files[0].Data)
			matchesFile(t, filepath.Join(folder, "template.yaml"), string(result.Files[0].Data))
			matchesFile(t, filepath.Join(folder, "notices.txt"), strings.Join(append(result.Notices, ""), "\n"))
		})
	}
}

func TestBadRecipes(t *testing.T) {
	for _, path := range glob(t, "../testdata/errors/*.yaml") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			result, err := generator.Generate(generator.Options{}, read(t, path))
			require.Error(t, err)
			require.Nil(t, result)
			matchesFile(t, strings.TrimSuffix(path, ".yaml")+".txt", err.Error()+"\n")
		})
	}
}

func TestShippedWorkflowsAreCurrent(t *testing.T) {
	var expected []string
	for _, path := range glob(t, "../workflows/*.yaml") {
		result, err := generator.Generate(generator.Options{}, read(t, path))
		require.NoError(t, err)
		require.Empty(t, result.Notices)
		for _, file := range result.Files {
			acceptedByArgo(t, file.Data)
			expected = append(expected, filepath.Join("../workflows/generated", file.Name))
			matchesFile(t, expected[len(expected)-1], string(file.Data))
		}
	}
	require.ElementsMatch(t, expected, glob(t, "../workflows/generated/*"))
}

// FuzzGenerate wants of any input either an error or a template that Argo accepts.
func FuzzGenerate(f *testing.F) {
	for _, path := range append(glob(f, "../testdata/golden/*/recipe.yaml"), glob(f, "../testdata/errors/*.yaml")...) {
		f.Add(read(f, path).Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		result, err := generator.Generate(generator.Options{}, generator.File{Name: "fuzz.yaml", Data: data})
		if err != nil {
			require.Regexp(t, `^fuzz\.yaml:`, err.Error())
			return
		}
		for _, file := range result.Files {
			acceptedByArgo(t, file.Data)
		}
	})
}

// acceptedByArgo reads a manifest as kubectl would, and runs Argo's validator on it.
func acceptedByArgo(t *testing.T, manifest []byte) *wfv1.WorkflowTemplate {
	t.Helper()
	manifest, schedule, scheduled := bytes.Cut(manifest, []byte("\n---\n"))
	asJSON, err := yaml.YAMLToJSONStrict(manifest)
	require.NoError(t, err)
	var template wfv1.WorkflowTemplate
	require.NoError(t, json.Unmarshal(asJSON, &template))
	require.NoError(t, validate.ValidateWorkflowTemplate(nil, nil, template.DeepCopy(), nil, validate.ValidateOpts{Submit: true}))
	require.LessOrEqual(t, len(template.Spec.Templates), 200, "Argo 4's limit")
	if scheduled {
		var cron wfv1.CronWorkflow
		require.NoError(t, yaml.UnmarshalStrict(schedule, &cron))
		require.NoError(t, validate.ValidateCronWorkflow(t.Context(), onlyTemplate{&template}, nil, &cron, nil))
	}
	return &template
}

// onlyTemplate lets Argo's validator follow a reference to the one template that was generated.
type onlyTemplate struct{ *wfv1.WorkflowTemplate }

func (o onlyTemplate) Get(name string) (*wfv1.WorkflowTemplate, error) {
	if name != o.Name {
		return nil, os.ErrNotExist
	}
	return o.DeepCopy(), nil
}

func glob(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths
}

func read(t testing.TB, path string) generator.File {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return generator.File{Name: filepath.Base(path), Data: data}
}

// matchesFile takes a missing file for an empty one.
func matchesFile(t *testing.T, path, actual string) {
	t.Helper()
	if *update {
		require.NoError(t, os.RemoveAll(path))
		if actual != "" {
			require.NoError(t, os.WriteFile(path, []byte(actual), 0o644))
		}
	}
	expected, err := os.ReadFile(path)
	if !os.IsNotExist(err) {
		require.NoError(t, err)
	}
	require.Equal(t, string(expected), actual, "%s is out of date; run `go test ./generator -update`", path)
}
