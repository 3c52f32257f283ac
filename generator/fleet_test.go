package generator_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/fleet/saved"
	"github.com/seatrial/seatrial/internal/plan"
)

// fleetCase is the input of a golden case, with its nodes in brief.
type fleetCase struct {
	Flags      struct{ Platform, GPU string } `json:"flags"`
	Spec       json.RawMessage                `json:"spec"`
	ProviderID string                         `json:"providerID"`
	Labels     map[string]string              `json:"labels"`
	Nodes      []corev1.ResourceList          `json:"nodes"`
}

func (c fleetCase) files(t *testing.T) (recipe generator.File, nodes *generator.File) {
	t.Helper()
	recipe = generator.File{Name: "recipe.yaml", Data: []byte("apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: golden}\nspec: " + string(c.Spec))}
	if c.Nodes == nil {
		return recipe, nil
	}
	var list []*corev1.Node
	for i, allocatable := range c.Nodes {
		node := sample.Tray(i)
		node.Name, node.Labels, node.Spec.ProviderID, node.Status.Allocatable = fmt.Sprint("n", i+1), c.Labels, c.ProviderID, allocatable
		list = append(list, node)
	}
	return recipe, nodeFile(t, list)
}

func nodeFile(t *testing.T, nodes []*corev1.Node) *generator.File {
	t.Helper()
	data, err := json.Marshal(nodes)
	require.NoError(t, err)
	return &generator.File{Name: "nodes.json", Data: data}
}

// outcome is what a case came to. Notices lose their positions, which the brief form makes meaningless.
type outcome struct {
	Hardware  plan.Hardware            `json:"hardware"`
	Notices   []string                 `json:"notices,omitempty"`
	LeftOut   []fleet.Exclusion        `json:"leftOut,omitempty"`
	NICs      map[string]string        `json:"nics,omitempty"`
	Workloads map[string]plan.Workload `json:"workloads,omitempty"`
}

func TestPlatforms(t *testing.T) {
	goldenFleets(t, "../testdata/platforms/*.txtar", func(result *compile.Result, out *outcome) {
		out.Workloads = map[string]plan.Workload{}
		for _, check := range result.Checks {
			out.Workloads[check.Name] = check.Workload
		}
	})
}

func TestNICRules(t *testing.T) {
	goldenFleets(t, "../testdata/nics/*.txtar", func(result *compile.Result, out *outcome) {
		out.NICs = map[string]string{}
		for _, check := range result.Checks {
			out.NICs[check.Name] = nicsOf(result.Survey, check)
		}
	})
}

func nicsOf(survey *fleet.Survey, check plan.Step) string {
	switch {
	case check.DetectNIC == nil && check.NamedNIC == nil:
		return "not detected"
	case survey == nil:
		return "left to the run"
	case check.NamedNIC != nil:
		limit := check.Workload.Resources.Limits[check.NamedNIC.Resources[0]]
		return fmt.Sprintf("%s; the template has %s", survey.NICs[check.Name], &limit)
	}
	return survey.NICs[check.Name].String()
}

// goldenFleets reads each archive's comment as a fleetCase, and compares its one file with the outcome.
func goldenFleets(t *testing.T, pattern string, describe func(*compile.Result, *outcome)) {
	t.Helper()
	for _, path := range glob(t, pattern) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			require.NoError(t, err)
			var input fleetCase
			require.NoError(t, yaml.UnmarshalStrict(archive.Comment, &input))
			recipe, nodes := input.files(t)
			generated, err := generator.Generate(generator.Options{Platform: input.Flags.Platform, GPU: input.Flags.GPU, Nodes: nodes}, recipe)
			require.NoError(t, err)
			acceptedByArgo(t, generated.Files[0].Data)

			options := compile.Options{Platform: input.Flags.Platform, GPU: input.Flags.GPU}
			if nodes != nil {
				options.Nodes, err = saved.Read(nodes.Name, strings.NewReader(string(nodes.Data)))
				require.NoError(t, err)
			}
			compiled, err := generator.Compile(options, compile.Source(recipe))
			require.NoError(t, err)
			results := compiled.Recipes
			out := outcome{Hardware: results[0].Outline.Hardware}
			for _, notice := range results[0].Notices {
				out.Notices = append(out.Notices, notice.Text)
			}
			if results[0].Survey != nil {
				out.LeftOut = results[0].Survey.LeftOut
			}
			describe(results[0], &out)
			actual, err := yaml.Marshal(out)
			require.NoError(t, err)
			if *update {
				archive.Files = []txtar.File{{Name: "outcome.yaml", Data: actual}}
				require.NoError(t, os.WriteFile(path, txtar.Format(archive), 0o644))
			}
			require.Len(t, archive.Files, 1)
			require.Equal(t, string(archive.Files[0].Data), string(actual), "run `go test ./generator -update`")
		})
	}
}

func TestTemplateDoesNotDependOnTheNumberOfNodes(t *testing.T) {
	recipe, _ := fleetCase{Spec: json.RawMessage("{checks: [{use: nccl-all-reduce}]}")}.files(t)
	var trays []*corev1.Node
	for i := range 500 {
		trays = append(trays, sample.Tray(i))
	}
	few, err := generator.Generate(generator.Options{Nodes: nodeFile(t, trays[:2])}, recipe)
	require.NoError(t, err)
	many, err := generator.Generate(generator.Options{Nodes: nodeFile(t, trays)}, recipe)
	require.NoError(t, err)
	require.Equal(t, few.Files, many.Files)
	require.NotContains(t, string(many.Files[0].Data), "rdma/ib", "the run detects it again")
}
