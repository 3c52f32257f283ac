//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// shortHeadroom is 30s in all.
var shortHeadroom = plan.Headroom{RunnerStart: 14, Grace: 6, Margin: 10}

func TestHangThatIgnoresSIGTERM(t *testing.T) {
	s := shared(t)
	s.headroom = shortHeadroom
	s.install(onOneRack + withTeardown + `
checks:
  - {name: hang, use: nccl-all-reduce, gpusPerNode: 1, timeout: 15s, startupTimeout: 40s, env: {STANDIN_FAULTS: hang@node2}}
  - {name: deaf, scope: node, timeout: 3s, startupTimeout: 40s, command: [sh, -c, 'trap "" TERM; act wait']}`)
	r := s.submit().finish()

	r.is(results.RunFailed)
	r.found("hang", "node2", results.Failed, "15s")
	r.tried("hang", results.Failed)
	r.kept("hang", "about to hang", "SEATRIAL_CHECK_TIMEOUT=15")
	r.found("deaf", "node1", results.Failed, "3s")
	r.kept("deaf", "deaf is waiting")
	r.beatKubernetes()
	r.endsCleanly()
}

func TestSlowStartKeepsTheWholeBudget(t *testing.T) {
	s := shared(t)
	s.headroom = shortHeadroom
	s.install(onOneNode + withTeardown + `
checks:
  - name: late
    scope: node
    command: [act, take, "7"]
    timeout: 10s
    startupTimeout: 70s
    initContainers: [{name: slow-pull, image: ` + standinImage + `, command: [sleep, "34"]}]`)
	r := s.submit().finish()

	r.is(results.RunPassed)
	r.tried("late", results.Passed)
	r.kept("late", "late is done")
	r.endsCleanly()
}

// The pod's deadline is 87s, so a runner that starts after 28s cannot give the check its 50s.
func TestLateRunnerReportsAnErrorInTime(t *testing.T) {
	s := shared(t)
	s.headroom = plan.Headroom{RunnerStart: 1, Grace: 4, Margin: 12}
	s.install(onOneNode+withTeardown+`
checks:
  - {name: long, scope: node, command: [act, wait], timeout: 50s, startupTimeout: 20s, imagePullPolicy: Never, retries: 0}`,
		inRole(plan.RoleCheck, startLate(28)))
	r := s.submit().finish()

	r.is(results.RunError)
	r.found("long", "node1", results.Error, "cut short", "1m27s", "to start")
	r.kept("long", "long is waiting")
	r.beatKubernetes()
	r.endsCleanly()
}

func TestSlowAPIAndWrongClock(t *testing.T) {
	t.Parallel()
	for name, shift := range map[string]time.Duration{"runner behind": time.Minute, "runner ahead": -time.Minute} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			api := &proxy{delay: 400 * time.Millisecond, shift: shift}
			api.start(t)
			s.headroom = plan.Headroom{RunnerStart: 15, Grace: 4, Margin: 15}
			// The pod's deadline is 79s: a runner that believed the wrong clock would give up at once, or too late.
			s.install(onOneNode+withTeardown+`
checks:
  - {name: steady, scope: node, command: [act, take, "8"], timeout: 15s, startupTimeout: 30s, imagePullPolicy: Never, retries: 0}`,
				inRole(plan.RoleCheck, api.intercept))
			r := s.submit().finish()

			assert.Regexp(t, "POST .*/jobs", api.seen())
			r.is(results.RunPassed)
			r.kept("steady", "steady is done")
			r.beatKubernetes()
			r.endsCleanly()
		})
	}
}
