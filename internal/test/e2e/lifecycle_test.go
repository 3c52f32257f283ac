//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	config "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

const onePassingCheck = "\nchecks: [{name: smoke, scope: node, command: [act, pass]}]"

func TestSetupFailsOnceThenPasses(t *testing.T) {
	s := shared(t)
	s.install(onOneNode + onePassingCheck + withTeardown + `
setup:
  - {name: build, image: ` + standinImage + `, command: [act, fail-once], verify: [echo, verified], retries: 1, backoff: 1s}`)
	r := s.submit().finish()

	r.is(results.RunPassed, "failed, then passed")
	r.tried("build", results.Failed, results.Passed)
	assert.True(t, r.found("build", results.NoNode, results.Passed).Flaky)
	r.kept("build", "build is broken", "build is done", "verified")
	r.endsCleanly()
}

func TestCaptureFails(t *testing.T) {
	s := shared(t)
	s.install(onOneNode+onePassingCheck+withTeardown, inRole(plan.RoleCapture, func(template *wfv1.Template) {
		template.Container.Image, template.Container.Command, template.Container.Args = standinImage, []string{"false"}, nil
	}))
	r := s.submit().finish()

	r.is(results.RunError, "capture failed")
	r.found("smoke", "node1", results.Passed)
	r.kept("smoke", "smoke is done")
	r.endsCleanly()
}

func TestTeardownFailsAfterPassingChecks(t *testing.T) {
	s := shared(t)
	s.install(onOneNode + onePassingCheck + `
teardown:
  - {name: stuck, image: ` + standinImage + `, command: [act, fail], backoff: 1s}
  - {name: destroy, image: ` + standinImage + `, command: [act, pass]}`)
	r := s.submit().finish()

	r.is(results.RunFailed, "leaked", "--entrypoint "+plan.TeardownEntrypoint)
	r.found("smoke", "node1", results.Passed)
	r.tried("stuck", results.Failed, results.Failed, results.Failed)
	r.kept("stuck", "stuck is broken")
	r.endsCleanly()
}

func TestKeepEnvironmentThenTeardownAlone(t *testing.T) {
	s := shared(t)
	s.install(onOneNode + withSetup + onePassingCheck + withTeardown)
	kept := s.submit("-p", "keep-environment=true").finish()

	kept.is(results.RunPassed, "still standing", "--entrypoint "+plan.TeardownEntrypoint)
	assert.Empty(t, kept.attempts("destroy"))
	assert.True(t, kept.stored.Header.Leaked())

	teardown := s.submit("--entrypoint", plan.TeardownEntrypoint).finish()
	teardown.is(results.RunPassed)
	assert.Empty(t, teardown.attempts("build", "smoke"))
	teardown.endsCleanly()
	assert.Equal(t, kept.name, teardown.stored.Header.TearsDown.Name)
	require.NoError(t, kept.load())
	assert.False(t, kept.stored.Header.Leaked(), "the first run still counts as never torn down")
}

// The other cluster is this one behind a proxy, which shows what was asked of it.
func TestClusterThatSetupCreated(t *testing.T) {
	s := shared(t)
	other := &proxy{}
	other.start(t)
	s.install(onePassingCheck + withTeardown + `
target: {nodes: [node1], kubeconfigSecret: new-cluster}
setup: [{name: build, image: ` + standinImage + `, command: [act, wait], ` + s.mountFaults() + `}]`)
	r := s.submit()
	r.awaitWaiting("build")
	s.createSecret("new-cluster", map[string]string{"kubeconfig": s.kubeconfig(other.address)})
	s.open()
	r.finish()

	r.is(results.RunPassed)
	r.kept("smoke", "smoke is done")
	assert.Contains(t, other.seen(), "GET /api/v1/nodes")
	assert.Equal(t, 1, strings.Count(other.seen(), "POST /apis/batch/"), "only the check runs there, not setup or teardown")
	assert.NotContains(t, other.seen(), "configmaps", "results must outlive that cluster")
	r.endsCleanly()
}

// kubeconfig has the rights of the chart's service account.
func (s *scenario) kubeconfig(address string) string {
	s.t.Helper()
	token, err := cluster.kube.CoreV1().ServiceAccounts(s.namespace).
		CreateToken(s.t.Context(), "seatrial", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(s.t, err)
	authority, err := os.ReadFile(cluster.config.CAFile)
	require.NoError(s.t, err)
	text, err := yaml.Marshal(config.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: "new",
		Clusters:  []config.NamedCluster{{Name: "new", Cluster: config.Cluster{Server: "https://" + address, CertificateAuthorityData: authority}}},
		AuthInfos: []config.NamedAuthInfo{{Name: "new", AuthInfo: config.AuthInfo{Token: token.Status.Token}}},
		Contexts:  []config.NamedContext{{Name: "new", Context: config.Context{Cluster: "new", AuthInfo: "new", Namespace: s.namespace}}},
	})
	require.NoError(s.t, err)
	return string(text)
}
