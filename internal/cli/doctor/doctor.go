// Package doctor says what a cluster lacks for a run, and how to get it. It changes nothing.
package doctor

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// State is how a look at one thing came out.
type State string

// What the doctor could not look at is Unknown, never OK.
const (
	OK      State = "ok"
	Gap     State = "gap"
	Unknown State = "unknown"
)

// Finding is one line of the diagnosis. Each that is not OK has a remedy.
type Finding struct {
	Subject string `json:"subject"`
	State   State  `json:"state"`
	Detail  string `json:"detail"`
	Remedy  string `json:"remedy,omitempty"`
}

func ok(subject, detail string) Finding { return Finding{Subject: subject, State: OK, Detail: detail} }

func gap(subject, detail, remedy string) Finding { return Finding{subject, Gap, detail, remedy} }

func unknown(subject string, err error) Finding {
	remedy := "run this again once the API server answers"
	if apierrors.IsForbidden(err) {
		remedy = "run this as a user who may look, such as a cluster administrator"
	}
	return Finding{subject, Unknown, text.Line(err.Error(), 400), remedy}
}

// Patient is a cluster, and what is asked of it.
type Patient struct {
	Cluster *kube.Cluster
	// Recipe is nil to look at what any recipe needs.
	Recipe *compile.Result
	// Nodes is every node of the cluster, unless NodesErr says why they could not be listed.
	Nodes    []fleet.Node
	NodesErr error
}

// Examine looks at everything, whatever it finds on the way.
func (p *Patient) Examine(ctx context.Context) []Finding {
	controllers, err := p.controllers(ctx)
	return slices.Concat(
		[]Finding{p.argoAPI(ctx), argoController(controllers, err), p.account(ctx), p.rights(ctx)},
		p.workflowDefaults(ctx, controllers), p.named(ctx), p.admission(ctx), p.hardware(ctx), p.configMaps(ctx), p.artifactRepository(ctx, controllers), p.environments(ctx),
	)
}

// steps lists those that would run.
func (p *Patient) steps() []plan.Step {
	if p.Recipe == nil {
		return nil
	}
	return slices.DeleteFunc(p.Recipe.Steps(), func(step plan.Step) bool { return step.Skip != "" })
}
