package argo

import (
	"strings"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
)

const (
	webhookVolume       = "webhook"
	captureStatusInput  = "capture-status"
	teardownStatusInput = "teardown-status"
)

// exitHandler is made of steps and has no retryStrategy: some releases of Argo fail a DAG
// handler under `argo stop`, and all fail a retried one after the workflow's deadline.
func (b *builder) exitHandler() wfv1.Template {
	handler := wfv1.Template{Name: exitTemplate}
	then := func(step wfv1.WorkflowStep) {
		handler.Steps = append(handler.Steps, wfv1.ParallelSteps{Steps: []wfv1.WorkflowStep{step}})
	}
	thenWhateverHappens := func(pod wfv1.Template) (status string) {
		then(wfv1.WorkflowStep{Name: pod.Name, Template: b.add(pod), ContinueOn: &wfv1.ContinueOn{Error: true, Failed: true}})
		return "{{steps." + pod.Name + ".status}}"
	}
	workflowStatus := corev1.EnvVar{Name: plan.EnvWorkflowStatus, Value: "{{workflow.status}}"}

	capture := b.exitPod(string(plan.RoleCapture), plan.RoleCapture, b.FrameTask(plan.RoleCapture), workflowStatus)
	captureStatus := thenWhateverHappens(capture)

	var teardownStatus []string
	for _, step := range b.Teardown {
		name := plan.RoleTeardown.Template(step.Name)
		teardown := b.exitPod(name, plan.RoleTeardown, b.StepTask(plan.RoleTeardown, step), keepEnvironmentEnv())
		teardownStatus = append(teardownStatus, thenWhateverHappens(teardown))
	}

	verdict := b.exitPod(string(plan.RoleVerdict), plan.RoleVerdict, b.FrameTask(plan.RoleVerdict), workflowStatus, keepEnvironmentEnv())
	b.offerReport(&verdict)
	b.measureRun(&verdict)
	verdict.PodSpecPatch = b.podSpecPatch(plan.RoleVerdict)
	if secret := b.Outline.Results.WebhookSecret; secret != "" {
		// Optional, so that a missing Secret costs the message and not the verdict.
		verdict.Volumes = []corev1.Volume{{Name: webhookVolume, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret, Optional: new(true)}}}}
		verdict.Container.VolumeMounts = append(verdict.Container.VolumeMounts, corev1.VolumeMount{Name: webhookVolume, MountPath: plan.WebhookDir, ReadOnly: true})
	}
	last := wfv1.WorkflowStep{Name: verdict.Name, Template: verdict.Name}
	takeInput(&verdict, captureStatusInput, plan.EnvCaptureStatus)
	pass(&last.Arguments, captureStatusInput, captureStatus)
	if len(teardownStatus) > 0 {
		takeInput(&verdict, teardownStatusInput, plan.EnvTeardownStatus)
		pass(&last.Arguments, teardownStatusInput, strings.Join(teardownStatus, " "))
	}
	b.add(verdict)
	then(last)
	return handler
}

// offerReport gives the HTML report an artifact of its own, since Argo's graph shows files and no folders.
func (b *builder) offerReport(verdict *wfv1.Template) {
	offerOutput(verdict, "summary", plan.SummaryFile, "no report; see the log of this step")
	if b.Outline.Results.Artifacts {
		verdict.Outputs.Artifacts = append(verdict.Outputs.Artifacts, plainArtifact("report", plan.ReportFile))
	}
}

func (b *builder) exitPod(name string, role plan.Role, task plan.Task, env ...corev1.EnvVar) wfv1.Template {
	pod := b.pod(name, role, task)
	b.preferRunnerNodes(&pod)
	addEnv(&pod, env...)
	b.offerArtifacts(&pod)
	return pod
}

// addTeardownEntrypoint lets teardown be submitted alone: the exit handler follows whatever the entrypoint is.
func (b *builder) addTeardownEntrypoint() {
	pod := b.pod(plan.TeardownEntrypoint, plan.RoleStart, b.WithoutRigor().FrameTask(plan.RoleStart))
	b.preferRunnerNodes(&pod)
	addEnv(&pod, append(runParametersEnv(), corev1.EnvVar{Name: plan.EnvTeardownOnly, Value: "true"})...)
	b.add(pod)
}
