package doctor

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	fakediscovery "k8s.io/client-go/discovery/fake"
	"k8s.io/client-go/kubernetes/fake"
	fakemetadata "k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/kube"
)

func policedPatient(t *testing.T, spec string, objects ...runtime.Object) (*Patient, *fake.Clientset) {
	t.Helper()
	recipe := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: r}, spec: {gpu: gb300, checks: [{use: nccl-loopback}], " + spec + "}}"
	compiled, err := compile.Sources([]compile.Source{{Name: "r.yaml", Data: []byte(recipe)}}, compile.Options{})
	require.NoError(t, err)
	client := fake.NewSimpleClientset(objects...)
	cluster := &kube.Cluster{Namespace: "seatrial", Interface: client, Metadata: fakemetadata.NewSimpleMetadataClient(fakemetadata.NewTestScheme())}
	return &Patient{Cluster: cluster, Recipe: compiled[0]}, client
}

func inWords(diagnoses []Diagnosis) string {
	var lines []string
	for _, d := range diagnoses {
		lines = append(lines, string(d.State)+" "+d.Detail+": "+d.Remedy)
	}
	return strings.Join(lines, "\n")
}

func TestArgosSettingsAreHeldAgainstTheRecipe(t *testing.T) {
	for _, test := range []struct{ key, value, spec, want string }{
		{"workflowDefaults", "spec: {parallelism: 3, podGC: {strategy: OnPodCompletion}}", "", "^ok [^\n]*$"},
		{"workflowDefaults", "spec:\n  retryStrategy: {limit: 2}", "", "^gap .*retryStrategy"},
		{"config", "workflowDefaults: {spec: {templateDefaults: {retryStrategy: {retryPolicy: Always}}}}", "", "^gap .*retryStrategy"},
		{"workflowDefaults", "spec: {templateDefaults: {timeout: 30s}}", "", "^warning .*after 30s"},
		{"workflowDefaults", "spec: {templateDefaults: {parallelism: 2}}", "", "^warning .*take turns"},
		{"workflowDefaults", "spec: {executor: {serviceAccountName: executor}}", "", "^gap .*ServiceAccount executor"},
		{"instanceID", "site", "", `^gap .*set argo.instanceID to "site"`},
		{"config", "instanceID: site", "argo: {instanceID: site}", "^ok [^\n]*$"},
		{"config", "", "argo: {instanceID: site}", `^gap .*set argo.instanceID to ""`},
		{"initlessPod", "enabled: true", "", "\ngap .*set argo.initlessPods to true"},
		{"initlessPod", "enabled: true", "argo: {initlessPods: true}", "^ok [^\n]*$"},
		{"config", "", "argo: {initlessPods: true}", "\ngap .*set argo.initlessPods to false"},
	} {
		patient, _ := policedPatient(t, test.spec,
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "argo", Name: "workflow-controller-configmap"}, Data: map[string]string{test.key: test.value}},
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ci", Name: "workflow-controller-configmap"}, Data: map[string]string{"instanceID": "ci"}})
		assert.Regexp(t, test.want, inWords(patient.argoSettings(t.Context(), []controller{{namespace: "ci"}, {namespace: "argo"}})), test)
	}
}

func TestARefusedRunnerPodHasItsRemedy(t *testing.T) {
	for refusal, want := range map[string]string{
		`ValidatingAdmissionPolicy 'a' with binding 'a' denied request: no team`: "^gap .*no team: .*runner.labels",
		`maximum memory usage per Container is 1Gi, but limit is 2Gi`:            "^gap .*set runner.resources",
		`exceeded quota: site, requested: pods=1`:                                "^warning .*raise the quota",
		`User "me" cannot create resource "pods"`:                                "^unknown ",
	} {
		patient, client := policedPatient(t, "")
		client.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, apierrors.NewForbidden(corev1.Resource("pods"), "r", errors.New(refusal))
		})
		assert.Regexp(t, want, inWords(patient.runnerPod(t.Context())))
	}
}

func TestAQuotaMustHoldTheFleet(t *testing.T) {
	nodes, err := sample.Fleet("nvl72-degraded")
	require.NoError(t, err)
	for _, test := range []struct{ gpus, spec, want string }{
		{"8", "", `^warning site \(requests.nvidia.com/gpu=8\) is too small`}, {"8", "defaults: {maxConcurrent: 2}", "^$"}, {"9999", "", "^$"},
	} {
		patient, _ := policedPatient(t, test.spec, &corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Namespace: "seatrial", Name: "site"},
			Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"requests.nvidia.com/gpu": resource.MustParse(test.gpus)}},
		})
		patient.Nodes = nodes
		assert.Regexp(t, test.want, inWords(patient.quotas(t.Context())), test)
	}
}

func TestDefaultDenyIsNoticed(t *testing.T) {
	policy := func(name string, egress ...networkingv1.NetworkPolicyEgressRule) runtime.Object {
		return &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "seatrial", Name: name}, Spec: networkingv1.NetworkPolicySpec{Egress: egress}}
	}
	for want, policies := range map[string][]runtime.Object{
		"^$":        nil,
		"^gap deny": {policy("deny")},
		"^warning ": {policy("deny"), policy("dns", networkingv1.NetworkPolicyEgressRule{})},
		"^ok ":      {policy("deny"), policy(chartNetworkPolicy)},
	} {
		patient, _ := policedPatient(t, "", policies...)
		assert.Regexp(t, want, inWords(patient.networkPolicies(t.Context())))
	}
}

func TestOpenShiftIsAskedAboutThePodsOwnAccounts(t *testing.T) {
	patient, client := policedPatient(t, "")
	assert.Empty(t, patient.openShift(t.Context()))
	client.Resources = []*metav1.APIResourceList{{GroupVersion: "security.openshift.io/v1", APIResources: []metav1.APIResource{{Name: "securitycontextconstraints"}}}}
	client.PrependReactor("create", "subjectaccessreviews", func(action clienttesting.Action) (bool, runtime.Object, error) {
		review := action.(clienttesting.CreateAction).GetObject().(*authorizationv1.SubjectAccessReview)
		review.Status.Allowed = review.Spec.ResourceAttributes.Name == "nonroot-v2" && review.Spec.User == "system:serviceaccount:seatrial:seatrial"
		return true, review, nil
	})
	assert.Regexp(t, "^warning .*oc adm policy add-scc-to-user privileged -z default -n seatrial\nok seatrial may use", inWords(patient.openShift(t.Context())))
}

func TestAnOldKubernetesIsAGap(t *testing.T) {
	for release, want := range map[string]State{"v1.28.15-eks-1234": Gap, "v1.29.0-gke.1": OK, "v1.34.1+k3s1": OK} {
		patient, client := policedPatient(t, "")
		client.Discovery().(*fakediscovery.FakeDiscovery).FakedServerVersion = &version.Info{GitVersion: release}
		assert.Equal(t, want, patient.kubernetes(t.Context()).State, release)
	}
}
