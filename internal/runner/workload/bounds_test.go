package workload

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

// bounded is an attempt on two racks of 18 in a namespace with a LimitRange's items and a quota's spec.
func bounded(t *testing.T, limits, quota, step string) *Attempt {
	t.Helper()
	var limitRange corev1.LimitRange
	var resourceQuota corev1.ResourceQuota
	a := &Attempt{Step: &plan.Step{}, RackOf: map[string]string{}, Agent: plan.AgentImage{Labels: map[string]string{"team": "gpu"}}}
	require.NoError(t, yaml.UnmarshalStrict([]byte("["+limits+"]"), &limitRange.Spec.Limits))
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+quota+"}"), &resourceQuota.Spec))
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+step+"}"), a.Step))
	for i := range 36 {
		a.RackOf[fmt.Sprint("n", i)] = fmt.Sprint("r", i/18)
	}
	a.Cluster = &kube.Cluster{Interface: fake.NewSimpleClientset(&limitRange, &resourceQuota)}
	require.NoError(t, a.readBounds(t.Context()))
	return a
}

func TestACheckGetsWhatTheNamespaceAllows(t *testing.T) {
	const (
		small    = "{type: Container, default: {cpu: 500m, memory: 512Mi}}"
		quota    = "hard: {limits.cpu: 728, limits.memory: 3604Gi}"
		catalogs = "scope: node, workload: {resources: {requests: {cpu: 100m, memory: 256Mi}}}"
	)
	for _, test := range []struct{ limits, quota, step, want string }{
		{"", "", catalogs, "100m/0 256Mi/0"},
		{"", "hard: {pods: 100}", "scope: node", "0/0 0/0"},
		{small, "", catalogs, "100m/1024 256Mi/8Ti"},
		{small, "", "scope: once", "10m/1 64Mi/1Gi"},
		{small, "", "scope: once, workload: {resources: {requests: {cpu: 4}}}", "4/4 64Mi/1Gi"},
		{small, "", "scope: node, workload: {resources: {limits: {cpu: 2}}}", "0/2 64Mi/8Ti"},
		{"{type: Container, min: {cpu: 250m}, max: {cpu: 64, memory: 100Gi}}", "", catalogs, "250m/64 256Mi/100Gi"},
		{"{type: Pod, max: {memory: 100Gi}}", "", catalogs, "100m/0 256Mi/101888Mi"},
		{"", "hard: {requests.cpu: 10, memory: 10Gi}", "scope: node", "10m/0 64Mi/0"},
		{small, quota, catalogs, "100m/19300m 256Mi/101888Mi"},
		{"", quota, catalogs + ", maxConcurrent: 2", "100m/359300m 256Mi/1842688Mi"},
		{"", "hard: {limits.cpu: 4}", catalogs, "100m/100m 256Mi/0"},
		{"", quota + ", scopes: [Terminating]", catalogs, "100m/0 256Mi/0"},
		{"", quota + ", scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}", catalogs, "100m/0 256Mi/0"},
		{"", quota + ", scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [high]}]}", catalogs, "100m/19300m 256Mi/101888Mi"},
	} {
		got := templateOf(t, bounded(t, test.limits, test.quota, test.step).newGang(Round{Nodes: []string{"n1"}})).Spec.Containers[0].Resources
		assert.Equal(t, test.want, fmt.Sprintf("%s/%s %s/%s", got.Requests.Cpu(), got.Limits.Cpu(), got.Requests.Memory(), got.Limits.Memory()), test)
	}
}

func TestEveryContainerIsSizedAndEveryPodMarked(t *testing.T) {
	a := bounded(t, "", "hard: {limits.cpu: 1000, limits.memory: 1Ti}", "scope: node, witness: {kernelLog: true}, workload: {initContainers: [{name: clone}]}")
	pull := a.pullJob(plan.Pull{Checks: []string{"a"}}, "n1")
	assert.Equal(t, "gpu", pull.Labels["team"])
	for _, pod := range []corev1.PodTemplateSpec{templateOf(t, a.newGang(Round{Nodes: []string{"n1"}})), pull.Spec.Template} {
		assert.Subset(t, pod.Labels, map[string]string{"team": "gpu", "sidecar.istio.io/inject": "false"})
		assert.Subset(t, pod.Annotations, map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"})
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			assert.Len(t, container.Resources.Requests, 2, container.Name)
			assert.Len(t, container.Resources.Limits, 2, container.Name)
		}
	}
	assert.Empty(t, a.Step.Workload.InitContainers[0].Resources, "the step is shared by all its gangs")
}

func TestAnOlderChartsRightsStopNoCheck(t *testing.T) {
	client := fake.NewSimpleClientset()
	client.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(corev1.Resource("limitranges"), "", errors.New("no"))
	})
	assert.NoError(t, (&Attempt{Cluster: &kube.Cluster{Interface: client}}).readBounds(t.Context()))
}

func TestARefusalOfAPodsSizeIsLasting(t *testing.T) {
	for message, lasting := range map[string]bool{
		`pods "a" is forbidden: failed quota: site: must specify limits.cpu for: check`:                                                  true,
		`pods "a" is forbidden: [maximum memory usage per Container is 1Gi, but limit is 800Gi]`:                                         true,
		`pods "a" is forbidden: cpu max limit to request ratio per Container is 2, but provided ratio is 50.000000`:                      true,
		`Pod "a" is invalid: spec.containers[0].resources.requests: Invalid value: "1": must be less than or equal to cpu limit of 500m`: true,
		`pods "a" is forbidden: exceeded quota: site, requested: pods=1, used: pods=9, limited: pods=9`:                                  false,
	} {
		assert.Equal(t, lasting, refusalOf("Error creating: "+message, "a").lasting, message)
	}
}
