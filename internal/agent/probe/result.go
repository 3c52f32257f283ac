package probe

import (
	"fmt"
	"io"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/probe"
	"github.com/seatrial/seatrial/internal/text"
)

// A name leaves room for its status in the 200 bytes that a result keeps of a sentence.
const (
	maxNameBytes   = 140
	maxDetailBytes = 4000
)

// result is the last word on one item.
type result struct {
	status       probe.ItemStatus
	name, detail string
}

// sentence is one line whatever an object holds, so that no object can print an item of its own.
func sentence(name, detail string) string {
	return text.Line(name, maxNameBytes) + ": " + text.Line(detail, maxDetailBytes)
}

func passes(results []result) bool {
	return len(results) > 0 && !slices.ContainsFunc(results, func(f result) bool {
		return f.status != probe.ItemPassed && f.status != probe.ItemWarning
	})
}

// printResults writes for the probe parser, and returns the exit code.
func printResults(out io.Writer, results []result) int {
	if len(results) == 0 {
		results = []result{{probe.ItemFailed, "parameters", "there is nothing to check; say what to check under `with`"}}
	}
	for _, f := range results {
		fmt.Fprintln(out, probe.ItemLine(f.status, sentence(f.name, f.detail)))
	}
	fmt.Fprintln(out, probe.EndLine(len(results)))
	if passes(results) {
		return 0
	}
	return 1
}

// shownNames is how many objects or nodes a sentence names.
const shownNames = 20
