package probe

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const probeLog = `waiting for Deployment a/b: 0 of 1 replicas are available
SEATRIAL_ITEM passed Namespace a: Active
SEATRIAL_ITEM passed Deployment a/b: 1 of 1 replicas are available
SEATRIAL_END 2 in all
`

func probeCases() []parsertest.Case {
	return []parsertest.Case{
		{Name: "healthy", Log: probeLog, Metrics: map[string]float64{"itemsPassed": 2, "itemsFailed": 0}},
		{Name: "a warning", Log: parsertest.Swap(probeLog, "passed", "warning"), Note: "warning: Namespace a", Metrics: map[string]float64{"itemsWarned": 1}},
		{Name: "a failure", Log: parsertest.Swap(probeLog, "passed", "failed"), Problem: "Namespace a", Causes: []string{"cluster-unready"}},
		{Name: "out of time", Log: parsertest.Swap(probeLog, "passed", "unreached"), Problem: "Namespace a", Metrics: map[string]float64{"itemsNotEvaluated": 1}},
		{Name: "forbidden", Log: parsertest.Swap(probeLog, "passed", "error"), Problem: "Namespace a", Untested: true, Causes: []string{"cluster-unreadable"}},
		{Name: "an unknown status", Log: parsertest.Swap(probeLog, "passed", "skipped"), Problem: "unreadable item"},
		{Name: "a lost line", Log: parsertest.Swap(probeLog, "2 in all", "3 in all"), Problem: "counts 3 items, and the log has 2"},
		{Name: "an item after the end", Log: probeLog + ItemLine(ItemPassed, "late"), Problem: "may be cut short"},
		{Name: "no item", Log: EndLine(0), Problem: "nothing to check"},
	}
}

func TestProbe(t *testing.T) { parsertest.RunCases(t, Format, probeCases()) }

func TestProbeCut(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, probeLog, "in all")
}

func TestProbeFailuresLeaveRoomForTheBudget(t *testing.T) {
	var lines []string
	for i := range 10 {
		for _, status := range []ItemStatus{ItemUnreached, ItemFailed, ItemWarning} {
			lines = append(lines, ItemLine(status, fmt.Sprint(status, " ", i)))
		}
	}
	e := parsertest.Judge(t, Format, evidence.Want{}, strings.Join(append(lines, EndLine(30)), "\n"))
	assert.Equal(t, []string{"failed 0", "failed 1", "failed 2", "failed 3", "failed 4", "unreached 0"}, e.Causes.Details())
	assert.Equal(t, 14, e.Omitted)
	assert.Equal(t, []string{"warning: warning 0", "warning: warning 1", "warning: 8 more are in the log"}, e.Notes)
}

func FuzzProbe(f *testing.F) { parsertest.Fuzz(f, Format, probeCases()) }

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, probeLog, "SEATRIAL_ITEM failed %[1]s\rSEATRIAL_ITEM %[1]s")
}
