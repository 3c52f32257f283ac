package fleet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// namesShown is how many nodes or racks a warning names.
const namesShown = 5

// Warnings lists what would leave a pod of the plan Pending on these nodes, or a gang short.
// It knows what nodes offer, not what other pods have taken of that.
func Warnings(nodes []Node, survey *Survey, p plan.Plan) []string {
	var found text.Groups[string]
	selector := labels.SelectorFromSet(p.Runner.NodeSelector)
	if why := nowhere(nodes, selector, demand{tolerations: p.Runner.Tolerations}); why != "" {
		found.Add("no place for them: "+why+"; set runner.nodeSelector or runner.tolerations", "runner pods")
	}
	for _, step := range p.Steps() {
		switch {
		case step.Skip != "":
		case step.Scope == plan.ScopeOnce:
			if why := nowhere(nodes, labels.Everything(), demandOf(step.Workload)); why != "" {
				found.Add("no place for its pod: "+why+"; change its tolerations or resources", step.Name)
			}
		case survey != nil:
			for _, warning := range slices.Concat(survey.unschedulable(step), survey.shortGangs(step), survey.nicTrouble(&step), survey.nicDoubts(&step)) {
				found.Add(warning, step.Name)
			}
		}
	}
	return afterTheirSteps(found)
}

// afterTheirSteps gives each message once, after all the steps that it concerns.
func afterTheirSteps(messages text.Groups[string]) []string {
	var lines []string
	for message, steps := range messages.All() {
		lines = append(lines, strings.Join(steps, ", ")+": "+message)
	}
	return lines
}

func (s *Survey) unschedulable(check plan.Step) []string {
	d := demandOf(check.Workload)
	d.tolerations = append(slices.Clip(d.tolerations), QuarantineToleration)
	// What discovery requests, nicTrouble holds against the nodes.
	d.names = slices.DeleteFunc(d.names, func(name corev1.ResourceName) bool { return slices.Contains(s.NICs[check.Name].Resources(), name) })
	var blocked text.Groups[obstacle]
	for _, node := range s.usable {
		for _, o := range d.obstacles(node) {
			blocked.Add(o, node.Name)
		}
	}
	var warnings []string
	for o, nodes := range blocked.All() {
		warnings = append(warnings, fmt.Sprintf("pods would stay Pending on %s: %s; %s", text.Some(nodes, namesShown), o.what, o.remedy))
	}
	return warnings
}

func (s *Survey) shortGangs(check plan.Step) []string {
	if check.Scope == plan.ScopeFleet && len(s.usable) < check.MinNodes {
		return []string{fmt.Sprintf("cannot run: the fleet has %s to test, and minNodes is %d", text.Count(len(s.usable), "node"), check.MinNodes)}
	}
	if check.Scope != plan.ScopeRack {
		return nil
	}
	full := check.NodesPerJob
	for _, rack := range s.Racks {
		// Groups that stand in for racks differ in size by design.
		if check.NodesPerJob == 0 && rack.Clique != "" {
			full = max(full, len(rack.Nodes))
		}
	}
	var tooFew, short []string
	for _, rack := range s.Racks {
		if sized := fmt.Sprintf("%s (%d)", rack.Name, len(rack.Nodes)); len(rack.Nodes) < check.MinNodes {
			tooFew = append(tooFew, sized)
		} else if len(rack.Nodes) < full {
			short = append(short, sized)
		}
	}
	var warnings []string
	if len(tooFew) > 0 {
		warnings = append(warnings, fmt.Sprintf("cannot run in short rack %s, below minNodes of %d; repair its nodes, or lower minNodes", text.Some(tooFew, namesShown), check.MinNodes))
	}
	if len(short) > 0 {
		warnings = append(warnings, fmt.Sprintf("runs with fewer than %d nodes in short rack %s; set minNodes to refuse that", full, text.Some(short, namesShown)))
	}
	return warnings
}
