package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	// pagesTime is how long the verdict step spends on Argo's pages, on which no verdict depends.
	pagesTime = 15 * time.Second
	// summaryBytes is small, since Argo keeps an output parameter in the Workflow.
	summaryBytes = 8 << 10
)

// showVerdict puts the outcome in the run's row, and the reasons in its graph.
func (r *runner) showVerdict(run *results.Run, judged *report.Report) {
	ctx, cancel := context.WithTimeout(r.finishing, pagesTime)
	defer cancel()
	r.warn(r.describe(ctx, judged.Outcome()))
	r.warn(r.captionGraph(ctx, run, judged.Reason()))
}

// describe sets the line under the run's name. Argo reads it as Markdown, so it must hold no text of a tool's.
func (r *runner) describe(ctx context.Context, description string) error {
	annotation, _ := json.Marshal(map[string]string{plan.DescriptionAnnotation: description}) // strings always encode
	return r.patch(ctx, workflows, r.run.Name, types.MergePatchType, fmt.Sprintf(`{"metadata": {"annotations": %s}}`, annotation))
}

// captionGraph changes only the words of nodes that have ended, which Argo leaves alone from then on.
// A JSON patch fails whole if the nodes have been compressed meanwhile, where a merge patch would put these in their place.
func (r *runner) captionGraph(ctx context.Context, run *results.Run, headline string) error {
	workflow, err := r.workflow(ctx)
	if err != nil {
		return err
	}
	captions := captionsOf(workflow.Status.Nodes, run, headline)
	if len(captions) == 0 {
		return nil
	}
	patch, _ := json.Marshal(captions) // strings always encode
	return r.patch(ctx, workflows, r.run.Name, types.JSONPatchType, string(patch))
}

// caption is an operation of a JSON patch.
type caption struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value string `json:"value"`
}

var argosPreamble = regexp.MustCompile(`^main: Error \(exit code \d+\): `)

// captionsOf replaces what Argo says of its own machinery, such as "retryStrategy.expression evaluated to false".
// The root's message becomes that of the Workflow.
func captionsOf(nodes map[string]workflowNode, run *results.Run, headline string) (captions []caption) {
	set := func(id, field, value string) {
		if value != "" {
			captions = append(captions, caption{"add", "/status/nodes/" + id + "/" + field, text.Line(value, 2*messageBytes)})
		}
	}
	ids, reasons := slices.Sorted(maps.Keys(nodes)), map[string][]reason{}
	for _, id := range ids {
		node := nodes[id]
		name, _ := strings.CutPrefix(node.Template, plan.RoleCheck.Template(""))
		switch check, isCheck := run.Header.Outline.Check(name); {
		case node.Type == "Retry" && isRed(node.Phase) && len(node.Children) > 0:
			last := argosPreamble.ReplaceAllString(nodes[node.Children[len(node.Children)-1]].Message, "")
			order := slices.IndexFunc(run.Header.Outline.Checks, func(c plan.Summary) bool { return c.Name == name })
			reasons[node.Boundary] = append(reasons[node.Boundary], reason{order, name + ": " + last})
			set(id, "message", last)
		case node.Phase == "Skipped" && isCheck:
			set(id, "message", whySkipped(&run.Header, check))
		}
	}
	for _, id := range ids {
		switch node := nodes[id]; {
		case node.Template == plan.RackTemplate:
			set(id, "displayName", titleOf(run, node.input(plan.LaneInput)))
			if isRed(node.Phase) && reasons[id] != nil {
				set(id, "message", slices.MinFunc(reasons[id], func(a, b reason) int { return a.order - b.order }).text)
			}
		case isRed(node.Phase) && (id == run.Header.Name || node.Type == "DAG" || node.Type == "Steps"):
			set(id, "message", headline)
		}
	}
	return captions
}

// reason is why a check of a lane is red. The first in the recipe's order is the likely cause of the others.
type reason struct {
	order int
	text  string
}

func (n workflowNode) input(name string) string {
	for _, parameter := range n.Inputs.Parameters {
		if parameter.Name == name {
			return parameter.Value
		}
	}
	return ""
}

// titleOf names a lane for people, to whom a clique's UUID says nothing.
// On Retry, Argo 3.6 sorts a loop's items by the number before this colon, and ends the run if there is none.
func titleOf(run *results.Run, lane string) string {
	at := slices.IndexFunc(run.Lanes, func(each fleet.Lane) bool { return each.Name == lane })
	if at < 0 {
		return ""
	}
	racks := run.Lanes[at].Racks
	title := racks[0].Name
	if title == racks[0].Clique {
		title = "rack of " + racks[0].Nodes[0].Name
	}
	if len(racks) > 1 {
		title += fmt.Sprintf(" and %d more", len(racks)-1)
	}
	return fmt.Sprintf("%d: %s", at+1, title)
}

// summaryOf cuts a report at the end of a line.
func summaryOf(whole string) string {
	if len(whole) <= summaryBytes {
		return whole
	}
	return whole[:strings.LastIndexByte(whole[:summaryBytes], '\n')+1] + "The log of this step has the rest."
}
