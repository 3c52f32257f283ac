package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/text"
)

// admission offers the API server each step's pod in a dry run, since policies are not all written on the namespace.
func (p *Patient) admission(ctx context.Context) []Diagnosis {
	const subject = "admission"
	steps := p.localSteps()
	if len(steps) == 0 {
		return nil
	}
	var refusals text.Groups[workload.Refusal]
	var unwitnessed text.Groups[string]
	for _, step := range steps {
		// The lack of either is a diagnosis of its own, and would hide a policy's answer.
		step.Workload.ServiceAccountName, step.Workload.PriorityClassName = "", ""
		refusal, onlySidecar, err := p.rehearse(ctx, step)
		if err != nil {
			return []Diagnosis{unknown(subject, err)}
		}
		switch {
		case onlySidecar && needsKernelLog(step):
			refusal.Words = "the check requires the kernel log, and its reader is refused: " + refusal.Words
			refusals.Add(refusal, step.Name)
		case onlySidecar:
			unwitnessed.Add(refusal.Words, step.Name)
		case refusal.Words != "":
			refusals.Add(refusal, step.Name)
		}
	}
	var diagnoses []Diagnosis
	for refusal, names := range refusals.All() {
		remedy := "change the steps' pod settings or runner.labels, or exempt the namespace from the policy"
		if strings.Contains(refusal.Words, "PodSecurity") {
			remedy = "kubectl label --overwrite namespace " + p.Cluster.Namespace + " pod-security.kubernetes.io/enforce=privileged"
		}
		diagnoses = append(diagnoses, refused(subject, text.Some(names, 5)+": ", refusal, "the steps' resources", remedy))
	}
	if diagnoses == nil {
		diagnoses = []Diagnosis{ok(subject, "this namespace admits the pods of "+text.Count(len(steps), "step"))}
	}
	for reason, names := range unwitnessed.All() {
		diagnoses = append(diagnoses, warning(kernelLogSubject,
			"the kernel log will go unread in "+text.Some(names, 5)+", because its reader is refused: "+text.Line(reason, 400),
			"let the container seatrial-kernel-log run as root with the capability SYSLOG"))
	}
	return diagnoses
}

// rehearse gives the reason why a step's pod is refused, and whether it is admitted without the reader of the kernel log.
func (p *Patient) rehearse(ctx context.Context, step plan.Step) (refusal workload.Refusal, onlySidecar bool, err error) {
	agent, nodes := p.Recipe.Agent(), p.targeted()
	refusal, err = workload.Rehearse(ctx, p.Cluster, &step, agent, nodes)
	if err != nil || refusal.Words == "" || refusal.ForNow || step.Witness == nil || !step.Witness.KernelLog {
		return refusal, false, err
	}
	step.Witness = &plan.Witness{}
	without, err := workload.Rehearse(ctx, p.Cluster, &step, agent, nodes)
	return refusal, without.Words == "", err
}

// needsKernelLog holds for a step that cannot pass without it.
func needsKernelLog(step plan.Step) bool {
	return step.Witness.Required || slices.ContainsFunc(step.Expect, func(source string) bool {
		rule, err := expect.Compile(source, evidence.Format{Open: true})
		return err == nil && slices.Contains(rule.Metrics(), witness.MetricXids)
	})
}

const kernelLogSubject = "kernel log"

// kernelLog warns of the steps whose own settings keep the witness from the kernel log.
func (p *Patient) kernelLog() []Diagnosis {
	var names []string
	for _, step := range p.steps() {
		if step.Witness != nil && !step.Witness.KernelLog {
			names = append(names, step.Name)
		}
	}
	if names == nil {
		return nil
	}
	return []Diagnosis{warning(kernelLogSubject,
		"the kernel log will go unread in "+text.Some(names, 5)+", because the recipe removes the built-in capabilities",
		"to see Xids, remove `add: null` from securityContext.capabilities, and allow the Pod Security level privileged")}
}
