//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/report"
)

// dump prints what explains a failed scenario, as far as the cluster will tell.
func (s *scenario) dump(ctx context.Context) {
	out := s.t.Output()
	fmt.Fprintf(out, "==== namespace %s\n", s.namespace)
	if workflows, err := cluster.argo.ArgoprojV1alpha1().Workflows(s.namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for _, workflow := range workflows.Items {
			dumpNodes(out, &workflow)
			if stored, err := s.store.Load(ctx, workflow.Name); err == nil {
				fmt.Fprint(out, report.Of(stored).Text())
			}
		}
	}
	if pods, err := cluster.kube.CoreV1().Pods(s.namespace).List(ctx, metav1.ListOptions{}); err == nil {
		slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		for _, pod := range pods.Items {
			container := "main"
			if pod.Labels[labelWorkflow] == "" {
				container = "check"
			}
			fmt.Fprintf(out, "==== pod %s on %s: %s %s\n", pod.Name, pod.Spec.NodeName, pod.Status.Phase, pod.Status.Reason)
			lines := slices.Collect(strings.Lines(s.podLog(ctx, pod.Name, container)))
			for _, line := range lines[max(0, len(lines)-30):] {
				fmt.Fprintf(out, "%.300s\n", strings.ToValidUTF8(strings.TrimSpace(line), "?"))
			}
		}
	}
	if events, err := cluster.kube.CoreV1().Events(s.namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.kind!=Workflow"}); err == nil {
		for _, event := range events.Items {
			fmt.Fprintf(out, "==== event of %s: %s: %.300s\n", event.InvolvedObject.Name, event.Reason, event.Message)
		}
	}
}

func dumpNodes(out io.Writer, workflow *wfv1.Workflow) {
	fmt.Fprintf(out, "==== workflow %s: %s %s\n", workflow.Name, workflow.Status.Phase, workflow.Status.Message)
	byStart := func(a, b wfv1.NodeStatus) int { return a.StartedAt.Compare(b.StartedAt.Time) }
	for _, node := range slices.SortedFunc(maps.Values(workflow.Status.Nodes), byStart) {
		fmt.Fprintf(out, "%-9s %-9s %s %s\n", node.Phase, node.Type, strings.TrimPrefix(node.Name, workflow.Name), node.Message)
	}
}
