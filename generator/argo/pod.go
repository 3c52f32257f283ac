package argo

import (
	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/seatrial/seatrial/internal/plan"
)

const (
	outputVolume     = "output"
	kubeconfigVolume = "kubeconfig"
)

// configurePods sets what all runner pods share.
func (b *builder) configurePods(spec *wfv1.WorkflowSpec) {
	spec.ServiceAccountName = b.Runner.ServiceAccountName
	spec.ImagePullSecrets = b.Runner.ImagePullSecrets
	spec.PodPriorityClassName = b.Runner.PriorityClassName
	spec.Tolerations = b.Runner.Tolerations
	spec.Affinity = plan.AwayFromGPUs()
	metadata := b.Agent().PodMetadata(b.labels(), nil)
	spec.PodMetadata = &wfv1.Metadata{Labels: metadata.Labels, Annotations: metadata.Annotations}
	spec.AutomountServiceAccountToken = new(true)
	// Argo applies a template's patch after the workflow's, which is thus left to the controller's workflowDefaults.
	// On each template it would take a large recipe past 1 MiB.
	spec.TemplateDefaults = &wfv1.Template{PodSpecPatch: b.podSpecPatch(plan.RoleCheck), AutomountServiceAccountToken: new(true)}
	spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot:   new(true),
		RunAsUser:      new(b.Runner.User),
		RunAsGroup:     new(b.Runner.User),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	spec.Volumes = []corev1.Volume{{Name: outputVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	if secret := b.Outline.Target.KubeconfigSecret; secret != "" {
		// Optional, because it is setup that creates the Secret.
		source := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret, Optional: new(true)}}
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: kubeconfigVolume, VolumeSource: source})
	}
}

// pod is the template of one runner pod.
func (b *builder) pod(name string, role plan.Role, task plan.Task) wfv1.Template {
	literal, _ := plan.Literal(task) // the compiler has encoded it already, to measure it
	mounts := []corev1.VolumeMount{{Name: outputVolume, MountPath: plan.OutputDir}}
	if b.Outline.Target.KubeconfigSecret != "" {
		mounts = append(mounts, corev1.VolumeMount{Name: kubeconfigVolume, MountPath: plan.KubeconfigDir, ReadOnly: true})
	}
	return wfv1.Template{
		Name:                  name,
		ActiveDeadlineSeconds: new(intstr.FromInt(int(task.Deadline))),
		Container: &corev1.Container{
			Name:    mainContainer,
			Image:   b.RunnerImage,
			Command: []string{plan.RunnerBinary},
			Args:    []string{string(role)},
			Env: []corev1.EnvVar{
				{Name: plan.EnvTask, Value: literal},
				{Name: plan.EnvNamespace, Value: "{{workflow.namespace}}"},
				{Name: plan.EnvWorkflow, Value: "{{workflow.name}}"},
				{Name: plan.EnvWorkflowUID, Value: "{{workflow.uid}}"},
				{Name: plan.EnvPod, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
			},
			VolumeMounts: mounts,
		},
	}
}

// add keeps a pod's template, and returns its name.
func (b *builder) add(pod wfv1.Template) string {
	b.pods = append(b.pods, pod)
	return pod.Name
}

func addEnv(pod *wfv1.Template, env ...corev1.EnvVar) {
	pod.Container.Env = append(pod.Container.Env, env...)
}

func (b *builder) offerArtifacts(pod *wfv1.Template) {
	if b.Outline.Results.Artifacts {
		pod.Outputs.Artifacts = wfv1.Artifacts{plainArtifact("evidence", plan.ArtifactDir)}
	}
}

// plainArtifact is uploaded file by file, so that Argo's UI can show it.
func plainArtifact(name, path string) wfv1.Artifact {
	return wfv1.Artifact{Name: name, Path: path, Optional: true, Archive: &wfv1.ArchiveStrategy{None: &wfv1.NoneStrategy{}}}
}

// preferRunnerNodes turns the runner's node selector into a wish: a report from the wrong node beats none.
func (b *builder) preferRunnerNodes(pod *wfv1.Template) {
	if len(b.Runner.NodeSelector) > 0 {
		pod.Affinity = plan.Preferring(plan.AwayFromGPUs(), b.Runner.NodeSelector)
	}
}
