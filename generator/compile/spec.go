package compile

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/platforms/fragment"
)

const (
	// DefaultServiceAccount is the one that the chart creates.
	DefaultServiceAccount = "seatrial"
	defaultKeepRuns       = 30
	// A Workflow's status holds every rack task, and must stay under 1 MiB.
	maxRackTasks = 1280
	maxLanes     = 128
)

func (c *compiler) validateMetadata(metadata recipe.Metadata) {
	at := c.root.At("metadata")
	if metadata.Name == "" {
		c.messages.Errorf(at.At("name"), "metadata.name is required; it names the WorkflowTemplate")
	}
	c.optional(shortName, at.At("name"), metadata.Name)
	c.optional(dnsLabel, at.At("namespace"), metadata.Namespace)
	c.validateOwnLabels(at.Get("labels"))
	c.validateAnnotations(at.Get("annotations"), metadata.Annotations)
}

func (c *compiler) validateSpec() {
	c.optional(imageReference, c.specNode.At("runnerImage"), c.spec.RunnerImage)
	c.optional(registryPrefix, c.specNode.At("imageRegistry"), c.spec.ImageRegistry)
	c.inRange(c.specNode.At("results", "keepRuns"), c.spec.Results.KeepRuns, 1, 1000)
	if results := c.spec.Results; results.QuarantineLimit != 0 && !results.Quarantine {
		c.messages.Noticef(c.specNode.At("results", "quarantineLimit"), "this has no effect without results.quarantine: true")
	}

	target, at := c.spec.Target, c.specNode.At("target")
	c.validateSelector(at.Get("nodeSelector"))
	if at.Has("nodes") && len(target.Nodes) == 0 {
		c.messages.Errorf(at.At("nodes"), "an empty list names no node; remove it to test every GPU node")
	}
	listed := map[string]bool{}
	for i, name := range target.Nodes {
		c.require(objectName, at.At("nodes").Item(i), name)
		if listed[name] {
			c.messages.Errorf(at.At("nodes").Item(i), "%q is listed twice", name)
		}
		listed[name] = true
	}
	c.validateNarrowing(at, target)
	c.inRange(at.At("expectNodes"), target.ExpectNodes, 1, maxNodes)
	c.inRange(at.At("partners"), target.Partners, 1, maxNodes)
	c.optional(objectName, c.specNode.At("results", "webhookSecret"), c.spec.Results.WebhookSecret)
	c.optional(shortName, c.specNode.At("outliers", "baseline"), c.spec.Outliers.Baseline)
	c.optional(labelKey, at.At("rackLabel"), target.RackLabel)
	c.optional(objectName, at.At("kubeconfigSecret"), target.KubeconfigSecret)
}

func (c *compiler) resolveRunner() {
	runner, at := c.spec.Runner, c.specNode.At("runner")
	c.validateSelector(at.Get("nodeSelector"))
	c.validateTolerations(at.At("tolerations"), runner.Tolerations)
	c.validatePullSecrets(at.At("imagePullSecrets"), runner.ImagePullSecrets)
	c.optional(objectName, at.At("priorityClassName"), runner.PriorityClassName)
	c.optional(objectName, at.At("serviceAccountName"), runner.ServiceAccountName)
	c.validateSite(at)

	var tolerations []corev1.Toleration
	hardware := fragment.Subject{Platform: c.spec.Platform, GPU: c.gpu, Fabric: c.spec.Fabric}
	for _, fragment := range c.library.Fragments {
		c.validateTolerations(fragment.At.At("runner", "tolerations"), fragment.Runner.Tolerations)
		if len(fragment.Runner.Tolerations) > 0 && fragment.Match(hardware, &c.messages).Holds {
			tolerations = withTolerations(tolerations, fragment.Runner.Tolerations)
		}
	}
	runner.Tolerations = withTolerations(tolerations, runner.Tolerations)
	runner.ServiceAccountName = cmp.Or(runner.ServiceAccountName, DefaultServiceAccount)
	c.runner = runner
}

func withTolerations(have, more []corev1.Toleration) []corev1.Toleration {
	all := slices.Clone(have)
	for _, toleration := range more {
		if !slices.ContainsFunc(all, func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) }) {
			all = append(all, toleration)
		}
	}
	return all
}

func (c *compiler) target() plan.Target {
	target := c.spec.Target
	return plan.Target{
		NodeSelector:     target.NodeSelector,
		Nodes:            target.Nodes,
		ExpectNodes:      ptr.Deref(target.ExpectNodes, 0),
		MinCoverage:      float64(cmp.Or(target.MinCoverage, 100)),
		RackLabel:        target.RackLabel,
		IdleOnly:         target.IdleOnly,
		IncludeCordoned:  target.IncludeCordoned,
		Partners:         ptr.Deref(target.Partners, 0),
		TestedWithin:     target.TestedWithin.Or(0),
		KubeconfigSecret: target.KubeconfigSecret,
		MatchExpressions: target.MatchExpressions,
		Taints:           target.Taints,
	}
}

func (c *compiler) outline(name string, p plan.Plan) plan.Outline {
	outline := plan.Outline{
		Recipe: name,
		Hardware: plan.Hardware{
			Platform: string(c.spec.Platform), PlatformIsSet: c.platformBasis.isSet(),
			GPU: string(c.gpu), GPUIsSet: c.gpuBasis.isSet(),
		},
		Target:      c.target(),
		Setup:       plan.Names(p.Setup),
		Teardown:    plan.Names(p.Teardown),
		FailOnFlaky: c.spec.FailOnFlaky,
		InstanceID:  c.spec.Argo.InstanceID,
		Results: plan.Results{
			KeepRuns: ptr.Deref(c.spec.Results.KeepRuns, defaultKeepRuns), Artifacts: c.spec.Results.Artifacts,
			WebhookSecret: c.spec.Results.WebhookSecret, LabelNodes: c.spec.Results.LabelNodes,
			Quarantine: c.spec.Results.Quarantine, QuarantineLimit: float64(c.spec.Results.QuarantineLimit),
		},
		Outliers: plan.Outliers{
			Tolerance: float64(c.spec.Outliers.Tolerance), Baseline: c.spec.Outliers.Baseline,
			Fail: ptr.Deref(c.spec.Outliers.Fail, false), OnlyWarn: !ptr.Deref(c.spec.Outliers.Fail, true),
		},
	}
	inRack := 0
	for _, check := range p.Checks {
		outline.Checks = append(outline.Checks, check.Summary)
		if check.Scope.InRack() {
			inRack++
		}
	}
	outline.MaxLanes = min(max(maxRackTasks/max(inRack, 1), 1), maxLanes)
	// Only a runner that drives every rack can count the gangs of them all.
	if slices.ContainsFunc(outline.Checks, func(s plan.Summary) bool { return s.Scope.InRack() && s.MaxConcurrent > 0 && s.Skip == "" }) {
		outline.MaxLanes = 1
	}
	return outline
}
