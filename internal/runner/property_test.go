package runner

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// Each seed is a fleet with random faults, taken through a run and up to three Retries with random errors, kills, stops,
// repairs and swaps. The world knows what is true, apart from the ledger, and the decision is held to that after each.
func TestVerdictsHoldForRandomFleets(t *testing.T) {
	seen := map[string]int{}
	for seed := range 10_000 {
		w := newWorld(uint64(seed))
		for range 4 {
			w.press()
			decision := verdict.Decide(w.run)
			if broken := w.audit(decision, seen); broken != nil {
				t.Fatalf("seed %d: %v\n%s", seed, broken, w.story())
			}
			if decision.Green() {
				break
			}
			w.tend()
		}
	}
	// A generator that never gets somewhere proves nothing about it.
	for _, what := range []string{"passed", "failed", "error", "convicted", "suspect", "failed, then passed", "swapped after a failure", "failure outlasted an attempt", "passed without a culprit"} {
		assert.Greater(t, seen[what], 100, what)
	}
}

// audit returns the first promise that a decision breaks, and counts what kinds of case it saw.
func (w *world) audit(d *verdict.Decision, seen map[string]int) error {
	seen[string(d.Verdict)]++
	for _, tray := range w.trays {
		if d.Green() && tray.fault != healthy && !tray.Cordoned {
			return fmt.Errorf("the run is green, and %s has fault %q", tray.Name, tray.fault)
		}
	}
	if d.Green() && w.badSwitch {
		return errors.New("the run is green, and a switch is bad")
	}
	for _, bad := range d.BadNodes {
		switch tray := w.tray(bad.Node); {
		case bad.Suspect:
			seen["suspect"]++
		case !tray.everFaulty:
			return fmt.Errorf("healthy %s is convicted: %v", bad.Node, bad.Reasons)
		default:
			seen["convicted"]++
		}
	}
	for open := range w.unanswered {
		shown := d.Has(func(f verdict.Finding) bool {
			return f.Step == open.check && f.Verdict == results.Failed && slices.Contains(f.Nodes, open.node) && len(f.Causes.Faults()) > 0
		})
		if !shown || d.Verdict != results.RunFailed {
			return fmt.Errorf("nothing has answered the failure of %s on %s, but the run is %s, and it is shown: %t", open.check, open.node, d.Verdict, shown)
		}
	}
	for _, f := range d.Findings {
		switch {
		case f.Red() && len(f.Causes) == 0:
			return fmt.Errorf("%s is %s without a cause", f.Subject(), f.Verdict)
		case f.Flaky && len(f.Answered) == 0 && !w.erred[f.Step]:
			return fmt.Errorf("%s is flaky, and was only stopped", f.Subject())
		case f.Verdict == results.Passed && f.Without != nil:
			seen["passed without a culprit"]++
		case f.Flaky && len(f.Answered) > 0:
			seen["failed, then passed"]++
		case len(f.Answered) > 0:
			seen["swapped after a failure"]++
		case f.Since != "":
			seen["failure outlasted an attempt"]++
		}
	}
	return nil
}
