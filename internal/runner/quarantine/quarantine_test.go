package quarantine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

var nodes = corev1.SchemeGroupVersion.WithResource("nodes")

// site has the GPU nodes n0, n1 and so on.
type site struct {
	*fakeapi.Server
	t *testing.T
}

func newSite(t *testing.T, size int) site {
	s := site{fakeapi.New(), t}
	for i := range size {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i), ResourceVersion: "1", Labels: map[string]string{fleet.CliqueLabel: "r"}}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		require.NoError(t, s.Typed.Tracker().Add(node))
	}
	return s
}

func (s site) keeper(run string) Keeper {
	return Keeper{Cluster: s.Cluster, Owner: "ours", Run: results.ID{Name: run, UID: run}, Outline: &plan.Outline{Results: plan.Results{Quarantine: true}}}
}

func (s site) node(name string) *corev1.Node {
	node, err := s.Typed.Tracker().Get(nodes, "", name)
	require.NoError(s.t, err)
	return node.(*corev1.Node)
}

func (s site) taint(name string, taint corev1.Taint) {
	node := s.node(name)
	node.ResourceVersion, node.Spec.Taints = node.ResourceVersion+"1", append(node.Spec.Taints, taint)
	require.NoError(s.t, s.Typed.Tracker().Update(nodes, node, ""))
}

func (s site) condition(name string) corev1.NodeCondition {
	for _, condition := range s.node(name).Status.Conditions {
		if condition.Type == Condition {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

func (s site) events() (said []string) {
	events, err := s.CoreV1().Events(metav1.NamespaceDefault).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	for _, event := range events.Items {
		said = append(said, event.InvolvedObject.Name+" "+event.Type+" "+event.Reason)
	}
	return said
}

func holding(holder string, code cause.Code, names ...string) Wish {
	return func(node *fleet.Node, holders sets.Set[string]) cause.List {
		if !sets.New(names...).Has(node.Name) {
			return nil
		}
		holders.Insert(holder)
		return cause.List{cause.New(code, "Xid 48").At(cause.Part{Kind: cause.GPU, ID: "2", Serial: "1650012"})}
	}
}

func releasing(holder string) Wish {
	return func(_ *fleet.Node, holders sets.Set[string]) cause.List {
		holders.Delete(holder)
		return nil
	}
}

func TestATaintStandsUntilItsLastHolderLetsGo(t *testing.T) {
	s := newSite(t, 4)
	a, b := s.keeper("a"), s.keeper("b")
	assert.Equal(t, results.Quarantine{Held: []string{"n1"}}, a.Reconcile(t.Context(), holding("a", cause.GPUDamaged, "n1")))
	assert.Equal(t, results.Quarantine{Held: []string{"n1"}}, b.Reconcile(t.Context(), holding("b", cause.GPUDamaged, "n1")))
	assert.Equal(t, []corev1.Taint{{Key: fleet.QuarantineTaint, Value: "ours", Effect: corev1.TaintEffectNoSchedule}}, s.node("n1").Spec.Taints)
	assert.Equal(t, corev1.ConditionTrue, s.condition("n1").Status)
	assert.Equal(t, "Run ours/a: gpu-damaged of gpu 2 (serial 1650012): Xid 48", s.condition("n1").Message)

	assert.Zero(t, a.Reconcile(t.Context(), releasing("a")))
	assert.Len(t, s.node("n1").Spec.Taints, 1)

	b.Outline = &plan.Outline{}
	assert.Equal(t, results.Quarantine{Lifted: []string{"n1"}}, b.Reconcile(t.Context(), releasing("b")), "any recipe lifts")
	assert.Zero(t, b.Reconcile(t.Context(), holding("b", cause.GPUDamaged, "n1")), "and only one that asks for it taints")
	assert.Empty(t, s.node("n1").Spec.Taints)
	assert.Empty(t, s.node("n1").Annotations)
	assert.Equal(t, corev1.ConditionFalse, s.condition("n1").Status)
	assert.True(t, fleet.NodeOf(s.node("n1")).Ready)
	assert.ElementsMatch(t, []string{"n1 Warning Quarantined", "n1 Normal QuarantineLifted"}, s.events())
}

func TestWhatOthersSetIsLeftAlone(t *testing.T) {
	s := newSite(t, 40)
	theirs := corev1.Taint{Key: fleet.QuarantineTaint, Value: "theirs", Effect: corev1.TaintEffectNoSchedule}
	s.taint("n0", theirs)
	// Someone taints n1 between each reading and its patch.
	var meanwhile []corev1.Taint
	due := false
	s.Typed.PrependReactor("patch", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if action.GetSubresource() != "" {
			return false, nil, nil
		}
		if due {
			due, meanwhile = false, append(meanwhile, corev1.Taint{Key: fmt.Sprint("other-", len(meanwhile)), Effect: corev1.TaintEffectNoExecute})
			s.taint("n1", meanwhile[len(meanwhile)-1])
		}
		var patch taintPatch
		require.NoError(t, json.Unmarshal(action.(clienttesting.PatchAction).GetPatch(), &patch))
		stale := patch.Metadata.ResourceVersion != s.node("n1").ResourceVersion
		return stale, nil, apierrors.NewConflict(nodes.GroupResource(), "n1", errors.New("modified"))
	})

	due = true
	assert.Equal(t, results.Quarantine{Held: []string{"n0", "n1"}}, s.keeper("a").Reconcile(t.Context(), holding("a", cause.GPUDamaged, "n0", "n1")))
	assert.Len(t, s.node("n1").Spec.Taints, 2)
	due = true
	assert.Equal(t, results.Quarantine{Lifted: []string{"n1"}}, s.keeper("a").Reconcile(t.Context(), releasing("a")))
	assert.Equal(t, meanwhile, s.node("n1").Spec.Taints)
	assert.Equal(t, []corev1.Taint{theirs}, s.node("n0").Spec.Taints)
	assert.Zero(t, s.condition("n0"))
}

func TestTheLimitRoundsUpAndSparesTheLastNode(t *testing.T) {
	for _, c := range []struct {
		size    int
		percent float64
		want    int
	}{{1, 0, 0}, {4, 0, 1}, {10, 0, 1}, {18, 0, 2}, {30, 0, 3}, {144, 0, 15}, {4, 50, 2}, {4, 100, 3}} {
		s := newSite(t, c.size)
		k := s.keeper("a")
		k.Outline.Results.QuarantineLimit = c.percent
		// A run of one node has the same limit as one of all.
		k.Outline.Target.Nodes = []string{"n0"}
		done := k.Reconcile(t.Context(), func(node *fleet.Node, holders sets.Set[string]) cause.List {
			return holding("a", cause.GPUDamaged, node.Name)(node, holders)
		})
		assert.Equal(t, [4]int{c.want, c.size - c.want, c.want, c.size}, [4]int{len(done.Held), len(done.Withheld), done.Limit, done.Fleet}, "%+v", c)
		assert.Len(t, s.events(), c.want)
	}
}

func TestALiftMakesRoomForAHardwareFaultFirst(t *testing.T) {
	s := newSite(t, 4)
	k := s.keeper("a")
	k.Reconcile(t.Context(), holding("old", cause.GPUDamaged, "n3"))
	done := k.Reconcile(t.Context(), func(node *fleet.Node, holders sets.Set[string]) cause.List {
		holders.Delete("old")
		return holding("a", cause.Crashed, "n0")(node, holders).With(holding("a", cause.GPUDamaged, "n1")(node, holders)...)
	})
	assert.Equal(t, results.Quarantine{Held: []string{"n1"}, Lifted: []string{"n3"}, Withheld: []string{"n0"}, Limit: 1, Fleet: 4}, done)
}

func TestManyRunnersKeepToTheLimitTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 18)
		var runners sync.WaitGroup
		for i := range 12 {
			name := fmt.Sprint("n", i)
			runners.Go(func() {
				done := s.keeper(name).Reconcile(t.Context(), func(node *fleet.Node, holders sets.Set[string]) cause.List {
					time.Sleep(time.Millisecond) // so that each has counted before any has written
					return holding(name, cause.GPUDamaged, name)(node, holders)
				})
				assert.Empty(t, done.Failures)
				assert.Len(t, append(done.Held, done.Withheld...), 1)
			})
		}
		runners.Wait()
		assert.Len(t, s.events(), 2)
	})
}

func TestNVSentinelsPolicyMatchesExactlyAQuarantinedNode(t *testing.T) {
	page, err := os.ReadFile("../../../docs/guides/quarantine.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```yaml\n(global:\n  kubernetesObjectMonitor:.*?)```").FindSubmatch(page)
	require.NotNil(t, block)
	var values struct {
		Monitor struct {
			Policies []struct{ Predicate struct{ Expression string } }
		} `json:"kubernetes-object-monitor"`
	}
	require.NoError(t, yaml.Unmarshal(block[1], &values))
	require.Len(t, values.Monitor.Policies, 1)
	// The monitor's environment has no extension, and gives the object as plain data.
	env, err := cel.NewEnv(cel.Variable("resource", cel.DynType))
	require.NoError(t, err)
	parsed, issues := env.Compile(values.Monitor.Policies[0].Predicate.Expression)
	require.NoError(t, issues.Err())
	program, err := env.Program(parsed)
	require.NoError(t, err)

	s := newSite(t, 4)
	matched := func() (names []string) {
		for _, name := range []string{"n0", "n1", "n2", "n3"} {
			object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(s.node(name))
			require.NoError(t, err)
			answer, _, err := program.Eval(map[string]any{"resource": object})
			require.NoError(t, err)
			if answer.Value().(bool) {
				names = append(names, name)
			}
		}
		return names
	}
	s.taint("n2", corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	s.keeper("a").Reconcile(t.Context(), holding("a", cause.GPUDamaged, "n1", "n3"))
	assert.Equal(t, []string{"n1"}, matched(), "n3 is past the limit")
	s.keeper("a").Reconcile(t.Context(), releasing("a"))
	assert.Empty(t, matched())
}
