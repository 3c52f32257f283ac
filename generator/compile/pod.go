package compile

import (
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// validatePod refuses now what the API server would refuse when the step runs.
func (c *compiler) validatePod(at *yamltree.Node, pod recipe.Pod) {
	c.validateImage(at, pod.Image)
	if pod.WorkingDir != "" && !path.IsAbs(pod.WorkingDir) {
		c.messages.Errorf(at.At("workingDir"), "expected an absolute path, found %.60q", pod.WorkingDir)
	}
	c.validatePullSecrets(at.At("imagePullSecrets"), pod.ImagePullSecrets)
	c.validateEnvFrom(at.At("envFrom"), pod.EnvFrom)
	c.validateTolerations(at.At("tolerations"), pod.Tolerations)
	c.validateSecurity(at.At("securityContext"), pod.SecurityContext)
	c.validateOwnLabels(at.Get("labels"))
	c.validateAnnotations(at.Get("annotations"), pod.Annotations)
	c.optional(objectName, at.At("serviceAccountName"), pod.ServiceAccountName)
	c.optional(objectName, at.At("priorityClassName"), pod.PriorityClassName)
	c.optional(objectName, at.At("runtimeClassName"), pod.RuntimeClassName)
	c.optional(objectName, at.At("schedulerName"), pod.SchedulerName)
	for i, volume := range pod.Volumes {
		c.validateVolume(at.At("volumes").Item(i), volume)
	}
	for i := range pod.InitContainers {
		c.settleInitContainer(at.At("initContainers").Item(i), &pod.InitContainers[i], pod.Volumes)
	}
}

func (c *compiler) validateImage(container *yamltree.Node, image string) {
	if image == "" {
		c.messages.Errorf(container.At("image"), "an image is required")
	}
	c.optional(imageReference, container.At("image"), image)
}

func (c *compiler) validatePartName(at *yamltree.Node, name string) {
	c.require(dnsLabel, at, name)
	if strings.HasPrefix(name, plan.ReservedName) {
		c.messages.Errorf(at, "names that start with %s are the runner's; choose another", plan.ReservedName)
	}
}

func (c *compiler) settleInitContainer(at *yamltree.Node, container *corev1.Container, volumes []corev1.Volume) {
	c.validatePartName(at.At("name"), container.Name)
	c.validateImage(at, container.Image)
	c.oneOf(at.Get("imagePullPolicy"), "pull policy", "Always", "IfNotPresent", "Never")
	c.oneOf(at.Get("restartPolicy"), "restart policy", "Always")
	for i, variable := range container.Env {
		c.validateEnvVar(at.At("env").Item(i), variable)
	}
	c.validateEnvFrom(at.At("envFrom"), container.EnvFrom)
	c.validateSecurity(at.At("securityContext"), container.SecurityContext)
	c.settleResources(container.Name, at.At("resources"), &container.Resources)
	container.VolumeMounts = c.mounts(at.At("volumeMounts"), container.VolumeMounts, volumes)
}

func (c *compiler) validatePullSecrets(at *yamltree.Node, secrets []corev1.LocalObjectReference) {
	for i, secret := range secrets {
		c.require(objectName, at.Item(i).At("name"), secret.Name)
	}
}

func (c *compiler) validateTolerations(at *yamltree.Node, tolerations []corev1.Toleration) {
	for i, toleration := range tolerations {
		item := at.Item(i)
		c.optional(labelKey, item.At("key"), toleration.Key)
		c.optional(labelValue, item.At("value"), toleration.Value)
		c.oneOf(item.Get("operator"), "operator", "Equal", "Exists")
		c.oneOf(item.Get("effect"), "effect", "NoSchedule", "PreferNoSchedule", "NoExecute")
		switch exists := toleration.Operator == corev1.TolerationOpExists; {
		case exists && toleration.Value != "":
			c.messages.Errorf(item.At("value"), "operator Exists matches any value; remove the value or use Equal")
		case !exists && toleration.Key == "":
			c.messages.Errorf(item, "a toleration needs a key, or operator Exists to tolerate every taint")
		case toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute:
			c.messages.Errorf(item.At("tolerationSeconds"), "tolerationSeconds needs effect NoExecute")
		}
	}
}

func (c *compiler) validateSecurity(at *yamltree.Node, security *corev1.SecurityContext) {
	if security == nil {
		return
	}
	if ptr.Deref(security.Privileged, false) && !ptr.Deref(security.AllowPrivilegeEscalation, true) {
		c.messages.Errorf(at.At("allowPrivilegeEscalation"), "a privileged container always allows privilege escalation; remove one of the two")
	}
	if ptr.Deref(security.RunAsUser, 0) < 0 || ptr.Deref(security.RunAsGroup, 0) < 0 {
		c.messages.Errorf(at, "runAsUser and runAsGroup cannot be negative")
	}
	c.oneOf(at.Get("seccompProfile", "type"), "type", "RuntimeDefault", "Unconfined", "Localhost")
}
