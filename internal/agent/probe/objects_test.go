package probe

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/fleet"
)

func objects(t *testing.T, texts ...string) []unstructured.Unstructured {
	t.Helper()
	all := make([]unstructured.Unstructured, len(texts))
	for i, text := range texts {
		data, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
		require.NoError(t, err)
		require.NoError(t, all[i].UnmarshalJSON(data))
	}
	return all
}

const (
	deployment = "apiVersion: apps/v1, kind: Deployment, "
	daemonSet  = "apiVersion: apps/v1, kind: DaemonSet, "
	rolledOut  = "status: {desiredNumberScheduled: 2, numberReady: 2, updatedNumberScheduled: 2}"
)

func TestHealth(t *testing.T) {
	for text, want := range map[string]state{
		deployment + "status: {replicas: 1, availableReplicas: 1, updatedReplicas: 1}":                  healthy("1 of 1 pods are ready"),
		deployment + "status: {replicas: 2, availableReplicas: 1, updatedReplicas: 1}":                  unhealthy("its rollout is unfinished: 1 of 2 pods are old"),
		deployment + "spec: {replicas: 0}":                                                              unhealthy("0 of 0 pods are ready, so nothing runs"),
		deployment + "metadata: {generation: 2}, status: {observedGeneration: 1, availableReplicas: 1}": unhealthy(notObserved),
		"apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 3}, status: {readyReplicas: 2}":       unhealthy("2 of 3 pods are ready"),
		daemonSet + rolledOut:    healthy("2 of 2 pods are ready"),
		daemonSet + "status: {}": unhealthy("0 of 0 pods are ready, so nothing runs"),
		daemonSet + "status: {desiredNumberScheduled: 2, numberReady: 2}":                                           unhealthy("0 of 2 pods are up to date"),
		daemonSet + "spec: {updateStrategy: {type: OnDelete}}, status: {desiredNumberScheduled: 2, numberReady: 2}": healthy("2 of 2 pods are ready"),
		"apiVersion: v1, kind: Namespace, status: {phase: Terminating}":                                             unhealthy(`status.phase is "Terminating", expected Active`),
		"apiVersion: nvidia.com/v1, kind: ClusterPolicy, status: {state: notReady}":                                 unhealthy(`status.state is "notReady", expected ready`),
		"apiVersion: nodewright.nvidia.com/v1alpha1, kind: NodeWright":                                              unhealthy(`status.status is "", expected complete`),
		"apiVersion: skyhook.nvidia.com/v1alpha1, kind: Skyhook, status: {status: complete}":                        healthy("complete"),
		"apiVersion: v1, kind: Service":                                                                             healthy("it exists"),
		"apiVersion: v1, kind: Service, metadata: {deletionTimestamp: '2026-01-02T03:04:05Z'}":                      unhealthy("it is being deleted"),
	} {
		assert.Equal(t, want, presence(objects(t, text)), text)
	}
	assert.Equal(t, unhealthy("not found"), presence(nil))
}

func TestDRAHealth(t *testing.T) {
	other, ours := daemonSet+"metadata: {name: net-kubelet-plugin}, "+rolledOut, daemonSet+"metadata: {name: nvidia-dra-kubelet-plugin}, "+rolledOut
	assert.False(t, draHealth(objects(t, other), false).healthy)
	assert.True(t, draHealth(objects(t, other), true).healthy)
	assert.True(t, draHealth(objects(t, ours, daemonSet+"metadata: {name: nvidia-exporter}"), false).healthy)
	assert.False(t, draHealth(objects(t, ours, daemonSet+"metadata: {name: nvidia-2-kubelet-plugin}"), false).healthy)
}

func TestAssertions(t *testing.T) {
	pods := objects(t, "kind: Pod, metadata: {name: a}, status: {phase: Running}", "kind: Pod, metadata: {name: b}, status: {phase: Pending}")
	with := func(key, value string) param.Assertion {
		return param.Assertion{Pattern: map[string]any{"status": map[string]any{key: value}}}
	}
	assert.Equal(t, healthy("b matches"), someMatch(with("phase", "Pending"), pods))
	assert.Equal(t, unhealthy(`a: status.phase is "Running", expected "Pending"`), someMatch(with("phase", "Pending"), pods[:1]))
	assert.Equal(t, unhealthy("not found"), someMatch(param.Assertion{}, nil))
	assert.Equal(t, unhealthy("matched by b"), noneMatch(with("phase", "Pending"), pods))
	assert.Equal(t, healthy("no match among 2 objects"), noneMatch(with("phase", "Failed"), pods))
	assert.False(t, someMatch(with("(length(missing))", "x"), pods).healthy)
	assert.False(t, noneMatch(with("(length(missing))", "x"), pods).healthy)
}

func tray(name, rack string, nics int64) *fleet.Node {
	return &fleet.Node{
		Identity: fleet.Identity{Name: name}, Labels: map[string]string{fleet.CliqueLabel: rack},
		Allocatable: corev1.ResourceList{"rdma/ib": *resource.NewQuantity(nics, resource.DecimalSI)},
	}
}

func TestRDMAHealth(t *testing.T) {
	good, bad, cordoned := tray("a", "", 4), tray("b", "", 0), tray("c", "", 0)
	cordoned.Cordoned = true
	assert.Equal(t, healthy("[rdma/ib] allocatable on 1 node; 1 cordoned"), rdmaHealth([]*fleet.Node{good, cordoned}, "", 4))
	assert.Equal(t, unhealthy("rdma/ib is below 1 on b (0)"), rdmaHealth([]*fleet.Node{good, bad}, "", 1))
	assert.Equal(t, unhealthy("rdma/roce is below 1 on a (0)"), rdmaHealth([]*fleet.Node{good}, "rdma/roce", 1))
	assert.False(t, rdmaHealth([]*fleet.Node{bad}, "", 1).healthy)
	assert.False(t, rdmaHealth([]*fleet.Node{cordoned}, "rdma/ib", 1).healthy)
	assert.False(t, rdmaHealth(nil, "rdma/ib", 1).healthy)
}

func TestCountRacks(t *testing.T) {
	nodes := []*fleet.Node{tray("a", "r1", 0), tray("b", "r1", 0), tray("c", "r2", 0), tray("d", "", 0)}
	nodes[1].Cordoned = true
	assert.Equal(t, []string{
		"failed nodes in no rack: the label nvidia.com/gpu.clique is missing on d",
		"failed racks: 2 racks, expected 3 (r1, r2)",
		"passed rack r1: 2 trays",
		"failed rack r2: 1 tray, expected 2 (c)",
	}, lines(countRacks(nodes, settings{traysPerRack: 2, racks: 3})))
	assert.True(t, passes(countRacks(nodes[:2], settings{traysPerRack: 2, racks: 1})))
	assert.False(t, passes(countRacks(nodes[:2], settings{traysPerRack: 1})))
	assert.False(t, passes(countRacks(nodes[:2], settings{traysPerRack: 2, rackLabel: "example.com/rack"})))
	assert.False(t, passes(countRacks(nil, settings{traysPerRack: 2})))
}

func TestConstraintsNameTheNodes(t *testing.T) {
	nodes := []*fleet.Node{tray("a", "", 0), tray("b", "", 0), tray("c", "", 0), tray("d", "", 0)}
	nodes[0].OSImage, nodes[0].Kernel = "Ubuntu 24.04.2 LTS", "6.8.0-1024-nvidia"
	nodes[1].OSImage = "Red Hat Enterprise Linux 9.4 (Plow)"
	nodes[2].Labels["feature.node.kubernetes.io/system-os_release.ID"] = "sles"
	check := func(name, value string, nodes []*fleet.Node) state {
		return meets(param.Constraint{Value: value, Remediation: "reimage"}, nodeReadings(nodes, name), noNodes)
	}
	assert.Equal(t, unhealthy("unknown on d; found rhel on b; found sles on c; reimage"), check(param.OS, "ubuntu", nodes))
	assert.Equal(t, unhealthy("unknown on d; reimage"), check(param.OS, "!= cos", nodes))
	assert.Equal(t, healthy("found 24.04, 9.4"), check(param.OSVersion, "24.04 || 9.4", nodes[:2]))
	assert.Equal(t, healthy("found 6.8.0-1024-nvidia"), check(param.Kernel, ">= 6.8", nodes[:1]))
	assert.False(t, check(param.Kernel, ">= 6.8", nil).healthy)
}

func TestTheDriverIsLoadedOnlyWhereItShows(t *testing.T) {
	nodes := []*fleet.Node{tray("plugin", "", 0), tray("claims", "", 0), tray("down", "", 0)}
	nodes[0].Allocatable[fleet.GPUResource] = resource.MustParse("4")
	nodes[1].Labels["nvidia.com/cuda.driver-version.major"] = "580"
	assert.Equal(t, readings{"true": {"plugin", "claims"}, "": {"down"}}, nodeReadings(nodes, param.DriverLoaded))
}

func TestAFieldOfTheClusterPolicy(t *testing.T) {
	policy := func(name, spec string) string {
		return "apiVersion: nvidia.com/v1, kind: ClusterPolicy, metadata: {name: " + name + "}, spec: " + spec
	}
	policies := objects(t, policy("a", "{devicePlugin: {enabled: true}}"), policy("b", "{devicePlugin: {enabled: false}}"), policy("c", "{devicePlugin: {}}"))
	assert.Equal(t, readings{"true": {"a"}, "false": {"b"}, "": {"c"}}, specReadings(policies, "devicePlugin.enabled"))
	assert.Equal(t, readings{"": {"a", "b", "c"}}, specReadings(policies, "devicePlugin"))
}

func TestOperatorVersions(t *testing.T) {
	operator := func(name, image string) string {
		return deployment + "metadata: {name: " + name + ", labels: {app.kubernetes.io/version: v25.3.0}}, spec: {template: {spec: {containers: [{image: '" + image + "'}]}}}"
	}
	assert.Equal(t, readings{"v24.9.2": {"a"}, "v25.3.0": {"b"}, "": {"c"}}, operatorVersions(objects(t,
		operator("a", "mirror:5000/gpu-operator:v24.9.2@sha256:ab"), operator("b", "mirror:5000/gpu-operator@sha256:ab"), deployment+"metadata: {name: c}")))
}
