package witness

import (
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
)

// The witness's metrics. One whose source went unread is absent.
const (
	MetricXids             = "xids"
	MetricCorrectedECC     = "correctedEccErrors"
	MetricThrottledSeconds = "throttledSeconds"
	MetricTempMargin       = "minTempMargin"
	MetricNVLinkErrors     = "nvlinkErrors"
	MetricNICErrors        = "nicErrors"
	MetricPCIeErrors       = "pcieErrors"
)

// Metrics work in expect beside any parser's. A gang's value is the sum over its nodes, or the lowest margin.
var Metrics = []evidence.Metric{
	{Name: MetricXids, Label: "Xids", Description: "Xids in the kernel log, of every class. During a check, Xid 45 for a killed process is left out"},
	{Name: MetricCorrectedECC, Label: "Corrected ECC errors", Description: "New corrected errors of GPU memory"},
	{Name: MetricThrottledSeconds, Label: "Time throttled", Unit: "s", Description: "Seconds for which heat or a power brake slowed a GPU, summed over the GPUs"},
	{Name: MetricTempMargin, Label: "Temperature margin", Unit: "°C", Description: "The least that any GPU stayed below its temperature limit, in °C"},
	{Name: MetricNVLinkErrors, Label: "NVLink errors", Description: "New errors and recoveries of NVLink links"},
	{Name: MetricNICErrors, Label: "NIC errors", Description: "New errors of RDMA ports"},
	{Name: MetricPCIeErrors, Label: "PCIe errors", Description: "New PCIe errors of GPUs and NICs, corrected ones included"},
}

// With adds to a format the witness's metrics that it lacks. The zero Format stands for a check without a parser.
func With(format evidence.Format) evidence.Format {
	format.Metrics = slices.Clone(format.Metrics)
	for _, metric := range Metrics {
		if !slices.ContainsFunc(format.Metrics, func(own evidence.Metric) bool { return own.Name == metric.Name }) {
			format.Metrics = append(format.Metrics, metric)
		}
	}
	return format
}

// Gives reports whether a name is that of one of the witness's metrics.
func Gives(name string) bool {
	return slices.ContainsFunc(Metrics, func(m evidence.Metric) bool { return m.Name == name })
}

// Total joins the witness's metrics of two nodes or two rounds. It holds those that both measured.
func Total(a, b map[string]float64) map[string]float64 {
	total := map[string]float64{}
	for _, metric := range Metrics {
		x, inA := a[metric.Name]
		switch y, inB := b[metric.Name]; {
		case !inA || !inB:
		case metric.Name == MetricTempMargin:
			total[metric.Name] = min(x, y)
		default:
			total[metric.Name] = x + y
		}
	}
	return total
}
