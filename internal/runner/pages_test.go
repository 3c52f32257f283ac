package runner

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
)

const inEveryScope = `
checks:
  - {name: alone, scope: node, command: [x]}
  - {name: together, scope: rack, command: [x], minNodes: 2}
  - {name: across, scope: fleet, command: [x], minNodes: 2}`

func TestARowSaysTheOutcome(t *testing.T) {
	staged(t, inEveryScope, func(s *stage) {
		assert.Equal(s.t, "passed on 4 nodes", s.submit().Outcome())
		assert.Equal(s.t, "partial: passed on 1 node", s.submit(plan.EnvChecks, "alone", plan.EnvNodes, "n1").Outcome())
		assert.Equal(s.t, "could not test: too few nodes (partial)", s.submit(plan.EnvNodes, "n1").Outcome())
		assert.Equal(s.t, "could not test: refused as submitted", s.submit(plan.EnvChecks, "alon").Outcome())

		s.act = func(j job, node string) *agent.Result { return failIf(j.step == "alone" && node == "n3", node) }
		assert.Equal(s.t, "1 bad node: n3", s.submit().Outcome())
		s.act = pass
		assert.Equal(s.t, "1 bad node: n3 (partial)", s.submit(plan.EnvChecks, "together").Outcome(), "a tray that an earlier run found")
	})
}

func TestAMistypedNameGetsTheNearestAndNoCommand(t *testing.T) {
	staged(t, inEveryScope, func(s *stage) {
		for variable, want := range map[string]string{
			plan.EnvNodes:  "has no node m3; the nearest to m3: n3, n1, n2",
			plan.EnvRacks:  "has no rack m3; the nearest to m3: r1, r2",
			plan.EnvChecks: `"m3" is not a check of this recipe`,
		} {
			r := s.submit(variable, "m3")
			s.is(r, results.RunError, want)
			assert.Empty(s.t, r.Commands, variable)
		}
	})
}

func TestAdviceAfterTooFewNodesWorks(t *testing.T) {
	staged(t, inEveryScope, func(s *stage) {
		r := s.submit(plan.EnvNodes, "n3")
		s.is(r, results.RunError, "minNodes is 2; name more nodes")
		assert.Equal(s.t, []string{"-p checks=together -p racks=r2", "-p checks=across"}, advisedParameters(r))
		s.is(s.submit(plan.EnvChecks, "together", plan.EnvRacks, "r2"), results.RunPassed)
		s.is(s.submit(plan.EnvChecks, "across"), results.RunPassed)
	})
	staged(t, onOneNode+"\nchecks: [{name: together, scope: rack, command: [x], minNodes: 2}]", func(s *stage) {
		for _, r := range []*report.Report{s.submit(), s.submit(plan.EnvRacks, "r1")} {
			s.is(r, results.RunError, "minNodes is 2")
			assert.Empty(s.t, r.Commands, "the rack has no more nodes")
			assert.NotContains(s.t, r.Text(), "name more nodes")
		}
	})
}

func TestAdviceForOneBadNodeFitsTheChecksThatWereNotReached(t *testing.T) {
	const alone = "\nchecks:\n  - {name: alone, scope: node, command: [x]}\n  - "
	for next, want := range map[string]string{
		"{name: together, scope: rack, command: [x], minNodes: 2, needs: [alone]}": "-p racks=r2",
		"{name: across, scope: fleet, command: [x], minNodes: 2, skip: not here}":  "-p nodes=n3",
	} {
		staged(t, alone+next, func(s *stage) {
			s.act = func(_ job, node string) *agent.Result { return failIf(true, node) }
			advised := advisedParameters(s.submit(plan.EnvNodes, "n3"))
			assert.Equal(s.t, want, advised[len(advised)-1], next)
		})
	}
}

func TestRetryOfAFleetCheckAloneCanPass(t *testing.T) {
	staged(t, inEveryScope, func(s *stage) {
		s.act = func(j job, node string) *agent.Result { return failIf(j.step == "across", node) }
		s.is(s.submit(), results.RunFailed, "argo retry")
		s.act = pass
		s.is(s.retry(), results.RunPassed)
	})
}

func TestAStepAsTheEntrypointDoesNothing(t *testing.T) {
	staged(t, `
setup: [{name: up, image: tools:1, command: [x]}]
teardown: [{name: down, image: tools:1, command: [x]}]
checks: [{name: gate, scope: once, command: [x]}, {name: alone, scope: node, command: [x]}]`, func(s *stage) {
		s.act = func(j job, _ string) *agent.Result {
			assert.Fail(s.t, "a workload ran", "%s, with the entrypoint %s", j.step, s.entrypoint)
			return &agent.Result{}
		}
		for role, steps := range map[plan.Role][]plan.Step{plan.RoleSetup: s.plan.Setup, plan.RoleCheck: s.plan.Checks, plan.RoleTeardown: s.plan.Teardown} {
			for _, step := range steps {
				s.entrypoint, s.endings = role.Template(step.Name), map[string]ending{}
				s.run = results.ID{Name: s.entrypoint, UID: s.entrypoint, Recipe: "trial"}
				s.putWorkflow(false)
				s.pod(role, s.plan.StepTask(role, step), "first")
				s.pod(plan.RoleVerdict, s.plan.FrameTask(plan.RoleVerdict), "verdict")
				assert.Contains(s.t, s.endings["verdict"].message, "Entrypoint")
				s.pod(role, s.plan.StepTask(role, step), "after Retry")
				assert.Equal(s.t, s.endings["first"], s.endings["after Retry"], s.entrypoint)
			}
		}
	})
}

func advisedParameters(r *report.Report) (parameters []string) {
	for _, command := range r.Commands {
		_, after, _ := strings.Cut(command.Line, "workflowtemplate/trial ")
		parameters = append(parameters, after)
	}
	return parameters
}

func TestOnlyMainAndTeardownAreEntrypoints(t *testing.T) {
	for entrypoint, want := range map[string]string{
		"": "", "main": "", plan.TeardownEntrypoint: "",
		"check-nccl": "put nccl in the field checks", "discover": "discover is a part of a run", "setup-up": "setup-up is a part of a run",
		"teardown-down": "to tear down, pick teardown-only",
	} {
		var w workflow
		if w.Status.StoredSpec.Entrypoint = entrypoint; want == "" {
			assert.NoError(t, w.wrongEntrypoint(), entrypoint)
		} else {
			assert.ErrorContains(t, w.wrongEntrypoint(), want)
		}
	}
}

func TestCaptions(t *testing.T) {
	var nodes map[string]workflowNode
	require.NoError(t, json.Unmarshal([]byte(`{
		"root": {"type": "DAG", "templateName": "main", "phase": "Failed"},
		"rack": {"type": "DAG", "templateName": "rack", "phase": "Failed", "inputs": {"parameters": [{"name": "lane", "value": "A1+1"}]}},
		"later": {"type": "Retry", "templateName": "check-two", "boundaryID": "rack", "phase": "Failed", "children": ["c"]},
		"retry": {"type": "Retry", "templateName": "check-one", "boundaryID": "rack", "phase": "Failed", "children": ["a", "b"]},
		"a": {"type": "Pod", "templateName": "check-one", "phase": "Error", "message": "pod deleted"},
		"b": {"type": "Pod", "templateName": "check-one", "phase": "Failed", "message": "main: Error (exit code 1): Xid 48"},
		"c": {"type": "Pod", "templateName": "check-two", "phase": "Failed", "message": "it needs one"},
		"memoized": {"type": "Skipped", "templateName": "check-one", "phase": "Skipped", "message": "original pod: x"},
		"skipped": {"type": "Skipped", "templateName": "check-three", "phase": "Skipped"},
		"exit": {"type": "Steps", "templateName": "finish", "phase": "Running"}}`), &nodes))
	run := &results.Run{Lanes: []fleet.Lane{{Name: "A1+1", Racks: []fleet.Rack{{Name: "A1"}, {Name: "A2"}}}}}
	run.Header.Outline.Checks = []plan.Summary{{Name: "one"}, {Name: "two"}, {Name: "three", Skip: "no NVLink"}}

	got := map[string]string{}
	for _, each := range captionsOf(nodes, run, "1 bad tray") {
		got[strings.TrimPrefix(each.Path, "/status/nodes/")] = each.Value
	}
	assert.Equal(t, map[string]string{
		"root/message": "1 bad tray", "rack/displayName": "1: A1 and 1 more", "rack/message": "one: Xid 48",
		"retry/message": "Xid 48", "later/message": "it needs one", "skipped/message": "no NVLink",
	}, got)
}

func TestASummaryEndsWithAWholeLine(t *testing.T) {
	summary := summaryOf(strings.Repeat("tray-07 is bad\n", 1000))
	assert.Less(t, len(summary), summaryBytes+100)
	assert.True(t, strings.HasSuffix(summary, "is bad\nThe log of this step has the rest."), summary)
}
