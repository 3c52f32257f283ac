//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

func TestWorkflowDeadlineInEachStage(t *testing.T) {
	t.Parallel()
	for _, stage := range []struct {
		name, spec string
		node       string // of the findings: none until discovery has ended
	}{
		{"setup", `
setup: [{name: held, image: ` + standinImage + `, command: [act, wait]}]
checks:
  - {name: unreached, scope: node, command: [act, pass]}`, results.NoNode},
		{"once", `
checks:
  - {name: held, scope: once, command: [act, wait]}
  - {name: unreached, scope: node, command: [act, pass], needs: [held]}`, results.NoNode},
		{"rack", `
checks:
  - {name: held, scope: rack, command: [act, wait]}
  - {name: unreached, scope: node, command: [act, pass]}
  - {name: last, scope: fleet, command: [act, pass]}`, "node1"},
		{"fleet", `
checks:
  - {name: held, scope: fleet, command: [act, wait]}
  - {name: unreached, scope: fleet, command: [act, pass]}`, "node1"},
	} {
		t.Run(stage.name, func(t *testing.T) {
			s := shared(t)
			s.install(onOneRack + withTeardown + stage.spec)
			r := s.submit()
			r.awaitWaiting("held")
			r.bringDeadlineForward().finish()

			r.is(results.RunError, "deadline")
			r.found("unreached", stage.node, results.NotEvaluated, "deadline")
			r.kept("held", "held is waiting")
			r.endsCleanly()
		})
	}
	t.Run("discover", func(t *testing.T) {
		s := shared(t)
		s.install(onOneNode+withTeardown+`
checks:
  - {name: unreached, scope: node, command: [act, pass]}`, workflowDeadline(10), inRole(plan.RoleDiscover, startLate(600)))
		r := s.submit().finish()

		r.is(results.RunError, "deadline")
		r.found("unreached", results.NoNode, results.NotEvaluated, "deadline")
		r.endsCleanly()
	})
}

func TestStop(t *testing.T) {
	s := shared(t)
	s.install(onOneNode + withSetup + withTeardown + `
checks:
  - {name: held, scope: node, command: [act, wait]}
  - {name: unreached, scope: node, command: [act, pass]}`)
	r := s.submit()
	r.awaitWaiting("held")
	s.argo("stop", r.name)
	r.finish()

	r.is(results.RunError, "stop")
	assert.Equal(t, []cause.Code{cause.Stopped}, r.found("held", "node1", results.Error).Causes.Codes())
	r.found("unreached", "node1", results.NotEvaluated, "stop")
	r.kept("held", "held is waiting")
	r.endsCleanly()
}

// Argo runs no exit handler after these, so there is no report and no teardown.
func TestRunEndedWithoutExitHandler(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"terminate", "delete"} {
		t.Run(verb, func(t *testing.T) {
			s := shared(t)
			s.install(onOneRack + `
checks:
  - {name: first, scope: node, command: [act, pass]}
  - {name: held, scope: rack, launcher: mpi, gpusPerNode: 1, command: [act, wait]}`)
			r := s.submit()
			r.awaitWaiting("held")
			s.argo(verb, r.name)
			if verb == "terminate" {
				assert.Equal(t, wfv1.WorkflowFailed, r.finish().workflow.Status.Phase)
			}

			s.emptiesWithin(time.Minute)
			await(t, time.Minute, func() error {
				if err := r.load(); err != nil || strings.Contains(r.output("held"), "held is waiting") {
					return err
				}
				return errors.New("the last lines of the interrupted check are not stored")
			})
			assert.Equal(t, results.RunUnfinished, r.report.Verdict)
			r.found("first", "node1", results.Passed)
			r.kept("first", "first is done")
		})
	}
}
