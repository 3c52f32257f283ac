package mlxlink

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// cite finds the fields that are out of bounds, under their port's heading, in JSON or in text.
func cite(q *evidence.Quotation) {
	if !q.Has(cause.CannotApply) && !slices.ContainsFunc(q.Texts, func(text string) bool { return strings.Contains(text, operational) }) {
		return
	}
	fields, port, concerned, advised := q.Fields, -1, true, false
	raised := -1
	for i, text := range q.Texts {
		if m := heading.FindStringSubmatch(text); m != nil {
			port, concerned, advised = i, q.Concerns(cause.NIC, m[1]+m[4]), false
			continue
		}
		name, value, _ := strings.Cut(text, ":")
		context := []int{port}
		if f := fields[i]; f.Name == "values" {
			name, value, context = fields[f.Object].Name, f.Value, append(context, f.Object)
		} else if f.Name != "" {
			name, value = f.Name, f.Value
		}
		switch name, value = strings.TrimSpace(name), strings.TrimSpace(value); {
		case q.Has(cause.CannotApply) && (strings.HasPrefix(text, "-E- ") || name == "message" && value != "" && value != "success"):
			q.Cite(i, port)
		case !concerned || evidence.Unavailable(value):
		case name == "Recommendation" && advised:
			q.Show(i)
		case fields[i].Name == "values" && fields[i].Object == raised:
			q.Show(i) // a further lane
		case outOfBounds(q, name, value):
			raised = fields[i].Object
			advised = advised || name == "Status Opcode"
			q.Cite(i, append(context, q.Around(i, "Recommendation")...)...)
		}
	}
}

func outOfBounds(q *evidence.Quotation, name, value string) bool {
	for _, limit := range errorLimits {
		if number, _ := evidence.Measurement(value); limit.field == name {
			return number >= limit.below || slices.Contains(q.Broken, limit.metric)
		}
	}
	for _, g := range gauges {
		if g.field == name {
			lanes, low, high, ok := readGauge(value)
			return ok && (slices.Min(lanes) < low || slices.Max(lanes) > high) || slices.Contains(q.Broken, g.metric)
		}
	}
	var alone parser
	alone.judgeAlarms(map[string]string{name: value})
	return alone.Causes != nil || name == "State" && value != "Active" || name == "Status Opcode" && value != "0"
}
