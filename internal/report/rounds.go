package report

import (
	"fmt"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// roundsPhrase says what all of some gangs reached under repeat or duration, as in "48h in 96 rounds, 98% of it under load".
func roundsPhrase(findings ...verdict.Finding) string {
	var shortest *results.Rounds
	loaded, interrupted, passed := 100, 0, true
	for _, f := range findings {
		if f.Rounds == nil || f.Rounds.Passed == 0 {
			continue
		}
		if shortest == nil || f.Rounds.Seconds < shortest.Seconds {
			shortest = f.Rounds
		}
		if f.Rounds.Seconds > 0 {
			loaded = min(loaded, 100*f.LoadSeconds/f.Rounds.Seconds)
		}
		interrupted, passed = interrupted+f.Rounds.Interrupted, passed && f.Verdict == results.Passed
	}
	if shortest == nil {
		return ""
	}
	seconds := shortest.Seconds
	if seconds >= 3600 {
		seconds -= seconds % 60
	}
	phrase := fmt.Sprintf("%s in %s", plan.Seconds(seconds), text.Count(shortest.Passed, "round"))
	// A round that failed is in the load and not in the time.
	if passed {
		phrase += fmt.Sprintf(", %d%% of it under load", loaded)
	} else {
		phrase += " that passed"
	}
	if interrupted > 0 {
		phrase += ", " + text.Count(interrupted, "more round") + " interrupted"
	}
	return phrase
}
