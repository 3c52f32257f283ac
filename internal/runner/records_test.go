package runner

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/report/webhook"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

const nightlySpec = `
target: {idleOnly: true, minCoverage: 25%}
checks:
  - {name: burn, scope: node, command: [burn]}
  - {name: after, scope: node, needs: [burn], command: [after]}
  - {name: gang, scope: rack, command: [gang]}`

// breaks gives a node a fault of its GPU's memory in one check.
func (s *stage) breaks(bad, check string) {
	s.act = func(j job, node string) *agent.Result { return witnessing(node, node == bad && j.step == check) }
}

func (s *stage) nextNight(parameters ...string) *report.Report {
	time.Sleep(24 * time.Hour)
	return s.submit(parameters...)
}

// busyNight has a tenant on a node for one run.
func (s *stage) busyNight(node string) *report.Report {
	const namespace = "tenant"
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "job", Namespace: namespace}, Spec: corev1.PodSpec{NodeName: node, ResourceClaims: []corev1.PodResourceClaim{{}}}}
	require.NoError(s.t, s.api.Typed.Tracker().Add(pod))
	defer func() {
		require.NoError(s.t, s.api.CoreV1().Pods(namespace).Delete(s.t.Context(), pod.Name, metav1.DeleteOptions{}))
	}()
	return s.nextNight()
}

func (s *stage) taintAsQuarantined(node string) {
	s.changeNode(node, func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: fleet.QuarantineTaint, Effect: corev1.TaintEffectNoSchedule}}
	})
}

func (s *stage) recordOf(node string) *record.Tray {
	records, err := s.store.StoredTrays(s.t.Context(), store.Whole)
	require.NoError(s.t, err)
	require.Contains(s.t, records.ByNode(""), node)
	return records.ByNode("")[node]
}

// removeStored deletes the ConfigMaps that a selector matches.
func (s *stage) removeStored(selector string) {
	configMaps := s.api.CoreV1().ConfigMaps(fakeapi.Namespace)
	list, err := configMaps.List(s.t.Context(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(s.t, err)
	require.NotEmpty(s.t, list.Items)
	for _, object := range list.Items {
		require.NoError(s.t, configMaps.Delete(s.t.Context(), object.Name, metav1.DeleteOptions{}))
	}
}

func TestABadTrayIsNotForgotten(t *testing.T) {
	staged(t, nightlySpec, func(s *stage) {
		s.breaks("n3", "burn")
		first := s.submit()
		s.is(first, results.RunFailed, ": 1 bad tray;")
		assert.Empty(t, first.KnownBad, "the run's own findings tell of it")

		busy := s.busyNight("n3")
		s.is(busy, results.RunFailed, "1 known bad tray", "n3   rack r2, slot 3, bad since 2000-01-01, still in service", "burn of run trial-1 on 2000-01-01: Xid 48",
			"kubectl cordon n3", "Then: argo submit -n test --from workflowtemplate/trial -p checks=burn -p nodes=n3 -p include-cordoned=true")
		assert.Contains(t, s.endings["verdict"].message, "n3")

		s.changeNode("n3", func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "nvidia.com/gpu", Effect: corev1.TaintEffectNoSchedule}}
		})
		s.is(s.busyNight("n3"), results.RunFailed, "still in service")

		s.changeNode("n3", func(n *corev1.Node) { n.Spec.Taints, n.Spec.Unschedulable = nil, true })
		cordoned := s.nextNight()
		s.is(cordoned, results.RunPassed, "bad since 2000-01-01, cordoned")
		for _, r := range []*report.Report{busy, cordoned} {
			for _, format := range []string{export.Text, export.JSON, export.HTML, export.Markdown, export.JUnit, export.CTRF} {
				var out strings.Builder
				require.NoError(t, export.Write(&out, format, export.Document{Report: r, Excerpts: report.NewExcerpts(r)}))
				assert.Contains(t, out.String(), "Xid 48", format)
				assert.Regexp(t, `since(": ")? ?2000-01-01`, out.String(), format)
			}
			summary := webhook.Summarize(r)
			assert.Contains(t, summary.Text, "bad since 2000-01-01")
			assert.Len(t, summary.KnownBad, 1)
			count, _ := r.CountBadTrays()
			assert.Equal(t, 1, count)
		}

		s.breaks("", "")
		s.is(s.nextNight(plan.EnvChecks, "after", plan.EnvNodes, "n3", plan.EnvIncludeCordoned, "true"), results.RunFailed, "bad since")
		s.is(s.nextNight(plan.EnvNodes, "n1,n2"), results.RunPassed, "bad since")
		cleared := s.nextNight(plan.EnvChecks, "burn", plan.EnvNodes, "n3", plan.EnvIncludeCordoned, "true")
		s.is(cleared, results.RunPassed)
		assert.Empty(t, cleared.KnownBad)
		assert.Equal(t, record.ByPass, s.recordOf("n3").Closed[0].How)
		assert.Equal(t, results.RunFailed, report.Of(s.storedRun("trial-2")).Verdict, "a run keeps its verdict")
	})
}

func (s *stage) storedRun(name string) *results.Run {
	run, err := s.store.Load(s.t.Context(), name)
	require.NoError(s.t, err)
	return run
}

func TestAQuarantinedTrayThatFailsAgainLeavesANightlyGreen(t *testing.T) {
	staged(t, strings.Replace(nightlySpec, "minCoverage: 25%", "testedWithin: 30h", 1), func(s *stage) {
		s.addNode("n5", "r2")
		s.breaks("n3", "burn")
		s.is(s.submit(), results.RunFailed)
		s.taintAsQuarantined("n3")

		for range 2 {
			r := s.nextNight()
			s.is(r, results.RunPassed, "1 known bad tray", "bad since 2000-01-01, quarantined", "Xid 48", "-p checks=burn -p nodes=n3")
			assert.Contains(t, s.tried("gang"), "n4n5 passed, n3 left out")
			assert.Equal(t, s.run.Name, s.recordOf("n3").Faults[0].Latest.Run)
			var junit strings.Builder
			require.NoError(t, export.Write(&junit, export.JUnit, export.Document{Report: r, Excerpts: report.NewExcerpts(r)}))
			assert.NotRegexp(t, "<failure|<error", junit.String())
		}
		s.is(s.nextNight(plan.EnvNodes, "n3,n4"), results.RunFailed, "1 bad tray")

		s.changeNode("n3", func(n *corev1.Node) {
			n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, LastTransitionTime: metav1.Now()}}
		})
		s.is(s.nextNight(), results.RunPassed, "not Ready")
		s.changeNode("n3", func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionTrue })

		s.act = func(j job, node string) *agent.Result {
			return witnessing(node, j.step == "burn" && node >= "n3" && node != "n5")
		}
		s.is(s.nextNight(), results.RunFailed, "1 bad tray, 1 known bad tray")

		s.breaks("", "")
		healed := s.nextNight()
		s.is(healed, results.RunPassed)
		assert.Empty(t, healed.KnownBad)
	})
}

func TestAnAcceptanceFailsAQuarantinedTray(t *testing.T) {
	staged(t, "\nchecks: [{name: burn, scope: node, loadsGPUs: true, command: [burn]}]", func(s *stage) {
		s.breaks("n3", "burn")
		s.submit()
		s.taintAsQuarantined("n3")
		s.is(s.nextNight(), results.RunFailed, "bad since 2000-01-01, quarantined")
		s.breaks("", "")
		s.is(s.retry(), results.RunPassed)
		assert.Equal(t, record.Good, s.recordOf("n3").Standing())
	})
}

func TestAPassOnASecondChanceAnswersNoOlderFault(t *testing.T) {
	staged(t, "\nchecks: [{name: burn, scope: node, retryOn: [error, failed], command: [burn]}]", func(s *stage) {
		s.breaks("n3", "burn")
		s.submit()
		s.act = func(j job, node string) *agent.Result { return witnessing(node, node == "n3" && j.attempt == 1) }
		s.is(s.nextNight(), results.RunFailed, "1 known bad tray")
		s.is(s.retry(), results.RunFailed, "1 known bad tray")
		s.breaks("", "")
		s.is(s.nextNight(), results.RunPassed)
	})
}

func TestATrayThatHasLeftOrWasReplacedKeepsNoRunRed(t *testing.T) {
	staged(t, nightlySpec, func(s *stage) {
		install := func(node, machine string) {
			s.changeNode(node, func(n *corev1.Node) { n.Status.NodeInfo.SystemUUID = machine })
		}
		install("n3", "bad")
		s.breaks("n3", "burn")
		s.submit()
		s.breaks("", "")

		install("n3", "spare")
		s.is(s.busyNight("n3"), results.RunPassed)
		assert.Equal(t, record.Unproven, s.recordOf("n3").Standing())

		s.addNode("n9", "r1")
		install("n9", "bad")
		s.act = pass
		s.is(s.busyNight("n9"), results.RunFailed, "n9   rack r1", "Xid 48")

		require.NoError(t, s.api.CoreV1().Nodes().Delete(s.t.Context(), "n9", metav1.DeleteOptions{}))
		r := s.nextNight()
		s.is(r, results.RunPassed)
		assert.Empty(t, r.KnownBad)
	})
}

func TestARunThatWasTerminatedOrPredatesTheRecordsIsTakenInOnce(t *testing.T) {
	staged(t, "\nresults: {keepRuns: 1}"+nightlySpec, func(s *stage) {
		s.breaks("n3", "burn")
		s.submit()
		s.removeStored("seatrial.dev/record in (trays,recorded)")
		records, err := s.store.Trays(s.t.Context(), store.Brief)
		require.NoError(t, err)
		assert.Equal(t, record.Bad, records.ByNode("")["n3"].Standing(), "before any run has written a record")

		s.removeStored("seatrial.dev/record in (capture,ending,digest)")
		require.NoError(t, s.api.Untyped.Tracker().Delete(workflows, fakeapi.Namespace, s.run.Name))
		s.is(s.busyNight("n3"), results.RunFailed, "burn of run trial-1")
		unrecorded, err := s.store.UnrecordedRuns(s.t.Context())
		require.NoError(t, err)
		assert.Empty(t, unrecorded)

		_, err = s.store.Load(s.t.Context(), "trial-1")
		require.ErrorIs(t, err, store.ErrNoRun)
		s.is(s.busyNight("n3"), results.RunFailed, "burn of run trial-1")

		_, err = s.store.Dismiss(s.t.Context(), "n3", "gang", "a typo", time.Now())
		require.ErrorContains(t, err, `no open fault of check "gang", but of burn`)
		dismissed, err := s.store.Dismiss(s.t.Context(), "n3", "burn", "the check was wrong", time.Now())
		require.NoError(t, err)
		assert.Len(t, dismissed, 1)
		s.is(s.busyNight("n3"), results.RunPassed)
	})
}

func TestASpareIsNotBlamedForWhatDiscoveryFoundOfTheTrayBefore(t *testing.T) {
	staged(t, nightlySpec, func(s *stage) {
		install := func(machine string, ready corev1.ConditionStatus) {
			s.changeNode("n3", func(n *corev1.Node) {
				n.Status.NodeInfo.SystemUUID = machine
				n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.Now()}}
			})
		}
		install("dead", corev1.ConditionFalse)
		s.act = func(j job, node string) *agent.Result {
			install("spare", corev1.ConditionTrue)
			return pass(j, node)
		}
		s.is(s.nextNight(), results.RunFailed, "not Ready")
		assert.Equal(t, record.Unproven, s.recordOf("n3").Standing())
		s.is(s.busyNight("n3"), results.RunPassed)
	})
}

func TestAFaultOfATerminatedRunCanBeDismissed(t *testing.T) {
	staged(t, nightlySpec, func(s *stage) {
		s.breaks("n3", "burn")
		s.submit()
		s.removeStored("seatrial.dev/record in (trays,recorded,capture,ending,digest)")
		require.NoError(t, s.api.Untyped.Tracker().Delete(workflows, fakeapi.Namespace, s.run.Name))
		dismissed, err := s.store.Dismiss(s.t.Context(), "n3", "burn", "the check was wrong", time.Now())
		require.NoError(t, err)
		assert.Len(t, dismissed, 1)
		s.is(s.busyNight("n3"), results.RunPassed)
	})
}

func TestRecordsThatCannotBeReadOrWrittenKeepARunFromGreen(t *testing.T) {
	staged(t, "\nresults: {keepRuns: 1}"+nightlySpec, func(s *stage) {
		refuses := true
		s.api.Typed.PrependReactor("create", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
			name := action.(clienttesting.CreateAction).GetObject().(metav1.Object).GetName()
			return refuses && strings.HasPrefix(name, "seatrial-trays"), nil, apierrors.NewForbidden(corev1.Resource("configmaps"), name, errors.New("exceeded quota"))
		})
		s.breaks("n3", "burn")
		s.is(s.submit(), results.RunFailed, "exceeded quota")
		require.NoError(t, s.api.Untyped.Tracker().Delete(workflows, fakeapi.Namespace, s.run.Name))
		s.is(s.busyNight("n3"), results.RunError, "the trays' records are not up to date")
		refuses = false
		s.is(s.busyNight("n3"), results.RunFailed, "burn of run trial-1")

		configMaps := s.api.CoreV1().ConfigMaps(fakeapi.Namespace)
		page, err := configMaps.Get(s.t.Context(), "seatrial-trays-1", metav1.GetOptions{})
		require.NoError(t, err)
		page.BinaryData["record.json.gz"] = []byte("torn")
		_, err = configMaps.Update(s.t.Context(), page, metav1.UpdateOptions{})
		require.NoError(t, err)
		s.is(s.busyNight("n3"), results.RunError, "seatrial-trays-1 is damaged", "kubectl delete configmaps")
		assert.Contains(t, s.tried("burn"), "n1 passed", "the night is not lost")
	})
}

func TestANightlyTakesBadTraysAndTheLongestUntestedFirst(t *testing.T) {
	staged(t, "\ntarget: {idleOnly: true, minCoverage: 25%}\nchecks: [{name: burn, scope: node, maxConcurrent: 1, command: [burn]}]", func(s *stage) {
		s.submit()
		s.breaks("n4", "burn")
		s.busyNight("n2")
		s.addNode("n5", "r1")
		var order []string
		s.act = func(_ job, node string) *agent.Result {
			order = append(order, node)
			return witnessing(node, false)
		}
		s.is(s.nextNight(), results.RunPassed)
		assert.Equal(t, []string{"n4", "n5", "n2", "n1", "n3"}, order)
	})
}

func TestTheRackOfABadTrayStartsFirst(t *testing.T) {
	staged(t, nightlySpec, func(s *stage) {
		s.breaks("n3", "burn")
		s.submit()
		s.nextNight()
		assert.Equal(t, []string{"r2", "r1"}, fleet.LaneNames(s.stored().Lanes))
	})
}

func TestABadTrayIsNotBorrowed(t *testing.T) {
	staged(t, "\ntarget: {partners: 1}\nchecks: [{name: burn, scope: node, command: [burn]}]", func(s *stage) {
		s.addNode("n5", "r2")
		s.breaks("n3", "burn")
		s.submit(plan.EnvNodes, "n3")
		s.is(s.nextNight(plan.EnvNodes, "n5"), results.RunPassed, "1 known bad tray")
		assert.Equal(t, "n5 passed, n4 passed", s.tried("burn"))
	})
}

func TestAClusterThatTeardownRemovedStillFeedsTheRecords(t *testing.T) {
	staged(t, nightlySpec, func(s *stage) {
		s.breaks("n3", "burn")
		s.submit()
		s.removeStored("seatrial.dev/record=trays")
		run := s.stored()
		run.Header.Outline.Target.KubeconfigSecret = "gone"
		r := &runner{run: s.run, home: s.api.Cluster, store: s.store, out: &s.said}
		assert.Nil(t, r.remember(s.t.Context(), run))

		run.Header.Environment.TeardownBegan = true
		records := r.remember(s.t.Context(), run)
		require.NotNil(t, records)
		assert.Equal(t, record.Bad, records.ByNode("gone")["n3"].Standing())
	})
}
