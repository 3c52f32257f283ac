package compile

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// validateSite checks the settings by which a run meets a site's policies and its Argo.
func (c *compiler) validateSite(at *yamltree.Node) {
	runner := c.spec.Runner
	c.validateOwnLabels(at.Get("labels"))
	c.validateAnnotations(at.Get("annotations"), runner.Annotations)
	for _, field := range at.Get("annotations").Entries() {
		if strings.Contains(field.Value.Text, "{{") {
			c.messages.Errorf(field.Value, "Argo would evaluate {{ here, and has no escape for it; put this annotation under defaults.annotations, which only checks get")
		}
	}
	c.settleResources("the runner", at.At("resources"), (&corev1.ResourceRequirements{Requests: runner.Resources.Requests, Limits: runner.Resources.Limits}).DeepCopy())
	for _, list := range []string{"requests", "limits"} {
		for _, field := range at.Get("resources", list).Entries() {
			if isExact(corev1.ResourceName(field.Key)) {
				c.messages.KeyErrorf(field, "a runner uses only cpu, memory and ephemeral-storage; give this to the checks that need it")
			}
		}
	}
	c.inRange(at.At("runAsUser"), runner.RunAsUser, 1, math.MaxInt32)
	c.optional(labelValue, c.specNode.At("argo", "instanceID"), c.spec.Argo.InstanceID)
}

func (c *compiler) planRunner() plan.Runner {
	runner := c.runner
	return plan.Runner{
		NodeSelector: runner.NodeSelector, Tolerations: runner.Tolerations, PriorityClassName: runner.PriorityClassName,
		ImagePullSecrets: runner.ImagePullSecrets, ServiceAccountName: runner.ServiceAccountName,
		Labels: runner.Labels, Annotations: runner.Annotations, User: int64(ptr.Deref(runner.RunAsUser, int(plan.DefaultUser))),
		Resources: corev1.ResourceRequirements{Requests: runner.Resources.Requests, Limits: runner.Resources.Limits},
	}
}
