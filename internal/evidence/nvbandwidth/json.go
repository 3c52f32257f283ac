package nvbandwidth

import (
	"encoding/json"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// nvbandwidthReport is the output of nvbandwidth -j.
type nvbandwidthReport struct {
	Body struct {
		Error     string          `json:"error"`
		Driver    evidence.Scalar `json:"Driver Version"`
		Devices   []string        `json:"GPU Device list"`
		Testcases []struct {
			Name        string              `json:"name"`
			Status      string              `json:"status"`
			Error       string              `json:"error"`
			Description string              `json:"bandwidth_description"`
			Matrix      [][]evidence.Scalar `json:"bandwidth_matrix"`
		} `json:"testcases"`
	} `json:"nvbandwidth"`
}

func (p *nvbandwidth) readDocument(document []byte) {
	p.Seen = true
	var report nvbandwidthReport
	if err := json.Unmarshal(document, &report); err != nil {
		p.Gap("the JSON report is unreadable: %v", err)
		return
	}
	p.closed = true
	p.devices = len(report.Body.Devices)
	for i, device := range report.Body.Devices {
		p.addGPU(i, device)
	}
	p.Fact(evidence.FactDriverVersion, string(report.Body.Driver))
	if report.Body.Error != "" {
		p.watch.Read(report.Body.Error)
		p.readError(report.Body.Error)
	}
	for _, test := range report.Body.Testcases {
		switch {
		case test.Status == "Waived":
			p.waived++
		case test.Status != "Passed" || test.Error != "":
			p.watch.Read(test.Error)
			p.Fail(cause.ToolFailed, "%s has the status %q %s", test.Name, test.Status, test.Error)
		default:
			p.addRows(test.Name, test.Description, test.Matrix)
		}
	}
}

// addRows splits rows into matrices, because a bidirectional test appends its three squares to one list.
func (p *nvbandwidth) addRows(test, description string, rows [][]evidence.Scalar) {
	matrix := newBandwidthMatrix(description)
	for _, row := range rows {
		if matrix.columns > 1 && matrix.rows == matrix.columns {
			p.addMatrix(test, matrix)
			matrix = newBandwidthMatrix(description)
		}
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell)
		}
		matrix.columns = len(rows[0])
		matrix.addRow(cells)
	}
	p.addMatrix(test, matrix)
}
