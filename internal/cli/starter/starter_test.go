package starter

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
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/plan"
)

const product = "nvidia.com/gpu.product"

type edit func(*corev1.Node)

// racks makes GB300 racks with so many trays each.
func racks(sizes ...int) (nodes []*corev1.Node) {
	for rack, size := range sizes {
		for tray := range size {
			nodes = append(nodes, sample.Tray(rack*nvl72Trays+tray))
		}
	}
	return nodes
}

// servers makes nodes of eight GPUs and eight NICs, with no taint.
func servers(count int, gpu string) (nodes []*corev1.Node) {
	for i := range count {
		node := sample.Tray(i)
		node.Name, node.Labels, node.Spec.Taints = fmt.Sprintf("%s-%d", strings.ToLower(gpu), i), map[string]string{product: gpu}, nil
		delete(node.Status.Allocatable, "rdma/ib")
		nodes = append(nodes, node)
	}
	return every(nodes, offers("nvidia.com/gpu", "8"), offers("nvidia.com/mlnxnics", "8"))
}

func every(nodes []*corev1.Node, edits ...edit) []*corev1.Node {
	return first(len(nodes), nodes, edits...)
}

func first(count int, nodes []*corev1.Node, edits ...edit) []*corev1.Node {
	for _, node := range nodes[:count] {
		for _, change := range edits {
			change(node)
		}
	}
	return nodes
}

func offers(name corev1.ResourceName, amount string) edit {
	return func(n *corev1.Node) { n.Status.Allocatable[name] = resource.MustParse(amount) }
}

func rails(numbers ...int) edit {
	return func(n *corev1.Node) {
		delete(n.Status.Allocatable, "rdma/ib")
		for _, number := range numbers {
			offers(corev1.ResourceName(fmt.Sprint("rdma/rail", number)), "63")(n)
		}
	}
}

func labelled(key, value string) edit { return func(n *corev1.Node) { n.Labels[key] = value } }

func without(label string) edit { return func(n *corev1.Node) { delete(n.Labels, label) } }

func tainted(key, value string) edit {
	return func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule})
	}
}

func on(provider string) edit { return func(n *corev1.Node) { n.Spec.ProviderID = provider + "://x" } }

func (r Request) with(objects []*corev1.Node) Request {
	if r.Purpose == "" {
		r.Purpose = Acceptance
	}
	r.Name, r.File = string(r.Purpose), "recipe.yaml"
	for _, object := range objects {
		r.Options.Nodes = append(r.Options.Nodes, fleet.NodeOf(object))
	}
	return r
}

// fit also gives all that `seatrial plan` would hold against the nodes.
func fit(t *testing.T, request Request, objects []*corev1.Node) (recipe *Recipe, troubles string) {
	t.Helper()
	request = request.with(objects)
	recipe, err := Fit(request)
	require.NoError(t, err)
	survey := recipe.Compiled.Survey
	found := slices.Concat(survey.Problems, fleet.Warnings(request.Options.Nodes, survey, recipe.Compiled.Plan))
	for _, node := range slices.Concat(survey.Failed, survey.LeftOut) {
		found = append(found, node.Node+": "+node.Reason)
	}
	return recipe, strings.Join(found, "\n")
}

func TestHealthyFleetsFit(t *testing.T) {
	for name, c := range map[string]struct {
		nodes        []*corev1.Node
		holds, lacks []string
	}{
		"NVL72": {racks(18, 18), []string{"gpu: gb300", "expectNodes: 36", "racks: 2, traysPerRack: 18", "rackLabel: example.com/rack", "nicResource: rdma/ib", "nicsPerNode: 1"}, []string{"tolerations", "resources"}},
		"small racks with rails": {every(racks(2, 2), rails(0, 1, 2, 3), without(sample.RackLabel), offers("cpu", "2"), offers("memory", "8Gi"), offers("nvidia.com/gpu", "64")),
			[]string{"traysPerRack: 2}", "[rdma/rail0, rdma/rail1, rdma/rail2, rdma/rail3]", "nicsPerNode: 4", "{cpu: 500m, memory: 2048Mi}"}, []string{"rackLabel", "gpusPerNode"}},
		"a rack label that is a row's": {every(racks(18, 18), labelled(sample.RackLabel, "row-a")), []string{"racks: 2"}, []string{"rackLabel"}},
		"HGX with a pool's taints": {every(servers(3, "NVIDIA-H100"), tainted("nvidia.com/gpu", "true"), tainted("dedicated", "ml")),
			[]string{"expectNodes: 3", "nicResource: nvidia.com/mlnxnics", "nicsPerNode: 8", `{key: nvidia.com/gpu, value: "true", effect: NoSchedule}`, "runner:"}, []string{"rack-inventory", "rack-over-nics", "over NVLink"}},
		"one server": {servers(1, "NVIDIA-B200"), []string{"skip: there is only one node"}, nil},
		"four cards": {every(servers(2, "NVIDIA-L40S"), offers("nvidia.com/gpu", "4")), []string{"gpusPerNode: 4"}, nil},
		"AWS p4d":    {every(servers(2, "NVIDIA-A100"), on("aws"), offers("vpc.amazonaws.com/efa", "4")), []string{"platform: aws", "nicsPerNode: 4"}, []string{"nicResource"}},
		"Azure":      {every(servers(2, "NVIDIA-H100"), on("azure"), tainted("sku", "gpu")), []string{"platform: azure", "key: sku"}, []string{"nicsPerNode"}},
		"GCP":        {every(servers(2, "NVIDIA-H100"), on("gce")), []string{"platform: gcp"}, []string{"nicResource"}},
	} {
		t.Run(name, func(t *testing.T) {
			recipe, troubles := fit(t, Request{}, c.nodes)
			assert.Empty(t, troubles)
			for _, part := range c.holds {
				assert.Contains(t, string(recipe.Text), part)
			}
			for _, part := range c.lacks {
				assert.NotContains(t, string(recipe.Text), part)
			}
		})
	}
}

func TestAFaultIsNotTakenForTheNorm(t *testing.T) {
	for name, c := range map[string]struct {
		nodes []*corev1.Node
		want  string
	}{
		"a rack lacks a tray":        {racks(18, 17), "1 vanished"},
		"every rack lacks a tray":    {racks(17, 17), "2 vanished"},
		"the only rack is small":     {racks(4), "14 vanished"},
		"small racks differ":         {racks(3, 2), "31 vanished"},
		"a fabric has split":         {racks(9, 9), "18 vanished"},
		"a rack has no fabric":       {first(18, every(racks(18, 18), without(sample.RackLabel)), without(fleet.CliqueLabel)), "has not joined an NVLink fabric"},
		"an odd GPU in a rack":       {first(1, racks(18), labelled(product, "NVIDIA-GB200")), "its GPU is gb200"},
		"every tray has two GPUs":    {every(racks(18), offers("nvidia.com/gpu", "2")), "2 allocatable, 4 needed"},
		"every server lacks a GPU":   {every(servers(3, "NVIDIA-H100"), offers("nvidia.com/gpu", "7")), "7 allocatable, 8 needed"},
		"most servers have half":     {first(2, servers(3, "NVIDIA-H100"), offers("nvidia.com/gpu", "4")), "4 allocatable, 8 needed"},
		"the only server has half":   {every(servers(1, "NVIDIA-H100"), offers("nvidia.com/gpu", "4")), "4 allocatable, 8 needed"},
		"half are unhealthy":         {every(servers(2, "NVIDIA-H100"), offers("nvidia.com/gpu", "4"), labelled("nvidia.com/gpu.count", "8")), "4 allocatable, 8 needed"},
		"MIG holds half":             {every(servers(2, "NVIDIA-H100"), offers("nvidia.com/gpu", "4"), offers("nvidia.com/mig-3g.40gb", "8")), "MIG holds"},
		"every server lacks a NIC":   {every(servers(3, "NVIDIA-B200"), offers("nvidia.com/mlnxnics", "7")), "nvidia.com/mlnxnics is below 8"},
		"most have half of the NICs": {first(2, servers(3, "NVIDIA-B200"), offers("nvidia.com/mlnxnics", "4")), "nvidia.com/mlnxnics is below 8"},
		"a tray lacks a rail":        {first(1, every(racks(18), rails(0, 1, 2, 3)), offers("rdma/rail2", "0")), "would fail on r001-tray01"},
		"a rail is down everywhere":  {every(racks(18), rails(0, 1, 2, 3), offers("rdma/rail2", "0")), "rdma/rail2 is below 1"},
		"no NIC is offered":          {every(racks(18), offers("rdma/ib", "0")), "would stop with a set-up error"},
	} {
		t.Run(name, func(t *testing.T) {
			// This recipe has the fewest checks to find it with.
			_, troubles := fit(t, Request{Purpose: BurnIn}, c.nodes)
			assert.Contains(t, troubles, c.want)
		})
	}
}

func TestASmallerDesignIsForTheUserToConfirm(t *testing.T) {
	request := Request{Purpose: BurnIn, Options: compile.Options{RunnerImage: "runner:1"}}
	recipe, _ := fit(t, request, every(servers(2, "NVIDIA-H100"), offers("nvidia.com/gpu", "4"), offers("nvidia.com/mlnxnics", "2")))
	require.Len(t, recipe.Doubts, 2)
	assert.Contains(t, recipe.Doubts[0], "no node has more than 4 GPUs")
	assert.Contains(t, recipe.Doubts[1], "no node has more than 2 of nvidia.com/mlnxnics")
}

func TestTaintsThatMayMeanKeepOffAreNotTolerated(t *testing.T) {
	taints := []corev1.Taint{
		{Key: fleet.QuarantineTaint}, {Key: corev1.TaintNodeUnschedulable}, {Key: corev1.TaintNodeNotReady}, {Key: corev1.TaintNodeDiskPressure},
		{Key: "nvsentinel.dgxc.nvidia.com/nvcre-cert-failed", Value: "true"}, {Key: "nvsentinel.example.com/gpu"}, {Key: "dedicated", Value: "repair"},
		{Key: "example.com/hands-off"}, {Key: "example.com/new", Value: "faulty"},
	}
	nodes := first(1, servers(3, "NVIDIA-H100"), tainted("pool", "odd"))
	for _, taint := range taints {
		every(nodes, tainted(taint.Key, taint.Value))
	}
	every(nodes, tainted("example.com/new", "010"))
	recipe, _ := fit(t, Request{Purpose: Repair, Tolerate: []string{"example.com/new"}}, nodes)
	want := []corev1.Toleration{{Key: "example.com/new", Value: "010", Effect: corev1.TaintEffectNoSchedule}}
	assert.Equal(t, want, recipe.Compiled.Runner.Tolerations)
	for _, check := range recipe.Compiled.Checks {
		assert.Equal(t, want, check.Workload.Tolerations, check.Name)
	}
}

func TestOnlyATaintThatMayMarkAPoolIsAdvisedForTolerations(t *testing.T) {
	_, troubles := fit(t, Request{Purpose: BurnIn}, every(racks(18), tainted("team", "vision"), tainted("team", "repair")))
	assert.Contains(t, troubles, "team=vision:NoSchedule is not tolerated; if it only marks the nodes, add it")
	assert.Contains(t, troubles, "team=repair:NoSchedule is not tolerated; it says to keep off")
}

func TestOneTypeOfAMixedFleet(t *testing.T) {
	nodes := slices.Concat(racks(18), servers(2, "NVIDIA-H100"))
	recipe, troubles := fit(t, Request{Options: compile.Options{GPU: "GB300"}}, nodes)
	assert.Empty(t, troubles)
	assert.Contains(t, string(recipe.Text), "nodeSelector: {nvidia.com/gpu.product: NVIDIA-GB300}")

	// A driver that is down takes the product label with it.
	first(1, nodes[18:], without(product), offers("nvidia.com/gpu", "0"))
	recipe, troubles = fit(t, Request{Options: compile.Options{GPU: "h100"}}, nodes)
	assert.Equal(t, 2, recipe.Compiled.Outline.Target.ExpectNodes)
	assert.Contains(t, troubles, "nvidia-h100-0: short of GPUs")
}

func TestWhatCannotBeDecidedHasARemedy(t *testing.T) {
	noGPUs := func(n *corev1.Node) { n.Labels, n.Status.Allocatable = nil, nil }
	for want, request := range map[string]Request{
		`no GPU shows on the 2 nodes; .* GPU Operator`:                   Request{}.with(every(racks(2), noGPUs)),
		`no node has the labels a=b; check --selector`:                   Request{Selector: map[string]string{"a": "b"}}.with(racks(2)),
		`mixed \(gb300 on 2 nodes, h100 on 1 node\).* --gpu`:             Request{}.with(slices.Concat(racks(2), servers(1, "NVIDIA-H100"))),
		`no label on the nodes names their GPU; .* --gpu`:                Request{}.with(every(servers(2, "x"), without(product))),
		`nothing is built in for the GPU "t4"; .* --gpu`:                 Request{}.with(servers(2, "Tesla-T4")),
		`no label says which rack .* --rack-label`:                       Request{}.with(every(racks(2), without(fleet.CliqueLabel), without(sample.RackLabel))),
		`no GPU node has the label row; check --rack-label`:              Request{RackLabel: "row"}.with(racks(2)),
		`rdma/rail0, rdma/rail1, rdma/rail3, .* --nic-resource`:          Request{}.with(every(racks(2), rails(0, 1, 3))),
		`rdma/ib, rdma/storage, .* --nic-resource`:                       Request{}.with(every(racks(2), offers("rdma/storage", "1"))),
		`"seatrial.dev/quarantined" says that a node is broken`:          Request{Tolerate: []string{fleet.QuarantineTaint}}.with(racks(2)),
		`no GPU node has a taint .* did you mean "kubernetes.io/arch"`:   Request{Tolerate: []string{"kubernetes.io/arc"}}.with(racks(2)),
		`(?s)nothing was written.*"a\\nb: c" is not a valid label value`: Request{}.with(every(racks(2), tainted("dedicated", "a\nb: c"))),
	} {
		_, err := Fit(request)
		require.Error(t, err, want)
		assert.Regexp(t, want, err.Error())
	}
}

func TestTheChecksAreTheReadyRecipes(t *testing.T) {
	for _, purpose := range Purposes() {
		text, err := os.ReadFile("../../../workflows/nvl72-" + purpose + ".yaml")
		require.NoError(t, err)
		ready, err := compile.Sources([]compile.Source{{Name: purpose, Data: text}}, compile.Options{})
		require.NoError(t, err)
		recipe, troubles := fit(t, Request{Purpose: Purpose(purpose)}, racks(18))
		assert.Empty(t, troubles)
		assert.Equal(t, ready[0].Budget, recipe.Compiled.Budget, purpose)
		assert.Equal(t, ready[0].Schedule, recipe.Compiled.Schedule, purpose)
	}
}

func TestItsRepairAnswersWhatItsOtherRecipesFind(t *testing.T) {
	for _, nodes := range [][]*corev1.Node{racks(18), servers(2, "NVIDIA-H100")} {
		checks := func(purpose Purpose) []plan.Summary {
			recipe, _ := fit(t, Request{Purpose: purpose}, nodes)
			return recipe.Compiled.Outline.Checks
		}
		repair := checks(Repair)
		for _, check := range slices.Concat(checks(Acceptance), checks(Nightly)) {
			answers := func(own plan.Summary) bool {
				return own.Rigor.Test == check.Rigor.Test && own.Rigor.AsDeepAs(check.Rigor)
			}
			assert.True(t, !check.Scope.InRack() || slices.ContainsFunc(repair, answers), check.Name)
		}
	}
}
