//go:build e2e && scale

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/sample"
)

const labelBareStep = "lab.test/bare-step"

// installBareFleet installs the least that has a run's shape: discovery, a node step and a rack step for each rack,
// a fleet step, and two steps at the exit. A step only asks the benchmark to create its Jobs and watch them end,
// which is faster than Argo's resource templates would be. It reads no log, stores nothing and removes nothing.
func (s *scenario) installBareFleet(name string, trays []string) {
	s.t.Helper()
	racks := slices.Collect(slices.Chunk(trays, rackSize))
	server := serveToPods(s.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		step := strings.TrimPrefix(r.URL.Path, "/")
		scope, number, _ := strings.Cut(step, "-")
		rack, _ := strconv.Atoi(number)
		var jobs []*batchv1.Job
		switch scope {
		case "node":
			for _, tray := range racks[rack] {
				jobs = append(jobs, plainJob(step, corev1.LabelHostname, tray, []string{tray}))
			}
		case "rack":
			jobs = append(jobs, plainJob(step, sample.RackLabel, sample.Tray(rack * rackSize).Labels[sample.RackLabel], racks[rack]))
		case "fleet":
			jobs = append(jobs, plainJob(step, labelSimulated, "true", trays))
		}
		if err := s.runJobs(r.Context(), step, jobs); err != nil {
			s.t.Log(err)
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}), (*httptest.Server).Start)

	input := wfv1.Inputs{Parameters: []wfv1.Parameter{{Name: "of"}}}
	step := func(name, template, of string) wfv1.ParallelSteps {
		arguments := wfv1.Arguments{Parameters: []wfv1.Parameter{{Name: "of", Value: wfv1.AnyStringPtr(of)}}}
		return wfv1.ParallelSteps{Steps: []wfv1.WorkflowStep{{Name: name, Template: template, Arguments: arguments}}}
	}
	eachRack := step("racks", "rack", "{{item}}")
	eachRack.Steps[0].WithSequence = &wfv1.Sequence{Count: new(intstr.FromInt(len(racks)))}
	_, err := cluster.argo.ArgoprojV1alpha1().WorkflowTemplates(s.namespace).Create(s.t.Context(), &wfv1.WorkflowTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: wfv1.WorkflowSpec{
			Entrypoint: "main", OnExit: "exit", ServiceAccountName: "seatrial", Tolerations: trayTolerations(),
			Templates: []wfv1.Template{
				{Name: "main", Steps: []wfv1.ParallelSteps{step("discover", "ask", "none"), eachRack, step("fleet", "ask", "fleet")}},
				{Name: "rack", Inputs: input, Steps: []wfv1.ParallelSteps{step("node", "ask", "node-{{inputs.parameters.of}}"), step("rack", "ask", "rack-{{inputs.parameters.of}}")}},
				{Name: "exit", Steps: []wfv1.ParallelSteps{step("capture", "ask", "none"), step("verdict", "ask", "none")}},
				{Name: "ask", Inputs: input, Container: &corev1.Container{Image: standinImage, Command: []string{"wget", "-O-", server.URL + "/{{inputs.parameters.of}}"}}},
			},
		},
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

func trayTolerations(more ...string) (tolerations []corev1.Toleration) {
	for _, key := range append(more, string(fleet.GPUResource), corev1.LabelArchStable) {
		tolerations = append(tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return tolerations
}

// plainJob fills the GPUs of the trays that have a label.
func plainJob(step, label, value string, trays []string) *batchv1.Job {
	gang, _ := json.Marshal(agent.Spec{Nodes: trays}) // plain data, for simulation.meet
	size := int32(len(trays))
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{GenerateName: step + "-", Labels: map[string]string{labelBareStep: step}},
		Spec: batchv1.JobSpec{Completions: &size, Parallelism: &size, Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, NodeSelector: map[string]string{label: value}, Tolerations: trayTolerations(labelSimulated),
			Containers: []corev1.Container{{
				Name: "check", Image: standinImage, Env: []corev1.EnvVar{{Name: agent.EnvSpec, Value: string(gang)}},
				Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{fleet.GPUResource: resource.MustParse("4")}},
			}},
		}}},
	}
}

func (s *scenario) runJobs(ctx context.Context, step string, jobs []*batchv1.Job) error {
	client := cluster.kube.BatchV1().Jobs(s.namespace)
	// From any version: a watch from the latest fails while the server's cache of Jobs is behind.
	events, err := client.Watch(ctx, metav1.ListOptions{LabelSelector: labelBareStep + "=" + step, ResourceVersion: "0"})
	if err != nil {
		return err
	}
	defer events.Stop()
	err = inParallel(len(jobs), func(i int) error {
		_, err := client.Create(ctx, jobs[i], metav1.CreateOptions{})
		return err
	})
	for complete := map[string]bool{}; err == nil && len(complete) < len(jobs); {
		event := <-events.ResultChan()
		if job, ok := event.Object.(*batchv1.Job); !ok {
			err = fmt.Errorf("the watch on the Jobs broke: %v", event.Object)
		} else if job.Status.CompletionTime != nil {
			complete[job.Name] = true
		}
	}
	return err
}

func (s *scenario) removeBareJobs() {
	s.t.Helper()
	background := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	require.NoError(s.t, cluster.kube.BatchV1().Jobs(s.namespace).DeleteCollection(s.t.Context(), background, metav1.ListOptions{LabelSelector: labelBareStep}))
}
