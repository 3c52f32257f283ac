package sample

import (
	"fmt"
	"math"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/results/store"
)

// Witness gives every tray of a Green run its place and parts, and makes RackCheck a soak of two hours.
func Witness(run *results.Run) {
	run.Ending.Finished = run.Header.Started.Add(135 * time.Minute)
	for r, rack := range run.Racks() {
		soak, attempt := RackGang(run, r+1), &run.Attempts[2*r+1]
		attempt.Started, attempt.Finished = attempt.Finished, attempt.Finished.Add(2*time.Hour)
		for _, metric := range witness.Metrics {
			soak.Metrics[metric.Name] = 0
		}
		soak.Metrics[witness.MetricTempMargin] = 14
		for t, node := range rack.Nodes {
			NodeGang(run, r+1, t+1).Witnessed = []witness.Observed{{Node: node.Name, Tray: tray(r, t, len(rack.Nodes))}}
			soak.Witnessed = append(soak.Witnessed, witness.Observed{Node: node.Name, Series: series((7*r+5*t)%9, 7200)})
		}
	}
}

// tray leaves slots 9 to 17 to the switches.
func tray(rack, index, trays int) witness.Tray {
	t := witness.Tray{RackSerial: fmt.Sprint(1821000000001 + rack), Slot: fmt.Sprint(index + 1 + 9*min(index/8, 1)), Index: fmt.Sprint(index), Driver: "580.82.07"}
	first := 4 * (rack*trays + index)
	for i, module := range []string{"2", "1", "4", "3"} {
		t.GPUs = append(t.GPUs, witness.GPU{
			Index: i, Name: "NVIDIA GB300", Module: module, Serial: fmt.Sprint(1650000000 + first + i), VBIOS: "97.10.4A.00.1F",
			UUID: fmt.Sprintf("GPU-%08x-0000-4000-8000-000000000000", first+i), Address: fmt.Sprintf("0000000%d:06:00.0", i),
		})
		t.NICs = append(t.NICs, witness.NIC{Name: fmt.Sprint("mlx5_", i), Address: fmt.Sprintf("000%d:03:00.0", i), Model: "MT4131", Firmware: "40.46.1006"})
	}
	return t
}

func series(offset, seconds int) (s witness.Series) {
	for at := 0; at <= seconds; at += 150 {
		warmth := 1 - math.Exp(-float64(at)/600)
		s = s.With(witness.Point{Seconds: at, Gauges: witness.Gauges{
			Margin: new(44 + offset - int(30*warmth)), Watts: new(1090 + 9*offset + int(140*warmth)), MHz: new(2062 - int(float64(90-8*offset)*warmth)),
		}})
	}
	return s
}

// BadLink is a Troubled night with trays, on which the witness found what failed rack 3: a link of its second tray.
func BadLink(racks, trays, earlier int) *bundle.Bundle {
	b := Troubled(racks, trays, earlier)
	Witness(b.Run)
	gang := RackGang(b.Run, 3)
	bad := gang.Nodes[1]
	link := tray(2, 1, trays).Locate(cause.Part{Kind: cause.NVLink, ID: "11", Address: "0002:06:00"})
	gang.Judge(
		cause.New(cause.NVLinkErrors, "3 link recoveries").On(bad).At(link),
		cause.New(cause.NVLinkErrors, "Xid 149").On(bad).At(link),
	)
	gang.Culprits, gang.Isolation, gang.Metrics, gang.Curve = nil, "", map[string]float64{witness.MetricXids: 64}, nil
	for i, node := range gang.Nodes {
		gang.Witnessed[i].Series = series(i%9, 5400)
		kernel := "NVRM: Xid (PCI:0002:06:00): 149, NETIR Fatal"
		if node != bad {
			gang.Victims, kernel = append(gang.Victims, node), "NVRM: Xid (PCI:0000:06:00): 145, RLW_SRC_TRACK Nonfatal"
		}
		b.Logs = append(b.Logs, store.Log{
			AttemptID: b.Logs[0].AttemptID, Source: node + witness.LogSuffix,
			Text: []byte("before: " + node + " recoveries 0\nkernel: " + kernel + "\nafter: " + node + " recoveries 3\n"),
		})
	}
	sick := gang.Witnessed[1].Series
	for i := range 8 {
		p := &sick[len(sick)-8+i]
		p.Errors, p.Margin = (i+1)/2, new(*p.Margin-i)
	}
	return b
}
