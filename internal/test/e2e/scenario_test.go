//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results/store"
)

const (
	recipeName = "trial"
	cli        = "../../../bin/seatrial"
)

// Parts of a recipe's spec that many scenarios share.
const (
	onOneNode = "\ntarget: {nodes: [node1]}"
	onOneRack = "\ntarget: {nodes: [node1, node2]}"
	withSetup = "\nsetup: [{name: build, image: " + standinImage + ", command: [act, pass]}]"
	// withTeardown is the step that run.endsCleanly looks for.
	withTeardown = "\nteardown: [{name: destroy, image: " + standinImage + ", command: [act, pass]}]"
)

// labelFixture marks what a test made, as opposed to what a run left behind.
const labelFixture = "lab.test/fixture"

// A scenario is a namespace with the chart installed, and one recipe in it.
type scenario struct {
	t         testing.TB
	namespace string
	store     *store.Store
	// faults is the folder that checks see at /faults.
	faults string
	// headroom scales the clocks down if it is changed before install.
	headroom plan.Headroom
}

// shared starts a scenario that runs beside others.
func shared(t *testing.T) *scenario {
	t.Helper()
	t.Parallel()
	return newScenario(t)
}

// alone starts a scenario that may disturb the whole cluster, and must restore it.
// Go runs such tests one by one, before any parallel test resumes, which makes them the slow suite.
func alone(t testing.TB) *scenario {
	t.Helper()
	if testing.Short() {
		t.Skip("`make e2e-all` runs the scenarios that need the cluster to themselves")
	}
	return newScenario(t)
}

func newScenario(t testing.TB) *scenario {
	t.Helper()
	name := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	namespace, err := cluster.kube.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: name[:min(len(name), 40)] + "-"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	api, err := kube.Connect(cluster.config, namespace.Name)
	require.NoError(t, err)
	s := &scenario{
		t: t, namespace: namespace.Name, store: store.New(api),
		faults: t.TempDir(), headroom: plan.DefaultHeadroom,
	}
	t.Cleanup(s.end)
	s.upgradeChart("--install")
	return s
}

// upgradeChart lets scenarios load the same racks at once, unless the flags say otherwise.
func (s *scenario) upgradeChart(flags ...string) {
	s.t.Helper()
	command(s.t, "helm", append([]string{"upgrade", "seatrial", "../../../charts/seatrial", "--namespace", s.namespace, "--disable-openapi-validation", "--set", "shareRacks=true"}, flags...)...)
}

func (s *scenario) end() {
	ctx := context.Background()
	if s.t.Failed() {
		s.dump(ctx)
		if os.Getenv("KEEP") != "" {
			return
		}
	}
	require.NoError(s.t, cluster.kube.CoreV1().Namespaces().Delete(ctx, s.namespace, metav1.DeleteOptions{}))
}

// recipe completes a spec that is written without indentation.
func (s *scenario) recipe(spec string) string {
	return fmt.Sprintf(`apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: %s, namespace: %s}
spec:
  platform: onprem
  gpu: gb300%s
`, recipeName, s.namespace, strings.ReplaceAll(spec, "\n", "\n  "))
}

// mountFaults is the pod settings that show a step the scenario's fault files.
func (s *scenario) mountFaults() string {
	return fmt.Sprintf("volumes: [{name: faults, hostPath: {path: %q}}], volumeMounts: [{name: faults, mountPath: /faults}]", s.faults)
}

// install compiles a spec whose checks default to the stand-in image and a short backoff, edits the template and applies it.
func (s *scenario) install(spec string, edits ...edit) {
	s.t.Helper()
	defaults := fmt.Sprintf("\ndefaults: {image: %s, backoff: 1s, %s}", standinImage, s.mountFaults())
	generated, err := generator.Compile(compile.Options{Headroom: s.headroom}, compile.Source{Name: "recipe.yaml", Data: []byte(s.recipe(defaults + spec))})
	require.NoError(s.t, err)
	template := &wfv1.WorkflowTemplate{}
	require.NoError(s.t, yaml.UnmarshalStrict(generated.Files[0].Data, template))
	for _, edit := range edits {
		edit(s.t, template)
	}
	_, err = cluster.argo.ArgoprojV1alpha1().WorkflowTemplates(s.namespace).Create(s.t.Context(), template, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

// installAsUser adds nothing to the spec, and uses only `seatrial generate` and `kubectl apply`.
func (s *scenario) installAsUser(spec string) {
	s.t.Helper()
	s.applyGenerated(s.recipeFile(spec))
}

// installThroughChart is installAsUser for a GitOps repository.
func (s *scenario) installThroughChart(spec string) {
	s.t.Helper()
	folder := s.t.TempDir()
	command(s.t, cli, "generate", s.recipeFile(spec), "--format", "helm-values", "-o", folder)
	s.upgradeChart("--values", filepath.Join(folder, recipeName+".yaml"))
}

func (s *scenario) recipeFile(spec string) string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "recipe.yaml")
	require.NoError(s.t, os.WriteFile(path, []byte(s.recipe(spec)), 0o644))
	return path
}

func (s *scenario) applyGenerated(recipe string, flags ...string) {
	s.t.Helper()
	folder := s.t.TempDir()
	command(s.t, cli, append([]string{"generate", recipe, "-o", folder}, flags...)...)
	command(s.t, "kubectl", "apply", "--server-side", "--filename", folder)
}

func (s *scenario) argo(args ...string) string {
	s.t.Helper()
	return command(s.t, "argo", append([]string{"--namespace", s.namespace}, args...)...)
}

// submit starts a run and returns at once.
func (s *scenario) submit(flags ...string) *run {
	s.t.Helper()
	return s.submitTemplate(recipeName, flags...)
}

func (s *scenario) submitTemplate(template string, flags ...string) *run {
	s.t.Helper()
	out := s.argo(append([]string{"submit", "--from", "workflowtemplate/" + template, "--output", "name"}, flags...)...)
	name, _, _ := strings.Cut(out, "\n")
	return &run{scenario: s, name: name}
}

// setFaults tells the nccl-tests stand-in how to behave in a check from now on.
func (s *scenario) setFaults(check, faults string) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(filepath.Join(s.faults, check), []byte(faults), 0o644))
}

// open lets `act wait` and `act fail-until-open` pass.
func (s *scenario) open() { s.setFaults("open", "") }

// openOn lets `act wait` pass on one node.
func (s *scenario) openOn(node string) { s.setFaults("open-"+node, "") }

func (s *scenario) createSecret(name string, data map[string]string) {
	s.t.Helper()
	_, err := cluster.kube.CoreV1().Secrets(s.namespace).Create(s.t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{labelFixture: "true"}},
		StringData: data,
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}
