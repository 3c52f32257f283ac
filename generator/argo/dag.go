package argo

import (
	"fmt"
	"strconv"
	"strings"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/seatrial/seatrial/internal/plan"
)

const (
	rackStatusInput = "rack-status"
	lanesOutput     = "lanes"
)

// mainTemplates returns the main DAG, and those for the racks if there is any check for them.
func (b *builder) mainTemplates() []wfv1.Template {
	var tasks []wfv1.DAGTask
	var last string
	then := func(template string, checks []string) *wfv1.DAGTask {
		tasks = append(tasks, wfv1.DAGTask{Name: template, Template: template, Depends: after(last, checks)})
		return &tasks[len(tasks)-1]
	}
	if b.stages.Start {
		last = then(b.add(b.openingPod(plan.RoleStart)), nil).Name
	}
	for _, setup := range b.Setup {
		last = then(b.add(b.retriedPod(plan.RoleSetup, setup)), nil).Name
	}
	for _, once := range b.stages.Once {
		then(b.add(b.retriedPod(plan.RoleCheck, once)), once.Needs).When = whenSelected(once)
	}
	if b.stages.Discover {
		discover := b.openingPod(plan.RoleDiscover)
		discover.Outputs.Parameters = []wfv1.Parameter{{Name: lanesOutput, ValueFrom: &wfv1.ValueFrom{Path: plan.LanesFile}}}
		last = then(b.add(discover), b.stages.Gates).Name
	}

	var rack []wfv1.Template
	if len(b.stages.Rack) > 0 {
		task := wfv1.DAGTask{Name: racksTemplate, Template: racksTemplate, Depends: after(last, nil)}
		pass(&task.Arguments, lanesOutput, fmt.Sprintf("{{tasks.%s.outputs.parameters.%s}}", plan.RoleDiscover, lanesOutput))
		tasks, rack = append(tasks, task), []wfv1.Template{allRacks(), b.rackDAG()}
	}
	for _, check := range b.stages.Fleet {
		tasks = append(tasks, b.fleetTask(check))
	}
	return append([]wfv1.Template{dag(plan.MainEntrypoint, tasks)}, rack...)
}

// allRacks loops in a step. Argo 3.6 gives a task's loop no status, and does not reopen it on Retry.
func allRacks() wfv1.Template {
	each := wfv1.WorkflowStep{Name: plan.RackTemplate, Template: plan.RackTemplate, WithParam: inputTag(lanesOutput)}
	pass(&each.Arguments, plan.LaneInput, "{{item}}")
	return wfv1.Template{
		Name: racksTemplate, Inputs: wfv1.Inputs{Parameters: []wfv1.Parameter{{Name: lanesOutput}}},
		Steps: []wfv1.ParallelSteps{{Steps: []wfv1.WorkflowStep{each}}},
	}
}

// rackDAG has no edges: at the workflow's deadline, a task that waits for a mutex and has a dependant hangs the run.
func (b *builder) rackDAG() wfv1.Template {
	var tasks []wfv1.DAGTask
	for _, check := range b.stages.Rack {
		pod := b.retriedPod(plan.RoleCheck, check)
		takeInput(&pod, plan.LaneInput, plan.EnvLane)
		pod.Synchronization = mutex(inputTag(plan.LaneInput))
		task := wfv1.DAGTask{Name: pod.Name, Template: b.add(pod), When: whenSelected(check)}
		pass(&task.Arguments, plan.LaneInput, inputTag(plan.LaneInput))
		tasks = append(tasks, task)
	}
	template := dag(plan.RackTemplate, tasks)
	template.Inputs.Parameters = []wfv1.Parameter{{Name: plan.LaneInput}}
	return template
}

func (b *builder) fleetTask(check plan.Step) wfv1.DAGTask {
	pod := b.retriedPod(plan.RoleCheck, check)
	pod.Synchronization = mutex("fleet")
	task := wfv1.DAGTask{Name: pod.Name, Template: pod.Name, When: whenSelected(check), Depends: after(string(plan.RoleDiscover), nil)}
	if len(b.stages.Rack) > 0 {
		// When discovery fails the racks are Omitted, which is none of these three.
		task.Depends = fmt.Sprintf("%[1]s.Succeeded || %[1]s.Failed || %[1]s.Errored", racksTemplate)
		takeInput(&pod, rackStatusInput, plan.EnvRackStatus)
		pass(&task.Arguments, rackStatusInput, "{{tasks."+racksTemplate+".status}}")
	}
	b.add(pod)
	return task
}

// dag lists every task as a target, because only targets decide a DAG's phase. Their order is also that of the mutex queue.
func dag(name string, tasks []wfv1.DAGTask) wfv1.Template {
	var targets []string
	for _, task := range tasks {
		targets = append(targets, task.Name)
	}
	return wfv1.Template{Name: name, DAG: &wfv1.DAGTemplate{FailFast: new(false), Target: strings.Join(targets, " "), Tasks: tasks}}
}

func mutex(name string) *wfv1.Synchronization {
	return &wfv1.Synchronization{Mutexes: []*wfv1.Mutex{{Name: "{{workflow.uid}}-" + name}}}
}

// after waits for a step that always runs, and for some checks, which may be skipped.
func after(step string, checks []string) string {
	if step == "" {
		return ""
	}
	var terms []string
	for _, check := range plan.RoleCheck.Templates(checks) {
		terms = append(terms, fmt.Sprintf("(%[1]s.Succeeded || %[1]s.Skipped)", check))
	}
	return strings.Join(append(terms, step+".Succeeded"), " && ")
}

func (b *builder) openingPod(role plan.Role) wfv1.Template {
	pod := b.pod(string(role), role, b.FrameTask(role))
	if role == plan.RoleStart || !b.stages.Start {
		b.preferRunnerNodes(&pod) // the first step starts the warden, so nothing would end its own wait
	} else {
		pod.NodeSelector = b.Runner.NodeSelector
	}
	pod.RetryStrategy = retryStrategy(b.Frame.Opening, false)
	addEnv(&pod, runParametersEnv()...)
	return pod
}

func (b *builder) retriedPod(role plan.Role, step plan.Step) wfv1.Template {
	pod := b.pod(role.Template(step.Name), role, b.StepTask(role, step))
	pod.NodeSelector = b.Runner.NodeSelector
	pod.RetryStrategy = retryStrategy(step.Clock, step.RetryFailed)
	addEnv(&pod, corev1.EnvVar{Name: plan.EnvRetry, Value: "{{retries}}"})
	b.offerArtifacts(&pod)
	if role == plan.RoleCheck {
		measure(&pod, b.checkMetrics(step.Name))
	}
	return pod
}

// retryStrategy names the exit codes that are not retried, so that a deleted or killed pod always is.
func retryStrategy(clock plan.Clock, retryFailed bool) *wfv1.RetryStrategy {
	expression := fmt.Sprintf(`lastRetry.exitCode != "%d"`, plan.ExitFinal)
	if !retryFailed {
		expression += fmt.Sprintf(` && lastRetry.exitCode != "%d"`, plan.ExitFailed)
	}
	return &wfv1.RetryStrategy{
		Limit:       new(intstr.FromString(strconv.Itoa(clock.Retries))),
		RetryPolicy: wfv1.RetryPolicyAlways,
		Backoff:     &wfv1.Backoff{Duration: clock.Backoff.String()},
		Expression:  expression,
	}
}
