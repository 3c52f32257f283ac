package doctor

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

// patientWith compiles the fields of a spec, in flow style.
func patientWith(t *testing.T, api *fakeapi.Server, spec string) *Patient {
	t.Helper()
	recipe := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: r}, spec: {platform: onprem, gpu: gb300, " + spec + "}}"
	compiled, err := compile.Sources([]compile.Source{{Name: "r.yaml", Data: []byte(recipe)}}, compile.Options{})
	require.NoError(t, err)
	return &Patient{Cluster: api.Cluster, Recipe: compiled[0]}
}

func TestSecrets(t *testing.T) {
	secret := func(name string, kind corev1.SecretType, key string) runtime.Object {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: fakeapi.Namespace}, Type: kind, Data: map[string][]byte{key: []byte("open-sesame")}}
	}
	api := fakeapi.New(secret("hf", "", "token"), secret("capi", "", "value"), secret("chat", "", "url"),
		secret("registry", corev1.SecretTypeDockerConfigJson, corev1.DockerConfigJsonKey))
	check := func(settings string) string {
		return "checks: [{name: own, scope: once, image: i, command: [c], " + settings + "}]"
	}
	plain, setup := check("retries: 0"), "setup: [{name: make, image: i, command: [c]}], "
	for _, c := range []struct {
		spec  string
		state State
		says  string
	}{
		{check("env: {A: {valueFrom: {secretKeyRef: {name: hf, key: token}}}}"), OK, "hf has"},
		{check("env: {A: {valueFrom: {secretKeyRef: {name: hf, key: tokn}}}}"), Gap, "hf has no key tokn (for own); its keys are [token]"},
		{check("env: {A: {valueFrom: {secretKeyRef: {name: none, key: a}}}}"), Gap, "none does not exist (for own) kubectl -n test create secret generic none --from-file=a=FILE"},
		{check("envFrom: [{secretRef: {name: none}}]"), Gap, "none does not exist"},
		{check("initContainers: [{name: i, image: i, envFrom: [{secretRef: {name: none}}]}]"), Gap, "none does not exist"},
		{check("volumes: [{name: v, secret: {secretName: hf, items: [{key: a, path: a}]}}]"), Gap, "no key a"},
		{check("volumes: [{name: v, projected: {sources: [{secret: {name: none}}]}}]"), Gap, "none does not exist"},
		{check("imagePullSecrets: [{name: registry}]"), OK, "registry has"},
		{check("imagePullSecrets: [{name: hf}]"), Gap, "is not of the type kubernetes.io/dockerconfigjson"},
		{plain + ", results: {webhookSecret: hf}", Gap, "no key url (for the webhook)"},
		{plain + ", results: {webhookSecret: chat}", Gap, "its key url does not hold an http or https URL"},
		{plain + ", target: {kubeconfigSecret: hf}", Gap, "no key kubeconfig or value or config"},
		{check("envFrom: [{secretRef: {name: elsewhere}}]") + ", target: {kubeconfigSecret: capi}", OK, "capi has"},
		{setup + check("envFrom: [{secretRef: {name: none}}]"), Unknown, "unless setup creates it"},
		{setup + plain + ", runner: {imagePullSecrets: [{name: none}]}", Gap, "create secret docker-registry none"},
	} {
		diagnoses := patientWith(t, api, c.spec).secrets(t.Context())
		require.Len(t, diagnoses, 1, c.spec)
		assert.Equal(t, c.state, diagnoses[0].State, c.spec)
		assert.Contains(t, diagnoses[0].Detail+" "+diagnoses[0].Remedy, c.says)
		assert.NotContains(t, fmt.Sprint(diagnoses), "sesame")
	}
	assert.Empty(t, patientWith(t, api, "checks: [{use: nemotron5-8b}]").secrets(t.Context()), "its Secret is optional")

	api.Typed.PrependReactor("get", "secrets", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(corev1.Resource("secrets"), "hf", errors.New("no"))
	})
	assert.Equal(t, Unknown, patientWith(t, api, check("envFrom: [{secretRef: {name: hf}}]")).secrets(t.Context())[0].State)
}
