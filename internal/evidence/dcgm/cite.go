package dcgm

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// cite finds the results that are no pass, with the test and the GPU that each is about.
func cite(q *evidence.Quotation) {
	if !slices.ContainsFunc(q.Fields, func(f evidence.Field) bool { return strings.HasSuffix(f.Name, " Diagnostic") }) {
		return
	}
	var skips []int
	told, statuses := sets.New[string](), sets.New[string]()
	for i, f := range q.Fields {
		result := dcgmResult{Status: f.Value}
		switch {
		case f.Value == "":
		case f.Name == "status" && q.Fields[f.Object].Name == "test_summary" && statuses.Has(f.Value): // it repeats a result
		case f.Name == "status" && result.skipped():
			skips = append(skips, i)
		case f.Name == "status" && !result.is("Pass"):
			q.CiteField(i, place...)
		case (f.Name == "warning" || f.Name == "warnings") && !told.Has(f.Value):
			told.Insert(f.Value)
			q.CiteField(i, place...)
		case f.Name == "runtime_error", f.Name == "Overall Result" && !result.is("Pass"):
			q.Cite(i)
		case q.Has(cause.GPUMissing, cause.WrongGPUCount) && (f.Name == "serial_num" || q.Fields[f.Object].Name == "GPU Device Serials"):
			q.CiteField(i, place...)
		}
		switch f.Name {
		case "status":
			statuses.Insert(f.Value)
		case "name":
			statuses.Clear()
		}
	}
	for _, i := range skips {
		reason := q.Around(i, "info")
		if q.Has(cause.TestSkipped) || reason != nil && q.Has(cause.GPUMemoryInUse, cause.GPUMisconfigured, cause.GPUFault) {
			q.Cite(i, append(q.Around(i, place...), reason...)...)
		}
	}
}

// place names the fields that say which test and GPU a result is about.
var place = []string{"name", "entity_id", "gpu_id", "gpu_ids"}
