package gpustate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// manyRows is the number of rows remapped for uncorrected errors at which DCGM warns (DcgmHealthWatch.cpp).
const manyRows = 512

// ruleSlowdown joins a slowdown that was seen with the time that its counter shows.
const ruleSlowdown = "slowdown"

// answer is the gravest error that the GPU gave in place of a value that is judged.
func (g gpu) answer() string {
	judged := []word{
		g.UUID, g.RecoveryAction, g.FabricState, g.Volatile.uncorrected().word, g.Aggregate.uncorrected().word, g.Aggregate.SRAMThreshold,
		g.ChannelRepair, g.TPCRepair, g.Unrepairable, g.Rows.Answer, g.Rows.Pending, g.Rows.Failure,
		g.Width.word, g.Replays.word, g.Slowdown, g.HWThermal, g.Brake, g.HWThermalTime.word, g.BrakeTime.word, g.Temp.word, g.MHz.word,
	}
	for _, field := range FabricFields() {
		judged = append(judged, g.fabric(field))
	}
	var first string
	for _, failure := range failures {
		for _, w := range judged {
			if first = cmp.Or(first, w.failure); strings.EqualFold(w.failure, failure) {
				return w.failure
			}
		}
	}
	return first
}

// faults judges what one reading can show.
func (g gpu) faults() []Fault {
	faults := Health{
		Answer: g.answer(), RecoveryAction: g.RecoveryAction.text,
		UncorrectedECC: g.Volatile.uncorrected().text, RemapPending: g.Rows.Pending.text, RemapFailure: g.Rows.Failure.text,
		FabricState: g.FabricState.text, FabricStatus: g.FabricStatus.String(), Fabric: func(field string) string { return g.fabric(field).text },
	}.Faults()
	// Source: NVIDIA's GPU memory error management guide.
	for _, flag := range []struct {
		word
		code    cause.Code
		meaning string
	}{
		{g.Aggregate.SRAMThreshold, cause.GPUDamaged, "has had more uncorrected SRAM errors than NVIDIA's threshold"},
		{g.Unrepairable, cause.GPUDamaged, "has memory that cannot be repaired"},
		{g.ChannelRepair, cause.GPUMemoryErrors, "has the repair of a memory channel pending"},
		{g.TPCRepair, cause.GPUMemoryErrors, "has the repair of a TPC pending"},
	} {
		if raised(flag.text) {
			faults = append(faults, Fault{Code: flag.code, Text: flag.meaning, rule: flag.meaning})
		}
	}
	if g.narrow() && g.isModule() {
		faults = append(faults, fault(cause.PCIeErrors, "has a PCIe link of width %s, expected %s", g.Width, g.MaxWidth))
	}
	if reason := g.slowdown(); reason != "" {
		faults = append(faults, Fault{Code: cause.GPUSlowdown, Text: fmt.Sprintf("is slowed by %s, at %s and %s", reason, g.Temp, g.MHz), rule: ruleSlowdown})
	}
	return faults
}

const (
	byHeat  = "a hardware thermal slowdown"
	byBrake = "the power brake"
)

func (g gpu) slowdown() string {
	switch {
	case g.HWThermal.active():
		return byHeat
	case g.Brake.active():
		return byBrake
	case g.Slowdown.active():
		return "a hardware slowdown"
	}
	return ""
}

func (g gpu) narrow() bool { return g.Width.known() && g.Width.value < g.MaxWidth.value }

// isModule tells a GPU that is wired in at its full width from a card, which may sit in a narrower slot or save power at idle.
func (g gpu) isModule() bool {
	model, _ := gpus.OfProduct(g.Name.text)
	return model.NVLinks > 0 && !model.Bridged || g.FabricState.text != ""
}

func (r report) notes() (notes []string) {
	for _, g := range r.GPUs {
		if g.Rows.Uncorrected.value >= manyRows {
			notes = append(notes, fmt.Sprintf("GPU %d has remapped %s rows for uncorrected errors", g.index, g.Rows.Uncorrected))
		}
		if g.narrow() && !g.isModule() && !g.Idle.active() {
			notes = append(notes, fmt.Sprintf("GPU %d has a PCIe link of width %s, and could use %s", g.index, g.Width, g.MaxWidth))
		}
	}
	return notes
}

// lacking names what some GPU that answers did not report: what a pass needs, and what older drivers and cards do without.
func (r report) lacking() (needed, others []string) {
	lacks := func(list *[]string, name string, value func(gpu) word) {
		if slices.ContainsFunc(r.GPUs, func(g gpu) bool { return g.answer() == "" && value(g).text == "" }) {
			*list = append(*list, name)
		}
	}
	lacks(&needed, "uuid", func(g gpu) word { return g.UUID })
	lacks(&needed, "ecc_errors", func(g gpu) word { return g.Volatile.uncorrected().word })
	lacks(&needed, "remapped_row_pending", func(g gpu) word { return g.Rows.Pending })
	lacks(&needed, "remapped_row_failure", func(g gpu) word { return g.Rows.Failure })
	lacks(&others, "gpu_recovery_action", func(g gpu) word { return g.RecoveryAction })
	lacks(&others, "clocks_event_reasons", func(g gpu) word { return g.Slowdown })
	return needed, others
}

func notJudged(fields []string) string {
	return "not judged, because the driver did not report it: " + strings.Join(fields, ", ")
}

func (r report) gauges() (gauges witness.Gauges) {
	keep := func(worst **int, n number, sign int) {
		if value := int(n.value); n.known() && (*worst == nil || sign*value > sign**(*worst)) {
			*worst = &value
		}
	}
	someBusy := slices.ContainsFunc(r.GPUs, func(g gpu) bool { return !g.Idle.active() })
	for _, g := range r.GPUs {
		keep(&gauges.Margin, g.margin(), -1)
		keep(&gauges.Watts, g.watts(), 1)
		// The clock of a GPU that the check leaves idle would hide a drop in the others'.
		if !someBusy || !g.Idle.active() {
			keep(&gauges.MHz, g.MHz, -1)
		}
	}
	return gauges
}

// values are for a vendor's ticket.
// values has a line for each of identityLine and the rest.
func (g gpu) values() []string {
	line := func(format string, args ...any) string {
		return readingsOf(fmt.Sprint(g.index)) + fmt.Sprintf(format, args...)
	}
	return []string{
		line("%s, %s, serial %s, PCI %s, module %s, VBIOS %s", g.Name, g.UUID, g.Serial, g.Address, g.Module, g.VBIOS),
		line("recovery action %s; fabric %s, %s, health %s, bandwidth %s; PCIe generation %s of %s, width %s of %s, replays %s",
			g.RecoveryAction, g.FabricState, g.FabricStatus, g.fabric(fabricSummary), g.fabric("bandwidth"), g.Gen, g.MaxGen, g.Width, g.MaxWidth, g.Replays),
		line("ECC uncorrected %s (lifetime %s), corrected %s (lifetime %s); rows remapped for uncorrected %s, for corrected %s, pending %s, failed %s",
			g.Volatile.uncorrected(), g.Aggregate.uncorrected(), g.Volatile.corrected(), g.Aggregate.corrected(), g.Rows.Uncorrected, g.Rows.Corrected, g.Rows.Pending, g.Rows.Failure),
		line("%s, memory %s, margin %s; %s of %s; %s; slowed by power cap %s, software thermal %s, hardware thermal %s, power brake %s",
			g.Temp, g.MemoryTemp, g.margin(), g.watts(), g.PowerLimit, g.MHz, g.PowerCapTime, g.SWThermalTime, g.HWThermalTime, g.BrakeTime),
	}
}

func (f Fault) of(g witness.GPU) cause.Cause {
	return cause.New(f.Code, "GPU %d %s", g.Index, f.Text).At(g.Part())
}
