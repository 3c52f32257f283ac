package workload

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
)

func siteGang(w plan.Workload, nic fleet.NIC, nodes ...string) *gang {
	return (&Attempt{Step: &plan.Step{Workload: w}, NIC: nic}).newGang(Round{Nodes: nodes})
}

func templateOf(t *testing.T, g *gang) corev1.PodTemplateSpec {
	t.Helper()
	pod, err := g.podTemplate()
	require.NoError(t, err)
	return pod
}

func TestPodGetsWhatDiscoveryCounted(t *testing.T) {
	one, four := *resource.NewQuantity(1, resource.DecimalSI), *resource.NewQuantity(4, resource.DecimalSI)
	rails := templateOf(t, siteGang(plan.Workload{}, fleet.NIC{Rails: []corev1.ResourceName{"rdma/rail0", "rdma/rail1"}, PerNode: 1}, "n1"))
	want := corev1.ResourceList{"rdma/rail0": one, "rdma/rail1": one}
	require.Equal(t, corev1.ResourceRequirements{Requests: want, Limits: want}, rails.Spec.Containers[0].Resources)

	eight := plan.Workload{NICNetworks: []string{"a"}, Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"rdma/ib": resource.MustParse("8")}}}
	lowered := templateOf(t, siteGang(eight, fleet.NIC{Resource: "rdma/ib", PerNode: 4}, "n1"))
	require.Equal(t, corev1.ResourceList{"rdma/ib": four}, lowered.Spec.Containers[0].Resources.Limits)
	require.Equal(t, "a,a,a,a", lowered.Annotations[plan.NetworksAnnotation])
}

func TestRuntimeClassAndHostNetwork(t *testing.T) {
	spec := templateOf(t, siteGang(plan.Workload{RuntimeClassName: "nvidia", HostNetwork: true}, fleet.NIC{}, "n1", "n2")).Spec
	require.Equal(t, ptr.To("nvidia"), spec.RuntimeClassName)
	require.True(t, spec.HostNetwork)
	require.Equal(t, corev1.DNSClusterFirstWithHostNet, spec.DNSPolicy, "the workers find the leader by a name of the cluster's")
	require.Equal(t, []corev1.ContainerPort{{ContainerPort: agent.Port, HostPort: agent.Port}}, spec.Containers[0].Ports)

	plain := templateOf(t, siteGang(plan.Workload{}, fleet.NIC{}, "n1", "n2")).Spec
	require.Nil(t, plain.RuntimeClassName)
	require.Empty(t, plain.Containers[0].Ports, "Pod Security's baseline allows no host port")
}

func TestComputeDomainStatesItsSize(t *testing.T) {
	require.Equal(t, 1, siteGang(plan.Workload{}, fleet.NIC{}, "n1").computeDomain().Spec.NumNodes)
	require.Equal(t, 3, siteGang(plan.Workload{}, fleet.NIC{}, "n1", "n2", "n3").computeDomain().Spec.NumNodes)
}

func TestAMissingRuntimeClassIsALastingRefusal(t *testing.T) {
	require.Regexp(t, lastingRefusal, `Error creating: pods "st-1-" is forbidden: pod rejected: RuntimeClass "nvidia" not found`)
}

func TestOpenShiftsRefusalOfTheKernelLogsReaderIsLasting(t *testing.T) {
	require.Regexp(t, lastingRefusal, `Error creating: pods "st-1-" is forbidden: unable to validate against any security context constraint: [capability may not be added]`)
}
