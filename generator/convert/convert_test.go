package convert_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/generator/argo"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/generator/convert"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
)

var update = flag.Bool("update", false, "rewrite the expected files")

const cases = "../../testdata/convert/"

var withAccount = compile.Options{Conversion: convert.Options{ValidatorServiceAccount: "aicr"}}

func TestGolden(t *testing.T) {
	for _, path := range glob(t, "*/source.yaml") {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			converted, err := compile.Convert(load(t, path), withAccount)
			require.NoError(t, err)
			var notices strings.Builder
			for _, notice := range converted[0].Notices {
				fmt.Fprintln(&notices, notice)
			}
			matchesFile(t, filepath.Join(folder, "recipe.yaml"), string(converted[0].Text))
			matchesFile(t, filepath.Join(folder, "notices.txt"), notices.String())

			options := withAccount
			if !strings.Contains(string(converted[0].Text), "\n  gpu: ") {
				options.GPU = "gb200"
			}
			_, direct, err := argo.Manifest(compiled(t, load(t, path), options).Plan)
			require.NoError(t, err)
			_, indirect, err := argo.Manifest(compiled(t, []compile.Source{{Name: "recipe.yaml", Data: converted[0].Text}}, compile.Options{GPU: options.GPU}).Plan)
			require.NoError(t, err)
			assert.Equal(t, string(direct), string(indirect))
			assert.NotContains(t, string(direct), "hunter22")
		})
	}
}

func TestBadSources(t *testing.T) {
	for _, path := range glob(t, "errors/*.yaml") {
		converted, err := compile.Convert(load(t, path), withAccount)
		require.Error(t, err)
		assert.Nil(t, converted)
		assert.NotContains(t, err.Error(), "hunter22")
		matchesFile(t, strings.TrimSuffix(path, ".yaml")+".txt", err.Error()+"\n")
	}
}

func TestNICsAndTraySettings(t *testing.T) {
	nics := func(check plan.Step, name corev1.ResourceName) int64 {
		count := check.Workload.Resources.Limits[name]
		return count.Value()
	}
	for _, check := range planOf(t, "onprem-gb300-nccl-nic", withAccount).Checks {
		assert.EqualValues(t, 1, nics(check, "rdma/ib"))
		assert.NotNil(t, check.Workload.ComputeDomain)
	}
	without := planOf(t, "onprem-gb300-nccl", withAccount).Checks[0]
	assert.Len(t, without.Workload.Resources.Limits, 1)
	assert.NotNil(t, without.DetectNIC)

	training := planOf(t, "onprem-gb200-training-nics", withAccount).Checks
	assert.Equal(t, []int64{4, 0, 0, 4}, []int64{
		nics(training[0], "nvidia.com/mlnxnics"), nics(training[0], "rdma/ib"), nics(training[1], "nvidia.com/mlnxnics"), nics(training[1], "rdma/ib"),
	})
	for _, check := range planOf(t, "h100-control", withAccount).Checks {
		assert.Equal(t, 8, check.GPUsPerNode)
		assert.Nil(t, check.Workload.ComputeDomain)
		assert.Nil(t, check.DetectNIC)
		assert.NotContains(t, check.Workload.Env, "PMIX_MCA_gds")
	}
}

func TestOverridesBeatTheWorkloadAndOneAnother(t *testing.T) {
	for hardware, want := range map[[2]string][3]string{
		{"onprem", "h100"}:  {"registry.example.com/train:7", "8", ""},
		{"onprem", "gb200"}: {"registry.example.com/train:7-arm", "16", ""},
		{"aws", "gb200"}:    {"registry.example.com/train:7-arm", "8", "warn"},
	} {
		workload := planOf(t, "workloadrun-torch", compile.Options{Platform: hardware[0], GPU: hardware[1]}).Checks[0].Workload
		assert.Equal(t, want, [3]string{workload.Image, workload.Env["BATCH"], workload.Env["FI_LOG_LEVEL"]}, hardware)
	}
}

func TestTargetNarrowsAndOneRunnerCountsTheJobs(t *testing.T) {
	outline := planOf(t, "old-group-diagnose", compile.Options{GPU: "gb200"}).Outline
	assert.Equal(t, 1, outline.MaxLanes)
	node := func(name, row, repair string) fleet.Node {
		return fleet.Node{
			Identity: fleet.Identity{Name: name},
			Labels:   map[string]string{"example.com/pool": "repair", "example.com/row": row, "nvidia.com/gpu.present": "true"},
			Taints:   []corev1.Taint{{Key: corev1.TaintNodeUnschedulable}, {Key: "repair", Value: repair, Effect: corev1.TaintEffectNoSchedule}},
		}
	}
	targeted := fleet.Targeted([]fleet.Node{node("fits", "a", "pending"), node("row", "c", "pending"), node("taint", "a", "done")}, outline.Target)
	require.Len(t, targeted, 1)
	assert.Equal(t, "fits", targeted[0].Name)
}

func TestPhasesKeepTheirOrderAndValidatorsTakeTheFleetsMutex(t *testing.T) {
	result := compiled(t, load(t, cases+"aicr-gb300/source.yaml"), withAccount)
	stages := result.Stages()
	var order []string
	for _, check := range slices.Concat(stages.Once, stages.Rack, stages.Fleet) {
		order = append(order, check.Name)
	}
	assert.Equal(t, []string{
		"readiness", "operator-health", "expected-resources", "gpu-readiness", "gpu-operator-version", "check-nvidia-smi",
		"dra-support", "platform-health", "nccl-all-reduce-bw", "inference-perf", "nccl-all-reduce-bw-net", "nccl-all-reduce-bw-nvls",
	}, order)
	assert.Len(t, stages.Gates, len(stages.Once))
	validator := stages.Fleet[0]
	assert.Equal(t, []string{"/conformance", "dra-support"}, validator.Workload.Command)
	assert.Equal(t, "ghcr.io/nvidia/aicr-validators/conformance:v0.22.0", validator.Workload.Image)
	assert.Equal(t, "5m", validator.Clock.ValidatorTimeout().String())
}

func TestEveryAICRVersion(t *testing.T) {
	for _, version := range []string{"eidos.nvidia.com/v1alpha1", "aicr.nvidia.com/v1alpha1", "aicr.run/v1alpha2", "aicr.run/v1alpha3", "aicr.run/v1", "aicr.run/v1beta2"} {
		source := fmt.Sprintf("{apiVersion: %s, kind: recipeResult, criteria: null, validation: {conformance: {checks: [dra-support]}}}", version)
		files := compiled(t, []compile.Source{{Name: "x.yaml", Data: []byte(source)}}, withAccount).Checks[0].Workload.Files
		assert.Contains(t, files["/data/validation/validation.yaml"], "config:\n  conformance:")
		assert.Equal(t, !strings.HasPrefix(version, "aicr.run"), files["/data/recipe/recipe.yaml"] != "", version)
	}
}

// FuzzConvert wants of any input either errors that have a position, or a recipe.
func FuzzConvert(f *testing.F) {
	for _, path := range append(glob(f, "*/source.yaml"), glob(f, "errors/*.yaml")...) {
		f.Add(load(f, path)[0].Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		converted, err := compile.Convert([]compile.Source{{Name: "fuzz.yaml", Data: data}}, withAccount)
		if err != nil {
			require.Regexp(t, `^fuzz\.yaml:`, err.Error())
		} else {
			require.NotEmpty(t, converted)
		}
	})
}

func TestInlineTextSurvives(t *testing.T) {
	for _, text := range []string{"", "null", "010", "<<", "  indented\nnext\n", "\n\nblank\n\n", "tab\tand \n\ttrail ", "a\r\nb", "é\x1b[0m # no: comment"} {
		source := fmt.Sprintf("{apiVersion: cre.nvidia.com/v1alpha1, kind: WorkloadRun, metadata: {name: x}, "+
			"spec: {image: x, numNodes: 1, framework: {exec: {command: [x, %q]}}, config: {inline: {f: %[1]q}}}}", text)
		workload := compiled(t, []compile.Source{{Name: "x.yaml", Data: []byte(source)}}, compile.Options{GPU: "h100"}).Plan.Checks[0].Workload
		assert.Equal(t, []string{"x", text}, workload.Command)
		assert.Equal(t, map[string]string{"/config/f": text}, workload.Files)
	}
}

func planOf(t *testing.T, name string, options compile.Options) plan.Plan {
	t.Helper()
	return compiled(t, load(t, cases+name+"/source.yaml"), options).Plan
}

func compiled(t *testing.T, sources []compile.Source, options compile.Options) *compile.Result {
	t.Helper()
	results, err := compile.Sources(sources, options)
	require.NoError(t, err)
	return results[0]
}

func glob(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(cases + pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths
}

func load(t testing.TB, path string) []compile.Source {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return []compile.Source{{Name: filepath.Base(path), Data: data}}
}

func matchesFile(t *testing.T, path, actual string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(actual), 0o644))
	}
	assert.Equal(t, string(load(t, path)[0].Data), actual, "%s is out of date; run `go test ./generator/convert -update`", path)
}
