package cli

import (
	"context"
	"flag"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	metadatafake "k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/argo"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
	"github.com/seatrial/seatrial/internal/test/sample"
)

// argoSite is a site at which a test plays Argo's controller.
type argoSite struct {
	*site
	order order
	// status is that of a Workflow as soon as it is submitted, and lacks a resource of which the cluster has no object.
	status  wfv1.WorkflowStatus
	lacks   string
	applied bool
}

func newArgoSite(t *testing.T) *argoSite {
	recipe := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: racks}, spec: {platform: onprem, gpu: gb300, argo: {instanceID: gpus}, checks: [{use: nvbandwidth}]}}"
	compiled, err := generator.Compile(compile.Options{}, compile.Source{Name: "racks.yaml", Data: []byte(recipe)})
	require.NoError(t, err)
	s := &argoSite{site: newSite(t, 1), order: order{recipe: compiled.Recipes[0]}}
	s.status = wfv1.WorkflowStatus{Phase: wfv1.WorkflowRunning, StoredWorkflowSpec: &argo.WorkflowTemplate(s.order.recipe.Plan).Spec}
	s.Typed.Resources = []*metav1.APIResourceList{{
		GroupVersion: "argoproj.io/v1alpha1", APIResources: []metav1.APIResource{{Name: "workflows"}, {Name: "workflowtemplates"}, {Name: "workflowtaskresults"}},
	}}
	s.Metadata.(*metadatafake.FakeMetadataClient).AddReactor("get", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if action.GetResource().Resource == s.lacks {
			return true, nil, apierrors.NewNotFound(action.GetResource().GroupResource(), "")
		}
		return true, &metav1.PartialObjectMetadata{}, nil
	})
	s.Untyped.PrependReactor("patch", "workflowtemplates", func(clienttesting.Action) (bool, runtime.Object, error) {
		s.applied = true
		return true, &unstructured.Unstructured{}, nil
	})
	s.Untyped.PrependReactor("create", "workflows", func(action clienttesting.Action) (_ bool, _ runtime.Object, err error) {
		workflow := action.(clienttesting.CreateAction).GetObject().(*unstructured.Unstructured)
		workflow.SetUID("uid-2")
		workflow.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&s.status)
		return err != nil, nil, err
	})
	return s
}

// ends has the Workflow end at once, with the sample's second night for its results.
func (s *argoSite) ends(phase wfv1.WorkflowPhase, run *results.Run) {
	s.status.Phase = phase
	require.NoError(s.t, sample.Store(s.t.Context(), s.store, run))
}

func (s *argoSite) workflows() []unstructured.Unstructured {
	all, err := s.Dynamic.Resource(fakeapi.Workflows).Namespace(s.Namespace).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return all.Items
}

// command presses Ctrl-C after three minutes.
func (s *argoSite) command(action func(*cli.Context) error) (code int, stdout, stderr string) {
	var out, notices strings.Builder
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.String("format", "text", "")
	flags.String("context", "gb300 lab", "")
	c := cli.NewContext(&cli.App{Writer: &out, ErrWriter: &notices}, flags, nil)
	var interrupt context.CancelFunc
	c.Context, interrupt = context.WithCancel(s.t.Context())
	defer time.AfterFunc(3*time.Minute, interrupt).Stop()
	code = exitCodeOf(couldNotTest(action(c)), &notices)
	return code, out.String(), notices.String()
}

func TestHowARunEnds(t *testing.T) {
	green := func() *results.Run { return sample.Green(1, 2, 2) }
	unfinished := func() *results.Run {
		run := green()
		run.Ending = nil
		return run
	}
	deleteSoon := func(s *argoSite) {
		time.AfterFunc(time.Minute, func() {
			assert.NoError(s.t, s.Untyped.Tracker().Delete(fakeapi.Workflows, s.Namespace, s.workflows()[0].GetName()))
		})
	}
	for name, test := range map[string]struct {
		arrange        func(*argoSite)
		code           int
		stdout, stderr string
		// untouched says that nothing is applied, and gone that no Workflow is left.
		untouched, gone bool
	}{
		"green": {arrange: func(s *argoSite) { s.ends(wfv1.WorkflowSucceeded, green()) }, stdout: "^PASSED", stderr: "test/racks created"},
		"red":   {arrange: func(s *argoSite) { s.ends(wfv1.WorkflowFailed, sample.Troubled(3, 2, 1).Run) }, code: 1, stdout: "^FAILED"},
		"green only in the report": {
			arrange: func(s *argoSite) { s.ends(wfv1.WorkflowError, green()) }, code: 3, stdout: "^PASSED", stderr: "is green, but Argo ended it as Error",
		},
		"green only in Argo, as when it is terminated in a queue": {
			arrange: func(s *argoSite) { s.ends(wfv1.WorkflowSucceeded, sample.Green(1, 2, 1)) }, code: 3, stdout: "^$", stderr: "left no report: Argo ended it as Succeeded",
		},
		"no pod admitted": {
			arrange: func(s *argoSite) {
				s.status.Phase, s.status.Nodes = wfv1.WorkflowError, wfv1.Nodes{"a": {Type: wfv1.NodeTypePod, Phase: wfv1.NodeError, TemplateName: "verdict", Message: "denied by policy"}}
			},
			code: 3, stderr: "left no report: .*the step verdict: denied by policy",
		},
		"terminated": {arrange: func(s *argoSite) { s.ends(wfv1.WorkflowFailed, unfinished()) }, code: 3, stdout: "^UNFINISHED", stderr: "will get no verdict"},
		"deleted": {
			arrange: func(s *argoSite) { s.ends(wfv1.WorkflowRunning, unfinished()); deleteSoon(s) },
			code:    3, stdout: "^UNFINISHED", stderr: "will get no verdict: its Workflow was deleted", gone: true,
		},
		"detached": {
			arrange: func(*argoSite) {}, code: 3, stdout: "^$",
			stderr: `Come back: seatrial watch -n test --context 'gb300 lab' racks-\w+\n  Stop it:   argo stop -n test --instanceid gpus --context 'gb300 lab' racks-\w+\n$`,
		},
		"no controller": {arrange: func(s *argoSite) { s.status = wfv1.WorkflowStatus{} }, code: 3, stderr: "(?s)no Argo controller.*remedy: .*instanceID", gone: true},
		"no runner image": {
			arrange: func(s *argoSite) {
				s.status.Nodes = wfv1.Nodes{"a": {Type: wfv1.NodeTypePod, Phase: wfv1.NodePending, TemplateName: "discover", Message: "ImagePullBackOff: Back-off pulling image"}}
			},
			code: 3, stderr: "(?s)cannot pull the runner image seatrial-runner:.*--runner-image.*its Workflow is deleted", gone: true,
		},
		"no Argo":      {arrange: func(s *argoSite) { s.Typed.Resources = nil }, code: 3, stderr: "remedy: install Argo Workflows", untouched: true},
		"no namespace": {arrange: func(s *argoSite) { s.lacks = "namespaces" }, code: 3, stderr: "namespace: test does not exist\n  remedy: .*helm upgrade", untouched: true},
		"no chart":     {arrange: func(s *argoSite) { s.lacks = "serviceaccounts" }, code: 3, stderr: "remedy: .*helm upgrade --install", untouched: true},
		"no such node": {arrange: func(s *argoSite) { s.order.narrowing.Nodes = []string{"trya-07"} }, code: 2, stderr: "trya-07", untouched: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newArgoSite(t)
				test.arrange(s)
				code, stdout, stderr := s.command(func(c *cli.Context) error { return s.order.carryOut(c, s.Cluster) })
				assert.Equal(t, test.code, code, stderr)
				assert.Regexp(t, test.stdout, stdout)
				assert.Regexp(t, test.stderr, stderr)
				assert.Equal(t, test.untouched, !s.applied, "untouched")
				assert.Equal(t, test.gone || test.untouched, len(s.workflows()) == 0, "gone")
			})
		})
	}
}

func TestWatchFindsTheReportOfAWorkflowThatIsGone(t *testing.T) {
	s := newArgoSite(t)
	run := sample.Troubled(3, 2, 1).Run
	s.ends(wfv1.WorkflowFailed, run)
	code, stdout, _ := s.command(func(c *cli.Context) error { return watchIn(c, s.Cluster, run.Header.Name) })
	assert.Equal(t, 1, code)
	assert.Contains(t, stdout, "FAILED  "+run.Header.Name)

	code, _, stderr := s.command(func(c *cli.Context) error { return watchIn(c, s.Cluster, "nonesuch") })
	assert.Equal(t, 3, code)
	assert.Contains(t, stderr, "no such run")
}

func TestTheLatestRunMayHaveLostItsWorkflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newArgoSite(t)
		s.Typed.PrependReactor("list", "workflowtemplates", func(clienttesting.Action) (bool, runtime.Object, error) { return true, &metav1.List{}, nil })
		green := sample.Green(1, 2, 2)
		s.ends(wfv1.WorkflowSucceeded, green)
		workflow := &unstructured.Unstructured{}
		workflow.SetGroupVersionKind(wfv1.WorkflowSchemaGroupVersionKind)
		workflow.SetName(green.Header.Name)
		workflow.SetLabels(map[string]string{plan.LabelRecipe: green.Header.Recipe})
		workflow.SetCreationTimestamp(metav1.NewTime(green.Header.Started.Add(-time.Minute)))
		_, err := s.Dynamic.Resource(fakeapi.Workflows).Namespace(s.Namespace).Create(t.Context(), workflow, metav1.CreateOptions{})
		require.NoError(t, err)
		watch := func(c *cli.Context) error { return watchIn(c, s.Cluster, latestRun) }
		code, _, stderr := s.command(watch)
		assert.Equal(t, 0, code, stderr)
		assert.Contains(t, stderr, "Following")

		red := sample.Troubled(3, 2, 2).Run
		s.ends(wfv1.WorkflowFailed, red)
		code, stdout, _ := s.command(watch)
		assert.Equal(t, 1, code)
		assert.Contains(t, stdout, "FAILED  "+red.Header.Name)
	})
}
