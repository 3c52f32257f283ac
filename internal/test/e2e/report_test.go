//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/report/webhook"
	"github.com/seatrial/seatrial/internal/results"
)

const allReduceAboveAFloor = `
checks: [{name: nccl, use: nccl-all-reduce, gpusPerNode: 1, expect: [busBandwidthGBps >= 700]}]`

// cli runs seatrial in the scenario's namespace, asserts its exit code, and returns all that it printed.
func (s *scenario) cli(code int, args ...string) string {
	s.t.Helper()
	var out bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), cli, append(args, "--namespace", s.namespace)...)
	cmd.Stdout, cmd.Stderr = &out, &out
	err := cmd.Run()
	require.Equal(s.t, code, cmd.ProcessState.ExitCode(), "seatrial %v: %v\n%s", args, err, &out)
	return out.String()
}

const verdictLabel = "seatrial.dev/" + recipeName

// allowLabels lets runs label nodes, and takes the labels off when the test ends.
func (s *scenario) allowLabels() {
	s.t.Cleanup(func() { command(s.t, "kubectl", "label", "nodes", "--all", verdictLabel+"-") })
	s.upgradeChart("--set", "labelNodes=true")
}

func (s *scenario) nodesLabelled(verdict string) []string {
	s.t.Helper()
	labelled, err := cluster.kube.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{LabelSelector: verdictLabel + "=" + verdict})
	require.NoError(s.t, err)
	var names []string
	for _, node := range labelled.Items {
		names = append(names, node.Name)
	}
	return names
}

func TestSlowRackAboveTheFloorIsFlagged(t *testing.T) {
	s := shared(t)
	posted := make(chan webhook.Summary, 3)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var summary webhook.Summary
		assert.NoError(t, json.NewDecoder(request.Body).Decode(&summary))
		assert.Equal(t, "Bearer s3cret-token", request.Header.Get("Authorization"))
		posted <- summary
	}))
	listener, err := net.Listen("tcp", labAddress+":0")
	require.NoError(t, err)
	require.NoError(t, server.Listener.Close())
	server.Listener = listener
	server.Start()
	defer server.Close()
	s.createSecret("chat", map[string]string{"url": server.URL + "/s3cret", "token": "s3cret-token"})

	s.allowLabels()
	s.install(allReduceAboveAFloor + "\noutliers: {tolerance: 7%}\nresults: {webhookSecret: chat, labelNodes: true}")
	s.setFaults("nccl", "lagging@node3")
	r := s.submit().finish()

	r.is(results.RunPassed, "Outliers (warnings)")
	assert.NotRegexp(t, "s3cret|warning:|not delivered", r.summary())
	assert.Contains(t, s.cli(0, "report", "@latest"), "nccl, rack "+rack2+": busBandwidthGBps")
	require.Len(t, posted, 1)
	summary := <-posted
	require.Len(t, summary.Outliers, 1)
	assert.Contains(t, summary.Text, rack2)
	assert.Len(t, s.nodesLabelled("passed"), 4)

	s.cli(0, "baseline", r.name)
	assert.Regexp(t, `(?s)`+r.name+`.*\(baseline\).*`+rack2+` +slow`, s.cli(0, "history", recipeName))
}

func TestRerunCommandAndReportOutliveTheWorkflow(t *testing.T) {
	s := shared(t)
	s.install(onOneRack + `
checks:
  - {name: good, scope: node, command: [act, pass]}
  - {name: wrong, use: nccl-loopback}`)
	s.setFaults("wrong", "wrong@node2")
	first := s.submit().finish()
	s.argo("delete", first.name)
	assert.Equal(t, []float64{1, 1}, []float64{s.gauge("last_run_red"), s.gauge("bad_trays")})

	assert.Contains(t, s.cli(1, "baseline", first.name), "cannot be a baseline")
	saved := filepath.Join(t.TempDir(), "run.tar.gz")
	text := s.cli(1, "report", first.name, "--bundle", saved)
	assert.Contains(t, text, "\nnode2   rack ")
	assert.Equal(t, text, s.cli(1, "report", saved, "--kubeconfig", "no-such-file"))
	assert.Contains(t, s.cli(1, "report", first.name, "--node", "node2"), "1 FAILED")

	s.setFaults("wrong", "")
	typed := regexp.MustCompile(`argo submit .*`).FindString(text)
	require.NotEmpty(t, typed)
	name := strings.Fields(command(t, "sh", "-c", typed))[1] // after "Name:"
	second := (&run{scenario: s, name: name}).finish()

	second.is(results.RunPassed, "partial")
	require.Len(t, second.report.Findings, 1)
	second.found("wrong", "node2", results.Passed)
	assert.Equal(t, []float64{0, 0}, []float64{s.gauge("last_run_red"), s.gauge("bad_trays")})
}
