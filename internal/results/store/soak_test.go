package store

import (
	"fmt"
	"math/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
)

// soaked is a tray after two days, with identities and readings that compress as badly as real ones can.
func soaked(node string, withTray bool) witness.Observed {
	seen := witness.Observed{Node: node}
	for i := range witness.MostPoints {
		gauges := witness.Gauges{Margin: new(10 + rand.Intn(30)), Watts: new(1100 + rand.Intn(300)), MHz: new(1700 + 15*rand.Intn(25))}
		seen.Series = append(seen.Series, witness.Point{Seconds: 4096*i + rand.Intn(30), Gauges: gauges, Errors: i * rand.Intn(3)})
	}
	for i := 0; withTray && i < 6; i++ {
		address := fmt.Sprintf("00%d:06:00.0", i)
		seen.Tray.NICs = append(seen.Tray.NICs, witness.NIC{Name: fmt.Sprint("mlx5_", i), Address: address, Firmware: "40.45.1200", GUID: fmt.Sprintf("%x", rand.Uint64())})
		if i < 4 {
			uuid := fmt.Sprintf("GPU-%x%x", rand.Uint64(), rand.Uint64())
			seen.Tray.GPUs = append(seen.Tray.GPUs, witness.GPU{Index: i, Name: "NVIDIA GB300", UUID: uuid, Serial: fmt.Sprint(rand.Int31()), Address: address})
		}
	}
	return seen
}

// Records have 10 of a run's 32 MiB, and a ConfigMap holds 1 MiB.
func TestLongChecksOn1152TraysFitTheStore(t *testing.T) {
	const racks, trays, checks = 64, 18, 10
	onShelf(t, func(t *testing.T, s shelf) {
		header := s.begin("burn-in", "run")
		header.LogBytes = LogShare(racks*checks + 1)
		fleet := results.Gang{}
		for rack := range racks {
			for check := range checks {
				attempt := results.Attempt{AttemptID: results.AttemptID{Step: fmt.Sprint("soak-", check), Lane: fmt.Sprint(rack), Number: 1}}
				for tray := range trays {
					node := fmt.Sprintf("rack-%d-tray-%d", rack, tray)
					attempt.Gangs = append(attempt.Gangs, results.Gang{Nodes: []string{node}, Verdict: results.Passed, Witnessed: []witness.Observed{soaked(node, check == 0)}})
					// The largest gang, as a run's first check, with a fault on every tray.
					if check == 0 && len(fleet.Nodes) < 1024 {
						fleet.Nodes, fleet.Witnessed = append(fleet.Nodes, node), append(fleet.Witnessed, soaked(node, true))
						fleet.Causes = append(fleet.Causes, cause.New(cause.GPUSlowdown, "slowed for %d s", rand.Intn(999)).On(node).At(fleet.Witnessed[len(fleet.Nodes)-1].Tray.GPUs[0].Part()))
					}
				}
				require.NoError(t, s.PutAttempt(t.Context(), header, attempt))
			}
		}
		fleet.Judge(fleet.Causes...)
		require.NoError(t, s.PutAttempt(t.Context(), header, results.Attempt{AttemptID: results.AttemptID{Step: "fleet", Number: 1}, Gangs: []results.Gang{fleet}}))

		total, largest := 0, 0
		for _, object := range s.objects("") {
			size := len(object.BinaryData[recordKey]) + objectOverhead
			total, largest = total+size, max(largest, size)
		}
		t.Logf("%.1f MiB in all, and %d KiB in the largest ConfigMap", float64(total)/(1<<20), largest>>10)
		assert.Less(t, total, 10<<20)
		assert.Less(t, largest, 1<<20)

		run, err := s.LoadRun(t.Context(), header)
		require.NoError(t, err)
		assert.Len(t, run.Trays(), racks*trays)
		for _, attempt := range run.Attempts {
			assert.GreaterOrEqual(t, len(attempt.Gangs[0].Witnessed[0].Series), fewestPoints/2)
		}
	})
}
