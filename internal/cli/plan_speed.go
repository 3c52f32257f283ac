package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
)

// speedDocument says how the speed of one check is judged.
type speedDocument struct {
	Check  string       `json:"check"`
	Expect []string     `json:"expect,omitempty"`
	Floors []plan.Floor `json:"floors,omitempty"`
	// Unjudged holds for every gang that no floor covers.
	Unjudged bool `json:"unjudged,omitempty"`
}

func speedsOf(result *compile.Result) []speedDocument {
	var speeds []speedDocument
	for _, check := range result.Checks {
		floors := slices.DeleteFunc(slices.Clone(check.Demands.Floors), func(f plan.Floor) bool { return !fitsSomeNode(f, result.Survey) })
		if check.Skip == "" && (check.Demands.SpeedIsOpen || len(check.Expect)+len(floors) > 0) {
			speeds = append(speeds, speedDocument{check.Name, check.Expect, floors, check.Demands.SpeedIsOpen})
		}
	}
	return speeds
}

// fitsSomeNode is false for a floor whose form of GPU none of the surveyed nodes has.
func fitsSomeNode(floor plan.Floor, survey *fleet.Survey) bool {
	return survey == nil || len(survey.Racks) == 0 || slices.ContainsFunc(survey.Racks, func(rack fleet.Rack) bool {
		return slices.ContainsFunc(rack.Nodes, func(node fleet.Identity) bool { return floor.FitsForm(rack.Cards[node.Name]) })
	})
}

func writeSpeeds(table io.Writer, result *compile.Result) {
	var rows []string
	for _, speed := range speedsOf(result) {
		var lines []string
		for _, rule := range speed.Expect {
			lines = append(lines, strings.Join(strings.Fields(rule), " "))
		}
		for _, floor := range speed.Floors {
			gangs := floor.Gangs()
			if floor.Form != "" {
				gangs += " with GPUs of the form " + floor.Form
			}
			lines = append(lines, fmt.Sprintf("%s on %s: %s", floor.Rule(), gangs, floor.Source))
		}
		if speed.Unjudged && len(speed.Floors) == 0 {
			lines = append(lines, "no published figure is comparable, so the catalog sets no floor; set expect")
		} else if speed.Unjudged && speed.Floors[0].MaxNodes > 1 {
			lines = append(lines, "the catalog sets no floor for any other gang")
		}
		rows = append(rows, speed.Check+"\t"+strings.Join(lines, "\n\t"))
	}
	writeSection(table, "CHECK\tMUST REACH", rows)
}
