//go:build e2e && scale

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/agent/observer"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/counters"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/gpustate"
	"github.com/seatrial/seatrial/internal/evidence/kernel"
	"github.com/seatrial/seatrial/internal/evidence/madeup"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet/sample"
)

const (
	xid48 = "<4>[ 9001.5] NVRM: Xid (PCI:0018:06:00): 48, pid=4242, name=all_reduce_perf, An uncorrectable double bit error (DBE) has been detected on GPU in the framebuffer at partition 2, subpartition 1."
	// actedSeconds is how long a simulated check says that it ran.
	actedSeconds = 300
)

// actor makes up what the agents of a gang leave behind: the log of nccl-tests as the real parser judges it,
// and the real witness's record of a stand-in tray, with each tray's own serials.
type actor struct {
	t               testing.TB
	places          map[string]int
	ports           []string
	healthy, broken testimony
	// bad is the tray that logs an Xid in a gang.
	bad atomic.Pointer[string]
}

type testimony struct {
	lines  []string
	record witness.Record
}

// part is what one pod leaves.
type part struct {
	log     []byte
	message string
	failed  bool
}

func newActor(t testing.TB, trays []string) *actor {
	sys := filepath.Join(os.Getenv("LAB_RUN"), "n1")
	a := &actor{
		t: t, places: map[string]int{}, ports: rdma.PortLines(filepath.Join(sys, "class/infiniband")),
		healthy: observe(t, sys), broken: observe(t, sys, xid48),
	}
	for i, tray := range trays {
		a.places[tray] = i
	}
	a.bad.Store(new(""))
	return a
}

// observe has the witness read a stand-in tray whose kernel logs some lines during the check.
func observe(t testing.TB, sys string, logged ...string) (seen testimony) {
	smi := func(ctx context.Context, args ...string) ([]byte, error) {
		const script = `SEATRIAL_NODE=node1; . standin/tools/standin.sh; . standin/tools/nvidia-smi-xml.sh
			value() { echo 580.95.05; }; if [ "$0" = nvlink ]; then link_errors; else state_xml; fi`
		return exec.CommandContext(ctx, "sh", "-c", script, args[0]).Output()
	}
	var during []string
	next := func(context.Context) (lines []string, _ error) {
		lines, during = during, logged
		return lines, nil
	}
	var held []witness.GPU
	seen.record = observer.Start(t.Context(), observer.Listener{
		Line:   func(line string) { seen.lines = append(seen.lines, agent.MarkerWitness+line) },
		Record: func(record witness.Record) { held = record.Tray.GPUs },
		Fault:  func(cause.Cause) {},
	},
		observer.Watched{Name: witness.KernelLog, Source: kernel.NewSource(next, func() []witness.GPU { return held }), Every: time.Hour, IsLog: true},
		observer.Watched{Name: witness.GPUState, Source: gpustate.NewSource(smi, time.Now), Every: time.Hour},
		observer.Watched{Name: witness.NVLinkCounts, Source: counters.NVLink(smi), Every: time.Hour},
		observer.Watched{Name: witness.PortCounts, Source: counters.Ports(sys, time.Now, nil), Every: time.Hour},
	).Finish(t.Context())
	require.Empty(t, seen.record.Unread)
	require.Len(t, seen.record.Causes, len(logged))
	return seen
}

// on moves a testimony to another tray.
func (a *actor) on(tray string, model testimony) (seen testimony) {
	place := a.places[tray]
	var renames []string
	for i, gpu := range model.record.Tray.GPUs {
		renames = append(renames, gpu.UUID, "GPU-"+sample.UUID(fmt.Sprint(tray, i)), gpu.Serial, fmt.Sprint(1650000000000+7919*(4*place+i)))
	}
	rename := strings.NewReplacer(renames...).Replace
	record, _ := json.Marshal(model.record) // plain data
	assert.NoError(a.t, json.Unmarshal([]byte(rename(string(record))), &seen.record))
	seen.lines = strings.Split(rename(strings.Join(model.lines, "\n")), "\n")

	own := &seen.record.Tray
	own.RackSerial, own.Slot, own.Index = fmt.Sprint(1820000000000+place/rackSize), fmt.Sprint(place%rackSize+1), fmt.Sprint(place%rackSize)
	for i := range own.NICs {
		own.NICs[i].GUID = sample.UUID(tray + own.NICs[i].Name)[:18]
	}
	for at := 30; at <= actedSeconds; at += 30 {
		seen.record.Series = seen.record.Series.With(witness.Point{
			Seconds: at, Gauges: witness.Gauges{Margin: new(40 + rand.N(8)), Watts: new(1200 + rand.N(100)), MHz: new(2000 + rand.N(70))},
		})
	}
	return seen
}

// act takes the pods in the order of their ranks.
func (a *actor) act(spec agent.Spec, pods []*corev1.Pod) []part {
	parts := make([]part, len(pods))
	if spec.Parser == "" {
		return parts
	}
	var first *agent.Fault
	if bad := *a.bad.Load(); len(pods) > 1 && slices.Contains(spec.Nodes, bad) {
		first = &agent.Fault{Cause: agent.Witnessed, Node: bad, Detail: a.broken.record.Causes[0].Detail}
	}
	outputs := a.ncclLogs(spec, pods, first == nil)
	parser, err := formats.New(spec.Parser, spec.Want)
	if !assert.NoError(a.t, err) {
		return parts
	}
	for _, output := range outputs {
		for _, line := range output {
			parser.Line([]byte(line))
		}
	}
	shown := new(parser.Finish())

	for i, pod := range pods {
		result, model := agent.Result{First: first, Seconds: actedSeconds, LastLine: outputs[i][len(outputs[i])-1]}, a.healthy
		if first != nil && first.Node == pod.Spec.NodeName {
			result.Own, model = first, a.broken
		}
		if i == 0 {
			result.Evidence = shown
		}
		seen := a.on(pod.Spec.NodeName, model)
		record := agent.MarkerRecord + agent.EncodeRecord(seen.record)
		lines := slices.Concat(seen.lines, outputs[i], []string{record, agent.MarkerEnd})
		result.Witness, result.Lines = &seen.record, int64(len(lines))
		parts[i] = part{message: result.Encode(spec.ReportBytes), failed: first != nil}
		for _, line := range lines {
			parts[i].log = fmt.Appendf(parts[i].log, "%s %s\n", time.Now().UTC().Format(time.RFC3339Nano), line)
		}
	}
	return parts
}

// ncclLogs gives each pod its share of the output.
func (a *actor) ncclLogs(spec agent.Spec, pods []*corev1.Pod, finishes bool) [][]string {
	test := madeup.AllReduce{OverNICs: !spec.Want.OneNVLinkDomain, GBps: 900, Hangs: !finishes}
	if finishes {
		test.Cycles = 2
	}
	for _, pod := range pods {
		test.Hosts = append(test.Hosts, pod.Name)
	}
	logs := test.Logs(rand.New(rand.NewPCG(rand.Uint64(), 0)))
	if spec.Want.LineRate != "" {
		logs[0] = slices.Concat(a.ports, logs[0])
	}
	return logs
}
