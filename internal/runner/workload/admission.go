package workload

import (
	"context"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

// lastingRefusal finds the reasons that waiting cannot cure, unlike a full quota or a webhook that is down.
// The Job controller passes on only the server's words.
var lastingRefusal = regexp.MustCompile(`violates PodSecurity .*|no PriorityClass with name .*|pod rejected: RuntimeClass .* not found|admission webhook .* denied the request.*|ValidatingAdmissionPolicy .* denied request.*|unable to validate against any security context constraint.*`)

// refusalOf reads why a Job could not create a pod.
func refusalOf(message, gang string) obstacle {
	if refusal := lastingRefusal.FindString(message); refusal != "" {
		return obstacle{words: refusal, code: cause.PodRefused, lasting: true}
	}
	return obstacleOf("FailedCreate", message, gang)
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
