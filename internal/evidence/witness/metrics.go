package witness

import "github.com/seatrial/seatrial/internal/evidence"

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
	{Name: MetricXids, Description: "Xids in the kernel log, of every class"},
	{Name: MetricCorrectedECC, Description: "New corrected errors of GPU memory"},
	{Name: MetricThrottledSeconds, Description: "Seconds for which heat or a power brake slowed a GPU, summed over the GPUs"},
	{Name: MetricTempMargin, Description: "The least that any GPU stayed below its temperature limit, in °C"},
	{Name: MetricNVLinkErrors, Description: "New errors and recoveries of NVLink links"},
	{Name: MetricNICErrors, Description: "New errors of RDMA ports"},
	{Name: MetricPCIeErrors, Description: "New PCIe errors of GPUs and NICs, corrected ones included"},
}
