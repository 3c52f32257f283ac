package probe

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	k8stesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/kube"
)

func TestChecksReadTheClusterOrNameTheMissingRight(t *testing.T) {
	tray := sample.Tray(0)
	tray.Status.NodeInfo = corev1.NodeSystemInfo{OSImage: "Ubuntu 24.04.2 LTS", KernelVersion: "6.8.0-1024-nvidia"}
	typed := fake.NewClientset(tray, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "head"}})
	typed.Resources = []*metav1.APIResourceList{{GroupVersion: "v1", APIResources: []metav1.APIResource{{Name: "pods", Kind: "Pod", Namespaced: true}}}}
	dynamic := dynamicfake.NewSimpleDynamicClient(scheme.Scheme, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: "a"}})
	c := &cluster{api: &kube.Cluster{Interface: typed, Dynamic: dynamic}}
	pod := func(namespace, name string) param.Resource {
		return param.Resource{APIVersion: "v1", Kind: "Pod", Namespace: namespace, Name: name}
	}
	s := settings{
		constraints: []param.Constraint{{Name: param.OS, Value: "ubuntu"}, {Name: param.Kernel, Value: ">= 6.11"}},
		asserts:     []param.Assertion{{Resource: pod("", "")}, {Resource: pod("n", "")}, {Resource: pod("n", "a")}},
	}
	assert.Equal(t, []string{"passed os ubuntu: found ubuntu", "failed kernel >= 6.11: found 6.8.0-1024-nvidia on r001-tray01"},
		lines(checkConstraints(t.Context(), c, s, io.Discard)))
	assert.Equal(t, []string{"passed assert Pod: n/a matches", "passed assert Pod in n: n/a matches", "passed assert Pod n/a: n/a matches"},
		lines(checkResources(t.Context(), c, s, io.Discard)))

	refuse := func(k8stesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(corev1.Resource("any"), "", errors.New("no role"))
	}
	typed.PrependReactor("list", "nodes", refuse)
	dynamic.PrependReactor("*", "pods", refuse)
	for _, check := range []check{checkConstraints, checkResources, checkRacks} {
		assert.Regexp(t, `^error .*probe\.extraRules`, lines(check(t.Context(), c, s, io.Discard))[0])
	}
}

func TestOnlyAMissingKindIsNotWaitedFor(t *testing.T) {
	pod := param.Resource{APIVersion: "v1", Kind: "Pod", Namespace: "n", Name: "a"}
	pood := param.Resource{APIVersion: "v1", Kind: "Pood", Name: "a"}
	const unserved = "the cluster does not serve this kind"
	for name, c := range map[string]struct {
		check check
		settings
		says string
		took time.Duration
	}{
		"an object":          {checkResources, settings{resources: []param.Resource{pod}}, "not found", 8 * time.Minute},
		"a kind":             {checkResources, settings{resources: []param.Resource{pod, pood}}, unserved, interval},
		"a group":            {checkResources, settings{asserts: []param.Assertion{{Timeout: 300, Resource: param.Resource{APIVersion: "a.test/v1", Kind: "A"}}}}, unserved, interval},
		"a forbidden kind":   {checkResources, settings{asserts: []param.Assertion{{Forbid: true, Resource: pood}}}, unserved, interval},
		"an operator's kind": {checkReadiness, settings{probes: []string{param.ProbeDRA}}, unserved, 8 * time.Minute},
	} {
		inBubble(t, name, func(t *testing.T) {
			typed := fake.NewSimpleClientset()
			typed.Resources = []*metav1.APIResourceList{{GroupVersion: "v1", APIResources: []metav1.APIResource{{Name: "pods", Kind: "Pod", Namespaced: true}}}}
			server := &cluster{api: &kube.Cluster{Interface: typed, Dynamic: dynamicfake.NewSimpleDynamicClient(scheme.Scheme)}}
			server.answered.Store(true)
			ctx, cancel := withBudget(t.Context(), 8*time.Minute)
			defer cancel()
			var progress strings.Builder
			start := time.Now()
			got := lines(c.check(ctx, server, c.settings, &progress))
			assert.Regexp(t, "^failed .*"+c.says, got[len(got)-1])
			assert.Equal(t, c.took, time.Since(start))
			assert.Equal(t, 1, strings.Count(progress.String(), c.says))
		})
	}
}
