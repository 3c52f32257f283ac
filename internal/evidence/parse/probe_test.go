package parse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const probeLog = `waiting for Deployment a/b: 0 of 1 replicas are available
SEATRIAL_ITEM passed Namespace a: Active
SEATRIAL_ITEM passed Deployment a/b: 1 of 1 replicas are available
SEATRIAL_END 2 in all
`

func probeCases() []logCase {
	return []logCase{
		{name: "healthy", log: probeLog, metrics: map[string]float64{"itemsPassed": 2, "itemsFailed": 0}},
		{name: "a warning", log: swap(probeLog, "passed", "warning"), note: "warning: Namespace a", metrics: map[string]float64{"itemsWarned": 1}},
		{name: "a failure", log: swap(probeLog, "passed", "failed"), problem: "Namespace a", causes: []string{"cluster-unready"}},
		{name: "out of time", log: swap(probeLog, "passed", "unreached"), problem: "Namespace a", metrics: map[string]float64{"itemsNotEvaluated": 1}},
		{name: "forbidden", log: swap(probeLog, "passed", "error"), problem: "Namespace a", untested: true, causes: []string{"cluster-unreadable"}},
		{name: "an unknown status", log: swap(probeLog, "passed", "skipped"), problem: "unreadable item"},
		{name: "a lost line", log: swap(probeLog, "2 in all", "3 in all"), problem: "counts 3 items, and the log has 2"},
		{name: "an item after the end", log: probeLog + ItemLine(ItemPassed, "late"), problem: "may be cut short"},
		{name: "no item", log: EndLine(0), problem: "nothing to check"},
	}
}

func TestProbe(t *testing.T) { runCases(t, "probe", probeCases()) }

func TestProbeCut(t *testing.T) { assertNoCutPasses(t, "probe", Want{}, probeLog, "in all") }

func TestProbeFailuresLeaveRoomForTheBudget(t *testing.T) {
	var lines []string
	for i := range 10 {
		for _, status := range []ItemStatus{ItemUnreached, ItemFailed, ItemWarning} {
			lines = append(lines, ItemLine(status, fmt.Sprint(status, " ", i)))
		}
	}
	e := judge(t, "probe", Want{}, strings.Join(append(lines, EndLine(30)), "\n"))
	assert.Equal(t, []string{"failed 0", "failed 1", "failed 2", "failed 3", "failed 4", "unreached 0"}, e.Causes.Details())
	assert.Equal(t, 14, e.Omitted)
	assert.Equal(t, []string{"warning: warning 0", "warning: warning 1", "warning: 8 more are in the log"}, e.Notes)
}

func FuzzProbe(f *testing.F) { fuzzParser(f, "probe", probeCases()) }
