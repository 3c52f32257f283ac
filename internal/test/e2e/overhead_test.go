//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

const (
	idleSteps = 10
	// mostOverhead is how many bare steps a check that does nothing may take.
	mostOverhead = 2.0
)

// BenchmarkIdleChecks sets ten checks that do nothing against ten bare Argo steps in a row, turn by turn.
// The checks' time is that of the whole run, with its discovery, capture and verdict.
func BenchmarkIdleChecks(b *testing.B) {
	s := alone(b)
	var checks strings.Builder
	for i := range idleSteps {
		fmt.Fprintf(&checks, "\n  - {name: idle-%d, scope: node, command: ['true'], computeDomain: false}", i)
	}
	s.install(onOneNode + "\nchecks:" + checks.String())
	s.installBareSteps("bare")

	var bare, whole, checking time.Duration
	for b.Loop() {
		_, took := s.timeRun("bare")
		bare += took
		r, took := s.timeRun(recipeName)
		whole += took
		require.NoError(b, r.load())
		r.is(results.RunPassed)
		require.Len(b, r.attempts(), idleSteps)
		checking += r.timeOnChecks()
	}
	steps, ratio := float64(b.N*idleSteps), whole.Seconds()/bare.Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(bare.Seconds()/steps, "s/bare-step")
	b.ReportMetric(checking.Seconds()/steps, "s/check")
	b.ReportMetric(checking.Seconds()/bare.Seconds(), "check/bare")
	b.ReportMetric(ratio, "run/bare")
	if ratio > mostOverhead {
		b.Errorf("the run took %.2f times as long as the bare steps, and its checks alone %.2f; the target is %.0f",
			ratio, checking.Seconds()/bare.Seconds(), mostOverhead)
	}
}

// BenchmarkWitnessInAPod sets checks that do nothing against the same without the witness, so that the sidecar's start and end count.
func BenchmarkWitnessInAPod(b *testing.B) {
	s := alone(b)
	const pairs = 4
	var checks strings.Builder
	for i := range 2 * pairs {
		fmt.Fprintf(&checks, "\n  - {name: idle-%d, scope: node, command: ['true'], computeDomain: false, witness: %s}", i, []string{"required", "false"}[i%2])
	}
	s.install(onOneNode + "\nchecks:" + checks.String())

	var took [2]time.Duration
	for b.Loop() {
		r := s.submit().finish()
		r.is(results.RunPassed)
		for i, attempt := range r.attempts() {
			took[i%2] += attempt.Finished.Sub(attempt.Started)
		}
	}
	added := (took[0] - took[1]) / time.Duration(b.N*pairs)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(added.Seconds(), "s-added")
	if added > 3*time.Second {
		b.Errorf("the witness added %s to a check; the target is 3 s", added)
	}
}

func (s *scenario) installBareSteps(name string) {
	s.t.Helper()
	sequence := wfv1.Template{Name: "main"}
	for i := range idleSteps {
		step := wfv1.WorkflowStep{Name: fmt.Sprintf("idle-%d", i), Template: "idle"}
		sequence.Steps = append(sequence.Steps, wfv1.ParallelSteps{Steps: []wfv1.WorkflowStep{step}})
	}
	_, err := cluster.argo.ArgoprojV1alpha1().WorkflowTemplates(s.namespace).Create(s.t.Context(), &wfv1.WorkflowTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: wfv1.WorkflowSpec{
			Entrypoint: sequence.Name, ServiceAccountName: "seatrial",
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Templates:   []wfv1.Template{sequence, {Name: "idle", Container: &corev1.Container{Image: standinImage, Command: []string{"true"}}}},
		},
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

// timeRun measures from the Workflow's creation to its completion.
func (s *scenario) timeRun(template string) (*run, time.Duration) {
	s.t.Helper()
	r := s.submitTemplate(template)
	began := time.Now()
	r.awaitCompletion()
	return r, time.Since(began)
}

// timeOnChecks runs from the creation of the first check's pod to that of the exit handler's first.
func (r *run) timeOnChecks() time.Duration {
	r.t.Helper()
	captures := r.runners(plan.RoleCapture)
	require.Len(r.t, captures, 1)
	var longest time.Duration
	for _, pod := range r.runners(plan.RoleCheck) {
		longest = max(longest, captures[0].CreationTimestamp.Sub(pod.CreationTimestamp.Time))
	}
	return longest
}
