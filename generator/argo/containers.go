package argo

import (
	"encoding/json"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
)

const mainContainer = "main"

// containers sizes every container of a runner pod, Argo's own included, and gives it the part of the restricted
// Pod Security level that a pod cannot set. Argo adds any that the pod lacks, so they must be those of the controller's layout.
func (b *builder) containers(role plan.Role) corev1.PodSpec {
	container := func(name string, role plan.Role) corev1.Container {
		return corev1.Container{Name: name, Resources: b.Runner.ResourcesOf(role), SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}}
	}
	spec := corev1.PodSpec{Containers: []corev1.Container{container("wait", plan.RoleCheck), container(mainContainer, role)}}
	// Otherwise it writes to the API server every minute that it has no progress to report.
	spec.Containers[0].Env = []corev1.EnvVar{{Name: "ARGO_PROGRESS_PATCH_TICK_DURATION", Value: "0s"}}
	spec.Containers[1].TerminationMessagePolicy = corev1.TerminationMessageReadFile
	if b.Argo.InitlessPods {
		spec.Containers[0].Name = "supervisor"
	} else {
		spec.InitContainers = []corev1.Container{container("init", plan.RoleCheck)}
	}
	return spec
}

func (b *builder) podSpecPatch(role plan.Role) string {
	patch, _ := json.Marshal(b.containers(role)) // plain data
	return string(patch)
}

// RunnerPod resembles the largest pod that Argo makes for a plan, in all that a policy is likely to look at.
// The runner's image stands in for Argo's own.
func RunnerPod(p plan.Plan) *corev1.Pod {
	b := &builder{Plan: p}
	var workflow wfv1.WorkflowSpec
	b.configurePods(&workflow)
	pod := &corev1.Pod{ObjectMeta: p.Agent().PodMetadata(b.labels(), nil), Spec: b.containers(plan.RoleVerdict)}
	pod.GenerateName = p.Metadata.Name + "-"
	spec := &pod.Spec
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			containers[i].Image = p.RunnerImage
		}
	}
	spec.RestartPolicy, spec.ActiveDeadlineSeconds = corev1.RestartPolicyNever, new(int64(p.FrameTask(plan.RoleVerdict).Deadline))
	spec.SecurityContext, spec.Volumes, spec.ImagePullSecrets = workflow.SecurityContext, workflow.Volumes, workflow.ImagePullSecrets
	spec.NodeSelector, spec.Affinity, spec.Tolerations = p.Runner.NodeSelector, workflow.Affinity, workflow.Tolerations
	return pod
}
