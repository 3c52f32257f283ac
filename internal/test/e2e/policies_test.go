//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/cli/doctor"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

const (
	strictQuota = `apiVersion: v1
kind: ResourceQuota
metadata: {name: site}
spec:
  hard: {requests.cpu: "16", requests.memory: 32Gi, limits.cpu: "32", limits.memory: 32Gi, requests.nvidia.com/gpu: "16", pods: "30", count/jobs.batch: "30"}`
	// Left as they are, these defaults would throttle every check, and refuse those that request a whole CPU.
	smallDefaults = `apiVersion: v1
kind: LimitRange
metadata: {name: site}
spec:
  limits: [{type: Container, default: {cpu: 100m, memory: 32Mi}, defaultRequest: {cpu: 10m, memory: 16Mi}}]`
	// Each of these would end a run, slow it or lose its report, if the template did not overrule it.
	hostileDefaults = `spec:
  parallelism: 1
  activeDeadlineSeconds: 5
  serviceAccountName: absent
  automountServiceAccountToken: false
  podGC: {strategy: OnPodCompletion, deleteDelayDuration: 0s}
  ttlStrategy: {secondsAfterCompletion: 3600}
  securityContext: {runAsUser: 0}
  podSpecPatch: |
    containers:
      - name: main
        env: [{name: SITE, value: kept}]
        resources: {limits: {memory: 8Mi}}`
)

// configureArgo gives the controller some settings until the test ends. It takes a value of one line for a scalar.
func (s *scenario) configureArgo(settings map[string]string) {
	s.t.Helper()
	configure := func(settings map[string]string) {
		patch, err := json.Marshal(settings)
		require.NoError(s.t, err)
		command(s.t, "kubectl", "patch", "--namespace", "argo", "configmap", "workflow-controller-configmap", "--type=merge", "--patch", `{"data": `+string(patch)+`}`)
		lab(s.t, "restart-controller")
	}
	s.t.Cleanup(func() { configure(nil) })
	configure(settings)
}

// demandLabels has the API server refuse each pod and Job of the namespace that lacks the label team,
// and each pod that a mesh would inject or an autoscaler evict.
func (s *scenario) demandLabels() {
	s.t.Helper()
	file := s.applyObjects(fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: ["", batch], apiVersions: [v1], operations: [CREATE], resources: [pods, jobs, services]}]
  validations:
    - {expression: "object.metadata.?labels.team.hasValue()", message: the label team is required}
    - expression: >-
        object.kind != 'Pod' || object.metadata.labels['sidecar.istio.io/inject'] == 'false' && 'seatrial.dev/recipe' in object.metadata.labels &&
        object.metadata.annotations['karpenter.sh/do-not-disrupt'] == 'true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, s.namespace))
	s.t.Cleanup(func() { command(s.t, "kubectl", "delete", "--filename", file) })
	await(s.t, patience, func() error {
		out, _ := exec.CommandContext(s.t.Context(), "kubectl", "create", "job", "bare", "--namespace", s.namespace, "--image=none", "--dry-run=server").CombinedOutput()
		if !strings.Contains(string(out), "the label team is required") {
			return fmt.Errorf("the policy is not in force: %s", out)
		}
		return nil
	})
}

// neverRefused asserts that the Job controller could make every pod. A run goes on without its warden, its pulls and its sidecars.
func (s *scenario) neverRefused() {
	s.t.Helper()
	events, err := cluster.kube.CoreV1().Events(s.namespace).List(s.t.Context(), metav1.ListOptions{FieldSelector: "reason=FailedCreate"})
	require.NoError(s.t, err)
	for _, event := range events.Items {
		// The Job controller tries these again.
		assert.Regexp(s.t, "exceeded quota|Operation cannot be fulfilled on resourcequotas", event.Message, event.InvolvedObject.Name)
	}
}

// started asserts that some pod of the namespace whose name holds the word has started a container.
func (s *scenario) started(word string) {
	s.t.Helper()
	assert.Contains(s.t, command(s.t, "kubectl", "get", "events", "--namespace", s.namespace, "--field-selector=reason=Started", "--output=name"), word)
}

func TestAcceptanceUnderPolicies(t *testing.T) {
	s := alone(t)
	s.configureArgo(map[string]string{"workflowDefaults": hostileDefaults, "instanceID": "site"})
	s.applyObjects(strictQuota, smallDefaults, "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: deny}\nspec: {podSelector: {}, policyTypes: [Ingress, Egress]}")
	s.demandLabels()
	recipe := s.shipped(acceptance)
	before := s.diagnosis(recipe)
	for subject, remedy := range map[string]string{"runner pods": "runner.labels", "admission": "runner.labels", "NetworkPolicy": "networkPolicy.enabled=true"} {
		assert.Equal(t, doctor.Gap, before[subject].State, subject)
		assert.Contains(t, before[subject].Remedy, remedy)
	}

	// The lab's network enforces no policy, so this shows only that the API server takes the chart's.
	s.upgradeChart("--set", "networkPolicy.enabled=true", "--set", "networkPolicy.apiServerCIDRs={10.77.0.1/32}", "--set-json", `networkPolicy.extraEgress=[{"ports": [{"port": 9000}]}]`)
	shipped, err := os.ReadFile(recipe)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(recipe, append(shipped, "  runner: {labels: {team: gpu}}\n  argo: {instanceID: site}\n"...), 0o644))
	for subject, finding := range s.diagnosis(recipe) {
		assert.NotEqual(t, doctor.Gap, finding.State, "%s: %s", subject, finding.Detail)
	}
	s.applyGenerated(recipe)
	r := s.submitTemplate(acceptance, "--instanceid", "site").finish()

	r.is(results.RunPassed, ": 4 of 4 ")
	for _, finding := range r.report.Findings {
		assert.Equal(t, results.Passed, finding.Verdict, finding.Step)
	}
	racks := r.attempts("gpu-inventory")
	require.Len(t, racks, 2)
	assert.True(t, racks[1].Started.Before(racks[0].Finished), "the racks ran one after the other")
	assert.Contains(t, r.runners(plan.RoleVerdict)[0].Spec.Containers[1].Env, corev1.EnvVar{Name: "SITE", Value: "kept"})
	s.started("warden")
	s.neverRefused()
	s.leavesNothing()
}

// With no LimitRange to fill in for them, every container of every pod must bring its own requests and limits.
func TestEveryPodMeetsAQuota(t *testing.T) {
	s := alone(t)
	s.applyObjects(strictQuota)
	s.demandLabels()
	image := serveHeldImage(t)
	image.release()
	s.install(onOneRack + withSetup + withTeardown + `
runner: {labels: {team: gpu}, runAsUser: 1000680000}
checks:
  - {use: nccl-all-reduce, witness: required, initContainers: [{name: prepare, image: ` + standinImage + `, command: ["true"]}]}
  - {name: pulled, scope: node, gpusPerNode: 0, command: [` + agent.Binary + `, --version], image: "` + image.name + `"}`)
	r := s.submit().finish()

	r.is(results.RunPassed)
	assert.EqualValues(t, 1000680000, *r.runners(plan.RoleVerdict)[0].Spec.SecurityContext.RunAsUser)
	s.started("warden")
	s.started("-pull-")
	s.neverRefused()
	r.endsCleanly()
}

func TestAScheduleFiresUnderAnInstanceID(t *testing.T) {
	s := alone(t)
	s.configureArgo(map[string]string{"instanceID": "site"})
	s.installAsUser(onOneNode + `
argo: {instanceID: site}
schedule: {cron: "* * * * *"}
checks: [{name: bad, scope: node, image: ` + standinImage + `, command: [act, fail]}]`)
	r := &run{scenario: s}
	await(t, patience, func() error {
		list, err := cluster.argo.ArgoprojV1alpha1().Workflows(s.namespace).List(t.Context(), metav1.ListOptions{})
		if err != nil || len(list.Items) == 0 {
			return errors.Join(errors.New("the schedule has started no run"), err)
		}
		r.name = list.Items[0].Name
		return nil
	})
	s.argo("cron", "suspend", recipeName, "--instanceid", "site")
	r.finish().is(results.RunFailed, "argo retry -n "+s.namespace+" --instanceid site "+r.name)
}

func TestALimitRangeBlamesNoNode(t *testing.T) {
	s := shared(t)
	const hungry = `{name: hungry, scope: node, retries: 0, command: [dd, if=/dev/zero, of=/dev/null, bs=100M, count=1]}`
	s.applyObjects(smallDefaults)
	s.install(onOneNode + "\nchecks: [" + hungry + "]")
	s.submit().finish().is(results.RunPassed)

	s.applyObjects(strings.Replace(smallDefaults, "type: Container,", "type: Container, max: {cpu: 1},", 1))
	recipe := s.recipeFile(onOneNode + "\ndefaults: {image: " + standinImage + "}\nchecks: [" + hungry + "]")
	assert.Contains(t, s.diagnosis(recipe)["admission"].Detail, "a limit of 1 CPUs")
	r := s.submit().finish()
	r.is(results.RunError, "would throttle the check")
	assert.Equal(t, []cause.Code{cause.NotStarted}, r.found("hungry", "node1", results.Error).Causes.Codes())
	assert.Empty(t, r.report.BadNodes)
}

// The lab's containerd has no image volumes, so a claim brings Argo's binary instead. The layout is otherwise Argo's own.
func TestInitlessPods(t *testing.T) {
	argoexec, err := exec.LookPath("argoexec")
	require.NoError(t, err)
	if exec.CommandContext(t.Context(), argoexec, "supervisor", "--help").Run() != nil {
		t.Skip("this Argo has no init-less pods; `make e2e-argo4` has one that does")
	}
	s := alone(t)
	s.configureArgo(map[string]string{
		"initlessPod":      "enabled: true\n",
		"workflowDefaults": "spec:\n  " + `podSpecPatch: "volumes: [{name: argoexec-bin, image: null, persistentVolumeClaim: {claimName: argoexec}}]"`,
	})
	s.enforce("restricted")
	s.t.Cleanup(func() { command(t, "kubectl", "delete", "persistentvolume", s.namespace, "--wait=false") })
	s.applyObjects(strictQuota, fmt.Sprintf(`apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadOnlyMany], hostPath: {path: %[2]q}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: argoexec}
spec: {volumeName: %[1]s, accessModes: [ReadOnlyMany], resources: {requests: {storage: 1Gi}}}`, s.namespace, filepath.Dir(filepath.Dir(argoexec))))
	own := "image: " + standinImage + `, command: [act, pass], ` + restrictedContext
	s.installAsUser(onOneRack + `
argo: {initlessPods: true}
teardown: [{name: destroy, ` + own + `}]
checks: [{name: own, scope: rack, ` + own + `}]`)
	r := s.submit().finish()

	r.is(results.RunPassed)
	pod := r.runners(plan.RoleVerdict)[0]
	assert.Empty(t, pod.Spec.InitContainers)
	assert.Equal(t, "supervisor", pod.Spec.Containers[0].Name)
	r.endsCleanly()
}
