package stream

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const original = `STREAM version $Revision: 5.10 $
Function    Best Rate MB/s  Avg time     Min time     Max time
Add:           318000.0     0.009100     0.009057     0.009300
Triad:         320500.0     0.009020     0.008986     0.009200
Solution Validates: avg error less than 1.000000e-13 on all three arrays
`

var (
	swap = parsertest.Swap
	tray = fmt.Sprintf("%s\n%s\nSEATRIAL_DONE\n", Socket{Of: 2, Threads: 72, GBps: 321.5}, Socket{Index: 1, Of: 2, Threads: 72, GBps: 280})
)

var cases = []parsertest.Case{
	{Name: "two sockets", Log: tray, Metrics: map[string]float64{"memoryTriadGBps": 280, "sockets": 2}},
	{Name: "wrong values", Log: swap(tray, "wrong=0", "wrong=3"), Causes: []string{"memory-fault host socket 0"}},
	{Name: "a socket twice", Log: swap(tray, "socket=1", "socket=0"), Problem: "1 of 2 sockets"},
	{Name: "no speed", Log: swap(tray, "280.000", "NaN"), Problem: "NaN"},
	{Name: "STREAM", Log: original, Metrics: map[string]float64{"memoryTriadGBps": 320.5}, Absent: []string{"sockets"}},
	{Name: "STREAM's wrong values", Log: swap(original, "Solution Validates", "Failed Validation on array a[]"), Causes: []string{"memory-fault host"}},
	{Name: "a second run that is cut", Log: original + original[:60], Problem: "cut short"},
	{Name: "too fast to time", Log: swap(original, "320500.0", "inf"), Problem: "cannot be read"},
}

func TestLogs(t *testing.T) { parsertest.RunCases(t, Format, cases) }

func TestEachSocketKeepsItsSpeed(t *testing.T) {
	assert.Equal(t, []evidence.PartValue{
		{Metric: metricTriad, Part: cause.Part{Kind: cause.Host, ID: "socket 0"}, Value: 321.5},
		{Metric: metricTriad, Part: cause.Part{Kind: cause.Host, ID: "socket 1"}, Value: 280},
	}, parsertest.Judge(t, Format, evidence.Want{}, tray).Parts)
}

func TestNoCutPasses(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, tray, "SEATRIAL_DONE")
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, original, "Solution Validates")
}

func TestContract(t *testing.T) { parsertest.Contract(t, Format, tray, "SEATRIAL_TRIAD %s") }

func FuzzLogs(f *testing.F) { parsertest.Fuzz(f, Format, cases) }
