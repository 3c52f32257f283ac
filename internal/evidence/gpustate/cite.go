package gpustate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

var (
	gpuOpens = regexp.MustCompile(`^<gpu id="([^"]*)">`)
	element  = regexp.MustCompile(`<(\w+)>([^<]*)</\w+>`)

	memoryElements = regexp.MustCompile(`uncorrectable|^remapped_row_(?:pending|failure)$|_repair_pending$|^unrepairable_memory$|^sram_threshold_exceeded$`)
	// elementsOf matches the elements that can show each fault.
	elementsOf = map[cause.Code]*regexp.Regexp{
		cause.GPUMemoryErrors: memoryElements,
		cause.GPUDamaged:      memoryElements,
		cause.GPUNeedsReset:   regexp.MustCompile(`^gpu_recovery_action$`),
		cause.GPUNeedsReboot:  regexp.MustCompile(`^gpu_recovery_action$`),
		cause.FabricUnhealthy: regexp.MustCompile(`^(?:gpu_recovery_action|state|status|` + strings.Join(FabricFields(), "|") + `)$`),
		cause.PCIeErrors:      regexp.MustCompile(`_link_width$`),
		cause.GPUSlowdown:     regexp.MustCompile(`^clocks_event_reason_hw_|^gpu_temp$|^sm_clock$`),
	}
	harmless = []string{"0", "no", "none", "false", "full", "healthy", "completed", "success", "not active"}
)

// cite finds, in the XML of each GPU that a cause names, the elements that show its fault.
func cite(q *evidence.Quotation) {
	var causes cause.List
	gpu, section, answered := -1, -1, false
	for i, text := range q.Texts {
		if !strings.HasPrefix(text, "<") {
			if c, found := faultInWords(text); found && q.Has(c.Code) {
				q.Cite(i)
			}
			continue
		}
		if m := gpuOpens.FindStringSubmatch(text); m != nil {
			gpu, answered, causes = i, false, q.Causes.Where(func(c cause.Cause) bool { return witness.SameDevice(c.Part.Address, m[1]) })
			continue
		}
		if strings.HasPrefix(text, "</") {
			section = -1
		} else if !strings.Contains(text, "/") {
			section = i
		}
		for _, m := range element.FindAllStringSubmatch(text, -1) {
			switch name, value := m[1], strings.ToLower(m[2]); {
			case evidence.Unavailable(value), slices.Contains(harmless, value):
			case name == "attached_gpus" && q.Has(cause.GPUMissing, cause.GPUUntestable), name == "driver_version" && q.Has(cause.VersionMismatch):
				q.Cite(i)
			case causes != nil && !answered && slices.Contains(failures, strings.Trim(value, "[] ")):
				answered = true // it gives that for every value
				q.Cite(i, gpu)
			case slices.ContainsFunc(causes, func(c cause.Cause) bool { return elementsOf[c.Code] != nil && elementsOf[c.Code].MatchString(name) }):
				q.Cite(i, gpu, section)
			}
		}
	}
}

// The lines that values gives for each GPU, in their order.
const (
	identityLine = iota
	healthLine
	memoryLine
	heatLine
	linesOfGPU
)

var readingOf = map[cause.Code]int{
	cause.GPUMissing: identityLine, cause.GPUNeedsReset: healthLine, cause.GPUNeedsReboot: healthLine, cause.FabricUnhealthy: healthLine, cause.PCIeErrors: healthLine,
	cause.GPUMemoryErrors: memoryLine, cause.GPUDamaged: memoryLine, cause.GPUSlowdown: heatLine, cause.RackSlowdown: heatLine,
}

// CiteReadings cites what the witness read of the faulty GPUs after a check, beside what it read before.
func CiteReadings(q *evidence.Quotation) {
	for _, c := range q.Causes {
		wanted, read := readingOf[c.Code]
		if read && c.Part.Kind == cause.GPU {
			witness.CiteReading(q, readingsOf(c.Part.ID), wanted, linesOfGPU)
		} else if c.Code == cause.RackSlowdown {
			witness.CiteReading(q, readingsOf("0"), wanted, linesOfGPU) // any GPU shows it
		}
	}
}

// readingsOf is how the lines about a GPU begin.
func readingsOf(index string) string { return "GPU " + index + ": " }
