package doctor

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/kube"
)

// refusing is a cluster whose policy refuses one capability.
func refusing(capability corev1.Capability) *kube.Cluster {
	client := fake.NewClientset()
	client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		pod := action.(clienttesting.CreateAction).GetObject().(*corev1.Pod)
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if security := container.SecurityContext; security != nil && security.Capabilities != nil && slices.Contains(security.Capabilities.Add, capability) {
				return true, nil, apierrors.NewForbidden(corev1.Resource("pods"), pod.Name, errors.New(`admission webhook "policy" denied the request: `+string(capability)))
			}
		}
		return true, pod, nil
	})
	return &kube.Cluster{Namespace: "seatrial", Interface: client}
}

func TestAnUnreadKernelLogIsForeseen(t *testing.T) {
	for _, test := range []struct {
		defaults string
		refused  corev1.Capability
		states   []State
		detail   string
	}{
		{"{}", "NET_RAW", []State{OK}, "admits"},
		{"{}", "SYSLOG", []State{OK, Warning}, "will go unread in nccl-loopback, because its reader is refused"},
		{"{}", "IPC_LOCK", []State{Gap}, "IPC_LOCK"},
		{"{witness: false}", "SYSLOG", []State{OK}, "admits"},
		{"{witness: required}", "SYSLOG", []State{Gap}, "requires the kernel log"},
		{"{expect: [xids == 0]}", "SYSLOG", []State{Gap}, "requires the kernel log"},
		{"{securityContext: {capabilities: {add: null}}}", "SYSLOG", []State{OK, Warning}, "because the recipe removes the built-in capabilities"},
	} {
		recipe := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: r}, spec: {gpu: gb300, checks: [{use: nccl-loopback}], defaults: " + test.defaults + "}}"
		compiled, err := compile.Sources([]compile.Source{{Name: "r.yaml", Data: []byte(recipe)}}, compile.Options{})
		require.NoError(t, err)
		patient := &Patient{Cluster: refusing(test.refused), Recipe: compiled[0]}
		diagnoses := append(patient.admission(t.Context()), patient.kernelLog()...)
		var states []State
		for _, diagnosis := range diagnoses {
			states = append(states, diagnosis.State)
		}
		assert.Equal(t, test.states, states, test)
		assert.Contains(t, diagnoses[len(diagnoses)-1].Detail, test.detail, test)
	}
}
