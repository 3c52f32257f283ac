// Package doctor says what a cluster lacks for a run, and how to get it. Only Try changes anything.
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

// What the doctor could not look at is Unknown, never OK. A run goes ahead despite a Warning, but proves less.
const (
	OK      State = "ok"
	Warning State = "warning"
	Gap     State = "gap"
	Unknown State = "unknown"
)

// Diagnosis is what the doctor says of one subject. Each that is not OK has a remedy.
type Diagnosis struct {
	Subject string `json:"subject"`
	State   State  `json:"state"`
	Detail  string `json:"detail"`
	Remedy  string `json:"remedy,omitempty"`
}

func ok(subject, detail string) Diagnosis {
	return Diagnosis{Subject: subject, State: OK, Detail: detail}
}

func gap(subject, detail, remedy string) Diagnosis { return Diagnosis{subject, Gap, detail, remedy} }

func warning(subject, detail, remedy string) Diagnosis {
	return Diagnosis{subject, Warning, detail, remedy}
}

func unknown(subject string, err error) Diagnosis {
	remedy := "run this again once the API server answers"
	if apierrors.IsForbidden(err) {
		remedy = "run this as a user who may look, such as a cluster administrator"
	}
	return Diagnosis{subject, Unknown, text.Line(err.Error(), 400), remedy}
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
func (p *Patient) Examine(ctx context.Context) []Diagnosis {
	controllers, err := p.controllers(ctx)
	return slices.Concat(
		[]Diagnosis{p.argoAPI(ctx), argoController(controllers, err), p.account(ctx), p.rights(ctx), p.otherNamespaces(ctx)},
		p.argoSettings(ctx, controllers), p.policies(ctx), p.named(ctx), p.admission(ctx), p.kernelLog(), p.hardware(ctx), p.quarantine(ctx), p.configMaps(ctx), p.artifactRepository(ctx, controllers), p.environments(ctx),
		p.secrets(ctx), p.queues(ctx), p.occupants(ctx),
	)
}

// steps lists those that would run.
func (p *Patient) steps() []plan.Step {
	if p.Recipe == nil {
		return nil
	}
	return slices.DeleteFunc(p.Recipe.Steps(), func(step plan.Step) bool { return step.Skip != "" })
}

// localSteps lists those that would run in this cluster.
func (p *Patient) localSteps() []plan.Step {
	return slices.DeleteFunc(p.steps(), func(step plan.Step) bool {
		_, isCheck := p.Recipe.Outline.Check(step.Name)
		return isCheck && p.Recipe.Outline.Target.KubeconfigSecret != ""
	})
}
