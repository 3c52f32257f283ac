package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
)

// Budget is the longest that a run can take.
type Budget struct {
	Main []Term
	Exit []Term
	// WorstPath is the workflow's deadline: the sum of the main terms that are on it.
	WorstPath   plan.Seconds
	ExitHandler plan.Seconds
}

// Term is one step's share of a budget.
type Term struct {
	Role  plan.Role
	Name  string
	Scope plan.Scope // of a check
	Clock plan.Clock
	// Deadline is the activeDeadlineSeconds of the step's pod, and Worst the time for all its attempts.
	Deadline, Worst plan.Seconds
	// Beside marks a step that runs alongside a longer path, and so adds nothing.
	Beside bool
}

// Total is the worst path and the exit handler after it.
func (b Budget) Total() plan.Seconds { return b.WorstPath + b.ExitHandler }

// newBudget sums a plan's clocks along the longest path through its workflow.
func newBudget(p plan.Plan) Budget {
	stages, frame := p.Stages(), p.Frame
	var graph pathGraph
	var last []string
	if stages.Start {
		last = graph.add(frameTerm(plan.RoleStart, frame.Opening), last)
	}
	for _, setup := range p.Setup {
		last = graph.add(stepTerm(plan.RoleSetup, setup), last)
	}
	for _, once := range stages.Once {
		graph.add(stepTerm(plan.RoleCheck, once), slices.Concat(last, plan.RoleCheck.Templates(once.Needs)))
	}
	if stages.Discover {
		last = graph.add(frameTerm(plan.RoleDiscover, frame.Opening), slices.Concat(last, plan.RoleCheck.Templates(stages.Gates)))
	}
	// Racks run side by side, but the checks of one rack take turns, and so do the fleet checks.
	for _, check := range slices.Concat(stages.Rack, stages.Fleet) {
		last = graph.add(stepTerm(plan.RoleCheck, check), last)
	}

	var budget Budget
	budget.Main, budget.WorstPath = graph.longestPath()
	budget.Exit = append(budget.Exit, frameTerm(plan.RoleCapture, frame.Closing))
	for _, teardown := range p.Teardown {
		budget.Exit = append(budget.Exit, stepTerm(plan.RoleTeardown, teardown))
	}
	budget.Exit = append(budget.Exit, frameTerm(plan.RoleVerdict, frame.Closing))
	for _, term := range budget.Exit {
		budget.ExitHandler += term.Worst
	}
	return budget
}

func frameTerm(role plan.Role, clock plan.Clock) Term {
	return stepTerm(role, plan.Step{Summary: plan.Summary{Name: string(role)}, Clock: clock})
}

func stepTerm(role plan.Role, s plan.Step) Term {
	term := Term{Role: role, Name: s.Name, Clock: s.Clock, Deadline: role.Deadline(s.Clock), Worst: s.Clock.Worst()}
	if role == plan.RoleCheck {
		term.Scope = s.Scope
	}
	if role.InExitHandler() {
		term.Worst = term.Deadline + plan.ControllerDelay
	}
	return term
}

// pathGraph finds the longest path through terms that are added after those they wait for.
type pathGraph struct {
	terms []Term
	ends  []plan.Seconds
	after []int // the term that each waits longest for, or -1
	index map[string]int
}

// add returns the new term's key, as a list for the next term to wait for.
func (g *pathGraph) add(term Term, waitsFor []string) []string {
	begin, after := plan.Seconds(0), -1
	for _, key := range waitsFor {
		if i := g.index[key]; g.ends[i] > begin {
			begin, after = g.ends[i], i
		}
	}
	if g.index == nil {
		g.index = map[string]int{}
	}
	key := term.Role.Template(term.Name)
	g.index[key] = len(g.terms)
	term.Beside = true
	g.terms, g.ends, g.after = append(g.terms, term), append(g.ends, begin+term.Worst), append(g.after, after)
	return []string{key}
}

func (g *pathGraph) longestPath() ([]Term, plan.Seconds) {
	longest := slices.Max(g.ends)
	for i := slices.Index(g.ends, longest); i >= 0; i = g.after[i] {
		g.terms[i].Beside = false
	}
	return g.terms, longest
}

func (c *compiler) enforceMaxDuration(budget Budget) {
	limit := c.spec.MaxDuration.Or(0)
	if limit == 0 || budget.Total() <= limit {
		return
	}
	terms := slices.DeleteFunc(slices.Concat(budget.Main, budget.Exit), func(t Term) bool { return t.Beside })
	slices.SortStableFunc(terms, func(a, b Term) int { return cmp.Compare(b.Worst, a.Worst) })
	var largest []string
	for _, term := range terms[:min(len(terms), 3)] {
		largest = append(largest, fmt.Sprintf("%s %s", term.Name, term.Worst))
	}
	c.messages.Errorf(c.specNode.At("maxDuration"),
		"the worst case is %s (%s and %s for the exit handler), above this limit of %s; the largest terms are %s; shorten them or raise the limit",
		budget.Total(), budget.WorstPath, budget.ExitHandler, limit, strings.Join(largest, ", "))
}

func newFrame(headroom plan.Headroom) plan.Frame {
	return plan.Frame{
		Opening: plan.Clock{Timeout: 2 * 60, Repeat: 1, Retries: 2, Backoff: 10, Headroom: headroom},
		Closing: plan.Clock{Timeout: 5 * 60, Repeat: 1, Headroom: headroom},
	}
}
