package compile

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// measured is what a check is held against to tell whether its entry's floors fit it.
type measured struct {
	entry loader.Entry
	// values are the check's parameters.
	values map[string]string
	// settings are the entry's on this hardware, before the user changed any.
	settings *yamltree.Node
}

// measuredAs takes the layers below the recipe's. A site's fragments count as changes, except to its own entries.
func (c *compiler) measuredAs(entry loader.Entry, layers []*yamltree.Node, values map[string]string) measured {
	if len(entry.Floors) == 0 {
		return measured{}
	}
	layers = slices.DeleteFunc(slices.Clone(layers), func(layer *yamltree.Node) bool { return layer == nil || layer.Layer.Site && !entry.IsSites() })
	return measured{entry, values, loader.Substitute(recipe.Merge(&c.messages, layers...), values)}
}

// misfit is a floor that a check does not get, with the setting to blame.
type misfit struct {
	plan.Floor
	at  *yamltree.Node
	why string
}

// resolveSpeed keeps the entry's floors that fit the check and that no expectation replaces, and says why the others go.
func (c *compiler) resolveSpeed(s *step, m measured) {
	named := expectedMetrics(s)
	var meantForOthers, changed []misfit
	for i, written := range m.entry.Floors {
		floor := m.entry.Planned(written)
		if slices.Contains(named, floor.Metric) {
			continue
		}
		if why := c.meantFor(s, written); why != "" {
			if m.entry.IsSites() || written.GPU == c.gpu {
				meantForOthers = append(meantForOthers, misfit{floor, s.at, why})
			}
		} else if at, why := m.change(s, written); why != "" {
			changed = append(changed, misfit{floor, at, why})
		} else {
			s.Demands.Floors = append(s.Demands.Floors, floor)
			if m.entry.IsSites() && s.Scope == plan.ScopeFleet && !floor.AcrossRacks {
				c.messages.Noticef(m.entry.FloorAt(i), "this holds for a gang of %s only if it lies within one rack; add a floor with scope: fleet for the others", s.Name)
			}
		}
	}
	hasSpeed := len(s.format().Compared()) > 0 && !slices.ContainsFunc(named, s.format().MeasuresSpeed)
	s.Demands.SpeedIsOpen = hasSpeed || len(named) == 0 && len(m.entry.Floors) > 0 && s.Parser != ""
	if s.Skip != "" || testsNICs(s) && !m.entry.IsSites() {
		return
	}
	// An entry has floors for several GPUs, scopes and sizes. Those for others are missed only if none is meant for this check.
	meant := slices.Clone(s.Demands.Floors)
	for _, floor := range changed {
		meant = append(meant, floor.Floor)
	}
	meantForOthers = slices.DeleteFunc(meantForOthers, func(other misfit) bool {
		return slices.ContainsFunc(meant, func(f plan.Floor) bool { return f.Metric == other.Metric || !m.entry.IsSites() })
	})
	changed = slices.DeleteFunc(changed, func(other misfit) bool {
		return slices.ContainsFunc(s.Demands.Floors, func(f plan.Floor) bool { return f.Metric == other.Metric && f.Gangs() == other.Gangs() })
	})
	c.noticeDropped(s, slices.Concat(changed, meantForOthers, c.formMisfits(s)))
}

// testsNICs holds for a collective that turns NVLink off for itself. It loses no floor, since its ports' line rate gives it one.
func testsNICs(s *step) bool {
	mnnvl := s.at.Get("mnnvl")
	return s.format().Routes != nil && formsGangs(s.Scope) && mnnvl != nil && mnnvl.Layer == s.at.Layer &&
		s.Workload.Env[plan.MNNVLEnv] == "0" && s.Demands.RDMA.Used != ""
}

// expectedMetrics leaves out the witness's, since a rule on those says nothing of speed.
func expectedMetrics(s *step) (named []string) {
	for _, source := range s.Expect {
		if rule, err := expect.Compile(source, witness.With(s.format())); err == nil {
			named = append(named, slices.DeleteFunc(rule.Metrics(), witness.Gives)...)
		}
	}
	return named
}

// meantFor says for what other GPU, scope or size of gang a floor was written, or nothing.
func (c *compiler) meantFor(s *step, floor loader.Floor) string {
	least, most := 1, 1
	if formsGangs(s.Scope) {
		// Isolation runs pairs, and a remainder may join the last gang.
		least, most = min(s.MinNodes, 2), maxNodes
		if s.NodesPerJob > 0 {
			most = s.NodesPerJob + s.MinNodes - 1
		}
	}
	switch {
	case floor.GPU != "" && floor.GPU != c.gpu:
		return fmt.Sprintf("the GPU is %s, not %s", cmp.Or(c.gpu, "not set"), floor.GPU)
	case floor.Scope != "" && plan.Scope(floor.Scope) != s.Scope:
		return fmt.Sprintf("its scope is %s, not %s", s.Scope, floor.Scope)
	case floor.MinNodes > most || floor.MaxNodes > 0 && floor.MaxNodes < least:
		return "it runs no gang of that size"
	}
	return ""
}

// change finds a setting whose value makes the check measure something else than the floor did.
func (m measured) change(s *step, floor loader.Floor) (at *yamltree.Node, why string) {
	for _, key := range []string{"parser", "launcher", "command", "args"} {
		if !slices.Equal(wordsOf(s.at, key), wordsOf(m.settings, key)) {
			return s.at.At(key), "the value of " + key + " differs from the catalog's"
		}
	}
	usual, _ := strconv.Atoi(m.settings.At("gpusPerNode").Text) // none for a check that holds no GPU
	if least := cmp.Or(floor.MinGPUsPerNode, usual); s.GPUsPerNode < least {
		return s.at.At("gpusPerNode"), fmt.Sprintf("gpusPerNode is below %d", least)
	}
	for _, name := range slices.Sorted(maps.Keys(floor.With)) {
		same := func(value string) bool { return m.entry.Parameters[name].SameValue(value, m.values[name]) }
		if !slices.ContainsFunc(floor.With[name], same) {
			return cmp.Or(s.with.Get(name), s.at), fmt.Sprintf("%s is %.60s, not %s", name, m.values[name], strings.Join(floor.With[name], " or "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(floor.Env)) {
		value := s.Workload.Env[name]
		switch {
		case slices.ContainsFunc(floor.Env[name], func(comparable string) bool { return strings.EqualFold(comparable, value) }):
		case name == plan.MNNVLEnv && value == "0" && !s.at.Has("env", name):
			return s.at.At("mnnvl"), "mnnvl is false"
		default:
			return cmp.Or(s.at.Get("env", name), s.at), fmt.Sprintf("%s is %.60s", name, cmp.Or(value, "not set"))
		}
	}
	return nil, ""
}

// wordsOf gives a setting in a form in which two that measure the same are equal.
func wordsOf(settings *yamltree.Node, key string) (words []string) {
	settings.Get(key).Walk(func(n *yamltree.Node) {
		if n.Kind == yamltree.Scalar {
			words = append(words, n.Text)
		}
	})
	switch {
	case key == "launcher":
		return []string{strings.ToLower(cmp.Or(strings.Join(words, ""), string(plan.LauncherExec)))}
	case key == "command" && len(words) > 0:
		// Another image has the same program in another folder, and a build with MPI may have a suffix.
		words[0] = strings.TrimSuffix(path.Base(words[0]), "_mpi")
	}
	return words
}

// formMisfits lists the floors that a run would not apply to some of the nodes given. They stay in the template, since every run looks again.
func (c *compiler) formMisfits(s *step) (misfits []misfit) {
	for _, form := range c.forms {
		for _, floor := range s.Demands.Floors {
			replaced := slices.ContainsFunc(s.Demands.Floors, func(f plan.Floor) bool { return f.Metric == floor.Metric && f.FitsForm(form) })
			if !replaced {
				misfits = append(misfits, misfit{floor, s.at, fmt.Sprintf("a node's GPUs have the form %s, not %s", cmp.Or(form, plan.SXM), floor.Form)})
			}
		}
	}
	return misfits
}

// formsOf lists the forms of the nodes that have a type of GPU.
func formsOf(nodes []*fleet.Node, gpu gpus.Type) (forms []string) {
	for _, node := range nodes {
		if node.GPU == string(gpu) && !slices.Contains(forms, node.Card) {
			forms = append(forms, node.Card)
		}
	}
	return forms
}

// noticeDropped gives one notice for each reason, at the user's setting if one is to blame.
func (c *compiler) noticeDropped(s *step, dropped []misfit) {
	for _, first := range dropped {
		var floors []string
		for _, floor := range dropped {
			if floor.why == first.why {
				floors = append(floors, floor.Rule()+" on "+floor.Gangs())
			}
		}
		at := first.at
		if !isUsers(at) {
			at = s.at
		}
		// Repeated notices are dropped.
		c.messages.Noticef(at, "%s is not held to the catalog's floor (%s) when %s; set expect to give it your own", s.Name, strings.Join(floors, ", "), first.why)
	}
}
