package parse

import "testing"

const metricsLog = `SEATRIAL_METRIC readGBps=41.5
+ echo SEATRIAL_METRIC traced=1
SEATRIAL_METRIC drift_ms=-1.2e2
SEATRIAL_DONE
`

func metricsCases() []logCase {
	return []logCase{
		{name: "two metrics", log: metricsLog, metrics: map[string]float64{"readGBps": 41.5, "drift_ms": -120}, absent: []string{"traced"}},
		{name: "the same value twice", log: metricsLog + metricsLog},
		{name: "two values", log: metricsLog + swap(metricsLog, "41.5", "3"), problem: "readGBps was reported as both 41.5 and 3"},
		{name: "a metric after the end", log: metricsLog + "SEATRIAL_METRIC late=1\n", problem: "may be cut short"},
		{name: "no metric", log: "SEATRIAL_DONE\n", problem: "has no SEATRIAL_METRIC"},
		{name: "a typo", log: "sh: 1: fiio: not found\n", causes: []string{"not-started"}, untested: true},
		{name: "a device that is gone", log: "sh: 1: cannot open /dev/nvme1n1: No such file or directory\n", causes: []string{"evidence-missing"}},
		{name: "a check that looks for errors", log: "counting 'GPU has fallen off the bus'\n" + metricsLog},
		{name: "NaN", log: swap(metricsLog, "41.5", "NaN"), problem: "expected a finite number", absent: []string{"readGBps"}},
		{name: "a unit", log: swap(metricsLog, "41.5", "41.5GB"), problem: "expected a finite number"},
		{name: "an empty value", log: swap(metricsLog, "41.5", ""), problem: `found "readGBps="`},
		{name: "a name that no rule can use", log: swap(metricsLog, "readGBps", "read-rate"), problem: `found "read-rate=41.5"`},
		{name: "a reserved name", log: swap(metricsLog, "readGBps", "nodes"), problem: "reserved"},
	}
}

func TestMetrics(t *testing.T) { runCases(t, "metrics", metricsCases()) }

func TestMetricsCut(t *testing.T) {
	assertNoCutPasses(t, "metrics", Want{}, metricsLog, "SEATRIAL_DONE")
}

func FuzzMetrics(f *testing.F) { fuzzParser(f, "metrics", metricsCases()) }
