package gpustate

import (
	"cmp"
	"encoding/xml"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// report is nvidia-smi -q -x. An element that a driver does not know is merely absent.
type report struct {
	XMLName  xml.Name `xml:"nvidia_smi_log"`
	Driver   word     `xml:"driver_version"`
	Attached number   `xml:"attached_gpus"`
	GPUs     []gpu    `xml:"gpu"`
}

type gpu struct {
	index   int
	Address word `xml:"id,attr"`
	Name    word `xml:"product_name"`
	Serial  word `xml:"serial"`
	UUID    word `xml:"uuid"`
	VBIOS   word `xml:"vbios_version"`
	MIG     word `xml:"mig_mode>current_mig"`

	RackSerial word `xml:"platformInfo>chassis_serial_number"`
	Slot       word `xml:"platformInfo>slot_number"`
	TrayIndex  word `xml:"platformInfo>tray_index"`
	Module     word `xml:"platformInfo>module_id"`

	RecoveryAction word `xml:"gpu_recovery_action"`
	FabricState    word `xml:"fabric>state"`
	FabricStatus   word `xml:"fabric>status"`
	FabricHealth   struct {
		Fields []struct {
			XMLName xml.Name
			Value   word `xml:",chardata"`
		} `xml:",any"`
	} `xml:"fabric>health"`

	Volatile      eccCounts `xml:"ecc_errors>volatile"`
	Aggregate     eccCounts `xml:"ecc_errors>aggregate"`
	ChannelRepair word      `xml:"ecc_errors>channel_repair_pending"`
	TPCRepair     word      `xml:"ecc_errors>tpc_repair_pending"`
	Unrepairable  word      `xml:"ecc_errors>unrepairable_memory"`
	Rows          struct {
		// Answer stands in place of all of the others.
		Answer      word   `xml:",chardata"`
		Corrected   number `xml:"remapped_row_corr"`
		Uncorrected number `xml:"remapped_row_unc"`
		Pending     word   `xml:"remapped_row_pending"`
		Failure     word   `xml:"remapped_row_failure"`
	} `xml:"remapped_rows"`

	Gen      number `xml:"pci>pci_gpu_link_info>pcie_gen>current_link_gen"`
	MaxGen   number `xml:"pci>pci_gpu_link_info>pcie_gen>max_link_gen"`
	Width    number `xml:"pci>pci_gpu_link_info>link_widths>current_link_width"`
	MaxWidth number `xml:"pci>pci_gpu_link_info>link_widths>max_link_width"`
	Replays  number `xml:"pci>replay_counter"`

	Idle      word `xml:"clocks_event_reasons>clocks_event_reason_gpu_idle"`
	Slowdown  word `xml:"clocks_event_reasons>clocks_event_reason_hw_slowdown"`
	HWThermal word `xml:"clocks_event_reasons>clocks_event_reason_hw_thermal_slowdown"`
	Brake     word `xml:"clocks_event_reasons>clocks_event_reason_hw_power_brake_slowdown"`
	SWThermal word `xml:"clocks_event_reasons>clocks_event_reason_sw_thermal_slowdown"`
	// These are in microseconds.
	PowerCapTime  number `xml:"clocks_event_reasons_counters>clocks_event_reasons_counters_sw_power_cap"`
	SWThermalTime number `xml:"clocks_event_reasons_counters>clocks_event_reasons_counters_sw_therm_slowdown"`
	HWThermalTime number `xml:"clocks_event_reasons_counters>clocks_event_reasons_counters_hw_therm_slowdown"`
	BrakeTime     number `xml:"clocks_event_reasons_counters>clocks_event_reasons_counters_hw_power_brake"`

	Temp       number `xml:"temperature>gpu_temp"`
	MemoryTemp number `xml:"temperature>memory_temp"`
	Margin     number `xml:"temperature>gpu_temp_tlimit"`
	// MaxTemp is given in place of a margin by GPUs before Hopper.
	MaxTemp      number `xml:"temperature>gpu_temp_max_gpu_threshold"`
	Watts        number `xml:"gpu_power_readings>average_power_draw"`
	InstantWatts number `xml:"gpu_power_readings>instant_power_draw"`
	OlderWatts   number `xml:"gpu_power_readings>power_draw"`
	PowerLimit   number `xml:"gpu_power_readings>current_power_limit"`
	MHz          number `xml:"clocks>sm_clock"`
}

type eccCounts struct {
	SRAMCorrected number `xml:"sram_correctable"`
	DRAMCorrected number `xml:"dram_correctable"`
	// Older drivers give SRAM, and newer ones its two kinds.
	SRAM          number `xml:"sram_uncorrectable"`
	Parity        number `xml:"sram_uncorrectable_parity"`
	SECDED        number `xml:"sram_uncorrectable_secded"`
	DRAM          number `xml:"dram_uncorrectable"`
	SRAMThreshold word   `xml:"sram_threshold_exceeded"`
}

func (e eccCounts) corrected() number   { return sum(e.SRAMCorrected, e.DRAMCorrected) }
func (e eccCounts) uncorrected() number { return sum(e.SRAM, e.Parity, e.SECDED, e.DRAM) }

// word is an element's text. It is empty if the driver has no value, or gave an error in its place.
type word struct{ text, failure string }

// failures are NVML's errors as nvidia-smi prints them in place of a value.
var failures = []string{"gpu is lost", "gpu requires reset", "unknown error", "err!"}

func (w *word) UnmarshalText(content []byte) error {
	text := strings.Trim(evidence.Clip(string(content), 80), "[] ")
	switch lower := strings.ToLower(text); {
	case slices.Contains(failures, lower):
		*w = word{failure: text}
	case !evidence.Unavailable(text) && lower != "insufficient permissions":
		*w = word{text: text}
	}
	return nil
}

func (w word) String() string { return cmp.Or(w.text, w.failure, "N/A") }
func (w word) active() bool   { return w.text == "Active" }

// id is empty too for the 0 of a machine that has no such thing.
func (w word) id() string {
	if strings.Trim(w.text, "0") == "" {
		return ""
	}
	return w.text
}

// number is a word that begins with a number, as in 49 C or 16x.
type number struct {
	word
	value float64
}

func (n *number) UnmarshalText(content []byte) error {
	err := n.word.UnmarshalText(content)
	if n.text != "" {
		digits, _, _ := strings.Cut(n.text, " ")
		value, unreadable := strconv.ParseFloat(strings.TrimSuffix(digits, "x"), 64)
		if n.value = value; unreadable != nil || !(math.Abs(value) < 1<<60) {
			*n = number{word: word{failure: n.text}}
		}
	}
	return err
}

func (n number) known() bool   { return n.text != "" }
func (n number) count() uint64 { return uint64(max(n.value, 0)) }

// sum is unknown if a part failed, since a count that lacks one would seem to have been reset.
func sum(parts ...number) (total number) {
	for _, part := range parts {
		if part.failure != "" {
			return part
		}
		if part.known() {
			total.value += float64(part.count())
			total.text = strconv.FormatUint(total.count(), 10)
		}
	}
	return total
}

func (g gpu) fabric(field string) word {
	for _, f := range g.FabricHealth.Fields {
		if f.XMLName.Local == field {
			return f.Value
		}
	}
	return word{}
}

func (g gpu) margin() number {
	if !g.Margin.known() && g.MaxTemp.known() && g.Temp.known() {
		margin := g.MaxTemp.value - g.Temp.value
		return number{word{text: strconv.Itoa(int(margin)) + " C"}, margin}
	}
	return g.Margin
}

func (g gpu) watts() number {
	for _, watts := range []number{g.Watts, g.InstantWatts} {
		if watts.known() {
			return watts
		}
	}
	return g.OlderWatts
}

func (g gpu) identity() witness.GPU {
	return witness.GPU{
		Index: g.index, Name: g.Name.text, UUID: g.UUID.text, Serial: g.Serial.id(), Address: g.Address.text, Module: g.Module.id(), VBIOS: g.VBIOS.text,
		Lifetime: witness.Lifetime{
			UncorrectedECC: int64(g.Aggregate.uncorrected().count()), CorrectedECC: int64(g.Aggregate.corrected().count()),
			RemappedRows: int64(sum(g.Rows.Corrected, g.Rows.Uncorrected).count()),
		},
	}
}

func (r report) tray() witness.Tray {
	tray := witness.Tray{Driver: r.Driver.text}
	for _, g := range r.GPUs {
		tray.GPUs = append(tray.GPUs, g.identity())
		tray.RackSerial, tray.Slot = cmp.Or(tray.RackSerial, g.RackSerial.id()), cmp.Or(tray.Slot, g.Slot.id())
		// Slots count from 1 and trays from 0, so only a rack tells the first tray from none.
		if g.RackSerial.id() != "" || g.Slot.id() != "" {
			tray.Index = cmp.Or(tray.Index, g.TrayIndex.text)
		}
	}
	return tray
}
