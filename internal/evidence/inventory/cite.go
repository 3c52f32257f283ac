package inventory

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/gpustate"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
)

func cite(q *evidence.Quotation) {
	q.CiteWhere(func(text string) bool {
		_, complains := gpustate.Complaint(text)
		return complains || strings.HasPrefix(text, "SEATRIAL_FAILED ")
	})
	citeQueries(q)
	citeLinks(q)
	rdma.CitePorts(q)
}

// citeQueries judges each row by itself. A fault that no one row shows, such as a GPU that is missing, rests on a whole table.
func citeQueries(q *evidence.Quotation) {
	var columns []string
	heading := -1
	for i, text := range q.Texts {
		if !strings.Contains(text, ", ") {
			continue
		}
		if names := queryHeader(strings.Split(text, ", ")); names != nil {
			columns, heading = names, i
			continue
		}
		row := gpuQuery{Findings: new(evidence.Findings), columns: columns}
		if !row.read(text) {
			continue
		}
		row.judgeHealth(0, true)
		listsGPUs := slices.Contains(columns, fieldName) && (q.Missed(evidence.MetricGPUs, gpustate.MetricPowerLimit) && len(q.Broken) > 0 ||
			q.Has(cause.GPUMissing, cause.GPUUntestable, cause.VersionMismatch, cause.DiffersFromRack, cause.RackDisagrees))
		if listsGPUs || q.Has(row.Causes.Codes()...) || row.value(0, fieldMIG) == "Enabled" {
			q.Cite(i, heading)
		} else if slices.Contains(columns, fieldFabricClique) && q.Has(cause.FabricUnhealthy) {
			q.Show(i, heading)
		}
	}
}

func citeLinks(q *evidence.Quotation) {
	names := func(kind cause.PartKind, id string) bool {
		return slices.ContainsFunc(q.Causes, func(c cause.Cause) bool { return c.Code == cause.NVLinkDown && c.Part.Kind == kind && c.Part.ID == id })
	}
	gpu, heading := "", -1
	for i, text := range q.Texts {
		if m := nvlinkGPU.FindStringSubmatch(text); m != nil {
			if gpu, heading = m[1], i; names(cause.GPU, gpu) {
				q.Cite(i)
			}
		} else if m := nvlinkLink.FindStringSubmatch(text); m != nil && names(cause.NVLink, gpu+"/"+m[1]) {
			q.Cite(i, heading)
		} else if m != nil && names(cause.GPU, gpu) {
			q.Show(i)
		}
	}
}
