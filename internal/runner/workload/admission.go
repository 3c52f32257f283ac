package workload

import (
	"context"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

// lastingRefusal finds the reasons that waiting cannot cure, unlike a full quota or a webhook that is down.
// The Job controller passes on only the server's words.
var lastingRefusal = regexp.MustCompile(`violates PodSecurity .*|no PriorityClass with name .*|pod rejected: RuntimeClass .* not found|admission webhook .* denied the request.*|ValidatingAdmissionPolicy .* denied request.*|unable to validate against any security context constraint.*`)

// checkAdmission spares the racks a whole startupTimeout for pods that will never exist.
func (s *watchedGang) checkAdmission(ctx context.Context) {
	if len(s.seen.pods) > 0 || s.OutwaitsRefusal {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, nodeCheck/2)
	defer cancel()
	// If the events cannot be read, startupTimeout still ends the wait.
	events, _ := Events(ctx, s.Cluster, "reason=FailedCreate,involvedObject.name="+s.name, func(*corev1.Event) bool { return true })
	if len(events) > 0 && len(s.pods.of(s.name)) == 0 {
		s.seen.refusal = lastingRefusal.FindString(events[len(events)-1].Message)
	}
}

// Rehearse asks the API server whether it would admit a pod of the step, and creates nothing. It returns why not, if it would not.
func Rehearse(ctx context.Context, cluster *kube.Cluster, step *plan.Step, agent plan.AgentImage) (refusal string, err error) {
	attempt := &Attempt{Step: step, Agent: agent}
	attempt.ID.Step = step.Name
	g := attempt.newGang(Round{})
	template, err := g.podTemplate()
	if err != nil {
		return "", err
	}
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = g.name
	err = kube.Do(ctx, func(ctx context.Context) error {
		_, err := cluster.CoreV1().Pods(cluster.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	switch {
	case err == nil:
		return "", nil
	case apierrors.IsInvalid(err):
		return err.Error(), nil
	case lastingRefusal.MatchString(err.Error()):
		return lastingRefusal.FindString(err.Error()), nil
	}
	return "", err
}
