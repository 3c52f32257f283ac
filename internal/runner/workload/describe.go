package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/results/logs"
	"github.com/seatrial/seatrial/internal/text"
)

// The sources under which a collector files what is not a check's own output.
const (
	SourcePods   = "(pods)"
	SourceEvents = "(events)"
)

// mostDescribed bounds the calls for one gang's events.
const mostDescribed = 4

// describe records a gang's pods and their events before they are removed, and returns the latest warning.
func describe(ctx context.Context, cluster *kube.Cluster, name string, to *logs.Collector) (warning string) {
	objects := []string{name}
	err := EachPod(ctx, cluster, labelGang+"="+name, func(pod *corev1.Pod) {
		to.Text(SourcePods, DescribePod(pod))
		if pod.Status.Phase != corev1.PodSucceeded && len(objects) <= mostDescribed {
			objects = append(objects, pod.Name)
		}
	})
	if err != nil {
		to.Text(SourcePods, err.Error())
	}
	for _, object := range objects {
		events, err := Events(ctx, cluster, "involvedObject.name="+object, func(*corev1.Event) bool { return true })
		if err != nil {
			to.Text(SourceEvents, err.Error())
		}
		for i := range events {
			to.Text(SourceEvents, DescribeEvent(&events[i]))
			// The kubelet follows the words of a failed pull with a bare "Error: ErrImagePull".
			terse := strings.HasPrefix(events[i].Message, "Error: ") && strings.Count(events[i].Message, " ") == 1
			if events[i].Type == corev1.EventTypeWarning && !terse {
				warning = because(events[i].Reason, events[i].Message)
			}
		}
	}
	return warning
}

// EachPod visits the pods that match a label selector.
func EachPod(ctx context.Context, cluster *kube.Cluster, selector string, visit func(*corev1.Pod)) error {
	err := kube.Each(ctx, metav1.ListOptions{LabelSelector: selector}, 50, cluster.CoreV1().Pods(cluster.Namespace).List, func(pod *corev1.Pod) error {
		visit(pod)
		return nil
	})
	if err != nil {
		return fmt.Errorf("listing pods: %w", err)
	}
	return nil
}

// DescribePod gives a pod's status and nothing of its spec, which may hold what should not be stored.
func DescribePod(pod *corev1.Pod) string {
	var out strings.Builder
	fmt.Fprintf(&out, "pod %s on %s: %s %s\n", pod.Name, cmp.Or(pod.Spec.NodeName, "no node"), pod.Status.Phase, because(pod.Status.Reason, pod.Status.Message))
	if pod.Status.Phase == corev1.PodSucceeded {
		return out.String()
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Message != "" {
			fmt.Fprintf(&out, "  %s=%s %s\n", condition.Type, condition.Status, because(condition.Reason, condition.Message))
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch state := status.State; {
		case state.Waiting != nil:
			fmt.Fprintf(&out, "  container %s is waiting: %s\n", status.Name, because(state.Waiting.Reason, state.Waiting.Message))
		case state.Terminated != nil:
			fmt.Fprintf(&out, "  container %s ended with exit code %d: %s\n", status.Name, state.Terminated.ExitCode, state.Terminated.Reason)
		default:
			fmt.Fprintf(&out, "  container %s is running\n", status.Name)
		}
	}
	return out.String()
}

// Events lists the wanted events that match a field selector, oldest first.
func Events(ctx context.Context, cluster *kube.Cluster, fields string, wanted func(*corev1.Event) bool) ([]corev1.Event, error) {
	var events []corev1.Event
	err := kube.Each(ctx, metav1.ListOptions{FieldSelector: fields}, 500, cluster.CoreV1().Events(cluster.Namespace).List, func(event *corev1.Event) error {
		if wanted(event) {
			events = append(events, *event)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing events: %w", err)
	}
	slices.SortStableFunc(events, byAge)
	return events, nil
}

func byAge(a, b corev1.Event) int { return eventTime(&a).Compare(eventTime(&b)) }

func eventTime(event *corev1.Event) time.Time {
	if event.LastTimestamp.IsZero() {
		return event.CreationTimestamp.Time
	}
	return event.LastTimestamp.Time
}

// DescribeEvent gives one line.
func DescribeEvent(event *corev1.Event) string {
	return fmt.Sprintf("%s %s %s/%s %s", eventTime(event).UTC().Format(time.RFC3339), event.Type,
		strings.ToLower(event.InvolvedObject.Kind), event.InvolvedObject.Name, text.Line(because(event.Reason, event.Message), 1000))
}
