package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/plan"
)

func writeBudget(table io.Writer, result *compile.Result) {
	budget := result.Budget
	fmt.Fprintln(table, "\nSTEP\tSTAGE\tATTEMPTS\tPULLS\tSTART-UP\tBUDGET\tHEADROOM\tBACKOFF\tPOD DEADLINE\tWORST CASE")
	anyBeside := false
	for _, term := range slices.Concat(budget.Main, budget.Exit) {
		clock := term.Clock
		timeout, worst := clock.Timeout.String(), term.Worst.String()
		if clock.Rounds() > 1 {
			timeout = fmt.Sprintf("%d x %s", clock.Rounds(), timeout)
		}
		if clock.Duration > 0 {
			timeout = fmt.Sprintf("%s + %s", clock.Duration, timeout)
		}
		if clock.Queue > 0 {
			timeout += fmt.Sprintf(" + %s queue", clock.Queue)
		}
		if term.Beside {
			worst, anyBeside = "("+worst+")", true
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", term.Name, stageOf(term), clock.Attempts(),
			orDash(clock.Pull), orDash(clock.Startup), timeout, clock.Headroom.Total(), orDash(clock.Backoff), term.Deadline, worst)
	}

	fmt.Fprintf(table, "\nWorst path\t%s (the workflow's deadline)\nExit handler\t%s\nTotal\t%s\n", budget.WorstPath, budget.ExitHandler, budget.Total())
	fmt.Fprintf(table, "\nA worst case includes %s after each pod for Argo to notice its end.\n", plan.ControllerDelay)
	if anyBeside {
		fmt.Fprintln(table, "A time in brackets runs beside a longer path, and adds nothing.")
	}
	for _, check := range result.Checks {
		if check.Skip != "" {
			fmt.Fprintf(table, "%s is skipped: %s\n", check.Name, check.Skip)
		}
	}
}

func stageOf(term compile.Term) string {
	switch term.Role {
	case plan.RoleCheck:
		return string(term.Scope)
	case plan.RoleSetup, plan.RoleTeardown:
		return string(term.Role)
	default:
		return "-"
	}
}

func orDash(seconds plan.Seconds) string {
	if seconds == 0 {
		return "-"
	}
	return seconds.String()
}
