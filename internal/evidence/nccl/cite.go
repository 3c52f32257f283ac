package nccl

import (
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

func cite(q *evidence.Quotation) {
	citeTables(q)
	citeNetwork(q)
	failures := 0
	for i, text := range q.Texts {
		comment, isComment := strings.CutPrefix(text, "#")
		switch comment = strings.TrimSpace(comment); {
		case !isComment:
			// A shortage of GPUs is followed by the trace that names its host.
			if failures < 2 && new(ncclFailures).read(text) {
				failures++
				q.Cite(i)
			}
		case strings.HasSuffix(comment, "FAILED"), strings.HasPrefix(comment, "Reducing maxBytes"):
			q.Cite(i)
		case q.Has(cause.WrongGPUCount, cause.MPIFailed) && ncclRank.MatchString(comment):
			q.Show(i)
		}
	}
}

// citeTables cites the rows with wrong values, and the row that gave the speed, under their columns' names.
func citeTables(q *evidence.Quotation) {
	var (
		table          *ncclTable
		heading, start []int
		largest        ncclRow
		ranks          int
	)
	largestAt, lastAt := -1, -1
	endTable := func() {
		if q.Missed(metricBusBandwidth, metricAlgBandwidth, evidence.MetricMessageBytes) {
			q.Cite(largestAt, heading...)
		}
		largestAt = -1
	}
	for i, text := range q.Texts {
		comment := strings.TrimLeft(text, "# ")
		if m := ncclRank.FindStringSubmatch(comment); m != nil {
			ranks = max(ranks, evidence.Integer(m[1])+1)
		}
		if strings.HasPrefix(comment, "size ") && strings.Contains(comment, "busbw") {
			endTable()
			table, heading = newNCCLTable(strings.Fields(comment)), []int{i}
			if i > 0 && strings.Contains(q.Texts[i-1], "in-place") {
				heading = append(heading, i-1)
			}
		}
		if table == nil {
			continue
		}
		if strings.HasPrefix(comment, "(B) ") {
			heading = append(heading, i)
		}
		if ncclRowStart.MatchString(text) {
			start = []int{i}
		}
		// NCCL's own line may be glued to a piece of a row.
		if at := ncclLogStart.FindStringIndex(text); at != nil {
			text = text[:max(strings.LastIndexByte(text[:at[0]], ' '), 0)]
		}
		row, whole := table.read(text, ranks)
		if !whole {
			continue
		}
		if lastAt = i; row.wrong != "" && q.Has(cause.WrongValues) {
			q.Cite(i, append(start, heading...)...)
		}
		if largestAt < 0 || row.bytes > largest.bytes || row.bytes == largest.bytes && row.busGBps < largest.busGBps {
			largest, largestAt = row, i
		}
	}
	endTable()
	if table != nil && q.Has(cause.Hung, cause.Crashed, cause.EvidenceMissing) {
		q.Show(append(heading, lastAt)...) // how far it came
	}
}

// citeNetwork cites the first line in which NCCL took each of the slower ways.
func citeNetwork(q *evidence.Quotation) {
	if !q.Has(cause.NVLinkUnused, cause.RDMAUnused, cause.GPUDirectUnused) {
		return
	}
	var now ncclNetwork
	for i, text := range q.Texts {
		before := now
		now.read(text)
		if now.route != before.route && q.Has(cause.NVLinkUnused) ||
			now.overTCP.first != before.overTCP.first && q.Has(cause.RDMAUnused) ||
			now.viaHostMemory.first != before.viaHostMemory.first && q.Has(cause.GPUDirectUnused) {
			q.Cite(i)
		}
	}
}
