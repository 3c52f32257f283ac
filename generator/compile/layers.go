package compile

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/fragment"
)

// usableDefaults checks spec.defaults once, by itself, since a check may hide a mistake by overriding it.
func (c *compiler) usableDefaults() bool {
	defaults := c.spec.Defaults
	if defaults == nil {
		return true
	}
	before := c.messages.Count()
	shared := yamltree.Keys[recipe.Defaults]()
	var misplaced []string
	for _, field := range defaults.Fields {
		if slices.Contains(yamltree.Keys[recipe.Check](), field.Key) && !slices.Contains(shared, field.Key) {
			c.messages.KeyErrorf(field, "%s cannot have a default; set it on each check", field.Key)
			misplaced = append(misplaced, field.Key)
		}
	}
	var written recipe.Defaults
	if yamltree.Decode(recipe.Merge(&c.messages, defaults.Without(misplaced...)), &written, &c.messages) {
		c.validateDefaultRules(defaults.At("expect"), written.Expect)
	}
	return c.messages.Count() == before
}

// mergeLayers lays a check over its catalog entry, the matching fragments and the recipe's defaults.
// Which of these reach it depends on its scope, launcher and GPUs, so a first merge finds those out.
// It also returns what the entry's floors were measured with.
func (c *compiler) mergeLayers(name string, entry loader.Entry, own *yamltree.Node) (at *yamltree.Node, floors measured, ok bool) {
	values := c.parameters(entry, own)
	own = own.Without("name", "use", "with")
	var shape recipe.Settings
	first := recipe.Merge(&c.messages, entry.Settings, c.spec.Defaults, own)
	if !yamltree.Decode(loader.Substitute(first, values), &shape, &c.messages) {
		return nil, floors, false
	}
	scope := plan.Scope(shape.Scope)
	holdsGPUs := scope != plan.ScopeOnce && ptr.Deref(shape.GPUsPerNode, 1) != 0
	if !c.acceptsShape(entry, first, scope, holdsGPUs) {
		return nil, floors, false
	}

	subject := fragment.Subject{Platform: c.spec.Platform, GPU: c.gpu, Fabric: c.spec.Fabric, Family: entry.Family, Check: entry.Name, Scope: shape.Scope}
	layers := entry.SettingsFor(subject, values, &c.messages)
	if !formsGangs(scope) {
		c.refuseFields(own, yamltree.Keys[recipe.Gang](), "applies only to scopes rack and fleet")
	}
	if holdsGPUs {
		subject.Launcher = recipe.Launcher(plan.LauncherExec)
		yamltree.Decode(recipe.Merge(&c.messages, append(slices.Clone(layers), own)...).Get("launcher"), &subject.Launcher, &c.messages)
		layers = append(layers, c.fragmentsFor(name, entry, subject)...)
	} else {
		if ptr.Deref(shape.GPUsPerNode, 0) == 0 {
			own = own.Without("gpusPerNode")
		}
		c.refuseFields(own, yamltree.Keys[recipe.Devices](), "applies only to checks that hold GPUs, and this one holds none")
	}

	merged := recipe.Merge(&c.messages, append(layers, c.defaultsFor(entry, scope, holdsGPUs), own)...)
	if holdsGPUs {
		merged = c.withJoinedRules(merged, layers, own)
	}
	var gpus int
	yamltree.Decode(merged.Get("gpusPerNode"), &gpus, &c.messages)
	if holdsGPUs && gpus == 0 {
		c.messages.Errorf(own, "gpusPerNode was removed; give a number, or 0 for a check that holds no GPU")
	}
	parallel := 1
	yamltree.Decode(merged.Get("tensorParallel"), &parallel, &c.messages)
	values["gpusPerNode"], values["tensorParallel"] = strconv.Itoa(gpus), strconv.Itoa(parallel)
	values["runnerImage"] = c.runnerImage()
	maps.Copy(values, formats.Scripts())
	at = loader.Substitute(merged, values)
	c.refuseShortTimeout(name, entry, at, values)
	return at, c.measuredAs(entry, layers, values), true
}

// defaultsFor leaves out the recipe's defaults that cannot apply to a check.
func (c *compiler) defaultsFor(entry loader.Entry, scope plan.Scope, holdsGPUs bool) *yamltree.Node {
	defaults := c.spec.Defaults.Without("expect") // which withJoinedRules adds
	if entry.Settings.Has("serviceAccountName") || entry.Settings.Has("contract") {
		// Such a check is made for its own account and image, where the defaults are meant for workloads.
		defaults = defaults.Without("image", "serviceAccountName")
	}
	if !formsGangs(scope) {
		defaults = defaults.Without(yamltree.Keys[recipe.Gang]()...)
	}
	if !holdsGPUs {
		defaults = defaults.Without(yamltree.Keys[recipe.Devices]()...)
	}
	return defaults
}

func formsGangs(scope plan.Scope) bool { return scope != plan.ScopeOnce && scope != plan.ScopeNode }

// parameters returns the value of each of the entry's parameters for a check.
func (c *compiler) parameters(entry loader.Entry, check *yamltree.Node) map[string]string {
	with := check.Get("with")
	var scope string
	if written := cmp.Or(check.Get("scope"), entry.Settings.Get("scope")); written != nil {
		scope = strings.ToLower(written.Text)
	}
	values := entry.On(c.gpu, scope).Values(with, &c.messages)
	if len(entry.NeedsOneOf) > 0 && !slices.ContainsFunc(entry.NeedsOneOf, func(key string) bool { return isGiven(with.Get(key)) }) {
		c.messages.Errorf(check, "%s has nothing to check; give it %s under `with`", entry.Name, strings.Join(entry.NeedsOneOf, " or "))
	}
	return values
}

func isGiven(value *yamltree.Node) bool {
	return value != nil && value.Kind != yamltree.Null && (value.Text != "" || len(value.Items)+len(value.Fields) > 0)
}

func (c *compiler) acceptsShape(entry loader.Entry, at *yamltree.Node, scope plan.Scope, holdsGPUs bool) bool {
	entryScope := entry.Settings.Get("scope")
	switch {
	case scope == "":
		c.messages.Errorf(at, "a check of your own needs a scope: once, node, rack or fleet (or name a catalog check with `use`)")
	case holdsGPUs && c.gpu == "":
		c.messages.Errorf(c.specNode.At("gpu"), "%s", c.missingGPU())
		return true // so that the check's other mistakes are found too
	case !holdsGPUs && entryScope != nil && entryScope.Text != string(plan.ScopeOnce) && entry.Settings.At("gpusPerNode").Text != "0":
		c.messages.Errorf(at, "%s needs GPUs, so it cannot have scope once or gpusPerNode 0", entry.Name)
	default:
		return true
	}
	return false
}

func (c *compiler) refuseFields(own *yamltree.Node, keys []string, reason string) {
	for _, key := range keys {
		if value := own.Get(key); value != nil {
			c.messages.Errorf(value, "%s %s", key, reason)
		}
	}
}
