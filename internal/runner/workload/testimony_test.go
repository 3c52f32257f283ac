package workload

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// witnessedGang is a user's own check, with no parser, that passed on each node.
func witnessedGang(nodes ...string) *observation {
	s := &observation{step: &plan.Step{Witness: &plan.Witness{}}, nodes: nodes, down: map[string]bool{}}
	for i, node := range nodes {
		record := &witness.Record{Account: witness.Account{Metrics: map[string]float64{"xids": 0, "minTempMargin": float64(40 - i)}}}
		record.Tray.GPUs = []witness.GPU{{UUID: "GPU-" + node}}
		s.pods = append(s.pods, podState{node: node, index: i, started: true, ended: true, result: &agent.Result{Witness: record}})
	}
	return s
}

func causesOf(codes ...cause.Code) (list cause.List) {
	for _, code := range codes {
		list = append(list, cause.New(code, "%s", code))
	}
	return list
}

func brief(gang results.Gang) string {
	words := []string{string(gang.Verdict)}
	for _, c := range gang.Causes {
		words = append(words, strings.TrimSuffix(string(c.Code)+"@"+c.Node, "@"))
	}
	for _, node := range gang.Victims {
		words = append(words, "victim:"+node)
	}
	return strings.Join(words, " ")
}

func TestOneFatalLinkAmongARackOfVictims(t *testing.T) {
	var nodes []string
	for i := range 16 {
		nodes = append(nodes, fmt.Sprint("tray-", i))
	}
	for range 50 {
		s, culprit, first := witnessedGang(nodes...), rand.IntN(16), rand.IntN(16)
		// Whichever node is heard first, and however its command ended.
		fault := &agent.Fault{Cause: []agent.Cause{agent.Crashed, agent.Witnessed, agent.TimedOut}[rand.IntN(3)], Node: nodes[first]}
		for _, pod := range s.pods {
			pod.result.First, pod.result.Witness.Effects = fault, causesOf(cause.TrafficLost, cause.GPUNeedsReset)
		}
		link := cause.Part{Kind: cause.NVLink, ID: "2/11"}
		s.pods[culprit].result.Witness.Causes = cause.List{cause.New(cause.NVLinkErrors, "Xid 149").At(link)}
		gang := s.judge()

		assert.Equal(t, results.Failed, gang.Verdict)
		assert.Equal(t, []string{nodes[culprit]}, gang.Causes.Nodes())
		assert.Equal(t, []string{nodes[culprit]}, gang.Suspects)
		assert.Equal(t, link, gang.Causes[0].Part)
		assert.Contains(t, gang.Reason, "on "+nodes[culprit]+": Xid 149")
		assert.Len(t, gang.Victims, 15)
		assert.NotContains(t, gang.Victims, nodes[culprit])
	}
}

func TestTestimony(t *testing.T) {
	record := func(s *observation, pod int) *witness.Record { return s.pods[pod].result.Witness }
	stoppedBy := func(s *observation, why agent.Cause, node string) {
		for _, pod := range s.pods {
			pod.result.First = &agent.Fault{Cause: why, Node: node}
		}
	}
	kernelUnread := func(s *observation) {
		record(s, 1).Unread = []witness.Unread{{Source: witness.KernelLog, Why: "no right"}}
		delete(record(s, 1).Metrics, "xids")
	}
	for want, change := range map[string]func(*observation){
		"passed: nothing happened": func(s *observation) { s.expect = []string{"xids == 0", "minTempMargin == 39"} },
		"failed gpu-memory-errors@a port-errors@b: two faults": func(s *observation) {
			record(s, 0).Causes, record(s, 1).Causes = causesOf(cause.GPUMemoryErrors), causesOf(cause.PortErrors)
		},
		"failed port-errors@a gpu-needs-reset@b: a NIC explains no GPU's state": func(s *observation) {
			record(s, 0).Causes, record(s, 1).Effects = causesOf(cause.PortErrors), causesOf(cause.GPUNeedsReset)
		},
		"failed port-errors@a: the peer that crashed first is not named": func(s *observation) {
			record(s, 0).Causes = causesOf(cause.PortErrors)
			stoppedBy(s, agent.Crashed, "b")
		},
		"failed traffic-lost victim:a: a victim that crashed, and no culprit": func(s *observation) {
			record(s, 0).Effects = causesOf(cause.TrafficLost, cause.GPUNeedsReset)
			stoppedBy(s, agent.Crashed, "a")
		},
		"failed traffic-lost crashed@b victim:a: the victim of a crash": func(s *observation) {
			record(s, 0).Effects = causesOf(cause.TrafficLost)
			stoppedBy(s, agent.Crashed, "b")
		},
		"failed traffic-lost victim:a: a victim alone in its gang": func(s *observation) {
			s.nodes, s.pods, record(s, 0).Effects = s.nodes[:1], s.pods[:1], causesOf(cause.TrafficLost)
			stoppedBy(s, agent.Witnessed, "a")
		},
		"error pod-lost@b victim:a: the peer of an evicted pod": func(s *observation) {
			record(s, 0).Effects = causesOf(cause.TrafficLost, cause.GPUNeedsReset)
			s.pods[1].disruption, s.pods[1].result = "its pod was evicted", nil
		},
		"failed gpu-missing@b: the node died, and only its log tells": func(s *observation) {
			record(s, 1).Causes = causesOf(cause.GPUMissing)
			s.pods[1].logged, s.pods[1].result, s.pods[1].ended, s.down["b"] = record(s, 1), nil, false, true
		},
		"failed crashed@b: a witness that stopped the gang, and left no record": func(s *observation) {
			stoppedBy(s, agent.Witnessed, "b")
			s.pods[1].result.Witness = nil
		},
		"failed nvlink-far-end@a: its link's own counters and reset follow from it": func(s *observation) {
			record(s, 0).Causes, record(s, 0).Effects = causesOf(cause.NVLinkFarEnd, cause.NVLinkErrors), causesOf(cause.GPUNeedsReset)
		},
		"error nvlink-interrupted@a victim:b: an operator took a link down": func(s *observation) {
			record(s, 0).Causes, record(s, 0).Effects = causesOf(cause.NVLinkInterrupted), causesOf(cause.GPUNeedsReset)
			record(s, 1).Effects = causesOf(cause.GPUNeedsReset)
		},
		"failed traffic-lost victim:a victim:b: what strikes both at once lies with neither": func(s *observation) {
			record(s, 0).Effects, record(s, 1).Effects = causesOf(cause.FabricUnhealthy), causesOf(cause.GPUNeedsReset)
			stoppedBy(s, agent.Witnessed, "a")
		},
		"failed gpu-needs-reset@a victim:b: only one needs a reset without having lost packets": func(s *observation) {
			record(s, 0).Effects, record(s, 1).Effects = causesOf(cause.GPUNeedsReset), causesOf(cause.TrafficLost, cause.GPUNeedsReset)
		},
		"failed crashed@b expectation-unmet: the Xid that follows a peer's crash": func(s *observation) {
			s.expect, record(s, 0).Metrics["xids"] = []string{"xids == 0"}, 1
			stoppedBy(s, agent.Crashed, "b")
		},
		"failed gpu-hung@b: nvidia-smi hangs on one node": func(s *observation) { record(s, 1).Effects = causesOf(cause.GPUHung) },
		"failed gpu-unresponsive@a: it never answered anywhere": func(s *observation) {
			s.nodes, s.pods, record(s, 0).Effects, record(s, 0).Tray = s.nodes[:1], s.pods[:1], causesOf(cause.GPUHung), witness.Tray{}
		},
		"failed expectation-unmet@b: zero Xids": func(s *observation) { s.expect, record(s, 1).Metrics["xids"] = []string{"xids == 0"}, 2 },
		"passed: the tool's own xids come first": func(s *observation) {
			s.expect, s.step.Parser, record(s, 1).Metrics["xids"] = []string{"xids == 0"}, "metrics", 2
			s.pods[0].result.Evidence = &evidence.Evidence{Seen: true, Complete: true, Metrics: map[string]float64{"xids": 0}}
		},
		"failed expectation-unmet: a rule on both the tool and the witness": func(s *observation) {
			s.expect, s.step.Parser, record(s, 1).Metrics["xids"] = []string{"xids < allowed"}, "metrics", 2
			s.pods[0].result.Evidence = &evidence.Evidence{Seen: true, Complete: true, Metrics: map[string]float64{"allowed": 2}}
		},
		"passed: an unread log":                                kernelUnread,
		"error unwitnessed: an unread log that is required":    func(s *observation) { kernelUnread(s); s.step.Witness.Required = true },
		"error unwitnessed unwitnessed: one that a rule needs": func(s *observation) { kernelUnread(s); s.expect = []string{"xids == 0"} },
		"failed crashed@a: an unread log excuses no crash": func(s *observation) {
			kernelUnread(s)
			s.step.Witness.Required = true
			stoppedBy(s, agent.Crashed, "a")
		},
	} {
		s := witnessedGang("a", "b")
		change(s)
		outcome, _, _ := strings.Cut(want, ": ")
		assert.Equal(t, outcome, brief(s.judge()), want)
	}
}
