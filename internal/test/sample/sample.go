// Package sample makes up runs of an NVL72 fleet, for tests and for the picture in the docs.
package sample

import (
	"fmt"
	"math"
	"math/rand"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/store"
)

// The checks of a sample run.
const (
	NodeCheck = "nvbandwidth"
	RackCheck = "nccl-all-reduce"
)

// Hostile is a line of a log that would be markup in any format that let it.
const Hostile = "<script>alert(1)</script> ]]> ``` [x](y) \x1b[31mred\x1b[0m\x00"

var load = plan.Rigor{Test: RackCheck, Depth: map[string]int{plan.DepthGPUs: 4}, LoadsGPUs: true}

// Green is the run of some night, in which every rack passed. Racks are r001 and on, with nodes r001-tray01 and on.
func Green(racks, trays, night int) *results.Run {
	random := rand.New(rand.NewSource(int64(night)))
	near := func(value float64) float64 { return math.Round(value*(99+2*random.Float64())) / 100 }
	started := time.Date(2026, time.March, night, 2, 0, 0, 0, time.UTC)
	run := &results.Run{
		Header: results.Header{
			ID: results.ID{Name: fmt.Sprint("nvl72-nightly-", night), UID: fmt.Sprint("uid-", night), Recipe: "nvl72-nightly"}, Format: results.Version, Namespace: "seatrial", Started: started,
			Outline: plan.Outline{
				Checks: []plan.Summary{{Name: NodeCheck, Scope: plan.ScopeNode}, {Name: RackCheck, Scope: plan.ScopeRack, Rigor: load}},
				Target: plan.Target{MinCoverage: 90},
			},
		},
		Survey: &fleet.Survey{Targeted: racks * trays}, Capture: &results.Capture{},
		Ending: &results.Ending{
			Finished: started.Add(24 * time.Minute), MainPhase: results.PhaseSucceeded, CapturePhase: results.PhaseSucceeded,
			Attempts: 2 * racks, Comparison: &results.Comparison{},
		},
	}
	for r := range racks {
		rack := fleet.Rack{Name: fmt.Sprintf("r%03d", r+1)}
		var nodes []results.Gang
		for t := range trays {
			name, serial := fmt.Sprintf("%s-tray%02d", rack.Name, t+1), 1650000000+4*(r*trays+t)
			rack.Nodes = append(rack.Nodes, fleet.Identity{Name: name, UID: "uid-" + name})
			nodes = append(nodes, results.Gang{
				Rack: rack.Name, Nodes: []string{name}, Verdict: results.Passed, Metrics: map[string]float64{"minDeviceToDeviceGBps": near(770)},
				Facts: map[string]string{"driverVersion": "580.82.07", "gpuSerials": fmt.Sprintf("%d,%d,%d,%d", serial, serial+1, serial+2, serial+3)},
			})
		}
		whole := results.Gang{Rack: rack.Name, Nodes: rack.NodeNames(), Verdict: results.Passed, Facts: map[string]string{"ncclVersion": "2.27.7"}}
		SetBandwidth(&whole, near(905))
		attempt := func(step string, gangs ...results.Gang) results.Attempt {
			return results.Attempt{AttemptID: results.AttemptID{Step: step, Lane: rack.Name, Number: 1}, Started: started, Finished: started.Add(9 * time.Minute), Gangs: gangs}
		}
		run.Lanes = append(run.Lanes, fleet.Lane{Name: rack.Name, Racks: []fleet.Rack{rack}})
		run.Attempts = append(run.Attempts, attempt(NodeCheck, nodes...), attempt(RackCheck, whole))
	}
	return run
}

// NodeGang finds a result of NodeCheck, counting from 1.
func NodeGang(run *results.Run, rack, tray int) *results.Gang {
	return &run.Attempts[2*rack-2].Gangs[tray-1]
}

// RackGang finds a result of RackCheck, counting from 1.
func RackGang(run *results.Run, rack int) *results.Gang { return &run.Attempts[2*rack-1].Gangs[0] }

// SetBandwidth gives a gang a curve that ends at a value.
func SetBandwidth(gang *results.Gang, peak float64) {
	const largest, half = 16 << 30, 48 << 20
	gang.Metrics, gang.Curve = map[string]float64{"busBandwidthGBps": peak, "messageBytes": largest}, nil
	for size := int64(64 << 10); size <= largest; size *= 4 {
		gang.Curve = append(gang.Curve, evidence.Point{Bytes: size, GBps: math.Round(peak * float64(size) / float64(size+half) * (largest + half) / largest)})
	}
}

// Troubled is a night after some others, for at least 3 racks of 2 trays. Rack 2 has been slowing down, and is now
// an outlier. Rack 3 has failed, and isolation has convicted its second tray.
func Troubled(racks, trays, earlier int) *bundle.Bundle {
	night := func(n int) *results.Run {
		run := Green(racks, trays, n)
		SetBandwidth(RackGang(run, 2), min(905, 835+18*float64(earlier+1-n)))
		return run
	}
	b := &bundle.Bundle{Run: night(earlier + 1)}
	for n := range earlier {
		b.Past = append(b.Past, history.ByRack(report.Of(night(n+1)).Digest()))
	}
	failed := RackGang(b.Run, 3)
	SetBandwidth(failed, 612.4)
	slow := cause.New(cause.TooSlow, "busBandwidthGBps is 612.4, expected busBandwidthGBps >= 800")
	failed.Judge(slow)
	failed.Causes = failed.Causes.With(slow.On(failed.Nodes[1]))
	failed.Culprits, failed.Isolation = failed.Nodes[1:2], "isolation names "+failed.Nodes[1]+", which also failed with a partner that had passed"
	b.Run.Ending.MainPhase = "Failed"
	for _, node := range failed.Nodes {
		b.Logs = append(b.Logs, store.Log{
			AttemptID: results.AttemptID{Step: RackCheck, Lane: failed.Rack, Number: 1}, Source: node, Text: []byte("NCCL INFO on " + node + "\n" + Hostile + "\n"),
		})
	}
	return b
}
