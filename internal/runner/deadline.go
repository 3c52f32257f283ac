package runner

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
)

const (
	// afterSignal is the part of Kubernetes' 30 s between SIGTERM and SIGKILL that the runner counts on.
	afterSignal = 27 * time.Second
	explainTime = 3 * time.Second
	// mainContainer is Argo's name for a step's own container.
	mainContainer = "main"
)

// workingContext returns the context for the step's work. It ends, with the cause in words, when the pod is told
// to stop or when only the margin is left of its deadline. r.finishing then still has time to report.
func (r *runner) workingContext() (context.Context, func()) {
	born := time.Now()
	working, cut := context.WithCancelCause(context.Background())
	finishing, stop := context.WithCancel(context.Background())
	r.finishing = finishing

	cutAt := func(late time.Duration) *time.Timer {
		left := (r.task.Deadline - r.task.Margin).Duration() - late - time.Since(born)
		why := cause.New(cause.OutOfTime, "cut short so as to report before the runner's own deadline of %s", r.task.Deadline)
		if late > 0 {
			why.Detail += fmt.Sprintf("; the runner took %s to start", plan.SecondsOf(late))
		}
		return time.AfterFunc(left, func() {
			cut(why)
			time.AfterFunc(r.task.Margin.Duration()*9/10, stop)
		})
	}
	onTime := cutAt(0)
	go func() {
		if late, known := r.startDelay(working); known && onTime.Stop() {
			cutAt(late)
		}
	}()

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	go func() {
		<-signals
		time.AfterFunc(afterSignal, stop)
		cut(fmt.Errorf("interrupted: %w", r.whySignalled(finishing)))
	}()
	return working, func() { cut(nil); stop() }
}

// startDelay is how much of the pod's deadline had gone when this process began.
// Both times are the kubelet's, so no other clock can distort it.
func (r *runner) startDelay(ctx context.Context) (delay time.Duration, known bool) {
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		pod, err := r.ownPod(ctx)
		running := err == nil && pod.Status.StartTime != nil && mainState(pod).Running != nil
		if running {
			// The second that both times were rounded down from.
			delay = mainState(pod).Running.StartedAt.Sub(pod.Status.StartTime.Time) + time.Second
		}
		return running, nil
	})
	return delay, err == nil
}

func mainState(pod *corev1.Pod) corev1.ContainerState {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == mainContainer {
			return status.State
		}
	}
	return corev1.ContainerState{}
}

func (r *runner) ownPod(ctx context.Context) (*corev1.Pod, error) {
	return r.home.CoreV1().Pods(r.home.Namespace).Get(ctx, r.pod, metav1.GetOptions{})
}

// whySignalled names the clock or the hand that really ended the pod.
func (r *runner) whySignalled(ctx context.Context) cause.Cause {
	ctx, cancel := context.WithTimeout(ctx, explainTime)
	defer cancel()
	if workflow, err := r.workflow(ctx); err == nil && workflow.interruption() != nil {
		return workflow.interruption()[0]
	}
	if pod, err := r.ownPod(ctx); err == nil && pod.DeletionTimestamp != nil {
		return cause.New(cause.RunnerLost, "the runner's pod was deleted")
	}
	return cause.New(cause.RunnerLost, "the runner was told to stop")
}
