package doctor

import (
	"context"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
)

const subjectEnvironments = "environments"

// environments finds what a setup made and no teardown removed.
func (p *Patient) environments(ctx context.Context) []Diagnosis {
	headers, err := store.New(p.Cluster).Headers(ctx, nil)
	if err != nil {
		return []Diagnosis{unknown(subjectEnvironments, err)}
	}
	var diagnoses []Diagnosis
	for i := range headers {
		if header := &headers[i]; header.Leaked() {
			diagnoses = append(diagnoses, p.standing(ctx, header))
		}
	}
	if diagnoses == nil {
		return []Diagnosis{ok(subjectEnvironments, "no run in "+p.Cluster.Namespace+" has left one standing")}
	}
	return diagnoses
}

// standing tells a leak from a run that has yet to reach its teardown.
func (p *Patient) standing(ctx context.Context, run *results.Header) Diagnosis {
	workflow, err := p.metadata(ctx, workflows, p.Cluster.Namespace, run.Name)
	if err == nil && string(workflow.UID) == run.UID && workflow.Labels["workflows.argoproj.io/completed"] != "true" {
		return ok(subjectEnvironments, "run "+run.Name+" is still using its own")
	}
	return gap(subjectEnvironments, "what the setup of run "+run.Name+" made is still standing", run.TeardownCommand())
}
