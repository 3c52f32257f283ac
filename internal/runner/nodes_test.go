package runner

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

func TestOnlyAnOccupantDisplacesAGang(t *testing.T) {
	m := newChooser(plan.ScopeRack)
	nodes := func() []fleet.Node { return []fleet.Node{*m.now["a"], *m.now["b"]} }
	assert.Empty(t, displacement(nodes(), 4))
	m.now["a"].Occupant = "team/job"
	assert.Equal(t, "busy with pod team/job", displacement(nodes(), 4).String())
	m.offer("b", fleet.GPUResource, 3)
	assert.Empty(t, displacement(nodes(), 4), "a lost GPU explains the wait as well")
}

func TestANodeThatBrokeAfterItsLastCheckHasFailed(t *testing.T) {
	m := newChooser(plan.ScopeNode)
	m.run.Header.Outline.Checks[0].GPUsPerNode = 4
	m.run.Survey.LeftOut = []fleet.Exclusion{{Node: "x"}, {Node: "y"}}
	m.offer("b", fleet.GPUResource, 3)
	m.now["x"], m.now["y"] = &fleet.Node{Identity: fleet.Identity{Name: "x"}, NotReadyFor: 11 * time.Minute}, &fleet.Node{NotReadyFor: 9 * time.Minute}
	broken := func() (found []string) {
		for _, node := range brokenNodes(m.run, m.now) {
			found = append(found, node.Node+": "+node.Reason)
		}
		return found
	}
	want := []string{"b: short of GPUs: 3 allocatable, 4 needed", "x: not Ready for 11m0s"}
	assert.Equal(t, want, broken())

	m.run.Capture, m.run.Ending = &results.Capture{Failed: brokenNodes(m.run, m.now)}, &results.Ending{Finished: time.Unix(10, 0)}
	m.offer("b", fleet.GPUResource, 4)
	assert.Equal(t, want, broken(), "a Retry that tests nothing answers nothing")
	m.run.Attempts[0].Started = time.Unix(20, 0)
	assert.Equal(t, want[1:], broken())

	m.now["y"] = &fleet.Node{Identity: fleet.Identity{Name: "y"}, Ready: true, Allocatable: m.now["b"].Allocatable.DeepCopy()}
	m.offer("y", fleet.GPUResource, 0)
	assert.Len(t, broken(), 1, "back from a reboot, before its device plugin")
	m.offer("y", fleet.GPUResource, 3)
	assert.Len(t, broken(), 2)
}

func TestADeadRunnersFailureIsRestored(t *testing.T) {
	gang := func(node string, causes ...cause.Cause) results.Gang {
		gang := results.Gang{Rack: "r1", Nodes: []string{node}}
		gang.Judge(causes...)
		return gang
	}
	id, stub, crash := results.AttemptID{Step: "nccl", Number: 1}, cause.New(cause.RunnerLost, "gone"), cause.New(cause.Crashed, "died")
	run := &results.Run{Attempts: []results.Attempt{{AttemptID: id, Gangs: []results.Gang{gang("a", stub), gang("b", stub), gang("c")}}}}

	assert.Nil(t, restoreFailures(run, id, []results.Gang{gang("b"), gang("c", crash)}), "neither a pass nor what was stored")
	assert.Equal(t, []results.Gang{gang("a", crash), gang("b", stub), gang("c")}, restoreFailures(run, id, []results.Gang{gang("a", crash)}).Gangs)
}

func TestATeardownAnswersForTheLatestRunThatHasEnded(t *testing.T) {
	leak := func(uid string) results.Header {
		return results.Header{ID: results.ID{UID: uid}, Outline: plan.Outline{Teardown: []string{"down"}}, Environment: results.Environment{Generation: 1}}
	}
	headers := []results.Header{leak("deleted"), leak("ended"), leak("running"), {ID: results.ID{UID: "clean"}}}
	assert.Equal(t, "ended", latestLeak(headers, map[string]bool{"ended": false, "running": true}).UID)
	assert.Zero(t, latestLeak(headers[2:], map[string]bool{"running": true}))
}

func TestARetryStrategyForAllTemplatesIsFound(t *testing.T) {
	for text, want := range map[string]bool{
		`{"spec": {"templates": [{"retryStrategy": {}}], "templateDefaults": {}}}`:                false,
		`{"spec": {"retryStrategy": {}}}`:                                                         true,
		`{"status": {"storedWorkflowTemplateSpec": {"retryStrategy": {"limit": 1}}}}`:             true,
		`{"status": {"storedWorkflowTemplateSpec": {"templateDefaults": {"retryStrategy": {}}}}}`: true,
	} {
		var read workflow
		require.NoError(t, json.Unmarshal([]byte(text), &read))
		assert.Equal(t, want, read.retriesEverything(), text)
	}
}
