package bench

import (
	"bytes"
	"fmt"
	"math/rand"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
	"github.com/seatrial/seatrial/internal/test/fullsize"
	"github.com/seatrial/seatrial/internal/test/sample"
)

const (
	statusRacks  = 556
	statusTarget = 5 * time.Second
)

// BenchmarkStatus times the whole process on 10,008 trays, with a year's records and Nodes of a real size.
func BenchmarkStatus(b *testing.B) {
	seatrial, cluster := buildCLI(b), fakeapi.New()
	for i := range statusRacks * 18 {
		_, err := cluster.CoreV1().Nodes().Create(b.Context(), fullsize.Tray(i), metav1.CreateOptions{})
		require.NoError(b, err)
	}
	stored := store.New(cluster.Cluster)
	_, err := stored.UpdateTrays(b.Context(), func(records *record.Records) error { fillRecords(records); return nil })
	require.NoError(b, err)

	kubeconfig := cluster.Serve(b)
	measure := func(name string, target time.Duration, want string, args ...string) {
		b.Run(name, func(b *testing.B) {
			var walls, cpus []time.Duration
			once := func() {
				var out bytes.Buffer
				command := exec.CommandContext(b.Context(), seatrial, append(args, "--kubeconfig", kubeconfig)...)
				command.Stdout, command.Stderr = &out, &out
				walls = append(walls, contender{run: func() { _ = command.Run() }}.time())
				cpus = append(cpus, command.ProcessState.UserTime()+command.ProcessState.SystemTime())
				if !strings.Contains(out.String(), want) { // require would print megabytes
					b.Fatalf("no %q in %.2000s", want, &out)
				}
			}
			once() // the stand-in encodes its answers
			walls, cpus = nil, nil
			for b.Loop() {
				once()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(medianMS(walls), "ms")
			b.ReportMetric(medianMS(cpus), "CPU-ms")
			require.Less(b, medianMS(walls), float64(target.Milliseconds()), "with %.0f ms of CPU time", medianMS(cpus))
		})
	}
	const tally = "201 bad trays can take work; 9807 of 10008 trays good"
	measure("text", statusTarget, tally, "status")
	measure("json", statusTarget, `"good": 9807`, "status", "--format", "json")
	measure("html", statusTarget, tally, "status", "--format", "html")
	measure("history", statusTarget, "metric23", "history", "--node", "r300-tray07")

	// A run that the records lack is judged, and folded into their whole past. That misses the target, and is only kept from getting worse.
	underWay := sample.Green(statusRacks, 18, 400)
	sample.Witness(underWay)
	underWay.Ending = nil
	require.NoError(b, sample.Store(b.Context(), stored, underWay))
	kubeconfig = cluster.Serve(b)
	measure("during-a-run", 4*statusTarget, tally, "status")
}

// fillRecords gives each tray 22 NICs, 32 results, all the trends and points that a record keeps, two swaps and three closed faults.
// One tray in fifty has an open fault.
func fillRecords(records *record.Records) {
	run, random := sample.Green(statusRacks, 18, 1), rand.New(rand.NewSource(1))
	sample.Witness(run)
	records.Fold(run, verdict.Decide(run), nil)
	causes := sample.RackGang(sample.BadLink(3, 18, 0).Run, 3).Causes
	occasion := func() results.Occasion {
		return results.Occasion{
			Run: fmt.Sprint("nvl72-nightly-", random.Int31()), UID: fmt.Sprintf("%x-%x", random.Uint64(), random.Uint64()),
			At: run.Header.Started.Add(time.Duration(random.Intn(365*24*3600)) * time.Second),
		}
	}
	fault := func() results.Fault {
		return results.Fault{Recipe: "acceptance", Check: "soak", Scope: plan.ScopeRack, First: occasion(), Latest: occasion(), Reason: causes.String(), Causes: causes}
	}
	speed := func() float64 { return float64(8000+random.Intn(1000)) / 10 }
	for i, tray := range records.Trays {
		for n := len(tray.Parts.NICs); n < 22; n++ {
			tray.Parts.NICs = append(tray.Parts.NICs, witness.NIC{
				Name: fmt.Sprint("mlx5_", n), Address: fmt.Sprintf("00%02d:03:00.0", n), Model: "MT4131", Firmware: "40.46.1006", GUID: fmt.Sprintf("%016x", random.Uint64()),
			})
		}
		for when := occasion(); len(tray.Past.Results) < 32; {
			tray.Past.Results = append(tray.Past.Results, record.Result{
				Recipe: "acceptance", Check: fmt.Sprint("check", len(tray.Past.Results)), Scope: plan.ScopeNode, Occasion: when, Verdict: results.NodePassed,
				Values: map[string]float64{"busBandwidthGBps": speed(), "minTempMargin": 14, "xids": 0}, Rigor: plan.Rigor{Test: "0123456789", Depth: map[string]int{plan.DepthGPUs: 4}},
			})
		}
		tray.Past.Trends = nil
		for n := range 24 {
			trend := record.Trend{Recipe: "nightly", Check: "check", Metric: fmt.Sprint("metric", n), Better: plan.Higher}
			for point := range int64(40) {
				trend.Times, trend.Values = append(trend.Times, run.Header.Started.Unix()+point*9*24*3600+int64(i/18)), append(trend.Values, speed())
			}
			tray.Past.Trends = append(tray.Past.Trends, trend)
		}
		for range 2 {
			tray.Swaps = append(tray.Swaps, record.Swap{Occasion: results.Occasion{At: run.Header.Started}, Old: causes[0].Part, New: tray.Parts.GPUs[0].Part()})
		}
		for range 3 {
			tray.Closed = append(tray.Closed, record.Closed{Fault: fault(), How: record.ByPass, By: occasion()})
		}
		if i%50 == 0 {
			tray.Faults = []results.Fault{fault()}
		}
	}
}
