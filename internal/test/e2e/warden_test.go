//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

const labelWarden = "seatrial.dev/warden"

// hastyWarden scales down the clocks of the warden alone, which takes them from the step that starts it.
// It gives up on a node after 6s, and on the scheduler after 30s.
var hastyWarden = inRole(plan.RoleDiscover, func(template *wfv1.Template) {
	task := &template.Container.Env[0].Value
	*task = strings.ReplaceAll(*task, `"margin": "1m"`, `"margin": "3s"`)
})

// runnersInPool asks for a label that only joinPool gives.
func (s *scenario) runnersInPool() string {
	return fmt.Sprintf("\nrunner: {nodeSelector: {lab.test/%s: pool}}", s.namespace)
}

func (s *scenario) joinPool(node string) {
	s.t.Cleanup(func() { command(s.t, "kubectl", "label", "node", node, "lab.test/"+s.namespace+"-") })
	command(s.t, "kubectl", "label", "node", node, "lab.test/"+s.namespace+"=pool")
}

func TestRunnerThatCannotBeScheduled(t *testing.T) {
	s := shared(t)
	s.enforce("restricted")
	own := "image: " + standinImage + ", command: [echo, destroy is done], " + restrictedContext
	s.install(onOneNode+s.runnersInPool()+`
teardown: [{name: destroy, `+own+`}]
checks:
  - {name: stuck, scope: node, `+own+`, volumes: null, volumeMounts: null}
  - {name: queued, scope: node, `+own+`, volumes: null, volumeMounts: null}`, hastyWarden)
	r := s.submit().finish()

	r.is(results.RunError, "could not be scheduled for 30s", "node affinity/selector")
	r.found("stuck", "node1", results.NotEvaluated, "could not be scheduled")
	r.kept("(capture)", "FailedScheduling")
	r.endsCleanly()
	assert.Empty(t, r.runners(plan.RoleCheck), "a runner that is left would start when a node fits")

	s.joinPool("node2")
	r.retry().is(results.RunPassed)
	r.endsCleanly()
}

// Two runs lose their runners and their wardens at once: one in a check, and one in teardown.
func TestRunnersNodeLosesPower(t *testing.T) {
	checking, leaving := alone(t), alone(t)
	checking.install(onOneRack+checking.runnersInPool()+withTeardown+`
checks:
  - {name: soak, scope: node, command: [sh, -c, 'act fail-on node1 && act wait']}`, hastyWarden)
	leaving.install("\ntarget: {nodes: [node3]}"+leaving.runnersInPool()+onePassingCheck+`
teardown: [{name: destroy, image: `+standinImage+`, command: [act, wait]}]`, hastyWarden)
	checking.joinPool("node4")
	leaving.joinPool("node4")
	r, other := checking.submit(), leaving.submit()
	doomed := []string{r.awaitWaiting("soak"), other.awaitWaiting("destroy")}
	for i, run := range []*run{r, other} {
		for _, pod := range append(run.pods(labelWarden), run.pods(labelWorkflow+",workflows.argoproj.io/completed=false")...) {
			if pod.Name == doomed[i] || pod.Labels[labelWarden] != "" {
				require.Equal(t, "node4", pod.Spec.NodeName, pod.Name)
			}
		}
	}
	t.Cleanup(func() { lab(t, "power-on", "4") })
	lab(t, "power-off", "4")
	checking.joinPool("node3")
	checking.open()

	r.finish().is(results.RunFailed, doomed[0]+" was lost with its node node4")
	r.tried("soak", results.Failed, results.Error, results.Passed)
	r.found("soak", "node1", results.Failed)
	r.found("soak", "node2", results.Passed)
	r.kept("soak", "soak is broken", "soak is waiting")
	r.endsCleanly()

	other.finish().is(results.RunError, doomed[1]+" was lost with its node node4", "may have leaked")
	assert.Empty(t, other.report.BadNodes)
	assert.Empty(t, other.pods(labelWarden))
}
