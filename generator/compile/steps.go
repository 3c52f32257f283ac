package compile

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// What a clock holds where no layer says otherwise.
var (
	defaultClock  = plan.Clock{Startup: 10 * 60, Timeout: 30 * 60, Retries: 1, Backoff: 10}
	teardownClock = plan.Clock{Startup: 10 * 60, Timeout: 30 * 60, Retries: 2, Backoff: 30}
)

const (
	maxRetries = 20
	maxRepeat  = 1000
	maxNodes   = 1_000_000
	// longestStep keeps every sum of clocks within the integers that Kubernetes takes.
	longestStep plan.Seconds = 365 * 24 * 3600
)

func (c *compiler) resolveChecks() []step {
	if !c.usableDefaults() {
		c.spec.Defaults = nil // the checks' own mistakes are still worth finding
	}
	size := 0
	return c.resolveEach(c.spec.Checks, func(node *yamltree.Node) (step, bool) {
		if size > MaxRecipeTaskBytes {
			return step{}, false
		}
		resolved, ok := c.check(node)
		// Defaults and catalog entries count once for each check, so a small file can make a vast recipe.
		if size += leastBytes(resolved.at); size > MaxRecipeTaskBytes {
			c.messages.Errorf(node, "up to here, the settings of the checks are far above the limit of %d KiB for a recipe; split it, or move long scripts into a ConfigMap", MaxRecipeTaskBytes>>10)
		}
		return resolved, ok
	})
}

func (c *compiler) check(node *yamltree.Node) (step, bool) {
	if node.Kind == yamltree.Scalar {
		c.messages.Errorf(node, "expected a mapping; for a catalog check write `use: %.60s`", node.Text)
		return step{}, false
	}
	node.SetLayer(yamltree.Layer{Name: "check"})
	var written recipe.Check
	node = c.withoutStrayParameters(node)
	understood := yamltree.Decode(recipe.Merge(&c.messages, node), &written, &c.messages)
	name := cmp.Or(written.Name, written.Use)
	if node.Kind == yamltree.Map {
		c.claimName(name, cmp.Or(node.Get("name"), node.At("use")))
	}
	entry, found := c.entry(written, node)
	if !understood || !found {
		return step{}, false
	}
	at, floors, ok := c.mergeLayers(name, entry, node)
	var settings recipe.Settings
	if !ok || !yamltree.Decode(at, &settings, &c.messages) {
		return step{at: at}, false
	}
	if settings.Skip == "" {
		c.refuseTakenNames(at, settings.Pod, plan.Scope(settings.Scope))
	}

	resolved := step{at: at, with: node.Get("with"), Step: plan.Step{
		Summary:     plan.Summary{Name: name, Scope: plan.Scope(settings.Scope), Needs: settings.Needs, Skip: settings.Skip},
		Use:         written.Use,
		Clock:       c.clock(at, settings, defaultClock),
		Workload:    c.workload(at, settings),
		RetryFailed: c.retriesFailures(at, settings.RetryOn),
		Parser:      settings.Parser,
		Expect:      settings.Expect,
	}}
	if reason := at.Get("skip"); reason != nil && slices.Contains([]string{"", "true", "false"}, strings.ToLower(reason.Text)) {
		c.messages.Errorf(reason, "skip takes the reason, which the report shows; remove it to run the check")
	}
	c.validateParser(at, settings)
	c.validateScratch(&resolved)
	c.resolveGang(&resolved, settings.Gang)
	c.resolveDevices(&resolved, settings.Devices)
	c.resolveWitness(&resolved, settings.Witness)
	c.validateRules(&resolved)
	c.resolveCompare(&resolved, settings.Compare)
	c.resolveDemands(&resolved, settings, floors)
	c.resolveQueue(&resolved, settings.Queue)
	c.resolvePulling(&resolved, settings.Pulling)
	c.resolveContract(&resolved, settings)
	resolved.rigor = c.rigorOf(resolved, entry, node, settings.LoadsGPUs)
	return resolved, true
}

// withoutStrayParameters reports those that were written beside `use`, for which "unknown field" would be a poor message.
func (c *compiler) withoutStrayParameters(check *yamltree.Node) *yamltree.Node {
	use := check.Get("use")
	if use == nil {
		return check
	}
	entry, _ := c.library.Entry(use.Text)
	for _, field := range check.Fields {
		if _, isParameter := entry.Parameters[field.Key]; isParameter && !slices.Contains(yamltree.Keys[recipe.Check](), field.Key) {
			c.messages.KeyErrorf(field, "%s is a parameter of %s; write it under `with`", field.Key, entry.Name)
			check = check.Without(field.Key)
		}
	}
	return check
}

// entry returns the zero Entry for a user's own check.
func (c *compiler) entry(written recipe.Check, node *yamltree.Node) (loader.Entry, bool) {
	if written.Use == "" {
		if node.Has("with") {
			c.messages.Errorf(node.At("with"), "`with` sets the parameters of a catalog check, so it needs `use`")
		}
		return loader.Entry{}, !node.Has("with")
	}
	entry, found := c.library.Entry(written.Use)
	if !found {
		c.messages.Errorf(node.At("use"), "%s (`seatrial catalog` lists them)", yamltree.Unknown("check", written.Use, c.library.Names()))
	}
	if entry.Replaces {
		c.messages.Noticef(node.At("use"), "%s is the entry at %s, in place of the built-in one; rename that entry to have both", entry.Name, entry.Position())
	}
	return entry, found
}

func (c *compiler) setupStep(node *yamltree.Node) (step, bool) {
	return c.lifecycleStep(node, defaultClock)
}

func (c *compiler) teardownStep(node *yamltree.Node) (step, bool) {
	resolved, ok := c.lifecycleStep(node, teardownClock)
	if plan.RoleTeardown.Template(resolved.Name) == plan.TeardownEntrypoint {
		c.messages.Errorf(node.At("name"), "this name would clash with the template %s; choose another", plan.TeardownEntrypoint)
	}
	return resolved, ok
}

func (c *compiler) lifecycleStep(node *yamltree.Node, defaults plan.Clock) (step, bool) {
	node.SetLayer(yamltree.Layer{Name: "step"})
	at := recipe.Merge(&c.messages, node)
	var written recipe.Step
	understood := yamltree.Decode(at, &written, &c.messages)
	c.claimName(written.Name, at.At("name"))
	if !understood {
		return step{}, false
	}
	c.refuseTakenNames(at, written.Pod, plan.ScopeOnce)
	settings := recipe.Settings{Action: written.Action, Defaults: recipe.Defaults{Attempts: written.Attempts, Pod: written.Pod}}
	resolved := step{at: at, Step: plan.Step{
		Summary:     plan.Summary{Name: written.Name, Scope: plan.ScopeOnce},
		Clock:       c.clock(at, settings, defaults),
		Workload:    c.workload(at, settings),
		RetryFailed: true,
	}}
	c.resolveDevices(&resolved, recipe.Devices{})
	return resolved, true
}

// leastBytes is a lower bound on the size of a step's task. The half leaves room for what is merged but not carried over.
func leastBytes(settings *yamltree.Node) int {
	size := 0
	settings.Walk(func(n *yamltree.Node) { size += len(`"",`+"\n") + len(n.Text) })
	return size / 2
}

func (c *compiler) clock(at *yamltree.Node, settings recipe.Settings, defaults plan.Clock) plan.Clock {
	clock := plan.Clock{
		Startup:  settings.StartupTimeout.Or(defaults.Startup),
		Timeout:  settings.Timeout.Or(defaults.Timeout),
		Repeat:   ptr.Deref(settings.Repeat, 1),
		Duration: settings.Duration.Or(0),
		Retries:  ptr.Deref(settings.Retries, defaults.Retries),
		Backoff:  settings.Backoff.Or(defaults.Backoff),
		Isolate:  settings.Isolate,
		Headroom: c.options.Headroom,
	}
	retriesFit := c.inRange(at.At("retries"), settings.Retries, 0, maxRetries)
	repeatFits := c.inRange(at.At("repeat"), settings.Repeat, 1, maxRepeat)
	switch {
	case clock.Duration == 0:
	case clock.Repeat > 1:
		c.messages.Errorf(at.At("duration"), "duration and repeat both say how many rounds to run; set `repeat: 1` here, or remove one")
	case slices.Contains(settings.RetryOn, recipe.OutcomeFailed):
		c.messages.Errorf(at.At("duration"), "a burn-in that fails must start again, for which its budget has no room; set `retryOn: [error]` here, and use Retry after the repair")
	}
	if retriesFit && repeatFits && clock.Worst() > longestStep {
		c.messages.Errorf(at, "this could take longer than a year; lower its timeout, duration, retries or repeat")
	}
	return clock
}

func (c *compiler) retriesFailures(at *yamltree.Node, retryOn []recipe.Outcome) bool {
	if retryOn != nil && !slices.Contains(retryOn, recipe.OutcomeError) {
		c.messages.Errorf(at.At("retryOn"), "errors are always retried, so write [error] or [error, failed]; `retries: 0` turns retries off")
	}
	return slices.Contains(retryOn, recipe.OutcomeFailed)
}

func (c *compiler) validateParser(at *yamltree.Node, settings recipe.Settings) {
	format, known := formats.Describe(settings.Parser)
	if format.OfOneNode && plan.Launcher(settings.Launcher) == plan.LauncherMPI && plan.Scope(settings.Scope) != plan.ScopeNode {
		c.messages.Noticef(at.At("launcher"), "parser %s needs each node's own output, so under mpi a gang of several nodes ends as an error; use exec", settings.Parser)
	}
	if settings.Parser != "" && !known {
		c.messages.Errorf(at.At("parser"), "%s", yamltree.Unknown("parser", settings.Parser, formats.Names()))
	}
}

func (c *compiler) resolveGang(check *step, gang recipe.Gang) {
	if check.Scope != plan.ScopeRack && check.Scope != plan.ScopeFleet {
		return
	}
	c.inRange(check.at.At("nodesPerJob"), gang.NodesPerJob, 1, maxNodes)
	c.inRange(check.at.At("minNodes"), gang.MinNodes, 1, maxNodes)
	check.NodesPerJob = ptr.Deref(gang.NodesPerJob, 0)
	check.MinNodes = ptr.Deref(gang.MinNodes, min(ptr.Deref(gang.NodesPerJob, 2), 2))
	check.Clock.GoesOn = check.NodesPerJob != 1
	if check.NodesPerJob > 0 && check.MinNodes > check.NodesPerJob {
		c.messages.Errorf(check.at.At("minNodes"), "no gang of %s can reach %d nodes when nodesPerJob is %d", check.Name, check.MinNodes, check.NodesPerJob)
	}
}
