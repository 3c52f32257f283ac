//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results"
)

func TestRetryAfterRepair(t *testing.T) {
	s := shared(t)
	s.install(withTeardown + `
checks:
  - {name: wrong, use: nccl-loopback}
  - {name: good, scope: node, command: [act, pass]}
  - {name: slow, use: nccl-all-reduce, gpusPerNode: 1, expect: [busBandwidthGBps >= 800]}
  - {name: cross-rack, use: nccl-all-reduce, gpusPerNode: 1, scope: fleet}`)
	s.setFaults("wrong", "wrong@node3")
	s.setFaults("slow", "slow@node3")
	r := s.submit().finish()
	r.is(results.RunFailed, "argo retry")
	r.found("cross-rack", "node3", results.NotEvaluated)
	firstEnd := r.report.Finished

	s.setFaults("wrong", "")
	s.setFaults("slow", "")
	r.retry()

	r.is(results.RunPassed)
	again := slices.DeleteFunc(r.attempts("wrong", "good", "slow", "cross-rack"), func(a results.Attempt) bool { return a.Started.Before(firstEnd) })
	var ran []results.AttemptID
	for _, attempt := range again {
		ran = append(ran, attempt.AttemptID)
	}
	assert.Equal(t, []results.AttemptID{
		{Step: "wrong", Lane: rack2, Number: 2}, {Step: "slow", Lane: rack2, Number: 2}, {Step: "cross-rack", Number: 2},
	}, ran)
	r.neverOverlapped(again)
	assert.Len(t, r.found("cross-rack", "node3", results.Passed).Nodes, 4)
	assert.Regexp(t, "(?s)1 FAILED.*0 OK", r.output("wrong", "node3"), "the logs of both attempts")
	r.endsCleanly()
}

// Retry reopens the racks above the fleet check too. With `-p` it runs them anew, and drops the parameters that it is not given.
func TestRetryOfAFleetCheckAlone(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"plain": nil, "with a parameter": {"-p", "keep-environment=false"}} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			s.install(onOneRack + `
checks:
  - {name: good, scope: rack, command: [act, pass]}
  - {name: elsewhere, scope: rack, command: [act, fail], skip: not on this site}
  - {name: across, scope: fleet, command: [act, fail-until-open]}`)
			r := s.submit().finish()
			r.is(results.RunFailed, "argo retry")

			s.open()
			s.argo(append([]string{"retry", r.name}, flags...)...)
			r.finish().is(results.RunPassed)
			r.tried("good", results.Passed)
			r.tried("across", results.Failed, results.Passed)
		})
	}
}

func TestMemoizedResubmit(t *testing.T) {
	s := shared(t)
	// Both nodes fail alike, so that no tray's record is what keeps the second run red.
	s.install(onOneRack + withTeardown + `
checks:
  - {name: good, scope: node, command: [act, pass]}
  - {name: bad, scope: node, command: [act, fail-until-open]}`)
	first := s.submit().finish()
	first.is(results.RunFailed)

	s.open()
	var resubmitted wfv1.Workflow
	require.NoError(t, json.Unmarshal(first.press("resubmit", `{"memoized": true}`), &resubmitted))
	second := (&run{scenario: s, name: resubmitted.Name}).finish()

	second.is(results.RunError, "memoized", "argo submit")
	second.found("good", "node1", results.NotEvaluated)
	s.leavesNothing()
}

func TestSecondRunWantsTheSameRack(t *testing.T) {
	s := shared(t)
	s.install(withTeardown + `
checks: [{name: held, scope: node, command: [act, wait], startupTimeout: 35s, retries: 8}]`)
	first := s.submit("-p", "nodes=node1")
	first.awaitWaiting("held")
	for _, node := range []string{"node2", "node3", "node4"} {
		s.openOn(node)
	}
	sameRack, otherRack := s.submit("-p", "nodes=node2"), s.submit("-p", "racks="+rack2)

	otherRack.finish().is(results.RunPassed)
	assert.Len(t, otherRack.attempts("held"), 1)
	await(t, patience, func() error {
		if err := sameRack.load(); err != nil {
			return err
		}
		if attempts := sameRack.attempts("held"); len(attempts) == 0 || attempts[0].Finished.IsZero() {
			return errors.New("the second run's first attempt has not ended")
		}
		return nil
	})
	refusal := sameRack.attempts("held")[0].Gangs[0]
	assert.Equal(t, results.Error, refusal.Verdict)
	assert.Contains(t, refusal.Reason, first.name)
	assert.Contains(t, refusal.Reason, rack1)
	assert.NotContains(t, sameRack.output("held"), "held is", "the second run used the rack")

	s.open()
	first.finish().is(results.RunPassed)
	sameRack.finish().is(results.RunPassed)
	sameRack.kept("held", "held is done")
	sameRack.endsCleanly()
}
