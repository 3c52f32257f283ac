package report

import (
	"fmt"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

const mostQuarantinedInLine = 3 * verdict.MostNodesInLine

// QuarantineLines says what became of the taints, with what went wrong first. done may be nil.
func QuarantineLines(done *results.Quarantine) []string {
	lines := QuarantineTrouble(done)
	if done != nil && done.Held != nil {
		lines = append(lines, text.Some(done.Held, mostQuarantinedInLine)+": quarantined")
	}
	if done != nil && done.Waiting != nil {
		lines = append(lines, text.Some(done.Waiting, mostQuarantinedInLine)+": quarantined until a run passes with no fault left open, and the run that set the taint has ended. A new part must pass a whole recipe that loads the GPUs")
	}
	if done != nil && done.Lifted != nil {
		lines = append(lines, text.Some(done.Lifted, mostQuarantinedInLine)+": no longer quarantined")
	}
	return lines
}

// QuarantineTrouble has the lines that need someone to act.
func QuarantineTrouble(done *results.Quarantine) (lines []string) {
	if done == nil {
		return nil
	}
	if done.Withheld != nil {
		lines = append(lines, fmt.Sprintf("%s: NOT quarantined, since quarantine stops at %d of %s; look for a cause that the bad nodes share, then cordon these or raise results.quarantineLimit",
			text.Some(done.Withheld, mostQuarantinedInLine), done.Limit, text.Count(done.Fleet, "node")))
	}
	return append(lines, done.Failures...)
}
