package certificate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// missing is how many nodes the acceptance run's target asks for beyond those that any run has found.
func (j *join) missing() int { return j.acceptance.stored.Survey.Targeted - len(j.trays) }

// gaps says each thing once, with all the trays and checks that it holds for.
func (j *join) gaps() (gaps []Gap) {
	for _, r := range j.runs {
		if r.unfinished() && !r.Parameters.TeardownOnly {
			gaps = append(gaps, Gap{Why: "run " + r.Name + " has not finished"})
		}
	}
	if missing := j.missing(); missing > 0 {
		gaps = append(gaps, Gap{Why: fmt.Sprintf("the recipe's target has %s, and no run has found %d of them", text.Count(len(j.trays)+missing, "node"), missing)})
	}
	type shared struct{ why, checks string }
	var nodesOf text.Groups[shared]
	// The trays to repair come before those that only wait for them.
	trays := j.everyTray()
	slices.SortStableFunc(trays, func(a, b *tray) int { return b.urgency() - a.urgency() })
	for _, t := range trays {
		var checksOf text.Groups[string]
		for _, g := range t.gaps {
			if g.why != "" {
				checksOf.Add(text.Line(g.why, longestLine), g.check)
			}
		}
		for why, checks := range checksOf.All() {
			nodesOf.Add(shared{why, strings.Join(text.Distinct(checks), " ")}, t.Node)
		}
	}
	for key, nodes := range nodesOf.All() {
		gaps = append(gaps, Gap{Nodes: slices.DeleteFunc(nodes, func(name string) bool { return name == "" }), Checks: strings.Fields(key.checks), Why: key.why})
	}
	return gaps
}

func (t *tray) urgency() int {
	if len(t.Faults) > 0 {
		return len(t.gaps) + 1<<16
	}
	return len(t.gaps)
}

// rerun is one run of the acceptance recipe. A run takes every check that it names to every node that it names.
type rerun struct {
	checks, nodes, racks sets.Set[string]
	whole                bool
}

func newRerun() *rerun {
	return &rerun{checks: sets.New[string](), nodes: sets.New[string](), racks: sets.New[string]()}
}

func (r *rerun) add(check string, t *tray, withRack bool) {
	switch r.checks.Insert(check); {
	case !withRack:
		r.nodes.Insert(t.Node)
	case t.rack != "":
		r.racks.Insert(t.rack)
	default:
		r.whole = true
	}
}

// commands close every gap, once the hardware is sound.
func (j *join) commands() (commands []report.Command) {
	submit := func(purpose string, parameters results.Parameters) {
		parameters.IncludeCordoned = true
		commands = append(commands, report.Command{Purpose: purpose, Line: j.acceptance.SubmitCommand(parameters)})
	}
	for _, r := range j.runs {
		if r.unfinished() && !r.Parameters.TeardownOnly {
			commands = append(commands, report.Command{Purpose: "finish run " + r.Name + ", if it was terminated", Line: r.ArgoCommand("retry") + " " + r.Name})
		}
	}
	if commands != nil {
		return commands
	}
	alone, inRacks, across, retests := j.reruns()
	switch changed := j.changedCheck(alone.checks.Union(inRacks.checks).Union(across.checks)); {
	case changed != "":
		submit("start a new acceptance, and certify from that run on, unless you restore "+changed+", which has changed in the template", results.Parameters{})
	case j.missing() > 0:
		submit("test the whole fleet, once the missing nodes have joined", results.Parameters{})
	default:
		for i, r := range []*rerun{alone, inRacks, across} {
			if len(r.checks) > 0 {
				submit([]string{"test the trays by themselves", "test their racks whole", "test the fleet whole"}[i], j.parameters(r))
			}
		}
	}
	for _, line := range text.Distinct(retests) {
		commands = append(commands, report.Command{Purpose: "repeat a check that failed in another recipe", Line: line})
	}
	return commands
}

// reruns gives a tray that has failed every check, so that the commands are right whether or not its repair swaps a part.
func (j *join) reruns() (alone, inRacks, across *rerun, retests []string) {
	alone, inRacks, across = newRerun(), newRerun(), newRerun()
	across.whole = true
	for _, t := range j.everyTray() {
		failed := t != j.cluster && slices.ContainsFunc(t.gaps, func(g gap) bool { return g.check == "" || g.repair })
		for _, check := range j.outline.Checks {
			own := slices.DeleteFunc(slices.Clone(t.gaps), func(g gap) bool { return g.check != check.Name })
			switch {
			case check.Skip != "", len(own) == 0 && (!failed || check.Scope == plan.ScopeOnce):
			case check.Scope == plan.ScopeNode:
				alone.add(check.Name, t, t.absent != "" || slices.ContainsFunc(own, func(g gap) bool { return g.withRack }))
			case check.Scope == plan.ScopeRack:
				inRacks.add(check.Name, t, true)
			default:
				across.checks.Insert(check.Name)
			}
		}
		for _, g := range t.gaps {
			if g.fault != nil && !j.repeats(*g.fault) {
				retests = append(retests, g.fault.Retest(j.acceptance.Namespace, t.Node, t.rack))
			}
		}
	}
	return alone, inRacks, across, retests
}

// repeats reports whether the acceptance run's checks answer a fault.
func (j *join) repeats(fault results.Fault) bool {
	return fault.Scope == "" || fault.Recipe == j.acceptance.Recipe || slices.ContainsFunc(j.outline.Checks, func(check plan.Summary) bool {
		return check.Rigor.Test != "" && check.Rigor.Test == fault.Rigor.Test && check.Rigor.AsDeepAs(fault.Rigor) && check.Rigor.AsStrictAs(fault.Rigor)
	})
}

// mostNamesInCommand keeps a command short enough to read; past it the whole fleet is tested.
const mostNamesInCommand = 200

func (j *join) parameters(r *rerun) (parameters results.Parameters) {
	for _, check := range j.outline.Checks {
		if r.checks.Has(check.Name) {
			parameters.Checks = append(parameters.Checks, check.Name)
		}
	}
	for rack, trays := range j.racks {
		if rack != "" && len(trays) > 1 && !slices.ContainsFunc(trays, func(t *tray) bool { return !r.nodes.Has(t.Node) }) {
			r.racks.Insert(rack)
		}
		for _, t := range trays {
			if r.racks.Has(rack) {
				r.nodes.Delete(t.Node)
			}
		}
	}
	if !r.whole && len(r.nodes)+len(r.racks) <= mostNamesInCommand {
		parameters.Nodes, parameters.Racks = sets.List(r.nodes), sets.List(r.racks)
	}
	return parameters
}

// changedCheck finds one of some checks that the acceptance recipe's latest run asks less of, so that no rerun of the template would count.
func (j *join) changedCheck(among sets.Set[string]) string {
	latest := j.acceptance
	for _, r := range j.runs {
		if r.Recipe == j.acceptance.Recipe && r.Started.After(latest.Started) {
			latest = r
		}
	}
	terms := latest.terms()
	for _, check := range j.outline.Checks {
		if among.Has(check.Name) && j.shortfall(check, latest, cmp.Or(terms[check.Name], j.terms[check.Name])) != "" {
			return check.Name
		}
	}
	return ""
}
