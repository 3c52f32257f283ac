package runner

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report/certificate"
	"github.com/seatrial/seatrial/internal/results/store"
)

// judgeByName asks the cluster too, as certify does when it is given names.
func (s *site) judgeByName() *certificate.Document {
	s.t.Helper()
	document, err := certificate.Of(s.runs, func(string) (now certificate.Now, err error) {
		if now.Records, err = s.store.Trays(s.t.Context(), store.Brief); err == nil {
			now.Nodes, err = live.List(s.t.Context(), s.api.Cluster, nil)
		}
		return now, err
	})
	require.NoError(s.t, err)
	return document
}

func TestAQuarantinedTrayIsNotCertified(t *testing.T) {
	onSite(t, accepted, func(s *site) {
		s.run()
		s.changeNode("n3", func(node *corev1.Node) {
			node.Spec.Taints = []corev1.Taint{{Key: fleet.QuarantineTaint, Value: "other", Effect: corev1.TaintEffectNoSchedule}}
		})
		s.says(s.judgeByName(), false, "1 of 4 trays", "n3\n  it is quarantined now")
	})
}

func TestARecordedSwapCountsThoughALaterRunMissedIt(t *testing.T) {
	for name, swap := range map[string]func(*site){"a GPU": func(s *site) { s.gpu["n3"] = "-new" }, "a NIC": func(s *site) { s.nic["n3"] = "-new" }} {
		t.Run(name, func(t *testing.T) {
			onSite(t, accepted, func(s *site) {
				s.run()
				swap(s)
				s.run(plan.EnvChecks, "look")
				s.blind = true
				s.run(plan.EnvChecks, "look")
				s.runs = slices.Delete(s.runs, 1, 2)
				refusal := s.says(s.judgeByName(), false, "n3: "+allOfThose+"\n  its record has new hardware", "from run trial-2")
				s.blind = false
				s.obey(refusal)
				s.says(s.judgeByName(), true, "replaced by")
			})
		})
	}
}

func TestAnEarlierNightlyIsNotTheAcceptanceRun(t *testing.T) {
	onSite(t, accepted, func(s *site) {
		s.runOther("nightly", "\nschedule: {cron: 0 2 * * *}"+anotherCheck)
		s.run()
		s.replaceTray("n3")
		s.runOther("nightly", "\nschedule: {cron: 0 2 * * *}"+anotherCheck)
		s.refuses("NOT CERTIFIED  trial-2", "n3: "+allOfThose)
	})
}

func TestAToolThatSkipsDoesNotAnswerAFailure(t *testing.T) {
	onSite(t, accepted, func(s *site) {
		s.act = func(j job, node string) *agent.Result {
			result := s.perform(j, node)
			if j.step == "look" && (node == "n1" || s.gpu[node] != "") {
				result.Skipped = "no such device"
			}
			return result
		}
		s.run()
		s.certifies("on n1: look did not apply")
		s.broken["n3"] = "look"
		s.run(plan.EnvChecks, "look")
		s.replaceTray("n3")
		s.run()
		s.refuses("1 of 4 trays", "n3: look\n", "its tool skipped it")
	})
}

func TestSmallerGangsAndUncomparedSpeedsDoNotCount(t *testing.T) {
	onSite(t, "\nchecks: ["+burnCheck+"]", func(s *site) {
		s.run()
		s.replaceTray("n3")
		s.speed["n3"] = 60
		s.runOther("repair", "\nchecks: ["+strings.Replace(burnCheck, "compare: {speed: higher}", "repeat: 2", 1)+"]", plan.EnvNodes, "n3")
		s.refuses("it did not compare speed")
	})
	const spec = "\nchecks: [{name: links, scope: rack, nodesPerJob: 4, command: [links]}]"
	onSite(t, spec, func(s *site) {
		s.addNode("n5", "r2")
		s.addNode("n6", "r2")
		s.run()
		s.replaceTray("n3")
		s.runOther("repair", strings.Replace(spec, "4", "2", 1), plan.EnvRacks, "r2")
		s.obey(s.refuses("it had nodesPerJob 2, where the acceptance run has 4"))
		s.certifies()
	})
}

func TestACheckThatTheAcceptanceRunNeverReachedKeepsItsTerms(t *testing.T) {
	onSite(t, loadEachNode, func(s *site) {
		s.run()
		s.runs[0].Attempts, s.runs[0].Ending.Attempts = nil, 0 // as if it was stopped after discovery
		s.runOther("repair", loadEachNode, plan.EnvChecks, "load")
		s.refuses("load\n  its pass in run trial-2 does not count", "only its own recipe")
		s.run(plan.EnvNodes, "n1")
		s.certifies()

		// A catalog check's Rigor is the same with any image.
		s.replaceTray("n3")
		s.run(plan.EnvNodes, "n3", plan.EnvChecks, "load")
		for _, attempt := range s.runs[3].Attempts {
			attempt.Terms.Image = "tools:2"
		}
		s.refuses("it had the image tools:2")
	})
}

func TestTheCommandToFinishARunNamesItsController(t *testing.T) {
	onSite(t, accepted, func(s *site) {
		s.run()
		s.runs[0].Ending, s.runs[0].Header.Outline.InstanceID = nil, "gpu"
		s.refuses(" --instanceid gpu trial-1")
	})
}
