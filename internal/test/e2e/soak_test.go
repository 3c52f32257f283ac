//go:build e2e && soak

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/test/soak"
)

// TestSoak makes RUNS runs with the seeds from SEED on, one at a time on each of the lab's racks.
func TestSoak(t *testing.T) {
	first, count := numberIn(t, "SEED", rand.Uint64N(1e6)), numberIn(t, "RUNS", 40)
	seeds := make(chan uint64, count)
	for i := range count {
		seeds <- first + i
	}
	close(seeds)

	var racks sync.WaitGroup
	all, began := &soaking{}, time.Now()
	for _, trays := range labRacks(t) {
		racks.Go(func() {
			for seed := range seeds {
				t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { all.try(t, soak.Draw(seed, trays)) })
			}
		})
	}
	racks.Wait()
	fmt.Printf("\nSEED=%d RUNS=%d took %s\n\n%s\n", first, count, time.Since(began).Round(time.Second), soak.Tally(all.runs))
	assert.Len(t, all.runs, int(count), "runs that ended and were audited")
}

func numberIn(t *testing.T, variable string, otherwise uint64) uint64 {
	t.Helper()
	number, err := strconv.ParseUint(cmp.Or(os.Getenv(variable), fmt.Sprint(otherwise)), 10, 32)
	require.NoError(t, err, variable)
	return number
}

// labRacks lists each rack's trays by name, which is the order of a gang.
func labRacks(t *testing.T) map[string][]string {
	t.Helper()
	nodes, err := cluster.kube.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: fleet.CliqueLabel})
	require.NoError(t, err)
	racks := map[string][]string{}
	for _, node := range nodes.Items {
		rack := node.Labels[fleet.CliqueLabel]
		racks[rack] = append(racks[rack], node.Name)
	}
	for rack, trays := range racks {
		require.GreaterOrEqual(t, len(trays), 4, "trays in %s: start the lab with LAB_NODES=12 LAB_RACK_SIZE=4", rack)
	}
	return racks
}

// soaking is what the runs share.
type soaking struct {
	// api is locked for an outage, and read-locked by a test for as long as it needs the API server.
	api sync.RWMutex
	// recovered is when the cluster's controllers should be back from the last outage.
	recovered time.Time

	recording sync.Mutex
	runs      []*soak.Run
}

func (all *soaking) try(t *testing.T, plan soak.Plan) {
	all.api.RLock()
	t.Cleanup(all.api.RUnlock)
	t.Log(plan)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s\nto repeat it: make soak SEED=%d RUNS=1", plan, plan.Seed)
		}
	})
	s := newScenario(t)
	s.headroom = plan.Headroom()
	s.setFaults(soak.WrapperFile, soak.Wrapper)
	s.setFaults(soak.JournalFile, "")
	s.install(plan.Spec())
	began, r, seen := time.Now(), &soakRun{run: s.submit(), soaking: all}, &soak.Run{Plan: plan}

	if plan.Setup.Kind == soak.Taint {
		r.taintAfterDiscovery(plan.Setup.Tray)
	}
	if plan.Blow.Kind != "" {
		seen.Struck = r.strike(plan.Blow)
	}
	r.withoutAPI(r.awaitCompletion)
	seen.Outage = all.recovered.After(began)
	require.NoError(t, r.load())
	seen.Journal, seen.Report, seen.Logs, seen.Succeeded = r.journal(), r.report.Decision, r.logs, r.workflow.Status.Phase == wfv1.WorkflowSucceeded
	limit := time.Now().Add(time.Minute)
	r.until(func() bool {
		var err error
		seen.Left, err = s.leftovers()
		require.NoError(t, err)
		return len(seen.Left) == 0 || time.Now().After(limit)
	})

	t.Log(seen.Outcome())
	if breaches := seen.Audit(); !assert.Empty(t, breaches) {
		t.Logf("the journal: %v", seen.Journal)
	}
	all.recording.Lock()
	defer all.recording.Unlock()
	all.runs = append(all.runs, seen)
}

type soakRun struct {
	*run
	*soaking
}

// withoutAPI is when another run's outage may come.
func (r *soakRun) withoutAPI(wait func()) {
	r.api.RUnlock()
	defer r.api.RLock()
	wait()
}

func (r *soakRun) until(condition func() bool) {
	r.t.Helper()
	for limit := time.Now().Add(patience); !condition(); {
		require.True(r.t, time.Now().Before(limit), "still waiting after %s", patience)
		r.withoutAPI(func() { time.Sleep(time.Second / 4) })
	}
}

// reaches waits for a moment of the run, and is false if the run ends without it.
func (r *soakRun) reaches(moment func() bool) bool {
	r.t.Helper()
	asked := time.Now()
	r.until(func() bool {
		if reached := moment(); reached || time.Since(asked) < 3*time.Second {
			return reached
		}
		asked = time.Now()
		workflow, err := cluster.argo.ArgoprojV1alpha1().Workflows(r.namespace).Get(r.t.Context(), r.name, metav1.GetOptions{})
		require.NoError(r.t, err)
		return workflow.Status.Fulfilled()
	})
	return moment()
}

func (r *soakRun) journal() soak.Journal {
	r.t.Helper()
	text, err := os.ReadFile(filepath.Join(r.faults, soak.JournalFile))
	require.NoError(r.t, err)
	return soak.ParseJournal(string(text))
}

func (r *soakRun) taintAfterDiscovery(tray string) {
	r.t.Helper()
	const taint = "lab.test/soak:NoSchedule"
	discovered := func() bool {
		stored, err := r.store.Load(r.t.Context(), r.name)
		return err == nil && stored.Survey != nil
	}
	require.True(r.t, r.reaches(discovered), "the run ended before discovery")
	command(r.t, "kubectl", "taint", "node", tray, taint)
	r.t.Cleanup(func() { command(r.t, "kubectl", "taint", "node", tray, taint+"-") })
}

// strike returns the name of the pod that it removed, if any.
func (r *soakRun) strike(blow soak.Blow) string {
	r.t.Helper()
	defer r.open()
	if !r.reaches(func() bool { return len(r.journal().Of(blow.Check)) >= blow.Pod }) {
		return ""
	}
	r.withoutAPI(func() { time.Sleep(blow.Delay) })
	var pods []corev1.Pod
	switch blow.Kind {
	case soak.Outage:
		r.withoutAPI(func() { r.outage(blow.Length) })
	case soak.PodDeleted, soak.PodKilled:
		host := r.journal().Of(blow.Check)[blow.Pod-1].Host
		pods = slices.DeleteFunc(r.pods("!"+labelWorkflow), func(pod corev1.Pod) bool { return !strings.HasPrefix(pod.Name, host+"-") })
	default:
		pods = r.pods(labelWorkflow + "=" + r.name + ",workflows.argoproj.io/completed=false")
	}
	if len(pods) == 0 {
		return ""
	}
	var options metav1.DeleteOptions
	if blow.Kind == soak.PodKilled || blow.Kind == soak.RunnerKilled {
		options.GracePeriodSeconds = new(int64(0))
	}
	err := cluster.kube.CoreV1().Pods(r.namespace).Delete(r.t.Context(), pods[0].Name, options)
	if apierrors.IsNotFound(err) {
		return ""
	}
	require.NoError(r.t, err)
	return pods[0].Name
}

// outage lets a held tool go first, so that it ends unseen.
func (r *soakRun) outage(length time.Duration) {
	r.t.Helper()
	r.api.Lock()
	defer r.api.Unlock()
	r.open()
	lab(r.t, "api-away", fmt.Sprint(length.Seconds()))
	// A watch that has broken waits up to 30 seconds before it tries again.
	r.recovered = time.Now().Add(30 * time.Second)
}
