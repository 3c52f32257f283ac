// Package compile turns a recipe into a plan: layers merged, defaults filled in, clocks
// computed, and everything refused that Kubernetes or Argo would refuse later. It is not a stable API.
package compile

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/generator/convert"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// MaxSteps bounds setup, checks and teardown together. Each is a template, and Argo 4 allows 200.
const MaxSteps = 100

// compiler holds what the steps of one recipe share.
type compiler struct {
	options  Options
	library  *loader.Library
	messages yamltree.Messages

	root, specNode *yamltree.Node
	spec           recipe.Spec
	runner         recipe.Runner

	gpu                     gpus.Type
	detected                fleet.Detected
	forms                   []string // of the GPUs of the nodes given, as in fleet.Node.Card
	platformBasis, gpuBasis Basis
	fragments               []FragmentUse // in the library's order
	// images maps each name that is pulled to the name that was written.
	images map[string]string
	// names holds every step's name, those of steps with mistakes too.
	names map[string]*yamltree.Node
}

// step is a plan's step with the merged tree that says where its settings were written.
type step struct {
	plan.Step
	at, with *yamltree.Node
	// rigor goes into the outline alone.
	rigor plan.Rigor
}

func newCompiler(options Options, known *loader.Library) *compiler {
	options.Headroom = cmp.Or(options.Headroom, plan.DefaultHeadroom)
	return &compiler{options: options, library: known, images: map[string]string{}, names: map[string]*yamltree.Node{}}
}

// compile returns nil if mistakes, which are in its messages, kept it from making a plan.
func (c *compiler) compile(document *yamltree.Node) *Result {
	if convert.Foreign(document) {
		converted := c.options.convert(document, &c.messages)
		if converted == nil {
			return nil
		}
		document = converted.Document
	}
	read := recipe.Read(document, &c.messages)
	if read == nil {
		return nil
	}
	c.root, c.specNode, c.spec = document, document.At("spec"), read.Spec
	yamltree.Decode(c.spec.GPU, &c.gpu, &c.messages)
	c.validateMetadata(read.Metadata)
	c.validateSpec()
	if !c.extendLibrary() {
		return nil
	}
	c.resolveHardware()
	c.resolveRunner()
	if !c.acceptsStepCount() {
		return nil
	}

	setup := c.resolveEach(c.spec.Setup, c.setupStep)
	checks := c.order(c.resolveChecks())
	teardown := c.resolveEach(c.spec.Teardown, c.teardownStep)
	if c.messages.Count() > 0 {
		return nil
	}
	return c.assemble(read.Metadata, setup, checks, teardown)
}

// assemble makes the plan of sound steps, and checks what only the whole can show.
func (c *compiler) assemble(metadata recipe.Metadata, setup, checks, teardown []step) *Result {
	for _, steps := range [][]step{setup, checks, teardown} {
		c.moveImages(steps)
	}
	all := slices.Concat(setup, checks, teardown)
	result := &Result{At: c.root.At("metadata", "name").Origin, Plan: plan.Plan{
		Metadata: metav1.ObjectMeta{
			Name: metadata.Name, Namespace: cmp.Or(c.options.Namespace, metadata.Namespace), Labels: metadata.Labels, Annotations: metadata.Annotations,
		},
		Setup: planSteps(setup), Checks: planSteps(checks), Teardown: planSteps(teardown),
		Runner: c.planRunner(), Argo: plan.Argo(c.spec.Argo), RunnerImage: c.runnerImage(), Frame: newFrame(c.options.Headroom),
	}}
	roomy := c.allowForPulls(&result.Plan)
	result.Outline = c.outline(metadata.Name, result.Plan)
	for i, check := range checks {
		result.Outline.Checks[i].Rigor = check.rigor
	}
	if roomy {
		result.Outline.Pulls = pullsOf(result.Checks)
	}
	result.Budget = newBudget(result.Plan)
	result.Deadline = result.Budget.WorstPath
	c.enforceMaxDuration(result.Budget)
	c.resolveSchedule(result)
	c.enforceTaskSizes(result, all)
	c.survey(result)
	result.Explanation, result.Images, result.URLs = c.explain(all), c.imageList(), outsideURLs(all)
	result.Notices = c.messages.Notices()
	return result
}

func (c *compiler) acceptsStepCount() bool {
	if len(c.spec.Checks) == 0 {
		c.messages.Errorf(c.specNode.At("checks"), "a recipe needs at least one check under spec.checks (`seatrial catalog` lists them)")
	}
	count := len(c.spec.Setup) + len(c.spec.Checks) + len(c.spec.Teardown)
	if count > MaxSteps {
		c.messages.Errorf(c.specNode.At("checks"), "%d checks and steps are more than the limit of %d; split the recipe", count, MaxSteps)
	}
	return count <= MaxSteps
}

// resolveEach leaves out the steps that could not be understood.
func (c *compiler) resolveEach(nodes []*yamltree.Node, resolve func(*yamltree.Node) (step, bool)) []step {
	var steps []step
	for _, node := range nodes {
		if node == nil {
			continue
		}
		if resolved, ok := resolve(node); ok {
			steps = append(steps, resolved)
		}
	}
	return steps
}

func planSteps(steps []step) []plan.Step {
	var plain []plan.Step
	for _, each := range steps {
		plain = append(plain, each.Step)
	}
	return plain
}
