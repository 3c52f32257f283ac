package perftest

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// The driver's own lines.
const (
	OpeningLine = "SEATRIAL_RDMA"
	nicLine     = "SEATRIAL_NIC "
	causeLine   = "SEATRIAL_CAUSE "
	noteLine    = "SEATRIAL_NOTE "
)

// Report is what the driver concludes about one node, from the measurements of its whole gang.
type Report struct {
	NICs []NIC
	// Causes are the node's own, and those of others that kept one of its NICs from being proven.
	Causes cause.List
	Notes  []string
}

// NIC is a port's result: the slower of its two directions, each with its best partner.
type NIC struct {
	ID       string  `json:"id"`
	Address  string  `json:"address,omitempty"`
	Gbps     float64 `json:"gbps"`
	LineGbps float64 `json:"lineGbps"`
	// Model is the adapter's type and its link layer. Ports of another may be built for another rate.
	Model string `json:"model,omitempty"`
	// Shared means that a partner or a switch may have set the speed, so it is not held against this port.
	Shared bool `json:"shared,omitempty"`
}

// Print ends a pod's log.
func (r Report) Print(log io.Writer) {
	line := func(prefix string, value any) {
		encoded, _ := json.Marshal(value) // plain data
		fmt.Fprintf(log, "%s%s\n", prefix, encoded)
	}
	for _, nic := range r.NICs {
		line(nicLine, nic)
	}
	for _, c := range r.Causes {
		line(causeLine, c)
	}
	for _, note := range r.Notes {
		fmt.Fprintln(log, noteLine+note)
	}
	fmt.Fprintln(log, evidence.ClosingLine)
}

// maxName bounds what a damaged log can make the parser keep.
const maxName = 253

func (p *parser) readReport(text string) {
	if text == evidence.ClosingLine {
		p.unended = max(p.unended-1, 0)
		p.Complete = p.unended == 0
	} else if note, found := strings.CutPrefix(text, noteLine); found {
		p.Note("%s", note)
	} else if encoded, found := strings.CutPrefix(text, nicLine); found {
		p.readNIC(encoded)
	} else if encoded, found := strings.CutPrefix(text, causeLine); found {
		var c cause.Cause
		if json.Unmarshal([]byte(encoded), &c) != nil || c.Code == "" || len(encoded) > 8*maxName {
			p.Gap("a cause could not be read: %s", encoded)
			return
		}
		p.Found(cause.New(c.Code, "%s", c.Detail).On(c.Node).At(c.Part))
	}
}

func (p *parser) readNIC(encoded string) {
	var nic NIC
	if json.Unmarshal([]byte(encoded), &nic) != nil || nic.ID == "" || nic.Gbps < 0 || nic.LineGbps <= 0 || len(encoded) > 2*maxName {
		p.Gap("a NIC's result could not be read: %s", encoded)
		return
	}
	percent := math.Round(1e4*nic.Gbps/nic.LineGbps) / 100
	p.Lowest(MetricGbps, nic.Gbps)
	p.Lowest(MetricPercent, percent)
	part := cause.Part{Kind: cause.NIC, ID: nic.ID, Address: nic.Address}
	// A saved log may hold several pods.
	worse := func(old evidence.PartValue) bool {
		return old.Part == part && old.Metric == MetricGbps && old.Value < nic.Gbps
	}
	if !nic.Shared && !slices.ContainsFunc(p.Parts, worse) {
		p.OfModel(part, nic.Model, MetricGbps, nic.Gbps)
		p.OfPart(part, MetricPercent, percent)
	}
}
