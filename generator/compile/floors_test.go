package compile_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
)

// compileSpec puts the given lines of a spec from line 5 on.
func compileSpec(options compile.Options, lines ...string) (*compile.Result, error) {
	text := "apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: x}\nspec:\n  " + strings.Join(lines, "\n  ")
	results, err := compile.Sources([]compile.Source{{Name: "x.yaml", Data: []byte(text)}}, options)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

func floorsOf(check plan.Step, span plan.Span) (limits []float64) {
	for _, floor := range check.Demands.FloorsFor(span) {
		limits = append(limits, floor.AtLeast)
	}
	return limits
}

func floorNotices(result *compile.Result) string {
	var lines []string
	for _, notice := range result.Notices {
		if strings.Contains(notice.Text, "floor") {
			lines = append(lines, notice.String())
		}
	}
	return strings.Join(lines, "\n")
}

func TestADefaultTakesOnlyTheFloorsThatItsValueChanges(t *testing.T) {
	const checks = "checks: [{use: nccl-all-reduce}, {use: nccl-alltoall}, {use: nccl-loopback-nvswitch}, {use: nvbandwidth}]"
	all := []float64{800, 560, 616, 692, 189}
	for defaults, lost := range map[string][]float64{
		"gpusPerNode: 4":                                  nil,
		"mnnvl: true":                                     nil,
		"image: mirror.example.com/torch:1":               nil,
		"env: {NCCL_NVLS_ENABLE: null}":                   nil,
		"env: {NCCL_NVLS_ENABLE: 1}":                      nil,
		"env: {NCCL_MNNVL_ENABLE: null}":                  nil,
		"env: {NCCL_MNNVL_ENABLE: 2}":                     nil,
		"env: {NCCL_IB_HCA: mlx5, NCCL_NET_GDR_LEVEL: 5}": nil,
		"env: {NCCL_NVLS_ENABLE: 0}":                      {800},
		"env: {NCCL_ALGO: ring}":                          {800},
		"env: {NCCL_ALGO: Tree}":                          {800, 616},
		"mnnvl: false":                                    {800, 560},
		"env: {NCCL_P2P_DISABLE: 1}":                      {800, 560, 616},
		"gpusPerNode: 2":                                  {800, 560, 616},
		"gpusPerNode: 1":                                  {800, 560, 616, 692},
	} {
		result, err := compileSpec(compile.Options{}, "gpu: gb300", "defaults: {"+defaults+"}", checks)
		require.NoError(t, err, defaults)
		var kept []float64
		for _, check := range result.Checks {
			nodes := map[plan.Scope]int{plan.ScopeNode: 1, plan.ScopeRack: 18}[check.Scope]
			kept = append(kept, floorsOf(check, plan.Span{Nodes: nodes, Racks: 1})...)
		}
		assert.ElementsMatch(t, all, slices.Concat(kept, lost), defaults)
		for _, limit := range all {
			said := assert.NotRegexp
			if slices.Contains(lost, limit) {
				said = assert.Regexp
			}
			said(t, fmt.Sprintf(`x\.yaml:6:\d+: .*>= %g `, limit), floorNotices(result), defaults)
		}
	}
}

func TestAFloorAppliesOnlyToAComparableRun(t *testing.T) {
	for settings, want := range map[string]struct {
		floors []float64
		notice string
	}{
		"expect: [ranks > 1]":                            {floors: []float64{800}},
		"scope: fleet":                                   {floors: []float64{800}},
		"launcher: mpi, parser: nccl":                    {floors: []float64{800}},
		"command: [/opt/build/all_reduce_perf]":          {floors: []float64{800}},
		"with: {maxBytes: 16384M}":                       {floors: []float64{800}},
		"args: [-b, 8, -e, 16G, -f, 2, -n, 100, -N, 10]": {floors: []float64{800}},
		"expect: [busBandwidthGBps > 1]":                 {},
		"mnnvl: false":                                   {},
		"mnnvl: false, rdma: false":                      {notice: "checks[0].mnnvl"},
		"with: {maxBytes: 1G}":                           {notice: "checks[0].with.maxBytes"},
		"args: [-e, 1G]":                                 {notice: "checks[0].args"},
		"command: [/usr/local/bin/broadcast_perf]":       {notice: "checks[0].command"},
		"parser: metrics":                                {notice: "checks[0].parser"},
	} {
		result, err := compileSpec(compile.Options{}, "gpu: gb300", "checks: [{use: nccl-all-reduce, "+settings+"}]")
		require.NoError(t, err, settings)
		assert.Equal(t, want.floors, floorsOf(result.Checks[0], plan.Span{Nodes: 18, Racks: 1}), settings)
		assert.Empty(t, floorsOf(result.Checks[0], plan.Span{Nodes: 18, Racks: 2}), settings)
		assert.Contains(t, floorNotices(result), want.notice, settings)
		assert.Equal(t, want.notice == "", floorNotices(result) == "", settings)
	}
	assert.Empty(t, compileCheck(t, "a100", "{use: nccl-loopback-nvswitch}").Demands.Floors)
	assert.True(t, compileCheck(t, "gb300", "{use: nccl-all-gather, expect: [ranks > 1]}").Demands.SpeedIsOpen)
	assert.False(t, compileCheck(t, "gb300", "{use: nccl-all-gather, expect: [algBandwidthGBps > 1]}").Demands.SpeedIsOpen)
}

func TestAFragmentsValueCountsToo(t *testing.T) {
	// This platform turns in-switch reduction off, without which no H100 reaches the published figure.
	result, err := compileSpec(compile.Options{}, "platform: gcp", "gpu: h100", "checks: [{use: nccl-loopback-nvswitch}]")
	require.NoError(t, err)
	assert.Empty(t, result.Checks[0].Demands.Floors)
	assert.Regexp(t, `^x\.yaml:7:.*NCCL_NVLS_ENABLE is 0`, floorNotices(result))

	result, err = compileSpec(compile.Options{}, "gpu: gb300", "fragments: [{name: half, settings: {gpusPerNode: 2}}]", "checks: [{use: nccl-alltoall}]")
	require.NoError(t, err)
	assert.Empty(t, result.Checks[0].Demands.Floors)
	assert.Regexp(t, `^x\.yaml:6:.*gpusPerNode`, floorNotices(result))
}

func TestACertificationThatStatesTheDefaultsKeepsItsFloors(t *testing.T) {
	results, err := compile.Sources([]compile.Source{{Name: "x.yaml", Data: []byte(`apiVersion: nvcre.nvidia.com/v1alpha1
kind: Certification
metadata: {name: site}
spec:
  target: {nodeSelector: {nvidia.com/gpu.product: NVIDIA-GB300}}
  gpusPerNode: 4
  enableMNNVL: true
  categories: [{domain: communication, variant: nccl-all-reduce}]`)}}, compile.Options{})
	require.NoError(t, err)
	assert.Equal(t, []float64{800}, floorsOf(results[0].Checks[0], plan.Span{Nodes: 18, Racks: 1}))
}

func TestTheShippedRecipesFailSlowNVLinkAtAnySizeWithNoPeer(t *testing.T) {
	// The least that a healthy GB200 or GB300 has been published to reach.
	healthy := map[string]float64{"nccl-loopback-nvswitch": 662, "nccl-all-reduce": 835, "nccl-alltoall": 623}
	seen := 0
	for _, name := range []string{"acceptance", "repair", "nightly"} {
		text, err := os.ReadFile("../../workflows/nvl72-" + name + ".yaml")
		require.NoError(t, err)
		for _, gpu := range []string{"gb200", "gb300"} {
			results, err := compile.Sources([]compile.Source{{Name: name, Data: text}}, compile.Options{GPU: gpu})
			require.NoError(t, err)
			for _, check := range results[0].Checks {
				if healthy[check.Name] == 0 {
					continue
				}
				seen++
				least, most := 2, 18
				if check.Scope == plan.ScopeNode {
					least, most = 1, 1
				}
				for nodes := least; nodes <= most; nodes++ {
					floors := floorsOf(check, plan.Span{Nodes: nodes, Racks: 1})
					require.Len(t, floors, 1, "%s of %s on %d of %s", check.Name, name, nodes, gpu)
					assert.Greater(t, floors[0], healthy[check.Name]*0.8)
					assert.Less(t, floors[0], healthy[check.Name]*0.96)
				}
			}
		}
	}
	assert.GreaterOrEqual(t, seen, 12)
}

func compileSiteFloor(settings, floor, check string) (*compile.Result, error) {
	return compileSpec(compile.Options{}, "gpu: gb300", "catalog:",
		"- name: own",
		"  parameters: {level: {type: integer, default: 1}}",
		"  settings: {image: own, command: [own], "+settings+"}",
		"  floors: [{"+floor+"}]",
		"checks: [{use: own, "+check+"}]")
}

func TestASitesFloorIsAppliedOrNoticed(t *testing.T) {
	one, rack, racks := plan.Span{Nodes: 1, Racks: 1}, plan.Span{Nodes: 18, Racks: 1}, plan.Span{Nodes: 144, Racks: 8}
	for _, test := range []struct {
		scope, floor, check string
		span                plan.Span
		notice              string
	}{
		{scope: "once"},
		{scope: "node", span: one},
		{scope: "node", floor: "gpu: gb300, maxNodes: 1", span: one},
		{scope: "node", floor: "minNodes: 1", check: "gpusPerNode: 4, env: {NCCL_NVLS_ENABLE: 0}", span: one},
		{scope: "rack", floor: "minNodes: 2", span: rack},
		{scope: "rack", check: "mnnvl: false", span: rack},
		{scope: "fleet", span: racks},
		{scope: "rack", floor: "scope: fleet", check: "scope: fleet", span: racks},
		{scope: "rack", check: "scope: fleet", span: racks, notice: "only if it lies within one rack"},
		{scope: "node", floor: "gpu: gb200", span: one, notice: "the GPU is gb300, not gb200"},
		{scope: "node", floor: "minNodes: 2", span: one, notice: "no gang of that size"},
		{scope: "rack", floor: "minNodes: 8", check: "nodesPerJob: 2", span: rack, notice: "no gang of that size"},
		{scope: "node", floor: "scope: rack", span: one, notice: "its scope is node, not rack"},
		{scope: "node", floor: "with: {level: [2]}", span: one, notice: "level is 1, not 2"},
		{scope: "node", floor: "env: {MODE: [fast]}", span: one, notice: "MODE is not set"},
	} {
		result, err := compileSiteFloor("parser: metrics, scope: "+test.scope, "metric: score, atLeast: 7, "+test.floor, test.check)
		require.NoError(t, err, test)
		check := result.Checks[0]
		assert.True(t, check.Demands.SpeedIsOpen, "a gang that no floor covers gets a note")
		if test.notice == "" {
			assert.Equal(t, []float64{7}, floorsOf(check, test.span), test)
			assert.Empty(t, floorNotices(result), test)
		} else {
			assert.Empty(t, floorsOf(check, test.span), test)
			assert.Regexp(t, `^x\.yaml:1[01]:.*`+test.notice, floorNotices(result), test)
		}
	}
}

func TestAMalformedFloorIsRefusedWithItsPosition(t *testing.T) {
	const sound = "metric: ranks, atLeast: 7, "
	for floor, want := range map[string]string{
		"atLeast: 7":                       "needs metric",
		"metric: busBandwidth, atLeast: 7": `floors\[0\].metric`,
		"metric: ranks + 1, atLeast: 7":    "needs metric",
		"metric: ranks":                    "needs atLeast",
		"metric: ranks, atLeast: -1":       "needs atLeast",
		sound + "minNodes: 3, maxNodes: 2": "fits no gang",
		sound + "maxNodes: 0":              "at least 1",
		sound + "gpu: gb30":                "unknown GPU",
		sound + "form: sxm5":               "unknown form",
		sound + "with: {depth: [1]}":       "unknown parameter",
		sound + "with: {level: [high]}":    "whole number",
		sound + "env: {MODE: []}":          "list the values",
	} {
		_, err := compileSiteFloor("parser: nccl, scope: node", floor, "")
		require.Error(t, err, floor)
		assert.Regexp(t, `x\.yaml:10:\d+: .*`+want, err.Error(), floor)
	}
	_, err := compileSiteFloor("scope: node", sound, "")
	assert.ErrorContains(t, err, "a floor needs metrics")
}

func TestCardsAreSparedTheFloorsOfSXM(t *testing.T) {
	for _, test := range []struct {
		product, gpu string
		floors       int
	}{
		{"NVIDIA-H100-80GB-HBM3", "h100", 1}, {"NVIDIA-H100-PCIe", "h100", 0}, {"NVIDIA-H100-NVL", "", 0}, {"NVIDIA-H200-NVL", "h200", 0},
	} {
		node := &corev1.Node{Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{fleet.GPUResource: resource.MustParse("8")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}}
		node.Name, node.Labels = "n", map[string]string{"nvidia.com/gpu.product": test.product}
		options := compile.Options{GPU: test.gpu, Nodes: []fleet.Node{fleet.NodeOf(node)}}
		result, err := compileSpec(options, "checks: [{use: nccl-loopback-nvswitch}, {use: nvbandwidth}]")
		require.NoError(t, err)
		for _, check := range result.Checks {
			assert.Len(t, floorsOf(check, plan.Span{Nodes: 1, Racks: 1, Card: result.Survey.Racks[0].Cards["n"]}), test.floors, test)
			assert.Len(t, check.Demands.Floors, 1, "the template still serves an SXM node that joins later")
		}
		assert.Equal(t, test.floors == 0, floorNotices(result) != "", test)
	}
}
