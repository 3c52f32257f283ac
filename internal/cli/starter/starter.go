// Package starter fits a ready recipe to a fleet, for `seatrial init`.
// It takes from the nodes how they were designed, and never what is wrong with them.
package starter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/cli/doctor"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/platforms/gpus"
	"github.com/seatrial/seatrial/workflows"
)

// Purpose is what a recipe is for. Each has a ready recipe in workflows/.
type Purpose string

// The purposes.
const (
	Acceptance Purpose = "acceptance"
	Nightly    Purpose = "nightly"
	Repair     Purpose = "repair"
	BurnIn     Purpose = "burn-in"
)

var summaries = map[Purpose]string{
	Acceptance: "Acceptance of new hardware: each node, then each rack, then all racks together.",
	Nightly:    "A short test of whichever nodes are idle, every night.",
	Repair:     "Retests the repaired nodes that a run names, while they are still cordoned or quarantined.",
	BurnIn:     "A burn-in of new hardware: a long load on every GPU, and then a test of the links.",
}

// Purposes lists the purposes in alphabetical order.
func Purposes() []string { return text.Strings(slices.Sorted(maps.Keys(summaries))...) }

// Request is what the user said. Only Purpose, Name, File and the nodes are needed.
type Request struct {
	Purpose Purpose
	Name    string
	// File is what messages call the recipe.
	File string
	// Options holds the nodes, the site's catalog, and the fields that are written as they are given.
	Options      compile.Options
	Selector     map[string]string
	RackLabel    string
	TraysPerRack int
	NICResources []string
	// Tolerate holds the keys of further taints.
	Tolerate []string
}

// Recipe is a fitted recipe.
type Recipe struct {
	Text []byte
	// Compiled is Text as `seatrial plan` compiles it for the same nodes.
	Compiled *compile.Result
	// Facts says what the recipe expects.
	Facts []Fact
	// Doubts says what the user should confirm or supply.
	Doubts []string
}

// Fact is one line of a summary.
type Fact struct{ Subject, Value string }

type fitter struct {
	Request
	Recipe
	spec mapping
	// nodes are those that the recipe targets, whatever their health.
	nodes []*fleet.Node
	// pool selects them by equal labels, for a check that takes no expression.
	pool  map[string]string
	model gpus.Model
	// base is the ready recipe with this platform's and GPU's settings, and inventory its first check that holds GPUs.
	base      *compile.Result
	inventory plan.Step
}

// Fit writes the recipe for a request. An error says what the user must decide or put right first.
func Fit(request Request) (*Recipe, error) {
	ready, err := workflows.NVL72.ReadFile("nvl72-" + string(request.Purpose) + ".yaml")
	if err != nil {
		return nil, err
	}
	root, err := parse(ready)
	if err != nil {
		return nil, err
	}
	f := &fitter{Request: request, spec: root.at("spec")}
	f.fitNames(root.at("metadata"))
	if err := f.fitHardware(ready); err != nil {
		return nil, err
	}
	for _, fit := range []func() error{f.fitRacks, f.fitDevices, f.fitTaints} {
		if err := fit(); err != nil {
			return nil, err
		}
	}
	f.fitChecks()
	f.adviseOnImages()
	if f.Text, err = root.write(f.heading()...); err != nil {
		return nil, err
	}
	// With none of the flags, so that the file is known to stand by itself.
	compiled, err := generator.Compile(compile.Options{Nodes: f.Options.Nodes, Catalog: f.Options.Catalog}, compile.Source{Name: f.File, Data: f.Text})
	if err != nil {
		return nil, fmt.Errorf("nothing was written, because the recipe would not compile:\n%w", err)
	}
	f.Compiled = compiled.Recipes[0]
	f.Doubts = append(f.Doubts, f.Compiled.Survey.Notices...)
	return &f.Recipe, nil
}

func (f *fitter) fact(subject, format string, args ...any) {
	f.Facts = append(f.Facts, Fact{subject, fmt.Sprintf(format, args...)})
}

func (f *fitter) doubt(format string, args ...any) {
	f.Doubts = append(f.Doubts, fmt.Sprintf(format, args...))
}

func (f *fitter) fitNames(metadata mapping) {
	metadata.set("name", f.Name)
	if f.Options.Namespace != "" {
		metadata.set("namespace", f.Options.Namespace)
	}
	if f.Purpose == Nightly {
		baseline := string(Acceptance)
		if strings.Contains(f.Name, string(Nightly)) {
			baseline = strings.Replace(f.Name, string(Nightly), baseline, 1)
		}
		f.spec.at("outliers").set("baseline", baseline, "Speeds are compared with the run of this recipe that `seatrial baseline RUN` has pinned.")
	}
	if f.Options.RunnerImage != "" {
		f.spec.set("runnerImage", f.Options.RunnerImage)
	}
	if f.Options.ImageRegistry != "" {
		f.spec.set("imageRegistry", f.Options.ImageRegistry, "Every image is pulled from this mirror. `seatrial images` lists what to copy there.")
	}
}

func (f *fitter) fitHardware(ready []byte) error {
	gpu, err := f.chooseNodes()
	if err != nil {
		return err
	}
	platform := cmp.Or(strings.ToLower(f.Options.Platform), fleet.Detect(f.nodes).Platform)
	f.model, _ = gpus.OfType(gpu)
	f.spec.set("platform", platform, "These two choose the built-in settings, which `seatrial plan --full` shows.")
	f.spec.set("gpu", gpu)
	f.fact("Platform", "%s", platform)

	compiled, err := compile.Sources([]compile.Source{{Name: f.File, Data: ready}}, compile.Options{Platform: platform, GPU: gpu, Catalog: f.Options.Catalog})
	if err != nil {
		return err
	}
	f.base = compiled[0]
	for _, check := range f.base.Checks {
		if check.GPUsPerNode > 0 {
			f.inventory = check
			break
		}
	}
	return nil
}

func (f *fitter) fitChecks() {
	// A remainder may join the last gang.
	const largestGang = workload.MaxGang - nvl72Trays
	for _, check := range f.base.Checks {
		item := f.spec.check(check.Name)
		switch formsGangs := check.Scope == plan.ScopeRack || check.Scope == plan.ScopeFleet; {
		case !formsGangs || check.Skip != "":
		case len(f.nodes) == 1 && !f.model.RackFabric:
			item.set("skip", "there is only one node")
		case check.Scope == plan.ScopeFleet && len(f.nodes) > workload.MaxGang:
			item.set("nodesPerJob", largestGang, fmt.Sprintf("At most %d nodes can be tested together.", workload.MaxGang))
		}
		f.fitRequests(check)
	}
	if !f.model.RackFabric {
		// With no NVLink between nodes, every collective already crosses the NICs.
		f.spec.removeCheck("rack-over-nics")
		f.spec.check("rdma-bandwidth").comment()
		f.spec.check("nccl-all-reduce").comment("Nodes together, over their NICs. A node that failed above is left out.")
	}
}

func (f *fitter) adviseOnImages() {
	if f.Options.RunnerImage == "" && f.Options.ImageRegistry == "" {
		f.doubt("no runner image was given, and the default, %s, is in no registry; unless every node has it, set runnerImage or give --runner-image", f.base.RunnerImage)
	}
	if f.Options.ImageRegistry != "" && len(f.base.URLs) > 0 {
		f.doubt("training clones %s, which --image-registry does not move; with no internet, set its with.sourceRepo to a mirror", strings.Join(f.base.URLs, ", "))
	}
}

func (f *fitter) heading() []string {
	chart := "It needs Seatrial's chart in its namespace"
	if values := doctor.ChartValues(f.base); len(values) > 0 {
		chart += ", with " + strings.Join(values, "=true and ") + "=true"
	}
	lines := []string{summaries[f.Purpose], chart + ".", "`seatrial init` wrote it for the nodes that it saw. It is yours to edit; `seatrial catalog` lists more checks."}
	if f.Purpose == Acceptance {
		lines = append(lines, "Retest repaired nodes with the recipe of `seatrial init repair`, and close the acceptance with `seatrial certify RUN...`.")
	}
	return lines
}
