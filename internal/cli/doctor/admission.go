package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/text"
)

// admission offers the API server each step's pod in a dry run, since policies are not all written on the namespace.
func (p *Patient) admission(ctx context.Context) []Diagnosis {
	const subject = "admission"
	steps := p.steps()
	if p.Recipe != nil && p.Recipe.Outline.Target.KubeconfigSecret != "" {
		steps = slices.DeleteFunc(steps, func(step plan.Step) bool {
			_, runsElsewhere := p.Recipe.Outline.Check(step.Name)
			return runsElsewhere
		})
	}
	if len(steps) == 0 {
		return nil
	}
	var refused text.Groups[string]
	for _, step := range steps {
		// The lack of either is a diagnosis of its own, and would hide a policy's answer.
		step.Workload.ServiceAccountName, step.Workload.PriorityClassName = "", ""
		reason, err := workload.Rehearse(ctx, p.Cluster, &step, *p.Recipe.StepTask(plan.RoleCheck, step).Agent)
		if err != nil {
			return []Diagnosis{unknown(subject, err)}
		}
		if reason != "" {
			refused.Add(reason, step.Name)
		}
	}
	var diagnoses []Diagnosis
	for reason, names := range refused.All() {
		remedy := "change the steps' pod settings, or exempt the namespace from the policy"
		if strings.Contains(reason, "PodSecurity") {
			remedy = "kubectl label --overwrite namespace " + p.Cluster.Namespace + " pod-security.kubernetes.io/enforce=privileged"
		}
		diagnoses = append(diagnoses, gap(subject, text.Some(names, 5)+": "+text.Line(reason, 400), remedy))
	}
	if diagnoses == nil {
		return []Diagnosis{ok(subject, "this namespace admits the pods of "+text.Count(len(steps), "step"))}
	}
	return diagnoses
}
