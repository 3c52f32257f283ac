package cli

import (
	"io"
	"slices"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report/export"
)

// planDocument is the JSON form of `seatrial plan`. Within a version, fields are only ever added.
type planDocument struct {
	Version  int             `json:"version"`
	Recipe   string          `json:"recipe"`
	Platform string          `json:"platform"`
	GPU      string          `json:"gpu,omitempty"`
	Budget   budgetDocument  `json:"budget"`
	Fleet    *fleetDocument  `json:"fleet,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
	Speeds   []speedDocument `json:"speeds,omitempty"`
	// Witness has an entry for each check that is watched.
	Witness map[string]*plan.Witness `json:"witness,omitempty"`
	compile.Explanation
}

type fleetDocument struct {
	*fleet.Survey
	Groups []groupDocument `json:"groups"`
}

type groupDocument struct {
	Name   string   `json:"name"`
	Clique string   `json:"clique,omitempty"`
	Nodes  []string `json:"nodes"`
}

type budgetDocument struct {
	Steps       []termDocument `json:"steps"`
	WorstPath   int64          `json:"worstPathSeconds"`
	ExitHandler int64          `json:"exitHandlerSeconds"`
	Total       int64          `json:"totalSeconds"`
}

type termDocument struct {
	Name     string     `json:"name"`
	Role     plan.Role  `json:"role"`
	Scope    plan.Scope `json:"scope,omitempty"`
	Attempts int        `json:"attempts"`
	Repeat   int        `json:"repeat"`
	Rounds   int        `json:"rounds"`
	Pull     int64      `json:"pullSeconds,omitempty"`
	Startup  int64      `json:"startupSeconds"`
	Timeout  int64      `json:"timeoutSeconds"`
	Duration int64      `json:"durationSeconds,omitempty"`
	Headroom int64      `json:"headroomSeconds"`
	Backoff  int64      `json:"backoffSeconds"`
	Deadline int64      `json:"podDeadlineSeconds"`
	Worst    int64      `json:"worstSeconds"`
	InTotal  bool       `json:"inTotal"`
}

func writePlanJSON(out io.Writer, result *compile.Result, warnings []string) error {
	hardware, budget := result.Outline.Hardware, result.Budget
	document := planDocument{
		Version: 1, Recipe: result.Metadata.Name, Platform: hardware.Platform, GPU: hardware.GPU,
		Warnings: warnings, Speeds: speedsOf(result), Witness: map[string]*plan.Witness{}, Explanation: result.Explanation,
		Budget: budgetDocument{WorstPath: int64(budget.WorstPath), ExitHandler: int64(budget.ExitHandler), Total: int64(budget.Total())},
	}
	for _, check := range result.Checks {
		if check.Witness != nil && check.Skip == "" {
			document.Witness[check.Name] = check.Witness
		}
	}
	for _, term := range slices.Concat(budget.Main, budget.Exit) {
		clock := term.Clock
		document.Budget.Steps = append(document.Budget.Steps, termDocument{
			Name: term.Name, Role: term.Role, Scope: term.Scope, Attempts: clock.Attempts(), Repeat: clock.Repeat, Rounds: clock.Rounds(),
			Pull: int64(clock.Pull), Startup: int64(clock.Startup), Timeout: int64(clock.Timeout), Duration: int64(clock.Duration), Headroom: int64(clock.Headroom.Total()),
			Backoff: int64(clock.Backoff), Deadline: int64(term.Deadline), Worst: int64(term.Worst), InTotal: !term.Beside,
		})
	}
	if result.Survey != nil {
		document.Fleet = &fleetDocument{Survey: result.Survey, Groups: []groupDocument{}}
		for _, rack := range result.Survey.Racks {
			document.Fleet.Groups = append(document.Fleet.Groups, groupDocument{rack.Name, rack.Clique, rack.NodeNames()})
		}
	}
	return export.WriteJSON(out, document)
}
