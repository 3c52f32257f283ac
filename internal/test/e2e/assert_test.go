//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// is asserts the run's verdict, that Argo's phase agrees, and that the printed summary holds the phrases.
func (r *run) is(want results.RunVerdict, phrases ...string) {
	r.t.Helper()
	assert.Equal(r.t, want, r.report.Verdict, "the verdict of %s", r.name)
	phase := wfv1.WorkflowFailed
	if want == results.RunPassed {
		phase = wfv1.WorkflowSucceeded
	}
	assert.Equal(r.t, phase, r.workflow.Status.Phase, "Argo's phase of %s", r.name)
	assert.Equal(r.t, r.report.Outcome(), r.workflow.Annotations[plan.DescriptionAnnotation], "the row of %s in Argo's list", r.name)
	summary := r.summary()
	for _, phrase := range append(phrases, strings.ToUpper(string(want))+"  "+r.name) {
		assert.Contains(r.t, summary, phrase)
	}
}

// found asserts a step's verdict on a node, and that its reason holds the phrases.
// The node is results.NoNode for a once step, and for any check of a run that never discovered its nodes.
func (r *run) found(step, node string, want results.Verdict, phrases ...string) verdict.Finding {
	r.t.Helper()
	at := slices.IndexFunc(r.report.Findings, func(f verdict.Finding) bool {
		return f.Step == step && (slices.Contains(f.Nodes, node) || (node == results.NoNode && len(f.Nodes) == 0))
	})
	require.GreaterOrEqual(r.t, at, 0, "no finding for %s on %q", step, node)
	finding := r.report.Findings[at]
	assert.Equal(r.t, want, finding.Verdict, "%s on %q: %s", step, node, finding.Reason)
	for _, phrase := range phrases {
		assert.Contains(r.t, finding.Reason, phrase, "the reason of %s on %q", step, node)
	}
	return finding
}

// tried asserts the verdict of each attempt of a step that has one gang.
func (r *run) tried(step string, verdicts ...results.Verdict) {
	r.t.Helper()
	var got []results.Verdict
	for _, attempt := range r.attempts(step) {
		for _, gang := range attempt.Gangs {
			got = append(got, gang.Verdict)
		}
	}
	assert.Equal(r.t, verdicts, got, "the attempts of %s", step)
}

// kept asserts that a step's stored logs hold the lines.
func (r *run) kept(step string, lines ...string) {
	r.t.Helper()
	output := r.output(step)
	for _, line := range lines {
		assert.Contains(r.t, output, line, "the stored logs of %s", step)
	}
}

// shows asserts that Argo's UI has a short reason, holding the phrase, for the one check pod that failed.
func (r *run) shows(phrase string) {
	r.t.Helper()
	var messages []string
	for _, pod := range r.runners(plan.RoleCheck) {
		for _, container := range pod.Status.ContainerStatuses {
			if end := container.State.Terminated; container.Name == "main" && end != nil && end.ExitCode != 0 {
				messages = append(messages, end.Message)
			}
		}
	}
	require.Len(r.t, messages, 1)
	assert.Contains(r.t, messages[0], phrase)
	assert.LessOrEqual(r.t, len(messages[0]), 256)
	assert.True(r.t, utf8.ValidString(messages[0]))
	assert.NotContains(r.t, messages[0], "\x1b")
}

// beatKubernetes asserts that every attempt stored its own verdict, and that no pod met its deadline.
func (r *run) beatKubernetes() {
	r.t.Helper()
	for _, attempt := range r.stored.Attempts {
		assert.False(r.t, attempt.Finished.IsZero(), "attempt %v did not finish", attempt.AttemptID)
	}
	for _, pod := range r.pods(labelWorkflow + "=" + r.name) {
		assert.NotEqual(r.t, "DeadlineExceeded", pod.Status.Reason, pod.Name)
	}
}

// neverOverlapped asserts that each attempt had ended before the next began.
func (r *run) neverOverlapped(attempts []results.Attempt) {
	r.t.Helper()
	for i := 1; i < len(attempts); i++ {
		before, after := attempts[i-1], attempts[i]
		assert.False(r.t, after.Started.Before(before.Finished), "%v began before %v had ended", after.AttemptID, before.AttemptID)
	}
}

// endsCleanly asserts that the step of withTeardown ran, and that nothing is left.
func (r *run) endsCleanly() {
	r.t.Helper()
	r.found("destroy", results.NoNode, results.Passed)
	r.kept("destroy", "destroy is done")
	r.leavesNothing()
}

// leavesNothing looks at the whole namespace, so that an object without the run's labels is found too.
func (s *scenario) leavesNothing() {
	s.t.Helper()
	// The garbage collector and the kubelet may lag a little behind the run.
	s.emptiesWithin(40 * time.Second)
}

func (s *scenario) emptiesWithin(limit time.Duration) {
	s.t.Helper()
	await(s.t, limit, func() error {
		left, err := s.leftovers()
		if len(left) > 0 {
			return fmt.Errorf("left behind: %v", left)
		}
		return err
	})
}

func (s *scenario) leftovers() (left []string, err error) {
	selectors := map[schema.GroupVersionResource]string{
		{Version: "v1", Resource: "pods"}:                                              "!" + labelWorkflow,
		{Version: "v1", Resource: "services"}:                                          "",
		{Version: "v1", Resource: "secrets"}:                                           "owner!=helm,!" + labelFixture,
		{Group: "batch", Version: "v1", Resource: "jobs"}:                              "",
		{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}:              "",
		{Group: "resource.nvidia.com", Version: "v1beta1", Resource: "computedomains"}: "",
	}
	for resource, selector := range selectors {
		list, err := cluster.metadata.Resource(resource).Namespace(s.namespace).List(s.t.Context(), metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			left = append(left, resource.Resource+"/"+object.Name)
		}
	}
	return left, nil
}
