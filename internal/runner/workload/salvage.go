package workload

import (
	"cmp"
	"context"
	"encoding/json"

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

// unattended is the gang as whoever finds it sees it.
func (t terms) unattended(pods []podState) *observation {
	return &observation{
		nodes: t.Nodes, expect: t.Expect, pods: pods, interruption: cause.List{cause.New(cause.RunnerLost, "its runner is gone")},
		step: &plan.Step{Parser: t.Parser, Clock: t.Clock, Witness: t.Witness, Workload: plan.Workload{Launcher: t.Launcher, Resources: corev1.ResourceRequirements{Limits: t.Limits}}},
	}
}

// Salvage halts the workloads whose runner is gone, reads their logs, states and events, and judges them.
func Salvage(ctx context.Context, standing []Standing, to *logs.Collector) ([]results.Gang, error) {
	outcomes := make([]results.Gang, len(standing))
	return outcomes, eachWatched(ctx, standing, parallelReads, func(i int, pods *podWatch) error {
		outcomes[i] = standing[i].salvage(ctx, pods, to)
		return nil
	})
}

func (s Standing) salvage(ctx context.Context, pods *podWatch, to *logs.Collector) results.Gang {
	changed := pods.subscribe(s.name)
	seen := s.terms.unattended(pods.of(s.name))
	seen.halt(ctx, pods, s.name, changed)

	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i, pod := range seen.pods {
		if !pod.started && pod.failedInit == "" {
			continue
		}
		log := &stream{client: pods.client, pod: pod.name, container: cmp.Or(pod.failedInit, Container), source: pod.source(), to: to}
		if s.once {
			log.source = s.Attempt.Step
		}
		reads.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, nodeCheck)
			defer cancel()
			log.readUnless(ctx, s.unmasked)
			seen.pods[i].logged = log.record.Load()
			return nil
		})
	}
	_ = reads.Wait() // none fails
	outcome := seen.judge()
	// Each list of events makes the server read them all, and leftovers come when it is overloaded.
	if outcome.Verdict != results.Passed {
		describe(ctx, s.cluster, s.name, to)
	}
	return outcome
}
