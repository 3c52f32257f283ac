package witness

import "slices"

// The sources, as a report names them.
const (
	KernelLog    = "the kernel log"
	GPUState     = "the GPUs' state"
	NVLinkCounts = "the NVLink counters"
	PortCounts   = "the RDMA ports' counters"
	PCIeCounts   = "the PCIe error counters"
)

// Unread is a source of which nothing, or not all, is known. Its JSON is stored.
type Unread struct {
	Source string `json:"source"`
	Why    string `json:"why"`
}

// Observed is what is stored of one node in one gang, beside the gang's causes.
type Observed struct {
	Node string `json:"node"`
	// Tray is stored only where it tells something that the run's earlier attempts did not.
	Tray   Tray     `json:"tray,omitzero"`
	Series Series   `json:"series,omitempty"`
	Unread []Unread `json:"unread,omitempty"`
}

// Then adds what a later round saw, which began so many seconds after the first.
func (o Observed) Then(later Observed, offset int) Observed {
	o.Tray = o.Tray.Updated(later.Tray)
	errorsBefore := 0
	if last := len(o.Series) - 1; last >= 0 {
		errorsBefore, offset = o.Series[last].Errors, max(offset, o.Series[last].Seconds)
	}
	for _, point := range later.Series {
		point.Seconds, point.Errors = point.Seconds+offset, point.Errors+errorsBefore
		o.Series = o.Series.With(point)
	}
	for _, unread := range later.Unread {
		if !slices.ContainsFunc(o.Unread, func(known Unread) bool { return known.Source == unread.Source }) {
			o.Unread = append(slices.Clip(o.Unread), unread)
		}
	}
	return o
}

// Record is all that one pod's witness saw.
type Record struct {
	Account
	Observed
}

// LogSuffix follows a node's name in the source of the log that holds its kernel lines, and its readings before and after.
// That log is stored only for a node that did not pass.
const LogSuffix = " (witness)"

// How the lines of that log begin.
const (
	KernelLine = "kernel: "
	BeforeLine = "before: "
	AfterLine  = "after: "
)

// Errors is the sum of the record's Xids and error counts.
func (r Record) Errors() (sum int) {
	for _, name := range []string{MetricXids, MetricCorrectedECC, MetricNVLinkErrors, MetricNICErrors, MetricPCIeErrors} {
		sum += int(r.Metrics[name])
	}
	return sum
}
