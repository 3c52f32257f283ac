package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// These keep the short plan to one screen, whatever the size of the fleet.
const (
	shortGroups   = 5
	shortExcluded = 6
	shortWarnings = 8
)

func writeShortPlan(out io.Writer, result *compile.Result, warnings []string) error {
	table := newTable(out)
	writeHardware(table, result)
	if nics := nicRequests(result); len(nics) > 0 {
		fmt.Fprintf(table, "NICs\t%s\n", text.Printable(strings.Join(nics, "; ")))
	}
	if schedule := result.Schedule; schedule != nil {
		until := ""
		if clock := result.Outline.FinishBy.Clock; clock != "" {
			until = "; checks are ended by " + clock
		}
		fmt.Fprintf(table, "Schedule\t%s (%s)%s\n", schedule.Cron, schedule.Timezone, until)
	}
	rows, limit := stepRows(result)
	fmt.Fprintf(table, "Time\tthe steps' limits come to %s; with every retry, isolation round and slow start, %s\n", limit, result.Budget.Total())
	writeSection(table, "STEP\tRUNS\tTIME LIMIT\tNEEDS", rows)
	writeSkipped(table, result)
	if result.Survey != nil {
		writeGroups(table, result.Survey, shortGroups)
	}
	writeTroubles(table, result.Survey, warnings)
	fmt.Fprintln(table, "\n--full adds the speeds to reach, every setting and the whole time budget.")
	return table.Flush()
}

func nicRequests(result *compile.Result) []string {
	var requests []string
	for _, check := range result.Checks {
		switch wish := check.NamedNIC; {
		case check.Skip != "":
		case check.DetectNIC != nil:
			requests = append(requests, detectedNICs(check, result.Survey))
		case wish == nil:
		case result.Survey != nil && result.Survey.NICs[check.Name].Requested():
			requests = append(requests, result.Survey.NICs[check.Name].String())
		default:
			requests = append(requests, fleet.NICOf(wish.Resources, *wish).String())
		}
	}
	return text.Distinct(requests)
}

// stepRows lists the steps that would run, in their order, and adds up the limits of those that do not run beside others.
func stepRows(result *compile.Result) (rows []string, total plan.Seconds) {
	for _, term := range slices.Concat(result.Budget.Main, result.Budget.Exit) {
		var check plan.Summary
		switch term.Role {
		case plan.RoleCheck:
			check, _ = result.Outline.Check(term.Name)
		case plan.RoleSetup, plan.RoleTeardown:
		default:
			continue
		}
		if check.Skip != "" {
			continue
		}
		limit := term.Clock.Duration + plan.Seconds(term.Clock.Repeat)*term.Clock.Timeout
		if !term.Beside {
			total += limit
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", term.Name, placeOf(term.Role, check), limit, cmp.Or(text.Some(check.Needs, 3), "-")))
	}
	return rows, total
}

func placeOf(role plan.Role, check plan.Summary) string {
	switch {
	case role != plan.RoleCheck:
		return "once, as " + string(role)
	case check.Scope == plan.ScopeOnce:
		return "once"
	case check.Scope == plan.ScopeNode || check.NodesPerJob == 1:
		return "on each node"
	case check.Scope == plan.ScopeRack && check.NodesPerJob > 0:
		return fmt.Sprintf("on each rack, in sets of %d", check.NodesPerJob)
	case check.Scope == plan.ScopeRack:
		return "on each rack"
	case check.NodesPerJob > 0:
		return fmt.Sprintf("across racks, in sets of %d", check.NodesPerJob)
	}
	return "across all racks"
}

func writeSkipped(table io.Writer, result *compile.Result) {
	var skipped text.Groups[string]
	for _, check := range result.Checks {
		if check.Skip != "" {
			skipped.Add(text.Line(check.Skip, 200), check.Name)
		}
	}
	var rows []string
	for reason, names := range skipped.All() {
		rows = append(rows, strings.Join(names, ", ")+": "+reason)
	}
	writeSection(table, "SKIPPED", rows)
}

// writeTroubles lists the nodes that a run would not test, and what else would keep it from passing. The survey may be nil.
func writeTroubles(table io.Writer, survey *fleet.Survey, warnings []string) {
	var rows []string
	if survey != nil {
		writeExcluded(table, survey, shortExcluded)
		rows = slices.Clone(survey.Problems)
	}
	for _, warning := range warnings {
		// Most warnings start with the names of their steps, which can be longer than the rest.
		if steps, rest, found := strings.Cut(warning, ": "); found {
			warning = text.Some(strings.Split(steps, ", "), 2) + ": " + rest
		}
		rows = append(rows, warning)
	}
	writeSection(table, "WARNINGS", firstRows(rows, shortWarnings))
}
