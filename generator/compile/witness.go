package compile

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// builtInCapability is what every check that holds GPUs adds. One that has given it up may be below the level
// privileged, where the reader of the kernel log would get it refused.
const builtInCapability corev1.Capability = "IPC_LOCK"

const withoutKernelLog = "%s needs the kernel log, which %s cannot read without the built-in capabilities; remove `add: null` from securityContext.capabilities, or %s"

// resolveWitness follows the devices.
func (c *compiler) resolveWitness(s *step, setting recipe.Witness) {
	if s.GPUsPerNode == 0 || setting == recipe.WitnessOff {
		return
	}
	security := s.Workload.SecurityContext
	s.Witness = &plan.Witness{
		KernelLog: security != nil && security.Capabilities != nil && slices.Contains(security.Capabilities.Add, builtInCapability),
		Required:  setting == recipe.WitnessRequired,
	}
	if s.Witness.Required && !s.Witness.KernelLog && s.Skip == "" {
		c.messages.Errorf(s.at.At("witness"), withoutKernelLog, "`required`", s.Name, "set witness: true")
	}
}

// validateRules follows the witness.
func (c *compiler) validateRules(s *step) {
	format, known := formats.Describe(s.Parser)
	if s.Parser != "" && !known {
		return
	}
	for i, source := range s.Expect {
		at := s.at.At("expect").Item(i)
		rule, err := expect.Compile(source, witness.With(format))
		if err != nil {
			switch _, ofParser := expect.Compile(source, evidence.Format{Open: true}); {
			case s.Parser == "" && s.Witness == nil:
				c.messages.Errorf(s.at.At("expect"), "expect needs metrics; set parser to one of %s", strings.Join(formats.Names(), ", "))
			case s.Parser == "" && ofParser == nil:
				c.messages.Errorf(at, "%v; for other metrics, set parser to one of %s", err, strings.Join(formats.Names(), ", "))
			default:
				c.messages.Errorf(at, "%v", err)
			}
			continue
		}
		shared := c.spec.Defaults != nil && at.Layer == c.spec.Defaults.Layer
		for _, name := range rule.Metrics() {
			// A tool may print a metric of the same name, but the defaults' rules always mean the witness's.
			parsed := format.Open || slices.ContainsFunc(format.Metrics, func(m evidence.Metric) bool { return m.Name == name })
			switch {
			case s.Skip != "" || parsed && !shared:
			case s.GPUsPerNode == 0:
				c.messages.Errorf(at, "%s is a metric of the witness, which watches only checks that hold GPUs, and %s holds none", name, s.Name)
			case s.Witness == nil:
				c.messages.Errorf(at, "%s is a metric of the witness, which is off for %s; set witness: true, or remove the rule", name, s.Name)
			case name == witness.MetricXids && !s.Witness.KernelLog:
				c.messages.Errorf(at, withoutKernelLog, name, s.Name, "remove the rule")
			}
		}
	}
}

func (c *compiler) validateDefaultRules(at *yamltree.Node, rules []string) {
	for i, source := range rules {
		if _, err := expect.Compile(source, witness.With(evidence.Format{})); err != nil {
			c.messages.Errorf(at.Item(i), "%v; a rule on a parser's metrics belongs on its check", err)
		}
	}
}

// withJoinedRules lets no rule on the witness's metrics replace another rule, since the two judge different things.
func (c *compiler) withJoinedRules(merged *yamltree.Node, below []*yamltree.Node, own *yamltree.Node) *yamltree.Node {
	itemsOf := func(settings *yamltree.Node) []*yamltree.Node {
		if list := settings.Get("expect"); list != nil {
			return list.Items
		}
		return nil
	}
	list, rules, shared := merged.Get("expect"), itemsOf(merged), itemsOf(c.spec.Defaults)
	removed := list == nil && slices.ContainsFunc(own.Entries(), func(f yamltree.Field) bool { return f.Key == "expect" })
	if removed || list != nil && list.Kind != yamltree.List {
		return merged
	}
	if len(itemsOf(own)) > 0 && !slices.ContainsFunc(rules, namesMoreThanTheWitness) {
		rules = slices.Concat(slices.DeleteFunc(slices.Clone(itemsOf(recipe.Merge(&c.messages, below...))), func(rule *yamltree.Node) bool { return !namesMoreThanTheWitness(rule) }), rules)
	}
	if off := own.Get("witness"); off != nil && strings.EqualFold(off.Text, string(recipe.WitnessOff)) && len(shared) > 0 {
		c.messages.Noticef(off, "without the witness, this check is not held to the rules in defaults.expect")
		shared = nil
	}
	for _, rule := range shared {
		if !slices.ContainsFunc(rules, rule.Equal) {
			rules = append(slices.Clip(rules), rule)
		}
	}
	if len(rules) == 0 {
		return merged
	}
	if list == nil {
		list = c.spec.Defaults.Get("expect")
	}
	return merged.With("expect", &yamltree.Node{Origin: list.Origin, Kind: yamltree.List, Items: rules})
}

func namesMoreThanTheWitness(rule *yamltree.Node) bool {
	_, err := expect.Compile(rule.Text, witness.With(evidence.Format{}))
	return err != nil
}
