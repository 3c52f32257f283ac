//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/cli/doctor"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
)

const (
	acceptance = "nvl72-acceptance"
	repair     = "nvl72-repair"
)

// shipped copies a shipped recipe, and changes only what the lab lacks: racks of 18, room for training, and what withStandIns names.
func (s *scenario) shipped(name string) string {
	s.t.Helper()
	text, err := os.ReadFile("../../../workflows/" + name + ".yaml")
	require.NoError(s.t, err)
	return s.withStandIns(name, strings.NewReplacer(
		"namespace: seatrial", "namespace: "+s.namespace,
		"use: rack-inventory", "{use: rack-inventory, with: {traysPerRack: 2}}",
		"with: {steps: 1500}", "with: {steps: 1500}\n      resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {cpu: 2, memory: 256Mi}}",
	).Replace(string(text)))
}

// withStandIns saves a recipe with stand-ins for the images, the disks and training's source.
// Its pods see the scenario's faults and its own copy of each tray's ports, so that it can break them beside other scenarios.
func (s *scenario) withStandIns(name, recipe string) string {
	s.t.Helper()
	for _, n := range []string{"1", "2", "3", "4"} {
		command(s.t, "cp", "-a", filepath.Join(os.Getenv("LAB_RUN"), "n"+n, "class"), filepath.Join(s.faults, "node"+n))
	}
	s.createSecret("seatrial-source", map[string]string{"username": "reader", "password": "open-sesame"})
	defaults := []string{
		"image: " + standinImage,
		fmt.Sprintf("volumes: [{name: faults, hostPath: {path: %q}}]", s.faults),
		"volumeMounts: [{name: faults, mountPath: /faults}, {name: faults, mountPath: /sys/class, subPathExpr: $(SEATRIAL_NODE)}]",
	}
	recipe = strings.NewReplacer(
		"defaults: {", "defaults: {"+strings.Join(defaults, ", ")+", ",
		"defaults:\n", "defaults:\n    "+strings.Join(defaults, "\n    ")+"\n",
		"use: disk\n", "use: disk\n      "+strings.Replace(s.onDisk(), "}, ", "}\n      ", 1)+"\n",
		"use: host-memory\n", "use: host-memory\n      command: [stream]\n", // real speeds on one shared machine would be outliers at random
		"with: {steps: 1500}", `with: {steps: 20, sourceRepo: "https://mirror.lab.test/megatron.git"}`,
	).Replace(recipe)
	path := filepath.Join(s.t.TempDir(), name+".yaml")
	require.NoError(s.t, os.WriteFile(path, []byte(recipe), 0o644))
	return path
}

// jsonReport is what a user's script reads of `seatrial report --format json`.
type jsonReport struct {
	Verdict  string
	BadNodes []struct {
		Node   string
		Causes cause.List
	}
	Findings []struct {
		Step, Verdict string
		Nodes         []string
		Causes        cause.List
	}
}

func (s *scenario) jsonReport(exitCode int, run string) (report jsonReport) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.cli(exitCode, "report", run, "--format", "json")), &report))
	return report
}

// tooSlow lists the nodes on which a step failed for its speed.
func (r jsonReport) tooSlow(step string) (nodes []string) {
	for _, finding := range r.Findings {
		if finding.Step == step && finding.Verdict == "failed" && finding.Causes.Has(cause.TooSlow) {
			nodes = append(nodes, finding.Nodes...)
		}
	}
	return nodes
}

// detach starts `seatrial run`, presses Ctrl-C once it has printed the phrase, and returns all its progress.
func (s *scenario) detach(recipe, phrase string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), cli, "run", recipe)
	stderr, err := cmd.StderrPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, cmd.Start())
	var printed string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if !strings.Contains(printed, phrase) && strings.Contains(lines.Text(), phrase) {
			require.NoError(s.t, cmd.Process.Signal(os.Interrupt))
		}
		printed += lines.Text() + "\n"
	}
	require.EqualError(s.t, cmd.Wait(), "exit status 3", printed)
	return printed
}

// A new user's first run, with a Ctrl-C on the way, and then the same with one rail down.
func TestFirstRun(t *testing.T) {
	s := shared(t)
	recipe := s.withStandIns("acceptance", command(t, cli, "init", "--namespace", s.namespace, "-o", "-"))
	for subject, finding := range s.diagnosis(recipe) {
		assert.NotEqual(t, doctor.Gap, finding.State, "%s: %s", subject, finding.Detail)
	}
	assert.Contains(t, command(t, cli, "plan", recipe, "--live"), "rdma/rail0, rdma/rail1, rdma/rail2, rdma/rail3")
	detached := s.detach(recipe, "gpu-inventory")
	wayBack := regexp.MustCompile(`Come back: seatrial watch -n ` + s.namespace + ` (\S+)\n`).FindStringSubmatch(detached)
	require.NotNil(t, wayBack, detached)
	watched := s.cli(0, "watch", "@latest")
	assert.Regexp(t, `at most \w+ left\] `+rack2+` \d+/\d+: training-soak passed\n`, watched)
	assert.Contains(t, watched, "\nPASSED  "+wayBack[1])
	green := (&run{scenario: s, name: wayBack[1]}).finish()

	green.is(results.RunPassed)
	report := s.jsonReport(0, "@latest")
	assert.Equal(t, "passed", report.Verdict)
	assert.Empty(t, report.BadNodes)
	for _, finding := range report.Findings {
		assert.Equal(t, "passed", finding.Verdict, finding.Step)
	}
	assert.Len(t, green.found("cross-rack", "node3", results.Passed).Nodes, 4)
	assert.Equal(t, 22, strings.Count(green.output("gpu-inventory", "node3"), "| 4: ACTIVE |"))
	assert.Subset(t, green.found("gpu-inventory", "node3", results.Passed).Metrics, map[string]float64{"activeRDMAPorts": 4, "minRDMAPortGbps": 800})

	s.setFaults("node3/infiniband/mlx5_2/ports/1/state", "1: DOWN")
	// kubectl and `seatrial run` can each replace the other's template.
	s.applyGenerated(recipe, "--runner-image", "lab.test/absent:1")
	red := s.cli(1, "run", recipe, "-p", "checks=gpu-inventory")
	assert.Contains(t, red, "/acceptance configured\n")
	assert.Regexp(t, `about \w+ left, .*\] gpu-inventory failed on rack `+rack2+` \(node3\)`, red)
	assert.Contains(t, red, "\nFAILED  acceptance-")
	report = s.jsonReport(1, "@latest")
	assert.Equal(t, "failed", report.Verdict)
	require.Len(t, report.BadNodes, 1)
	assert.Equal(t, "node3", report.BadNodes[0].Node)
	down := report.BadNodes[0].Causes.Where(func(c cause.Cause) bool { return c.Code == cause.PortDown })
	require.Len(t, down, 1)
	assert.Equal(t, cause.Part{Kind: cause.NIC, ID: "mlx5_2/1", Address: "0010:03:00.0"}, down[0].Part)
	s.leavesNothing()
}

// One tray is slower than its peers in one check. In the next all are slow, so that only the line rate can tell.
func TestAcceptanceFailsSlowNICs(t *testing.T) {
	s := shared(t)
	s.applyGenerated(s.shipped(acceptance))
	s.setFaults("nccl-loopback", "slow@node3")
	s.setFaults("rack-over-nics", "slow@node1 slow@node2 slow@node3 slow@node4")
	r := s.submitTemplate(acceptance, "-p", "checks=nccl-loopback,rack-over-nics").finish()

	r.is(results.RunFailed)
	report := s.jsonReport(1, r.name)
	require.Len(t, report.BadNodes, 1)
	assert.Equal(t, "node3", report.BadNodes[0].Node)
	assert.NotEmpty(t, report.BadNodes[0].Causes)
	assert.Subset(t, report.tooSlow("rack-over-nics"), []string{"node1", "node2"})
}

// Alone, because a partner must be idle.
func TestRepairFailsATrayThatIsStillSlow(t *testing.T) {
	s := alone(t)
	s.upgradeChart("--set", "idleOnly=true")
	s.applyGenerated(s.shipped(repair))
	s.setFaults("rack-over-nics", "slow@node3")
	r := s.submitTemplate(repair, "-p", "nodes=node3", "-p", "checks=rack-over-nics").finish()

	r.is(results.RunFailed)
	assert.Contains(t, s.jsonReport(1, r.name).tooSlow("rack-over-nics"), "node3")
	s.leavesNothing()
}

func TestAllReduceInEachRackThenAcrossTheFleet(t *testing.T) {
	s := shared(t)
	s.installAsUser(`
checks:
  - {use: nccl-all-reduce, image: ` + standinImage + `}
  - {name: cross-rack, use: nccl-all-reduce, image: ` + standinImage + `, scope: fleet}`)
	r := s.submit("--wait").finish()

	r.is(results.RunPassed, ": 4 of 4 ")
	assert.Equal(t, []string{"node1", "node2"}, r.found("nccl-all-reduce", "node1", results.Passed).Nodes)
	assert.Equal(t, []string{"node3", "node4"}, r.found("nccl-all-reduce", "node3", results.Passed).Nodes)
	assert.Len(t, r.found("cross-rack", "node1", results.Passed).Nodes, 4)

	racks, fleet := r.attempts("nccl-all-reduce"), r.attempts("cross-rack")
	require.Len(t, racks, 2)
	require.Len(t, fleet, 1)
	assert.True(t, racks[1].Started.Before(racks[0].Finished), "the racks ran one after the other")
	r.neverOverlapped([]results.Attempt{racks[0], fleet[0]})
	r.neverOverlapped([]results.Attempt{racks[1], fleet[0]})

	logs := s.argo("logs", r.name, "--no-color")
	assert.Equal(t, 3, strings.Count(logs, "# Avg bus bandwidth"))
	assert.Regexp(t, `17179869184 +4294967296 +float +sum`, logs)
	for node := range 4 {
		assert.Equal(t, 8, strings.Count(logs, fmt.Sprintf(" on node%d saw", node+1)), "four ranks in its rack, and four in the fleet")
	}
	for line := range strings.Lines(logs) {
		if strings.Contains(line, "standin: rank") {
			assert.Subset(t, strings.Fields(line), []string{"NCCL_NVLS_ENABLE=1", "NCCL_MNNVL_ENABLE=1", "PMIX_MCA_gds=^ds12"})
			assert.NotRegexp(t, "NCCL_IB_HCA|UCX_NET_DEVICES", line)
		}
	}
	assert.Len(t, cluster.driver.domains(s.namespace), 3, "a ComputeDomain for each gang")
	s.leavesNothing()
}
