package demo

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/agent/observer"
	"github.com/seatrial/seatrial/internal/evidence/burn"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/counters"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/gpustate"
	"github.com/seatrial/seatrial/internal/evidence/kernel"
	"github.com/seatrial/seatrial/internal/evidence/madeup"
	"github.com/seatrial/seatrial/internal/evidence/nccl"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

// How long the recipe's tools run, by the catalog's defaults.
const (
	burnTime  = 5 * time.Minute
	cycles    = 10
	cycleTime = 18 * time.Second
)

// load is a tool's run on a gang: how long it took, and what it printed on each tray.
type load struct {
	length time.Duration
	output [][]string
}

func burnOn(tray *madeup.Tray) load {
	tray.Load = 1
	return load{burnTime, [][]string{tray.Burn(burnTime)}}
}

func allReduceOn(trays []*madeup.Tray, names []string) load {
	random := rand.New(rand.NewPCG(uint64(trays[0].Number), uint64(len(trays))))
	test := madeup.AllReduce{Hosts: names, GBps: 925 + 10*random.Float64(), Cycles: cycles}
	var falls time.Duration
	if slices.ContainsFunc(trays, func(tray *madeup.Tray) bool { return tray.Fault == madeup.BadLink }) {
		test.Cycles, test.Hangs = cycles-2, true
		falls = (cycles - 2) * cycleTime
	}
	for _, tray := range trays {
		tray.Load, tray.LinkFalls = 0.4, falls
	}
	if test.Hangs {
		return load{falls + 10*time.Second, test.Logs(random)} // by when the agents have stopped it
	}
	return load{cycles * cycleTime, test.Logs(random)}
}

// act does the agents' part: it hands the tool's output to the parser, and each tray to the witness.
func (l *lane) act(ctx context.Context, check *plan.Step, round workload.Round) ([]workload.EndedPod, error) {
	var trays []*madeup.Tray
	for _, node := range round.Nodes {
		trays = append(trays, new(l.trays[node]))
	}
	var ran load
	switch check.Parser {
	case burn.Format.Name:
		ran = burnOn(trays[0])
	case nccl.Format.Name:
		ran = allReduceOn(trays, round.Nodes)
	default:
		return nil, fmt.Errorf("made-up trays cannot run %s", check.Name)
	}
	parser, err := formats.New(check.Parser, round.Want)
	if err != nil {
		return nil, err
	}

	pods := make([]workload.EndedPod, len(trays))
	var first *agent.Fault
	for i, node := range round.Nodes {
		pods[i] = watch(ctx, node, trays[i], ran.length)
		first = cmp.Or(first, pods[i].Result.Own)
		for _, line := range ran.output[i] {
			parser.Line([]byte(line))
		}
	}
	pods[0].Result.Evidence = new(parser.Finish())
	pods[0].Log = append(pods[0].Log, agent.MarkerPrefix+"running "+strings.Join(check.Workload.Command, " "))
	for i := range pods {
		pod := &pods[i]
		pod.Result.First = first
		pod.Log = slices.Concat(pod.Log, ran.output[i], []string{agent.MarkerEnd + pod.Result.Summary()})
	}
	return pods, nil
}

// watch has the witness read a tray. To be quick, it reads the NVLink counters only before and after.
func watch(ctx context.Context, node string, tray *madeup.Tray, length time.Duration) workload.EndedPod {
	pod := workload.EndedPod{Log: []string{agent.MarkerPrefix + notice, agent.MarkerWitness + notice}}
	now := func() time.Time { return time.Time{}.Add(tray.Elapsed) }
	record := observer.Replay(ctx, length, &tray.Elapsed, observer.Listener{
		Line:   func(line string) { pod.Log = append(pod.Log, agent.MarkerWitness+line) },
		Record: func(witness.Record) {},
		Fault: func(c cause.Cause) {
			pod.Result.Own = cmp.Or(pod.Result.Own, &agent.Fault{Cause: agent.Witnessed, Node: node, Detail: c.Detail})
		},
	},
		observer.Watched{Name: witness.KernelLog, Source: kernel.NewSource(tray.KernelLog, func() []witness.GPU { return nil }), Every: 30 * time.Second, IsLog: true},
		observer.Watched{Name: witness.GPUState, Source: gpustate.NewSource(tray.SMI, now), Every: 30 * time.Second},
		observer.Watched{Name: witness.NVLinkCounts, Source: counters.NVLink(tray.SMI), Every: length},
	)
	pod.Result.Witness, pod.Result.Seconds = &record, int(length.Seconds())
	return pod
}
