package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
)

// annotationTerms lets whoever finds a Job judge it, though that may be the runner of another step.
const annotationTerms = "seatrial.dev/terms"

// terms is what a gang's failure is judged by.
type terms struct {
	Nodes    []string            `json:"nodes,omitempty"`
	Parser   string              `json:"parser,omitempty"`
	Expect   []string            `json:"expect,omitempty"`
	Launcher plan.Launcher       `json:"launcher"`
	Clock    plan.Clock          `json:"clock"`
	Limits   corev1.ResourceList `json:"limits,omitempty"`
	Witness  *plan.Witness       `json:"witness,omitempty"`
}

func (g *gang) terms() string {
	step := g.Step
	encoded, _ := json.Marshal(terms{g.nodes, step.Parser, g.expect, step.Workload.Launcher, step.Clock, step.Workload.Resources.Limits, g.witness}) // plain data
	return string(encoded)
}

func (t terms) judge(pods []podState) results.Gang {
	slices.SortFunc(pods, func(a, b podState) int { return a.index - b.index })
	seen := observation{
		nodes: t.Nodes, expect: t.Expect, pods: pods, interruption: cause.List{cause.New(cause.RunnerLost, "its runner is gone")},
		step: &plan.Step{Parser: t.Parser, Clock: t.Clock, Witness: t.Witness, Workload: plan.Workload{Launcher: t.Launcher, Resources: corev1.ResourceRequirements{Limits: t.Limits}}},
	}
	return seen.judge()
}

// Salvage reads the logs, states and events of a workload whose runner is gone, and judges it as it stands.
func (s Standing) Salvage(ctx context.Context, to *logs.Collector) (results.Gang, error) {
	var reads errgroup.Group
	var pods []podState
	streams := map[string]*stream{}
	reads.SetLimit(parallelReads)
	err := EachPod(ctx, s.cluster, labelGang+"="+s.name, func(pod *corev1.Pod) {
		state := stateOf(pod)
		if pods = append(pods, state); !state.started && state.failedInit == "" {
			return
		}
		log := &stream{client: s.cluster.CoreV1().Pods(s.cluster.Namespace), pod: state.name, container: cmp.Or(state.failedInit, Container), source: state.source(), to: to}
		if s.once {
			log.source = s.Attempt.Step
		}
		streams[state.name] = log
		reads.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, nodeCheck)
			defer cancel()
			log.readUnless(ctx, s.unmasked)
			return nil
		})
	})
	_ = reads.Wait() // none fails
	for i, pod := range pods {
		if log := streams[pod.name]; log != nil {
			pods[i].logged = log.record.Load()
		}
	}
	describe(ctx, s.cluster, s.name, to)
	return s.terms.judge(pods), err
}
