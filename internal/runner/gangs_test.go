package runner

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// newChooser has racks r1 (a, b, c) and r2 (d, e, f), all of which have passed the node check "trays".
func newChooser(scope plan.Scope) *gangChooser {
	m := &gangChooser{
		step:   &plan.Step{Summary: plan.Summary{Name: "this", Scope: scope, MinNodes: 2, GPUsPerNode: 4}},
		run:    &results.Run{Survey: &fleet.Survey{}, Lanes: []fleet.Lane{{}}},
		ledger: results.NewLedger(nil), now: map[string]*fleet.Node{},
	}
	m.run.Header.Outline.Checks = []plan.Summary{{Name: "trays", Scope: plan.ScopeNode}}
	for i, names := range []string{"abc", "def"} {
		rack := fleet.Rack{Name: fmt.Sprint("r", i+1), Clique: names}
		for name := range strings.SplitSeq(names, "") {
			m.now[name] = &fleet.Node{Identity: fleet.Identity{Name: name, UID: name}, Ready: true, Allocatable: corev1.ResourceList{}}
			m.offer(name, fleet.GPUResource, 4)
			rack.Nodes = append(rack.Nodes, m.now[name].Identity)
		}
		m.run.Lanes[0].Racks = append(m.run.Lanes[0].Racks, rack)
	}
	m.record("trays", "abcdef", results.Passed)
	return m
}

func (m *gangChooser) offer(node string, name corev1.ResourceName, count int64) {
	m.now[node].Allocatable[name] = *resource.NewQuantity(count, resource.DecimalSI)
}

func (m *gangChooser) record(step, nodes string, verdict results.Verdict, causes ...cause.Cause) {
	gang := results.Gang{Nodes: strings.Split(nodes, "")}
	gang.Settle(verdict, causes...)
	m.run.Attempts = append(m.run.Attempts, results.Attempt{AttemptID: results.AttemptID{Step: step}, Finished: time.Unix(1, 0), Gangs: []results.Gang{gang}})
	m.ledger = results.NewLedger(m.run.Attempts)
}

func TestWhichGangsRun(t *testing.T) {
	needsTrays := func(m *gangChooser) { m.step.Needs = []string{"trays"} }
	for name, test := range map[string]struct {
		scope  plan.Scope
		change func(*gangChooser)
		want   string
	}{
		"node":                                {plan.ScopeNode, func(*gangChooser) {}, "a b c d e f"},
		"rack":                                {plan.ScopeRack, func(*gangChooser) {}, "abc def"},
		"fleet":                               {plan.ScopeFleet, func(*gangChooser) {}, "abcdef"},
		"a remainder is a gang":               {plan.ScopeFleet, func(m *gangChooser) { m.step.NodesPerJob = 4 }, "abcd ef"},
		"a lone remainder joins the last":     {plan.ScopeRack, func(m *gangChooser) { m.step.NodesPerJob = 2 }, "abc def"},
		"without needs nothing stops":         {plan.ScopeRack, func(m *gangChooser) { m.record("trays", "b", results.Failed) }, "abc def"},
		"a fleet check leaves out a bad tray": {plan.ScopeFleet, func(m *gangChooser) { m.record("trays", "b", results.Error) }, "acdef b:not evaluated"},
		"needs hold per node":                 {plan.ScopeRack, func(m *gangChooser) { needsTrays(m); m.record("trays", "b", results.Failed) }, "ac def b:not evaluated"},
		"too few remain": {plan.ScopeRack, func(m *gangChooser) { needsTrays(m); m.record("trays", "ab", results.Failed) },
			"def ab:not evaluated c:not evaluated"},
		"a need that the run did not select": {plan.ScopeRack, func(m *gangChooser) {
			needsTrays(m)
			m.ledger, m.run.Header.Parameters.Checks = results.NewLedger(nil), []string{"this"}
		}, "abc def"},
		"a busy rack counts against coverage": {plan.ScopeRack, func(m *gangChooser) { m.now["a"].Occupant, m.now["b"].Occupant = "x", "x" },
			"def ab:left out c:left out"},
		"a gang that cannot be split evenly": {plan.ScopeRack, func(m *gangChooser) { m.step.GPUsPerNode, m.step.Demands.TensorParallel = 4, 8 },
			"abc:not evaluated def:not evaluated"},
		"what passed is not repeated":       {plan.ScopeNode, func(m *gangChooser) { m.record("this", "abcde", results.Passed) }, "f"},
		"a repaired tray reruns its gang":   {plan.ScopeRack, func(m *gangChooser) { m.record("this", "acdef", results.Passed) }, "abc"},
		"a swapped tray inherits nothing":   {plan.ScopeNode, func(m *gangChooser) { m.record("this", "abcdef", results.Passed); m.now["b"].Machine = "new" }, "b:not evaluated"},
		"a node that went away":             {plan.ScopeRack, func(m *gangChooser) { delete(m.now, "a"); m.now["d"].Ready = false }, "bc ef a:not evaluated d:not evaluated"},
		"a tray that lost a GPU has failed": {plan.ScopeRack, func(m *gangChooser) { m.offer("a", fleet.GPUResource, 3); m.now["a"].Occupant = "x" }, "bc def a:failed"},
		"its mates are not called busy": {plan.ScopeRack, func(m *gangChooser) { m.offer("a", fleet.GPUResource, 3); m.offer("b", fleet.GPUResource, 3) },
			"def a:failed b:failed c:not evaluated"},
		"NotReady for ten minutes": {plan.ScopeRack, func(m *gangChooser) { m.now["a"].Ready, m.now["a"].NotReadyFor = false, 10*time.Minute }, "bc def a:failed"},
		"a tray that lost a rail": {plan.ScopeNode, func(m *gangChooser) {
			m.run.Survey.NICs = map[string]fleet.NIC{"this": {Resource: "rdma/ib", PerNode: 1}}
			for node := range strings.SplitSeq("abcdf", "") {
				m.offer(node, "rdma/ib", 1)
			}
		}, "a b c d f e:failed"},
		"RDMA without a NIC loads nothing": {plan.ScopeRack, func(m *gangChooser) { m.step.Demands.RDMA.Used = plan.ReachAlways }, "abc:error def:error"},
		"one rack is left to cross":        {plan.ScopeFleet, func(m *gangChooser) { m.record("trays", "abc", results.Failed) }, "abc:not evaluated def:not evaluated"},
		"one rack is free to cross":        {plan.ScopeFleet, func(m *gangChooser) { m.record("trays", "abc", results.LeftOut) }, "abc:left out def:skipped"},
		"a site of one rack":               {plan.ScopeFleet, func(m *gangChooser) { m.run.Lanes[0].Racks = m.run.Lanes[0].Racks[:1] }, "abc"},
		"a Retry of a failure goes on past an error": {plan.ScopeNode, func(m *gangChooser) {
			m.keepFailures = true
			m.record("this", "abcdef", results.Failed, cause.New(cause.Crashed, "died"))
			m.record("this", "f", results.Error)
		}, "f"},
		"retrying an error leaves a failure be": {plan.ScopeNode, func(m *gangChooser) {
			m.keepFailures = true
			m.record("this", "abcde", results.Failed)
			m.record("this", "f", results.Error)
		}, "f"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newChooser(test.scope)
			test.change(m)
			toRun, settled := m.gangs()
			var got []string
			for _, gang := range toRun {
				got = append(got, strings.Join(gang.Nodes, ""))
			}
			for _, gang := range settled {
				got = append(got, strings.Join(gang.Nodes, "")+":"+string(gang.Verdict))
			}
			assert.Equal(t, test.want, strings.Join(got, " "))
		})
	}
}

func TestExitCodeFollowsTheWorstNode(t *testing.T) {
	m := newChooser(plan.ScopeNode)
	trays := m.run.Header.Outline.Checks[0]
	assert.Equal(t, plan.ExitFinal, standing(m.run, plan.RoleCheck, m.step.Summary).code, "nothing is recorded")
	for _, step := range []struct {
		node    string
		verdict results.Verdict
		code    int
	}{
		{"a", results.LeftOut, plan.ExitPassed},
		{"b", results.NotEvaluated, plan.ExitFinal},
		{"c", results.Failed, plan.ExitFailed},
		{"c", results.LeftOut, plan.ExitFailed},
		{"d", results.Error, plan.ExitError},
	} {
		m.record("trays", step.node, step.verdict)
		assert.Equal(t, step.code, standing(m.run, plan.RoleCheck, trays).code, "%s %s", step.node, step.verdict)
	}
	assert.Equal(t, "(1 of 3) failed: c", standing(m.run, plan.RoleCheck, trays).message)
}

func TestParameters(t *testing.T) {
	outline := plan.Outline{Checks: []plan.Summary{{Name: "one"}, {Name: "two"}}}
	read := func(env map[string]string) (results.Parameters, error) {
		return readParameters(func(name string) string { return env[name] }, outline)
	}
	got, err := read(map[string]string{plan.EnvChecks: " two, one,two ", plan.EnvNodes: "a\nb", plan.EnvIncludeCordoned: "True"})
	require.NoError(t, err)
	assert.Equal(t, results.Parameters{Checks: []string{"one", "two"}, Narrowing: fleet.Narrowing{Nodes: []string{"a", "b"}, IncludeCordoned: true}}, got)

	_, err = read(map[string]string{plan.EnvChecks: "three", plan.EnvRacks: "r1;r2", plan.EnvKeepEnvironment: "yes"})
	assert.EqualError(t, err, `parameter checks: "three" is not a check of this recipe, which has one, two
parameter racks: "r1;r2" cannot be the name of a rack; give names separated by commas
parameter keep-environment: "yes" is neither true nor false`)
}
