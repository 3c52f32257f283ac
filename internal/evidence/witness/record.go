package witness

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

// Record is all that one pod's witness saw.
type Record struct {
	Account
	Observed
}

// LogSuffix follows a node's name in the source of the log that holds its kernel lines, and its readings before and after.
// That log is stored only for a node that did not pass.
const LogSuffix = " (witness)"

// Errors is the sum of the record's Xids and error counts.
func (r Record) Errors() (sum int) {
	for _, name := range []string{MetricXids, MetricCorrectedECC, MetricNVLinkErrors, MetricNICErrors, MetricPCIeErrors} {
		sum += int(r.Metrics[name])
	}
	return sum
}
