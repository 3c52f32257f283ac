package results

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

func gangOf(word string) Gang {
	gang := Gang{Nodes: []string{"n1"}}
	switch word {
	case "failed":
		gang.Judge(cause.New(cause.Crashed, "it crashed"))
	case "error":
		gang.Judge(cause.New(cause.PodLost, "evicted"))
	case "stopped":
		gang.Judge(cause.New(cause.Stopped, "stopped"))
	case "failed in format 1":
		gang.Verdict = Failed
	default:
		gang.Verdict = Verdict(word)
	}
	return gang
}

func TestWhichOutcomeCounts(t *testing.T) {
	for attempts, want := range map[string]string{
		"failed,left out":                                 "failed",
		"failed,error":                                    "failed",
		"failed,stopped":                                  "failed",
		"failed,skipped":                                  "failed",
		"failed,error,not evaluated,left out":             "failed",
		"failed,error,not evaluated,passed":               "passed after it crashed",
		"error,not evaluated,not evaluated,left out":      "not evaluated",
		"not evaluated,left out":                          "left out",
		"error,skipped":                                   "skipped",
		"error,passed":                                    "passed after evicted",
		"stopped,passed":                                  "passed",
		"error,stopped,passed":                            "passed after evicted",
		"failed in format 1,error":                        "error",
		"failed in format 1,not evaluated,left out":       "failed",
		"failed in format 1,error,not evaluated,left out": "not evaluated",
	} {
		var stored []Attempt
		for i, word := range strings.Split(attempts, ",") {
			stored = append(stored, Attempt{AttemptID: AttemptID{Step: "diag", Number: i + 1}, Gangs: []Gang{gangOf(word)}})
		}
		entry, _ := NewLedger(stored).Find("diag", "n1")
		got := string(entry.Verdict)
		if entry.Flaky() {
			got += " after " + entry.Setback.Reason
		}
		assert.Equal(t, want, got, attempts)
	}
}

// An attempt is written as a driver for each of the nodes a to d: "e" for an error, and "-" where it did not run.
func TestARacksVoteIsOverTheWholeRun(t *testing.T) {
	for attempts, want := range map[string]string{
		"7888":           "a:differs-from-rack",
		"7eee -888":      "a:differs-from-rack",
		"78ee":           "a:rack-disagrees b:rack-disagrees",
		"78ee --88":      "a:differs-from-rack",
		"877e":           "a:rack-disagrees",
		"7888 e---":      "a:differs-from-rack",
		"7eee -888 8---": "a:flaky b:flaky c:flaky d:flaky",
	} {
		var stored []Attempt
		for i, drivers := range strings.Fields(attempts) {
			attempt := Attempt{AttemptID: AttemptID{Step: "inventory", Number: i + 1}, SameInRack: []string{"driver"}}
			for at, driver := range drivers {
				gang := Gang{Verdict: Passed, Facts: map[string]string{"driver": string(driver)}}
				if driver == 'e' {
					gang = gangOf("error")
				}
				if gang.Nodes = []string{"abcd"[at : at+1]}; driver != '-' {
					attempt.Gangs = append(attempt.Gangs, gang)
				}
			}
			stored = append(stored, attempt)
		}
		var got []string
		for node := range strings.SplitSeq("abcd", "") {
			if entry, _ := NewLedger(stored).Find("inventory", node); entry.Verdict == Failed {
				got = append(got, entry.Causes[0].Node+":"+string(entry.Causes[0].Code))
			} else if entry.Flaky() && !strings.Contains(want, "rack") {
				got = append(got, node+":flaky")
			}
		}
		assert.Equal(t, want, strings.Join(got, " "), attempts)
	}
}
