package runner

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

const (
	quarantining = "\nresults: {quarantine: true, quarantineLimit: 100%}"
	loadEachNode = "\nchecks: [{name: load, scope: node, command: [load]}]"
)

// taintLog has each Event of a node, as "+n1" or "-n1", with the step that was running, and its time.
type taintLog struct {
	sync.Mutex
	entries []string
	times   []time.Time
}

func (l *taintLog) String() string {
	l.Lock()
	defer l.Unlock()
	return strings.Join(l.entries, ", ")
}

// stagedWithTaints is staged for an account that may quarantine.
func stagedWithTaints(t *testing.T, spec string, test func(*stage, *taintLog)) {
	t.Helper()
	staged(t, spec, func(s *stage) {
		log := &taintLog{}
		s.answerReviews(true)
		s.api.Typed.PrependReactor("create", "events", func(action clienttesting.Action) (bool, runtime.Object, error) {
			if event := action.(clienttesting.CreateAction).GetObject().(*corev1.Event); event.InvolvedObject.Kind == "Node" && !s.dead.Load() {
				log.Lock()
				defer log.Unlock()
				sign := map[string]string{corev1.EventTypeWarning: "+", corev1.EventTypeNormal: "-"}[event.Type]
				log.entries, log.times = append(log.entries, sign+event.InvolvedObject.Name+" in "+s.running), append(log.times, time.Now())
			}
			return false, nil, nil
		})
		test(s, log)
	})
}

func (s *stage) answerReviews(allowed bool) {
	s.api.Typed.PrependReactor("create", "selfsubjectaccessreviews", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, &authorizationv1.SelfSubjectAccessReview{Status: authorizationv1.SubjectAccessReviewStatus{Allowed: allowed}}, nil
	})
}

func (s *stage) quarantined() (names []string) {
	nodes, err := s.api.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	for _, node := range nodes.Items {
		if slices.ContainsFunc(node.Spec.Taints, fleet.IsQuarantine) {
			names = append(names, node.Name)
		}
	}
	return names
}

// showing gives some nodes a cause that the witness saw.
func showing(c cause.Cause, nodes ...string) func(job, string) *agent.Result {
	return func(_ job, node string) *agent.Result {
		result := witnessing(node, false)
		if slices.Contains(nodes, node) {
			result.Witness.Causes = cause.List{c}
		}
		return result
	}
}

func xid48On(bad string) func(job, string) *agent.Result {
	return func(_ job, node string) *agent.Result { return witnessing(node, node == bad) }
}

func TestWhoIsQuarantinedAndByWhichStep(t *testing.T) {
	crashOn := func(nodes ...string) func(job, string) *agent.Result {
		return func(_ job, node string) *agent.Result { return failIf(slices.Contains(nodes, node), node) }
	}
	farEnd := cause.New(cause.NVLinkFarEnd, "Xid 149").At(cause.Part{Kind: cause.NVLink, ID: "0/5"})
	for name, c := range map[string]struct {
		checks string
		act    func(job, string) *agent.Result
		want   string
	}{
		"an Xid":                         {loadEachNode, xid48On("n2"), "+n2 in load r1"},
		"an Xid in a gang, and no other": {"\nchecks: [{name: load, scope: fleet, command: [load]}]", xid48On("n3"), "+n3 in load"},
		"a crash beside a pass":          {loadEachNode, crashOn("n1"), "+n1 in load r1"},
		"a crash that all share":         {loadEachNode, crashOn("n1", "n2", "n3", "n4", "n5", "n6"), ""},
		"a suspect":                      {"\nchecks: [{name: load, scope: rack, command: [load]}]", crashOn("n1"), ""},
		"a culprit":                      {"\nchecks: [{name: load, scope: rack, isolate: true, command: [load]}]", crashOn("n4"), "+n4 in load r2"},
		"one tray's link":                {loadEachNode, showing(farEnd, "n1"), "+n1 in load r1"},
		"a switch":                       {loadEachNode, showing(farEnd, "n1", "n2"), ""},
		"a set-up cause":                 {loadEachNode, showing(cause.New(cause.DriverMismatch, "too old"), "n1"), ""},
		"a setting":                      {loadEachNode, showing(cause.New(cause.GPUMisconfigured, "ECC is off"), "n1"), ""},
		"an outlier": {"\nchecks: [{name: load, scope: node, parser: nccl, command: [load]}]", func(_ job, node string) *agent.Result {
			speed := map[bool]float64{false: 900, true: 700}[node == "n2"]
			return &agent.Result{Evidence: &evidence.Evidence{Seen: true, Complete: true, Metrics: map[string]float64{"busBandwidthGBps": speed}}}
		}, "+n2 in verdict"},
	} {
		t.Run(name, func(t *testing.T) {
			stagedWithTaints(t, quarantining+c.checks, func(s *stage, log *taintLog) {
				s.addNode("n5", "r2")
				s.addNode("n6", "r2")
				s.act = c.act
				r := s.submit()
				assert.False(s.t, r.Green())
				assert.Equal(s.t, c.want, log.String(), r.Text())
				if c.want != "" {
					assert.Equal(s.t, []string{c.want[1:3]}, s.quarantined())
					assert.Contains(s.t, r.Text(), "\nQuarantine\n  "+c.want[1:3]+": quarantined\n")
				}
			})
		})
	}
}

func TestATrayIsTaintedBeforeItsWorkloadIsRemoved(t *testing.T) {
	stagedWithTaints(t, quarantining+loadEachNode+onOneRack, func(s *stage, log *taintLog) {
		s.act = xid48On("n2")
		var atRemoval []string
		s.api.Typed.PrependReactor("delete", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
			sofar := log.String()
			log.Lock()
			defer log.Unlock()
			atRemoval = append(atRemoval, sofar)
			return false, nil, nil
		})
		s.submit()
		assert.Equal(s.t, []string{"+n2 in load r1", "+n2 in load r1"}, atRemoval)
	})
}

func TestABurnInQuarantinesInItsFirstHours(t *testing.T) {
	for name, c := range map[string]struct {
		result *agent.Result
		after  time.Duration
	}{"an Xid": {witnessing("n2", true), 0}, "a crash": {failIf(true, "n2"), settling}} {
		t.Run(name, func(t *testing.T) {
			stagedWithTaints(t, quarantining+burnIn, func(s *stage, log *taintLog) {
				var failed time.Time
				begun := hourly(s, func(node string, round int, result *agent.Result) {
					if node == "n2" && round == 3 {
						*result, failed = *c.result, time.Now()
					}
				})
				s.submit()
				require.Equal(s.t, "+n2 in soak r1", log.String())
				assert.WithinDuration(s.t, failed.Add(c.after), log.times[0], 5*time.Second)
				assert.Equal(s.t, 48, begun("n1"))
			})
		})
	}
}

func TestATrayThatLaterEvidenceClearsIsLetGo(t *testing.T) {
	stagedWithTaints(t, quarantining+burnIn, func(s *stage, log *taintLog) {
		hourly(s, func(node string, round int, result *agent.Result) {
			if (node == "n2" && round == 2) || round == 4 {
				result.Witness.Causes = cause.List{cause.New(cause.NVLinkFarEnd, "Xid 149").At(cause.Part{Kind: cause.NVLink, ID: "0/5"})}
			}
		})
		s.is(s.submit(), results.RunFailed, "points at a switch")
		assert.Equal(s.t, "+n2 in soak r1, -n2 in soak r1", log.String())
		assert.Empty(s.t, s.quarantined())
	})
}

func TestAFaultThatOutlivesItsRunnerIsQuarantined(t *testing.T) {
	for retries, want := range map[string]string{"1": "+n2 in load r1", "0": "+n2 in capture"} {
		stagedWithTaints(t, quarantining+onOneRack+"\nchecks: [{name: load, scope: rack, retries: "+retries+", command: [load]}]", func(s *stage, log *taintLog) {
			s.act = func(j job, node string) *agent.Result {
				if j.attempt == 1 && node == "n1" {
					return nil
				}
				return witnessing(node, j.attempt == 1)
			}
			s.meanwhile = func(j job) {
				if j.attempt == 1 {
					s.kill()
				}
			}
			s.submit()
			assert.Equal(s.t, want, log.String())
		})
	}
}

func TestDiscoveryQuarantinesATrayThatHasLostAGPU(t *testing.T) {
	stagedWithTaints(t, quarantining+loadEachNode, func(s *stage, log *taintLog) {
		offer := func(node, gpus string) {
			s.changeNode(node, func(n *corev1.Node) { n.Status.Allocatable[fleet.GPUResource] = resource.MustParse(gpus) })
		}
		offer("n1", "3")
		offer("n3", "0") // the taint would keep its device plugin away
		s.submit()
		assert.Equal(s.t, "+n1 in discover", log.String())
	})
}

func TestQuarantineStopsAtItsLimitAndSaysSo(t *testing.T) {
	stagedWithTaints(t, "\nresults: {quarantine: true}"+loadEachNode, func(s *stage, _ *taintLog) {
		s.act = func(_ job, node string) *agent.Result { return witnessing(node, node == "n2" || node == "n3") }
		r := s.submit()
		s.is(r, results.RunFailed, "n3: NOT quarantined, since quarantine stops at 1 of 4 nodes", "n2: quarantined")
		assert.Equal(s.t, []string{"n2"}, s.quarantined())
	})
}

func TestAMissingRightIsSaid(t *testing.T) {
	stagedWithTaints(t, quarantining+loadEachNode, func(s *stage, _ *taintLog) {
		s.act = xid48On("n2")
		s.api.Typed.PrependReactor("patch", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "n2", errors.New("no right"))
		})
		s.is(s.submit(), results.RunFailed, "n2 was not quarantined", "--set quarantine=true")

		s.answerReviews(false)
		s.is(s.submit(), results.RunError, "this run may not patch nodes, patch nodes/status, create events", "--set quarantine=true")
		assert.Equal(s.t, plan.ExitFinal, s.endings["discover"].code)
	})
}

// switchTo makes the next runs those of another recipe.
func (s *stage) switchTo(name, spec string) {
	recipe := "apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: " + name + "}\nspec:\n  defaults: {image: tools:1}" + strings.ReplaceAll(spec, "\n", "\n  ")
	compiled, err := generator.Compile(compile.Options{Platform: "onprem", GPU: "gb300"}, compile.Source{Name: name + ".yaml", Data: []byte(recipe)})
	require.NoError(s.t, err)
	s.plan = compiled.Recipes[0].Plan
}

const anotherCheck = "\nchecks: [{name: other, scope: node, loadsGPUs: true, command: [other]}]"

func TestOnlyAPassThatAnswersEveryFaultLiftsTheTaint(t *testing.T) {
	stagedWithTaints(t, quarantining+loadEachNode, func(s *stage, log *taintLog) {
		s.act = xid48On("n2")
		s.submit()

		s.act = xid48On("")
		s.switchTo("nightly", quarantining+anotherCheck)
		assert.Equal(s.t, &results.Quarantine{Held: []string{"n2"}}, s.submit().Quarantine)

		s.switchTo("repair", loadEachNode)
		assert.Nil(s.t, s.submit(plan.EnvNodes, "n1").Quarantine)
		s.is(s.submit(plan.EnvNodes, "n2"), results.RunPassed, "n2: no longer quarantined")
		assert.Equal(s.t, "+n2 in load r1, -n2 in verdict", log.String())
	})
}

func TestRetryLiftsTheTaintAndNeverSetsItForAnAnsweredFault(t *testing.T) {
	stagedWithTaints(t, quarantining+loadEachNode, func(s *stage, log *taintLog) {
		s.act = xid48On("n2")
		s.submit()
		s.act = xid48On("")
		s.is(s.retry(), results.RunPassed, "n2: no longer quarantined")

		s.act = xid48On("n3")
		s.submit()
		failed, succeeded := s.run, s.succeeded
		s.act = xid48On("")
		s.submit()
		s.run, s.succeeded = failed, succeeded
		s.is(s.retry(), results.RunPassed)
		assert.Equal(s.t, "+n2 in load r1, -n2 in verdict, +n3 in load r2, -n3 in verdict", log.String())
	})
}

func TestASwappedTrayIsLetGoOnceItPasses(t *testing.T) {
	stagedWithTaints(t, quarantining+loadEachNode, func(s *stage, _ *taintLog) {
		board := func(uuid string) { s.changeNode("n2", func(n *corev1.Node) { n.Status.NodeInfo.SystemUUID = uuid }) }
		board("old")
		s.act = xid48On("n2")
		s.submit()

		board("new")
		s.switchTo("repair", anotherCheck)
		s.act = func(_ job, node string) *agent.Result {
			return &agent.Result{Own: &agent.Fault{Cause: agent.Stopped, Node: node, Detail: "its pod was told to stop"}}
		}
		s.is(s.submit(plan.EnvNodes, "n2"), results.RunError, "n2: quarantined until a run passes")

		s.act = func(job, string) *agent.Result { return witnessing("n9", false) }
		s.is(s.submit(plan.EnvNodes, "n2"), results.RunPassed, "n2: no longer quarantined")
		assert.Empty(s.t, s.quarantined())
	})
}

// failThenReplace runs the recipe on a bad tray, and puts a healthy one in its place.
func (s *stage) failThenReplace(node string) {
	s.changeNode(node, func(n *corev1.Node) { n.Status.NodeInfo.SystemUUID = "old" })
	s.act = xid48On(node)
	s.submit()

	s.changeNode(node, func(n *corev1.Node) { n.Status.NodeInfo.SystemUUID = "new" })
	s.act = func(job, string) *agent.Result { return witnessing("n9", false) }
}

func TestAPassOfSomeChecksDoesNotLetANewTrayGo(t *testing.T) {
	const checks = "\nchecks: [{name: load, scope: node, loadsGPUs: true, command: [load]}, {name: disk, scope: node, command: [disk]}]"
	stagedWithTaints(t, quarantining+checks, func(s *stage, _ *taintLog) {
		s.failThenReplace("n2")
		s.is(s.submit(plan.EnvNodes, "n2", plan.EnvChecks, "disk"), results.RunPassed, "n2: quarantined until")
		s.is(s.submit(plan.EnvNodes, "n2", plan.EnvChecks, "load"), results.RunPassed, "n2: no longer quarantined")
	})
}

func TestARecipeThatLeavesTheGPUsIdleDoesNotLetANewTrayGo(t *testing.T) {
	stagedWithTaints(t, quarantining+loadEachNode, func(s *stage, _ *taintLog) {
		s.failThenReplace("n2")
		s.switchTo("space", "\nchecks: [{name: disk, scope: node, command: [disk]}]")
		s.is(s.submit(plan.EnvNodes, "n2"), results.RunPassed, "n2: quarantined until")
	})
}

func TestTheTaintFollowsATrayToItsNewName(t *testing.T) {
	stagedWithTaints(t, quarantining+loadEachNode, func(s *stage, log *taintLog) {
		s.act = xid48On("n2")
		s.submit()

		require.NoError(s.t, s.api.CoreV1().Nodes().Delete(s.t.Context(), "n2", metav1.DeleteOptions{}))
		s.addNode("n5", "r1")
		s.act = func(_ job, node string) *agent.Result { return witnessing(strings.Replace(node, "5", "2", 1), false) }
		s.switchTo("nightly", quarantining+"\nschedule: {cron: 0 2 * * *}"+anotherCheck)
		s.is(s.submit(), results.RunPassed, "n5: quarantined")

		s.switchTo("repair", loadEachNode)
		s.submit(plan.EnvNodes, "n5")
		assert.Equal(s.t, "+n2 in load r1, +n5 in verdict, -n5 in verdict", log.String())
	})
}

func TestNoOtherRunLiftsTheTaintOfOneThatIsUnderWay(t *testing.T) {
	stagedWithTaints(t, quarantining+loadEachNode, func(s *stage, _ *taintLog) {
		s.act, s.run, s.succeeded = xid48On("n2"), results.ID{Name: "long", UID: "long", Recipe: "trial"}, map[string]bool{}
		s.endings = map[string]ending{}
		s.putWorkflow(false)
		s.mainDAG(func(bool) string { return "" })

		s.act = xid48On("")
		s.switchTo("nightly", anotherCheck)
		s.is(s.submit(), results.RunPassed, "n2: quarantined until")

		// Terminated, it never comes to its verdict.
		require.NoError(s.t, s.api.Untyped.Tracker().Delete(workflows, fakeapi.Namespace, "long"))
		assert.Equal(s.t, &results.Quarantine{Held: []string{"n2"}}, s.submit().Quarantine)
		s.switchTo("repair", loadEachNode)
		s.is(s.submit(), results.RunPassed, "n2: no longer quarantined")
	})
}
