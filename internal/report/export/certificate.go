package export

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/certificate"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/text"
)

//go:embed certificate.html
var certificateSource string

// WriteCertificate writes a certificate or a refusal as Text, JSON or HTML.
func WriteCertificate(out io.Writer, format string, d *certificate.Document) error {
	switch format {
	case JSON:
		return WriteJSON(out, d)
	case HTML:
		p := certificatePage{Document: d, TimeLayout: certificate.TimeLayout, Once: sheet{Rows: passRows(d.Cluster)}}
		for _, tray := range d.Trays {
			lines := slices.Concat(report.TrayLines(tray.Parts), text.Pairs(tray.Facts))
			p.Sheets = append(p.Sheets, sheet{tray, lines, passRows(tray.Outcome)})
		}
		return writePage(out, certificateSource, p)
	}
	_, err := io.WriteString(out, d.Text())
	return err
}

type certificatePage struct {
	*certificate.Document
	TimeLayout string
	Once       sheet
	Sheets     []sheet
}

// sheet is a tray's page.
type sheet struct {
	certificate.Tray
	Lines []string
	Rows  []passRow
}

type passRow struct {
	certificate.Pass
	Load, Digest string
	Values       []valueRow
}

type valueRow struct{ Metric, Value, Limit string }

// passRows leaves to the JSON the values that nothing is held to.
func passRows(outcome certificate.Outcome) (rows []passRow) {
	for _, pass := range outcome.Checks {
		row := passRow{Pass: pass, Digest: cmp.Or(pass.ImageID[strings.LastIndex(pass.ImageID, "@")+1:], "not recorded")}
		if pass.LoadSeconds > 0 {
			row.Load = plan.Seconds(pass.LoadSeconds).String()
		}
		for _, v := range pass.Values {
			if len(v.Limits) > 0 || v.Better != "" || v.Metric == witness.MetricXids {
				row.Values = append(row.Values, valueRowOf(v))
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func valueRowOf(v certificate.Value) valueRow {
	measure := report.MeasureOf(v.Metric, v.Own)
	row := valueRow{Metric: measure.Label, Value: measure.Range(v.Value)}
	if v.Part.Kind != "" {
		row.Value += " (" + history.PartName(v.Part) + ")"
	}
	var limits []string
	for _, rule := range v.Limits {
		limits = append(limits, strings.TrimPrefix(rule, v.Metric+" "))
	}
	switch peers := v.Peers; {
	case peers == nil:
	case peers.Limit != nil:
		limits = append(limits, fmt.Sprintf("%s %g (peers: %g)", map[plan.Better]string{plan.Higher: ">=", plan.Lower: "<="}[v.Better], *peers.Limit, peers.Median))
	default:
		limits = append(limits, fmt.Sprintf("(peers: %g)", peers.Median))
	}
	if v.Peers != nil && v.Peers.Slow {
		row.Value += " ▼ slow"
	}
	if v.Better != "" && limits == nil {
		limits = []string{"none"}
	}
	row.Limit = strings.Join(limits, "; ")
	return row
}
