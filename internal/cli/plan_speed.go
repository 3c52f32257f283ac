package cli

import (
	"fmt"
	"io"
	"strings"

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

func speedsOf(checks []plan.Step) []speedDocument {
	var speeds []speedDocument
	for _, check := range checks {
		if demands := check.Demands; check.Skip == "" && (demands.SpeedIsOpen || len(check.Expect)+len(demands.Floors) > 0) {
			speeds = append(speeds, speedDocument{check.Name, check.Expect, demands.Floors, demands.SpeedIsOpen})
		}
	}
	return speeds
}

func writeSpeeds(table io.Writer, checks []plan.Step) {
	var rows []string
	for _, speed := range speedsOf(checks) {
		var lines []string
		for _, rule := range speed.Expect {
			lines = append(lines, strings.Join(strings.Fields(rule), " "))
		}
		for _, floor := range speed.Floors {
			size := "one node"
			if floor.MaxNodes > 1 {
				size = fmt.Sprintf("%d to %d nodes of a rack", floor.MinNodes, floor.MaxNodes)
			}
			lines = append(lines, fmt.Sprintf("%s on %s: %s", floor.Rule(), size, floor.Source))
		}
		if speed.Unjudged && len(speed.Floors) == 0 {
			lines = append(lines, "speed is not judged: no published figure is comparable; set expect")
		} else if speed.Unjudged && speed.Floors[0].MaxNodes > 1 {
			lines = append(lines, "speed is not judged for a gang of another size")
		}
		rows = append(rows, speed.Check+"\t"+strings.Join(lines, "\n\t"))
	}
	writeSection(table, "CHECK\tMUST REACH", rows)
}
