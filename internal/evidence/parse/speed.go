package parse

import (
	"slices"
	"strings"
)

// speeds holds the metrics by which like-sized gangs can be compared. For each, more is better.
var speeds = map[string][]string{
	"nccl":        {metricBusBandwidth},
	"megatron":    {metricTFLOPs},
	"nvbandwidth": {metricDeviceToDevice, metricHostToDevice, metricDeviceToHost},
}

// Speeds lists a parser's measures of speed, for which more is better. It is empty if the parser has none.
func Speeds(parser string) []string { return speeds[parser] }

// MeasuresSpeed reports whether an expectation on a metric judges speed at all. It holds for more metrics than IsSpeed.
func MeasuresSpeed(metric string) bool {
	return strings.HasSuffix(metric, "GBps") || metric == metricTFLOPs || metric == metricStepTime
}

// IsSpeed reports whether a metric is among some parser's Speeds, so that outliers are looked for in it.
func IsSpeed(metric string) bool {
	for _, metrics := range speeds {
		if slices.Contains(metrics, metric) {
			return true
		}
	}
	return false
}
