//go:build e2e

package e2e

import (
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/results"
)

func TestCronWorkflowFires(t *testing.T) {
	s := shared(t)
	began := time.Now()
	s.installThroughChart(onOneNode + `
schedule: {cron: "* * * * *", timezone: Europe/Paris}
checks: [{name: every-minute, scope: node, image: ` + standinImage + `, command: [act, pass]}]`)

	var runs []string
	await(t, patience, func() error {
		list, err := cluster.argo.ArgoprojV1alpha1().Workflows(s.namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "workflows.argoproj.io/phase=Succeeded"})
		if err != nil || len(list.Items) < 2 {
			return errors.Join(errors.New("fewer than two runs have succeeded"), err)
		}
		runs = []string{list.Items[0].Name, list.Items[1].Name}
		return nil
	})
	s.argo("cron", "suspend", recipeName)

	history := command(t, cli, "history", recipeName, "--namespace", s.namespace)
	assert.Contains(t, history, runs[0])
	assert.Contains(t, history, runs[1])

	metrics := controllerMetrics(t)
	assert.Regexp(t, `seatrial_check_attempts_total\{check="every-minute",recipe="trial",verdict="passed"\} [2-9]`, metrics)
	assert.Regexp(t, `seatrial_check_duration_seconds\{check="every-minute",recipe="trial"\} [1-9]`, metrics)
	assert.Regexp(t, `seatrial_runs_total\{recipe="trial",verdict="passed"\} [1-9]`, metrics)
	assert.Regexp(t, `seatrial_run_duration_seconds\{recipe="trial"\} [1-9]`, metrics)
	stamp := lastRunMetric.FindStringSubmatch(metrics)
	require.NotNil(t, stamp, "no time of the last run")
	seconds, err := strconv.ParseFloat(stamp[1], 64)
	require.NoError(t, err)
	assert.WithinRange(t, time.Unix(int64(seconds), 0), began, time.Now())
	assert.WithinRange(t, time.Unix(int64(s.gauge("next_run_due_timestamp_seconds")), 0), began.Add(time.Hour), began.Add(24*time.Hour))
}

// gauge reads one of the metrics that the chart's alerts do.
func (s *scenario) gauge(name string) float64 {
	s.t.Helper()
	metrics := controllerMetrics(s.t)
	line := regexp.MustCompile(`argo_workflows_seatrial_` + name + `\{.*workflow_namespace="` + s.namespace + `"\} (\S+)`).FindStringSubmatch(metrics)
	require.NotNil(s.t, line, "no %s in\n%s", name, metrics)
	value, err := strconv.ParseFloat(line[1], 64)
	require.NoError(s.t, err)
	return value
}

var lastRunMetric = regexp.MustCompile(`seatrial_last_run_timestamp_seconds\{recipe="trial"\} (\S+)`)

func controllerMetrics(t testing.TB) string {
	t.Helper()
	// The lab's controller signs its own certificate.
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://127.0.0.1:9090/metrics", nil)
	require.NoError(t, err)
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return strings.Join(regexp.MustCompile(`(?m)^argo_workflows_seatrial_.*$`).FindAllString(string(text), -1), "\n")
}

func TestRealWorkPreemptsANightlyCheck(t *testing.T) {
	s := alone(t)
	s.upgradeChart("--set", "idleOnly=true,nightlyPriorityClass=true")
	t.Cleanup(func() { command(t, "kubectl", "delete", "priorityclass", "seatrial-low") })
	s.install(`
target: {nodes: [node1, node2], idleOnly: true, minCoverage: 50%}
checks: [{name: nightly, scope: node, command: [act, wait], priorityClassName: seatrial-low}]`)
	s.openOn("node1")
	r := s.submit()
	r.awaitWaitingOn(2, "nightly")

	s.applyObjects(`apiVersion: v1
kind: Pod
metadata: {name: tenant}
spec:
  nodeSelector: {kubernetes.io/hostname: node2}
  tolerations: [{operator: Exists}]
  terminationGracePeriodSeconds: 0
  containers: [{name: train, image: "lab.test/pause:1", resources: {limits: {nvidia.com/gpu: 64}}}]`)
	r.finish()

	r.is(results.RunPassed, ": 1 of 2 ")
	r.found("nightly", "node1", results.Passed)
	r.found("nightly", "node2", results.LeftOut, "Preempt")
	assert.Contains(t, r.output("nightly", "node2"), "nightly is waiting")
	command(t, "kubectl", "wait", "--namespace", s.namespace, "--for=condition=Ready", "--timeout=1m", "pod/tenant")
	command(t, "kubectl", "delete", "--namespace", s.namespace, "pod/tenant")
}
