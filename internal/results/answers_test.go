package results

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
)

// burnt is a tray's outcome after its own vote. Each letter is a GPU's hash, and a capital one is of another driver.
func burnt(node, hashes string) Gang {
	gang, poll := Gang{Nodes: []string{node}, Verdict: Passed}, evidence.Poll{}
	for gpu, hash := range hashes {
		answer := evidence.Answer{Node: node, Part: cause.Part{Kind: cause.GPU, ID: strconv.Itoa(gpu)}, Task: fmt.Sprint(hash < 'a'), Hash: string(hash)}
		gang.Answers = append(gang.Answers, answer)
		poll.Add(answer)
	}
	for _, answer := range gang.Answers {
		if c, dissents := poll.Dissent(answer, "tray"); dissents {
			gang.Judge(gang.Causes.With(c)...)
		}
	}
	return gang
}

// accusations writes a convicted GPU as a0, and a node whose rack has no majority as a?.
func accusations(attempts ...Attempt) string {
	var all []string
	ledger := NewLedger(attempts)
	for node := range strings.SplitSeq("abcd", "") {
		if entry, found := ledger.Find("burn", node); found && entry.Verdict == Failed {
			for _, c := range entry.Causes.About(node) {
				all = append(all, node+map[cause.Code]string{cause.ResultDiffers: c.Part.ID, cause.RackDisagrees: "?"}[c.Code])
			}
		}
	}
	return strings.Join(all, " ")
}

// Attempts are parted by spaces, and the trays a to d by commas. "!" is an error, and "-" a tray that did not run.
func TestTheRackVotesOnEveryGPUsHash(t *testing.T) {
	for attempts, want := range map[string]string{
		"xxxx,xxxx":                "",
		"xxxx,xxyx":                "b2",
		"xxxy":                     "a3",
		"x,y,x":                    "b0",
		"xy,xx":                    "a1",
		"xy":                       "a?",
		"yyyx,xxxx,xxxx":           "a0 a1 a2",
		"yyyy,xxxx,xxxx":           "a0 a1 a2 a3",
		"yyyy,xxxx":                "a? b?",
		"xxxz,yyyy":                "a3 a? b?",
		"x,x,y,z":                  "a? b? c? d?",
		"YYYY,xxxx,xxxx":           "",
		"YYZY,xxxx":                "a2",
		"y,!,! -,x,x":              "a0",
		"y,x,! -,-,x":              "a0",
		"xy,! -,xx":                "a1",
		"y,x,x !,-,-":              "a0",
		"y,x,x y,-,-":              "a0",
		"y,x,x x,-,-":              "",
		"xxxy,xxxx,xxxx yyyy,-,-":  "a0 a1 a2 a3",
		"xxxx,xxxx,! -,-,! -,-,yy": "c0 c1",
	} {
		var stored []Attempt
		for i, trays := range strings.Fields(attempts) {
			attempt := Attempt{AttemptID: AttemptID{Step: "burn", Number: i + 1}}
			for at, hashes := range strings.Split(trays, ",") {
				gang := gangOf("error")
				if gang.Nodes = []string{"abcd"[at : at+1]}; hashes != "!" {
					gang = burnt(gang.Nodes[0], hashes)
				}
				if hashes != "-" {
					attempt.Gangs = append(attempt.Gangs, gang)
				}
			}
			stored = append(stored, attempt)
		}
		assert.Equal(t, want, accusations(stored...), attempts)
	}
}

func TestRacksVoteApart(t *testing.T) {
	gangs := []Gang{burnt("a", "y"), burnt("b", "x"), burnt("c", "x")}
	gangs[0].Rack = "other"
	assert.Empty(t, accusations(Attempt{AttemptID: AttemptID{Step: "burn"}, Gangs: gangs}))
}

func TestAHashThatWasWrongInOneRoundCounts(t *testing.T) {
	gang := burnt("a", "x")
	for _, hash := range []string{"y", "x", "x"} {
		gang.KeepWorst(burnt("a", hash), plan.Summary{})
	}
	assert.Len(t, gang.Answers, 2)
	assert.Equal(t, "a0", accusations(Attempt{AttemptID: AttemptID{Step: "burn"}, Gangs: []Gang{gang, burnt("b", "x")}}))
}
