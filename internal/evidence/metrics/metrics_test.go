package metrics

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const metricsLog = `SEATRIAL_METRIC readGBps=41.5
+ echo SEATRIAL_METRIC traced=1
SEATRIAL_METRIC drift_ms=-1.2e2
SEATRIAL_DONE
`

const partsLog = `SEATRIAL_METRIC rate=41.5 gpu=0
SEATRIAL_METRIC rate=22 gpu=1
SEATRIAL_METRIC rate=40 gpu=2
SEATRIAL_METRIC latencyUs=0 nic=mlx5_0
SEATRIAL_METRIC latencyUs=9 nic=mlx5_1
SEATRIAL_METRIC latencyUs=-1 nic=mlx5_2
SEATRIAL_DONE
`

var declared = evidence.Want{HigherIsBetter: map[string]bool{"rate": true, "latencyUs": false}}

func TestEachPartKeepsItsValue(t *testing.T) {
	parts := parsertest.Judge(t, Format, declared, partsLog).Parts
	require.Len(t, parts, 6)
	assert.Equal(t, evidence.PartValue{Metric: "latencyUs", Part: cause.Part{Kind: cause.NIC, ID: "mlx5_1"}, Value: 9}, parts[4])
}

func metricsCases() []parsertest.Case {
	return []parsertest.Case{
		{Name: "the worst part", Log: partsLog + partsLog, Want: declared, Metrics: map[string]float64{"rate": 22, "latencyUs": 9}},
		{Name: "parts with no direction", Log: partsLog, Absent: []string{"rate", "latencyUs"}},
		{Name: "two values of a part", Log: parsertest.Swap(partsLog, "gpu=2", "gpu=1"), Problem: "rate of gpu 1 was reported as both 22 and 40"},
		{Name: "parts and a total", Log: "SEATRIAL_METRIC rate=103.5\n" + partsLog, Want: declared, Problem: "both with and without a part"},
		{Name: "an unknown kind of part", Log: parsertest.Swap(partsLog, "gpu=2", "fan=2"), Problem: "gpu=ID"},
		{Name: "two metrics", Log: metricsLog, Metrics: map[string]float64{"readGBps": 41.5, "drift_ms": -120}, Absent: []string{"traced"}},
		{Name: "the same value twice", Log: metricsLog + metricsLog},
		{Name: "two values", Log: metricsLog + parsertest.Swap(metricsLog, "41.5", "3"), Problem: "readGBps was reported as both 41.5 and 3"},
		{Name: "a metric after the end", Log: metricsLog + "SEATRIAL_METRIC late=1\n", Problem: "may be cut short"},
		{Name: "no metric", Log: "SEATRIAL_DONE\n", Problem: "has no SEATRIAL_METRIC"},
		{Name: "a typo", Log: "sh: 1: fiio: not found\n", Causes: []string{"not-started"}, Untested: true},
		{Name: "a device that is gone", Log: "sh: 1: cannot open /dev/nvme1n1: No such file or directory\n", Causes: []string{"evidence-missing"}},
		{Name: "a check that looks for errors", Log: "counting 'GPU has fallen off the bus'\n" + metricsLog},
		{Name: "NaN", Log: parsertest.Swap(metricsLog, "41.5", "NaN"), Problem: "expected a finite number", Absent: []string{"readGBps"}},
		{Name: "a unit", Log: parsertest.Swap(metricsLog, "41.5", "41.5GB"), Problem: "expected a finite number"},
		{Name: "an empty value", Log: parsertest.Swap(metricsLog, "41.5", ""), Problem: `found "readGBps="`},
		{Name: "a name that no rule can use", Log: parsertest.Swap(metricsLog, "readGBps", "read-rate"), Problem: `found "read-rate=41.5"`},
		{Name: "a reserved name", Log: parsertest.Swap(metricsLog, "readGBps", "nodes"), Problem: "reserved"},
	}
}

func TestMetrics(t *testing.T) { parsertest.RunCases(t, Format, metricsCases()) }

func TestMetricsCut(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, metricsLog, "SEATRIAL_DONE")
}

func FuzzMetrics(f *testing.F) { parsertest.Fuzz(f, Format, metricsCases()) }

func TestReadFailureGivesNoEvidence(t *testing.T) {
	broken := errors.New("disk error")
	e, err := evidence.Read(Format.New(evidence.Want{}), io.MultiReader(strings.NewReader(metricsLog), iotest.ErrReader(broken)))
	require.ErrorIs(t, err, broken)
	assert.False(t, e.Seen)
}

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, metricsLog, "SEATRIAL_METRIC %.40s=1")
}
