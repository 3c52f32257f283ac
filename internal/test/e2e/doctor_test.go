//go:build e2e

package e2e

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/cli/doctor"
)

// diagnosis returns the doctor's findings by subject, and asserts that its exit code agrees with them.
func (s *scenario) diagnosis(args ...string) map[string]doctor.Diagnosis {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), cli, append([]string{"doctor", "--namespace", s.namespace, "--format", "json"}, args...)...)
	out, err := cmd.Output()
	var findings []doctor.Diagnosis
	require.NoError(s.t, json.Unmarshal(out, &findings), "doctor: %v", err)
	bySubject := map[string]doctor.Diagnosis{}
	for _, finding := range findings {
		bySubject[finding.Subject] = finding
	}
	// The lab runs Argo's controller outside the cluster.
	assert.Equal(s.t, doctor.Unknown, bySubject["Argo's controller"].State)
	code := 3
	if slices.ContainsFunc(findings, func(f doctor.Diagnosis) bool { return f.State == doctor.Gap }) {
		code = 1
	}
	assert.Equal(s.t, code, cmd.ProcessState.ExitCode())
	return bySubject
}

func TestDoctorWithAndWithoutTheChart(t *testing.T) {
	s := shared(t)
	with := s.diagnosis()
	for _, subject := range []string{"Argo's resources", "service account", "rights", "GPUs", "ComputeDomain", "environments"} {
		assert.Equal(t, doctor.OK, with[subject].State, "%s: %s", subject, with[subject].Detail)
	}
	repair, nightly := s.diagnosis("../../../workflows/nvl72-repair.yaml"), s.diagnosis("../../../workflows/nvl72-nightly.yaml")
	assert.Contains(t, repair["rights"].Remedy, "idleOnly=true")
	assert.Contains(t, nightly["priority class"].Remedy, "nightlyPriorityClass=true")
	assert.Equal(t, doctor.OK, s.diagnosis("../../../workflows/nvl72-acceptance.yaml")["a step's account"].State)

	command(t, "helm", "uninstall", "seatrial", "--namespace", s.namespace)
	without := s.diagnosis()
	for _, subject := range []string{"service account", "rights"} {
		assert.Equal(t, doctor.Gap, without[subject].State, subject)
		assert.Contains(t, without[subject].Remedy, "helm upgrade --install")
	}
}

// The Deployment does nothing, and claims to watch only its own namespace, so no other scenario finds it.
func TestDoctorFindsNothingLacking(t *testing.T) {
	s := shared(t)
	controller := strings.Replace(idleWorkload("Deployment", "controller", "node1"),
		`"lab.test/pause:1"`, `"lab.test/idle-workflow-controller:v3.6.0", args: [--namespaced]`, 1)
	s.applyObjects(controller)
	command(t, "kubectl", "rollout", "status", "--namespace", s.namespace, "deployment/controller")
	const recipe = "../../../workflows/nvl72-acceptance.yaml"
	assert.Contains(t, s.cli(0, "doctor", recipe), s.namespace+"/controller runs v3.6.0")

	command(t, "kubectl", "scale", "--namespace", s.namespace, "deployment/controller", "--replicas=0")
	command(t, "kubectl", "rollout", "status", "--namespace", s.namespace, "deployment/controller")
	assert.Contains(t, s.cli(1, "doctor", recipe), "has no available pod")
}

// The levels are those of docs/reference/clusters.md.
func TestDoctorKnowsWhichPodsAreRefused(t *testing.T) {
	s := shared(t)
	admission := func(spec string) doctor.Diagnosis { return s.diagnosis(s.recipeFile(spec))["admission"] }
	const gpuChecks = "\nchecks: [{use: gpu-inventory}, {use: nccl-all-reduce}, {use: nemotron5-8b}]"
	const ownStep = "\nchecks: [{name: own, scope: once, image: " + standinImage + ", command: [act, pass]}]"

	s.enforce("restricted")
	assert.Equal(t, doctor.OK, admission("\nchecks: [{use: rack-inventory}, {use: gpu-readiness}]").State)
	assert.Regexp(t, "^own: violates PodSecurity", admission(ownStep).Detail)

	s.enforce("baseline")
	assert.Equal(t, doctor.OK, admission(ownStep).State)
	assert.Contains(t, admission("\nchecks: [{use: dcgm-diag}]").Detail, "SYS_ADMIN")
	assert.Equal(t, doctor.OK, admission("\ndefaults: {securityContext: {capabilities: {add: null}}}"+gpuChecks).State)
	refused := admission(gpuChecks)
	assert.Equal(t, doctor.Gap, refused.State)
	assert.Regexp(t, "^gpu-inventory, nccl-all-reduce.*nemotron5-8b: .*IPC_LOCK", refused.Detail)

	remedy := strings.Fields(refused.Remedy)
	command(t, remedy[0], remedy[1:]...)
	assert.Equal(t, doctor.OK, admission(gpuChecks).State)
}

func TestDoctorFindsALeakedEnvironment(t *testing.T) {
	s := shared(t)
	s.install(withSetup + withTeardown + "\nchecks: [{name: smoke, scope: once, command: [act, pass]}]")
	r := s.submit("-p", "keep-environment=true").finish()

	finding := s.diagnosis()["environments"]
	assert.Equal(t, doctor.Gap, finding.State)
	assert.Contains(t, finding.Detail, r.name)
	assert.Equal(t, r.stored.Header.TeardownCommand(), finding.Remedy)
}
