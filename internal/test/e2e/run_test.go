//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
)

const (
	labelWorkflow = "workflows.argoproj.io/workflow"
	labelCheck    = "seatrial.dev/check"
)

// A run is one Workflow. The fields after name are as of the last finish or load.
type run struct {
	*scenario
	name     string
	workflow *wfv1.Workflow
	stored   *results.Run
	report   *report.Report
	logs     []store.Log
}

// finish waits for Argo to end the run, then loads what it stored.
func (r *run) finish() *run {
	r.t.Helper()
	r.awaitCompletion()
	require.NoError(r.t, r.load())
	return r
}

func (r *run) awaitCompletion() {
	r.t.Helper()
	// A watch, because polling Workflows would cost the API server more than the runs do.
	completed := metav1.ListOptions{
		FieldSelector: "metadata.name=" + r.name, LabelSelector: "workflows.argoproj.io/completed=true", TimeoutSeconds: new(int64(60)),
	}
	await(r.t, patience, func() error {
		events, err := cluster.argo.ArgoprojV1alpha1().Workflows(r.namespace).Watch(r.t.Context(), completed)
		if err != nil {
			return err
		}
		defer events.Stop()
		var ended bool
		if r.workflow, ended = (<-events.ResultChan()).Object.(*wfv1.Workflow); !ended {
			return fmt.Errorf("workflow %s has not completed", r.name)
		}
		return nil
	})
}

func (r *run) load() (err error) {
	if r.stored, err = r.store.Load(r.t.Context(), r.name); err != nil {
		return err
	}
	r.report = report.Of(r.stored)
	r.logs, err = r.store.Logs(r.t.Context(), r.stored.Header.UID)
	return err
}

// awaitWaiting returns the runner pod that has relayed a step's "is waiting" line.
func (r *run) awaitWaiting(step string) string {
	r.t.Helper()
	return r.awaitWaitingOn(1, step)
}

func (r *run) awaitWaitingOn(nodes int, step string) (runner string) {
	r.t.Helper()
	await(r.t, patience, func() error {
		for _, pod := range r.pods(labelWorkflow + "=" + r.name + ",workflows.argoproj.io/completed=false") {
			if strings.Count(r.podLog(r.t.Context(), pod.Name, "main"), step+" is waiting") >= nodes {
				runner = pod.Name
				return nil
			}
		}
		require.Empty(r.t, r.runners(plan.RoleVerdict), "the run ended before %s was waiting", step)
		return fmt.Errorf("no runner shows that %s is waiting", step)
	})
	return runner
}

func (s *scenario) pods(selector string) []corev1.Pod {
	s.t.Helper()
	list, err := cluster.kube.CoreV1().Pods(s.namespace).List(s.t.Context(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(s.t, err)
	return list.Items
}

// podLog returns the end of a container's log, or why there is none.
func (s *scenario) podLog(ctx context.Context, pod, container string) string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	text, err := cluster.kube.CoreV1().Pods(s.namespace).GetLogs(pod, &corev1.PodLogOptions{Container: container}).DoRaw(ctx)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// runners lists the run's pods of a role.
func (r *run) runners(role plan.Role) []corev1.Pod {
	r.t.Helper()
	return slices.DeleteFunc(r.pods(labelWorkflow+"="+r.name), func(pod corev1.Pod) bool {
		return !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "main" && hasRole(&c, role) })
	})
}

// summary is what the verdict step printed.
func (r *run) summary() string {
	r.t.Helper()
	pods := r.runners(plan.RoleVerdict)
	require.Len(r.t, pods, 1, "verdict pods")
	return r.podLog(r.t.Context(), pods[0].Name, "main")
}

// attempts lists the attempts of some steps, or of all, in the order in which they started.
func (r *run) attempts(steps ...string) []results.Attempt {
	attempts := slices.DeleteFunc(slices.Clone(r.stored.Attempts), func(a results.Attempt) bool {
		return len(steps) > 0 && !slices.Contains(steps, a.Step)
	})
	slices.SortStableFunc(attempts, func(a, b results.Attempt) int { return a.Started.Compare(b.Started) })
	return attempts
}

// output is all that was kept of a step's logs, or of those from some nodes.
func (r *run) output(step string, nodes ...string) string {
	var out strings.Builder
	for _, log := range r.logs {
		if log.Step == step && (len(nodes) == 0 || slices.Contains(nodes, log.Source)) {
			out.Write(log.Text)
		}
	}
	return out.String()
}

// bringDeadlineForward makes the workflow's deadline now. One that was
// short from the start would catch a busy machine in whatever stage it had reached.
func (r *run) bringDeadlineForward() *run {
	r.t.Helper()
	workflows := cluster.argo.ArgoprojV1alpha1().Workflows(r.namespace)
	workflow, err := workflows.Get(r.t.Context(), r.name, metav1.GetOptions{})
	require.NoError(r.t, err)
	patch := fmt.Appendf(nil, `{"spec": {"activeDeadlineSeconds": %d}, "status": {"storedWorkflowTemplateSpec": {"activeDeadlineSeconds": %[1]d}}}`,
		int(time.Since(workflow.Status.StartedAt.Time).Seconds()))
	_, err = workflows.Patch(r.t.Context(), r.name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(r.t, err)
	return r
}

// press does what a button of Argo's UI does.
func (r *run) press(button, body string) []byte {
	r.t.Helper()
	return r.askArgoServer(http.MethodPut, fmt.Sprintf("/api/v1/workflows/%s/%s/%s", r.namespace, r.name, button), body)
}

func (r *run) retry() *run {
	r.t.Helper()
	r.press("retry", "{}")
	return r.finish()
}

func (s *scenario) askArgoServer(method, path, body string) []byte {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, argoServer+path, strings.NewReader(body))
	require.NoError(s.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, response.StatusCode, "%s %s: %s", method, path, answer)
	return answer
}
