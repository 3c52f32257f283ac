package workload

import (
	"context"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

// The Job controller passes on only the server's words.
var (
	// lastingRefusal finds the reasons that waiting cannot cure, unlike a full quota or a webhook that is down.
	lastingRefusal = regexp.MustCompile(`violates PodSecurity .*|no PriorityClass with name .*|pod rejected: RuntimeClass .* not found|` +
		`admission webhook .* denied the request.*|ValidatingAdmissionPolicy .* denied request.*|unable to validate against any security context constraint.*|` +
		outOfBounds.String())
	outOfBounds = regexp.MustCompile(`failed quota: \S+ must specify .*|(maximum|minimum) \S+ usage per (Container|Pod) .*|\S+ max limit to request ratio per .*|` +
		`\S+\.resources\.requests: Invalid value.*`)
	fullQuota = regexp.MustCompile(`exceeded quota: .*`)
)

// refusalOf reads why a Job could not create a pod.
func refusalOf(message, gang string) obstacle {
	if refusal := lastingRefusal.FindString(message); refusal != "" {
		return obstacle{words: refusal, code: cause.PodRefused, lasting: true}
	}
	return obstacleOf("FailedCreate", message, gang)
}

// Refusal is why a pod could not run. It is zero if it could.
type Refusal struct {
	Words string
	// Size says that other requests or limits would cure it, and ForNow that room in a quota would.
	Size, ForNow bool
}

// Rehearse asks the API server whether it would admit a pod of the step in a run on some nodes, and creates nothing.
func Rehearse(ctx context.Context, cluster *kube.Cluster, step *plan.Step, image plan.AgentImage, nodes []*fleet.Node) (Refusal, error) {
	attempt := &Attempt{Cluster: cluster, Step: step, Agent: image, RackOf: map[string]string{}}
	attempt.ID.Step = step.Name
	least := leastCPUs(step)
	for _, node := range nodes {
		attempt.RackOf[node.Name] = node.Labels[fleet.CliqueLabel]
		least = min(least, node.Count(corev1.ResourceCPU))
	}
	if err := attempt.readBounds(ctx); err != nil {
		return Refusal{}, err
	}
	g := attempt.newGang(Round{})
	template, err := g.podTemplate()
	if err != nil {
		return Refusal{}, err
	}
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = g.name
	admitted, refusal, err := DryRun(ctx, cluster, pod)
	if admitted == nil {
		return refusal, err
	}
	for _, container := range admitted.Spec.Containers {
		if limit, limited := container.Resources.Limits[corev1.ResourceCPU]; limited && container.Name == Container && limit.CmpInt64(int64(least)) < 0 {
			return Refusal{Words: agent.Throttled(limit.AsApproximateFloat64(), least).Error(), Size: true}, nil
		}
	}
	return Refusal{}, nil
}

// DryRun returns the pod as the API server would store it, or else why it would not.
func DryRun(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod) (*corev1.Pod, Refusal, error) {
	admitted, err := kube.Call(ctx, func(ctx context.Context) (*corev1.Pod, error) {
		return cluster.CoreV1().Pods(cluster.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	})
	if err == nil {
		return admitted, Refusal{}, nil
	}
	switch words := err.Error(); {
	case lastingRefusal.MatchString(words):
		return nil, Refusal{Words: lastingRefusal.FindString(words), Size: outOfBounds.MatchString(words)}, nil
	case fullQuota.MatchString(words):
		return nil, Refusal{Words: fullQuota.FindString(words), ForNow: true}, nil
	case apierrors.IsInvalid(err):
		return nil, Refusal{Words: words}, nil
	}
	return nil, Refusal{}, err
}
