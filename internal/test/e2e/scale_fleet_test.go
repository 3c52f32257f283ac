//go:build e2e && scale

package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

var fleetSizes = flag.String("trays", "144,1152", "the fleets of BenchmarkFleet. The first is set against bare Argo, and the others against the first")

const (
	mostRunnerMiB = 256
	// The lab has no DRA driver to measure, so only the racks get a ComputeDomain.
	// Argo waits out the backoff after any red step, even one that it does not retry.
	fleetRecipe = `
target: {nodeSelector: {` + labelSimulated + `: "true"}, rackLabel: ` + sample.RackLabel + `}
defaults: {backoff: 1s, tolerations: [{key: ` + labelSimulated + `, operator: Exists}]}
checks:
  - {name: node, use: nccl-loopback-nvswitch, with: {cycles: 2}, computeDomain: false}
  - {name: rack, use: nccl-all-reduce, with: {cycles: 2}, needs: [node]}
  - {name: fleet, use: nccl-all-reduce, with: {cycles: 2}, scope: fleet, mnnvl: false, computeDomain: false}`
)

// cost is what one run took.
type cost struct {
	took time.Duration
	// calls and bytes are for each tray.
	calls, bytes float64
}

// BenchmarkFleet runs a node, a rack and a fleet check on simulated trays, green, and red with one bad tray.
func BenchmarkFleet(b *testing.B) {
	smallest := map[string]cost{}
	for i, size := range strings.Split(*fleetSizes, ",") {
		count, err := strconv.Atoi(size)
		require.NoError(b, err)
		b.Run(size, func(b *testing.B) {
			s := alone(b)
			sim := s.simulate(count)
			s.installAsUser(fleetRecipe)
			var bare time.Duration
			if i == 0 {
				s.installBareFleet("bare", sim.trays)
				b.Run("bare", func(b *testing.B) {
					for b.Loop() {
						bare = s.within(b).runBare()
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(bare.Seconds(), "s")
				})
			}
			for _, outcome := range []struct{ name, bad string }{{"green", ""}, {"red", sim.trays[count/2+6]}} {
				b.Run(outcome.name, func(b *testing.B) {
					var now cost
					for b.Loop() {
						now = s.within(b).runFleet(b, sim, outcome.bad)
					}
					if bare > 0 {
						b.ReportMetric(now.took.Seconds()/bare.Seconds(), "run/bare")
						assert.LessOrEqual(b, now.took.Seconds()/bare.Seconds(), mostOverhead, "the run's time, to that of bare Argo")
					}
					if before, measured := smallest[outcome.name]; measured {
						assert.LessOrEqual(b, now.calls, before.calls, "API calls for each tray, against the smallest fleet's")
						assert.LessOrEqual(b, now.bytes, before.bytes, "stored bytes for each tray, against the smallest fleet's")
					} else {
						smallest[outcome.name] = now
					}
				})
			}
		})
	}
}

// within gives the scenario to a sub-benchmark.
func (s *scenario) within(b *testing.B) *scenario {
	inner := *s
	inner.t = b
	return &inner
}

// timeLongRun is timeRun for a run that may outlast the patience of a test.
func (s *scenario) timeLongRun(template string) (*run, time.Duration) {
	s.t.Helper()
	r, began := s.submitTemplate(template), time.Now()
	workflows := cluster.metadata.Resource(wfv1.SchemeGroupVersion.WithResource("workflows")).Namespace(s.namespace)
	await(s.t, 4*patience, func() error {
		workflow, err := workflows.Get(s.t.Context(), r.name, metav1.GetOptions{ResourceVersion: "0"})
		if err == nil && workflow.Labels["workflows.argoproj.io/completed"] != "true" {
			return fmt.Errorf("workflow %s has not completed", r.name)
		}
		return err
	})
	took := time.Since(began)
	r.awaitCompletion()
	return r, took
}

func (s *scenario) runBare() time.Duration {
	r, took := s.timeLongRun("bare")
	require.Equal(s.t, wfv1.WorkflowSucceeded, r.workflow.Status.Phase)
	s.removeBareJobs()
	s.emptiesWithin(patience)
	return took
}

// runFleet reports a run's figures, once it has seen that the run found the bad tray, if there is one, and no other.
func (s *scenario) runFleet(b *testing.B, sim *simulation, bad string) cost {
	sim.actor.bad.Store(&bad)
	counted, watched := s.countCalls(), watchMemory(b.Context())
	r, took := s.timeLongRun(recipeName)
	calls, peaks := counted(), watched()
	require.NoError(b, r.load())
	trays, total := float64(len(sim.trays)), 0
	for _, count := range calls {
		total += count
	}
	spent := cost{took: took, calls: float64(total) / trays, bytes: float64(r.storedBytes()) / trays}
	// A benchmark that fails prints no metrics.
	b.Logf("%.0f s, and for each tray %.2f calls and %.0f stored bytes\n%s", took.Seconds(), spent.calls, spent.bytes, r.costsInDetail(calls, peaks))

	if bad == "" {
		r.is(results.RunPassed)
	} else {
		r.is(results.RunFailed, bad, "Xid 48")
		r.convicts("rack", bad, cause.GPUMemoryErrors, cause.ResetGPU, "gpu 2")
		assert.Equal(b, []string{bad}, r.badNodes())
		assert.Contains(b, r.output("rack", bad+witness.LogSuffix), "Xid (PCI:0018:06:00): 48")
	}
	ledger := results.NewLedger(r.stored.Attempts)
	unproven := slices.DeleteFunc(slices.Clone(sim.trays), func(tray string) bool { return tray == bad || ledger.Verdict("fleet", tray) == results.Passed })
	assert.Empty(b, unproven, "the healthy trays that did not pass the fleet check")
	s.emptiesWithin(patience)

	require.GreaterOrEqual(b, calls["get pods/log"], len(sim.trays), "the audit log has missed calls")
	for _, role := range []plan.Role{plan.RoleCheck, plan.RoleCapture, plan.RoleVerdict} {
		assert.Positive(b, peaks[role], "no %s runner was seen", role)
	}
	peak := slices.Max(slices.Collect(maps.Values(peaks)))
	assert.Less(b, peak, mostRunnerMiB, "the largest runner, in MiB")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds(), "s")
	b.ReportMetric(spent.calls, "calls/tray")
	b.ReportMetric(spent.bytes, "B/tray")
	b.ReportMetric(float64(peak), "MiB")
	return spent
}

// costsInDetail says where the calls, the memory and the time went.
func (r *run) costsInDetail(calls map[string]int, peaks map[plan.Role]int) string {
	var out strings.Builder
	out.WriteString("calls:")
	for _, call := range slices.SortedFunc(maps.Keys(calls), func(a, b string) int { return cmp.Or(calls[b]-calls[a], cmp.Compare(a, b)) }) {
		fmt.Fprintf(&out, " %d %s,", calls[call], call)
	}
	workflow, _ := json.Marshal(r.workflow) // plain data
	fmt.Fprintf(&out, "\nMiB: %v; the Workflow has %d KiB\nseconds from the start:", peaks, len(workflow)>>10)
	for _, step := range []string{"node", "rack", "fleet"} {
		if attempts := r.attempts(step); len(attempts) > 0 {
			last := slices.MaxFunc(attempts, func(a, b results.Attempt) int { return a.Finished.Compare(b.Finished) })
			since := func(t time.Time) float64 { return t.Sub(r.workflow.CreationTimestamp.Time).Seconds() }
			fmt.Fprintf(&out, " %s %.0f to %.0f in %d attempts,", step, since(attempts[0].Started), since(last.Finished), len(attempts))
		}
	}
	return out.String()
}
