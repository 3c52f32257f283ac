package mlxlink

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// errorLimits are those of link_check in Oracle's oci-dr-hpc-v2. InfiniBand's symbol errors come after correction too, and share that limit.
var errorLimits = []struct {
	field, metric string
	below         float64
}{
	{"Effective Physical BER", metricEffective, 1e-12},
	{"Raw Physical BER", metricRaw, 1e-5},
	{"Effective Physical Errors", "", 1},
	{"Symbol BER", "", 1e-12},
}

// gauges carry their own ranges, as in 38 [-10..75].
var gauges = []struct {
	field, metric string
	optical       bool
}{
	{"Rx Power Current [dBm]", metricRx, true},
	{"Tx Power Current [dBm]", metricTx, true},
	{"Temperature [C]", metricTemperature, false},
	{"Voltage [mV]", "", false},
	{"Bias Current [mA]", "", true},
}

// alarms are a transceiver's flags, with 1 for one that is raised.
var alarms = []struct{ field, meaning string }{
	{"Rx LOS [per lane]", "loss of signal"},
	{"Tx LOS [per lane]", "loss of the NIC's signal"},
	{"Tx Fault [per lane]", "a transmitter fault"},
	{"Rx CDR LOL [per lane]", "loss of lock on receiving"},
	{"Tx CDR LOL [per lane]", "loss of lock on sending"},
	{"Module FW Fault", "a firmware fault"},
	{"DataPath FW Fault", "a data path fault"},
}

var gauge = regexp.MustCompile(`^(.*?) *\[(-?[\d.]*\d)\.\.(-?[\d.]*\d)\]$`)

// zeroBER is how mlxlink writes a rate of no errors.
const zeroBER = 15e-255

func (p *parser) name() string { return cmp.Or(p.part.ID, p.part.Address, "the port") }

func (p *parser) fault(code cause.Code, format string, args ...any) {
	p.Found(cause.New(code, format, args...).At(p.part))
}

func (p *parser) judge(port fields) {
	p.Seen, p.awaited = true, false
	if p.ports++; p.ports > maxPorts {
		p.Gap("the log has more than %d ports", maxPorts)
		return
	}
	if serial := port[module]["Vendor Serial Number"]; !evidence.Unavailable(serial) {
		p.part.Serial = evidence.Clip(serial, 32)
		p.Fact(strings.TrimSuffix("transceiverSerial."+cmp.Or(p.part.ID, p.part.Address), "."), p.part.Serial)
	}
	if p.judgeState(port) {
		p.judgeSection(port, counters, "-c", p.judgeErrors)
		p.judgeSection(port, module, "-m", p.judgeModule)
	}
	p.judgeAlarms(port[module])
	p.part = cause.Part{Kind: cause.NIC}
}

// judgeState reports whether the link is up. The counters and light levels of one that is down add nothing.
func (p *parser) judgeState(port fields) bool {
	state, opcode, advice := port[operational]["State"], port[troubleshooting]["Status Opcode"], port[troubleshooting]["Recommendation"]
	switch {
	case evidence.Unavailable(state) || opcode == "":
		p.Gap("the report of %s has no State or no Status Opcode", p.name())
		return false
	case state != "Active" && opcode != "0":
		p.fault(cause.PortDown, "%s is %s, expected Active: %s", p.name(), state, advice)
	case state != "Active":
		p.fault(cause.PortDown, "%s is %s, expected Active", p.name(), state)
	case evidence.Unavailable(opcode):
		p.Gap("the Status Opcode of %s is %s", p.name(), opcode)
	case opcode != "0":
		p.fault(cause.OpticsFault, "%s has the status opcode %s: %s", p.name(), opcode, advice)
	}
	return state == "Active"
}

// judgeSection lets a saved report lack one of its two optional sections, since nobody asked mlxlink for it.
func (p *parser) judgeSection(port fields, section, flag string, judge func(map[string]string)) {
	switch {
	case port[section] != nil:
		judge(port[section])
	case p.listed || port[counters] == nil && port[module] == nil:
		p.Gap("the report of %s has no %s, which mlxlink prints with %s", p.name(), section, flag)
	default:
		p.Note("the report has no %s, so that went unjudged; run mlxlink with %s", section, flag)
	}
}

func (p *parser) judgeErrors(values map[string]string) {
	for _, limit := range errorLimits {
		text := values[limit.field]
		value, ok := evidence.Measurement(text)
		if value <= zeroBER {
			value = 0
		}
		switch {
		case !ok && (limit.metric != "" || !evidence.Unavailable(text)):
			p.Gap("the %s of %s is unknown: mlxlink gives %q", limit.field, p.name(), text)
		case value >= limit.below:
			p.fault(cause.OpticsFault, "the %s of %s is %s, expected under %g", limit.field, p.name(), text, limit.below)
		}
		if ok {
			p.record(limit.metric, value)
		}
	}
}

func (p *parser) judgeModule(values map[string]string) {
	kind := strings.ToLower(values["Cable Type"] + " " + values["Cable Technology"])
	// An active cable may be copper or glass, and says which in its technology.
	copper := strings.Contains(strings.ReplaceAll(kind, "copper / optics", ""), "copper") || strings.Contains(kind, "twisted pair")
	if values["Vendor Serial Number"] == "" || values["Cable Type"] == "" {
		p.Gap("the report of %s has no Cable Type or no Vendor Serial Number", p.name())
	}
	for _, g := range gauges {
		if copper && (g.optical || strings.Contains(kind, "passive")) {
			continue
		}
		lanes, low, high, ok := readGauge(values[g.field])
		if !ok {
			if !copper && g.metric != "" && (values["Digital Diagnostic Monitoring"] != "No" || strings.Contains(kind, "optical module")) {
				p.Gap("the %s of %s is unknown: mlxlink gives %q", g.field, p.name(), values[g.field])
			}
			continue
		}
		if slices.Min(lanes) < low || slices.Max(lanes) > high {
			p.fault(cause.OpticsFault, "the %s of %s is outside its range: %s", g.field, p.name(), values[g.field])
		}
		p.record(g.metric, lanes...)
	}
}

func readGauge(text string) (lanes []float64, low, high float64, ok bool) {
	m := gauge.FindStringSubmatch(text)
	if m == nil {
		return nil, 0, 0, false
	}
	var numbers []float64
	for _, word := range append(strings.Split(m[1], ","), m[2], m[3]) {
		number, err := strconv.ParseFloat(strings.TrimSpace(word), 64)
		if err != nil || !evidence.Finite(number) {
			return nil, 0, 0, false
		}
		numbers = append(numbers, number)
	}
	n := len(numbers) - 2
	return numbers[:n], numbers[n], numbers[n+1], numbers[n] < numbers[n+1]
}

func (p *parser) judgeAlarms(values map[string]string) {
	var raised []string
	for _, alarm := range alarms {
		if slices.Contains(strings.Split(strings.ReplaceAll(values[alarm.field], " ", ""), ","), "1") {
			raised = append(raised, alarm.meaning)
		}
	}
	if raised != nil {
		p.fault(cause.OpticsFault, "the transceiver of %s reports %s", p.name(), strings.Join(raised, ", "))
	}
}

// record keeps the worst of a metric, whose name says which that is. The three that foretell a failure are kept for each port too.
func (p *parser) record(metric string, values ...float64) {
	if metric == "" {
		return
	}
	worst := slices.Max[[]float64]
	if strings.HasPrefix(metric, "min") {
		worst = slices.Min
	}
	if p.part.ID != "" && (metric == metricEffective || metric == metricRaw || metric == metricRx) {
		p.OfPart(cause.Part{Kind: cause.NIC, ID: p.part.ID}, metric, worst(values))
	}
	if old, known := p.Metrics[metric]; known {
		values = append(values, old)
	}
	p.Metric(metric, worst(values))
}
