package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/results"
)

const (
	// longestHalt leaves an interrupted runner time to store its result and remove the workload.
	longestHalt = 8 * time.Second
	// haltDeadline is an activeDeadlineSeconds that has passed.
	haltDeadline = 1
)

// halt ends an interrupted gang that has not failed, and waits for its pods' last word. A fault of its last seconds is in
// no reading yet, and the next attempt would take it for an old one. Unlike a deleted pod, one that is past its
// deadline keeps its log and its termination message, also if this runner dies meanwhile.
func (s *observation) halt(ctx context.Context, pods *podWatch, gang string, changed <-chan struct{}) {
	if s.interruption == nil || !s.allStarted() || s.judge().Verdict != results.Error {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, min(longestHalt, s.step.Clock.Headroom.Margin.Duration()/2))
	defer cancel()
	running := func(pod podState) bool { return !pod.ended && !s.down[pod.node] }
	patch := fmt.Appendf(nil, `{"spec": {"activeDeadlineSeconds": %d}}`, haltDeadline)
	var patches errgroup.Group
	patches.SetLimit(parallelReads)
	for _, pod := range s.pods {
		if running(pod) {
			patches.Go(func() error {
				_, err := kube.Call(ctx, func(ctx context.Context) (*corev1.Pod, error) {
					return pods.client.Patch(ctx, pod.name, types.MergePatchType, patch, metav1.PatchOptions{})
				})
				return err
			})
		}
	}
	_ = patches.Wait() // one pod that stops tells the others, and the gang is an error in any case
	for slices.ContainsFunc(pods.of(gang), running) && ctx.Err() == nil {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	s.pods = pods.of(gang)
}
