package counters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/platforms/gpus"
)

const (
	allRecoveries    = "Total link recovery events"
	goodRecoveries   = "Link recovery successful events"
	failedRecoveries = "Link recovery failed events"
)

// nvlinkRules follow DCGM (DcgmHealthWatch.cpp), which fails any increase.
var nvlinkRules = []rule{
	{name: allRecoveries, one: "link recovery", many: "link recoveries"},
	{name: goodRecoveries, one: "link recovery", many: "link recoveries"},
	{name: failedRecoveries, one: "failed link recovery", many: "failed link recoveries"},
	{name: "Local link integrity Errors", one: "link integrity error"},
	{name: "Effective Errors", one: "effective error"},
	{name: "Symbol Errors", one: "symbol error"},
	{name: "Rx Errors", one: "receive error"},
	{name: "Rx General Errors", one: "general receive error"},
	{name: "Malformed packet Errors", one: "malformed packet"},
	{name: "Buffer overrun Errors", one: "buffer overrun"},
	{name: "Rx remote Errors", one: "packet that was damaged elsewhere", many: "packets that were damaged elsewhere", weight: ofPeer},
	// Hopper and older have only these. DCGM allows 100 CRC errors a second, and one that spoils data causes a replay.
	{name: "Recovery Errors", one: "link recovery", many: "link recoveries"},
	{name: "Replay Errors", one: "replay"},
	{name: "CRC Errors", one: "CRC error", weight: warns},
}

// mostBER has DCGM's limits too. A rate covers the time since the link came up, so it tells nothing of one check.
var mostBER = map[string]float64{"Effective BER": 1e-12, "Symbol BER": 0}

var (
	nvlinkGPU = regexp.MustCompile(`^GPU (\d{1,3}): (.*)\(UUID: ([\w-]{1,80})\)`)
	// noLinks is what a GPU prints in place of its counters.
	noLinks = regexp.MustCompile(`(?i)not have or support nvlink|all links are inactive|not supported`)
)

type nvlink struct {
	smi   witness.SMI
	links []*link
}

type link struct {
	gpu  int
	part cause.Part
	*tally
}

func (l *link) String() string { return fmt.Sprintf("GPU %d link %s", l.gpu, l.part.ID) }

// NVLink watches nvidia-smi nvlink -e. Its Read gives what it could read beside an error.
func NVLink(smi witness.SMI) witness.Source { return &nvlink{smi: smi} }

func (n *nvlink) Read(ctx context.Context) (witness.Reading, error) {
	out, failed := n.smi.Ask(ctx, "nvlink", "-e")
	if failed != nil && out == "" {
		return witness.Reading{}, failed
	}
	listed, broken := parseNVLink(out)
	if len(n.links) == 0 && len(listed) > 0 && !slices.ContainsFunc(listed, listedGPU.shouldHaveLinks) && (failed == nil || noLinks.MatchString(out)) && broken == nil {
		return witness.Reading{}, witness.ErrAbsent
	}
	reading, missing := n.take(listed)
	if len(n.links) == 0 {
		return witness.Reading{}, cmp.Or(failed, broken, errors.New("nvidia-smi nvlink -e shows no known error counter: "+evidence.Clip(out, 120)))
	}
	n.judge(&reading.Account)
	return reading, cmp.Or(failed, broken, missing, unevenness(listed))
}

// take adds the counts to their links.
func (n *nvlink) take(listed []listedGPU) (reading witness.Reading, missing error) {
	unread := map[*link]int{}
	for _, l := range n.links {
		unread[l] = len(l.counters)
	}
	for _, gpu := range listed {
		reading.Values = append(reading.Values, fmt.Sprintf("GPU %d (%s): error counters of %s, 0 unless given", gpu.index, gpu.uuid, text.Count(len(gpu.links), "NVLink link")))
		for _, shown := range gpu.links {
			part := cause.Part{Kind: cause.NVLink, ID: shown.number, UUID: gpu.uuid}
			i := slices.IndexFunc(n.links, func(l *link) bool { return l.part == part })
			if i < 0 {
				i, n.links = len(n.links), append(n.links, &link{gpu.index, part, newTally(nvlinkRules)})
			}
			l := n.links[i]
			for name, count := range shown.counts {
				if l.counters[name] != nil {
					unread[l]--
				}
				l.take(name, count, time.Time{}) // no limit is a rate
			}
			if values := append(l.values(), shown.highRates...); len(values) > 0 {
				reading.Values = append(reading.Values, l.label()+strings.Join(values, ", "))
			}
			if len(shown.highRates) > 0 && len(reading.Notes) == 0 {
				reading.Notes = append(reading.Notes, fmt.Sprintf("NVLink: %s shows %s", l, strings.Join(shown.highRates, ", ")))
			}
		}
	}
	for _, l := range n.links {
		if unread[l] > 0 {
			return reading, fmt.Errorf("nvidia-smi nvlink -e no longer gives the counters of %s", l)
		}
	}
	return reading, nil
}

func (n *nvlink) judge(account *witness.Account) {
	var total uint64
	var lost, warned, earlier []string
	for _, l := range n.links {
		// One recovery shows in the total and in the count of its kind.
		kinds, repeated := l.rise(goodRecoveries)+l.rise(failedRecoveries), goodRecoveries
		total += l.errors() - min(l.rise(allRecoveries), kinds)
		if l.rise(allRecoveries) < l.rise(goodRecoveries) {
			repeated = allRecoveries
		}
		if faults := l.exceeded(fails, repeated); faults != "" {
			account.Causes = append(account.Causes, cause.New(cause.NVLinkErrors, "%s", faults).At(l.part))
		} else if remote := l.exceeded(ofPeer); remote != "" {
			lost = append(lost, fmt.Sprintf("%s received %s", l, remote))
		} else if warnings := l.exceeded(warns); warnings != "" {
			warned = append(warned, fmt.Sprintf("%s had %s", l, warnings))
		} else if count := max(l.first(allRecoveries), l.first(goodRecoveries)+l.first(failedRecoveries)); count > 0 {
			earlier = append(earlier, fmt.Sprintf("%d on %s", count, l))
		}
	}
	account.Metrics = map[string]float64{witness.MetricNVLinkErrors: float64(total)}
	if lost != nil {
		account.Effects = cause.List{cause.New(cause.TrafficLost, "NVLink: %s", text.Some(lost, 1))}
	}
	if warned != nil {
		account.Notes = append(account.Notes, "NVLink: "+text.Some(warned, 2))
	}
	if earlier != nil {
		account.Notes = append(account.Notes, "NVLink recoveries from before the check: "+text.Some(earlier, 3))
	}
}

type listedGPU struct {
	index      int
	name, uuid string
	links      []listedLink
	// excused means that it says why it has no links, and strange that it printed something unknown.
	excused, strange bool
}

type listedLink struct {
	number    string
	counts    map[string]uint64
	highRates []string
}

func (g listedGPU) shouldHaveLinks() bool {
	model, _ := gpus.OfProduct(g.name)
	return len(g.links) > 0 || g.strange && !g.excused || model.NVLinks > 0 && !model.Bridged
}

// parseNVLink takes "Link 3: Rx Errors: 0" on one line, and "Link 3:" above its counters.
func parseNVLink(out string) (listed []listedGPU, broken error) {
	var number string
	for line := range strings.Lines(out) {
		// Half of a number would look like a reset.
		if !strings.HasSuffix(line, "\n") && strings.TrimSpace(line) != "" {
			return listed, errors.New("the output of nvidia-smi nvlink -e is cut short")
		}
		line = strings.TrimSpace(line)
		if m := nvlinkGPU.FindStringSubmatch(line); m != nil {
			listed, number = append(listed, listedGPU{index: evidence.Integer(m[1]), name: m[2], uuid: m[3]}), ""
			continue
		}
		if line == "" || len(listed) == 0 {
			continue
		}
		gpu := &listed[len(listed)-1]
		if label, rest, _ := strings.Cut(line, ":"); strings.HasPrefix(label, "Link ") {
			if n, err := strconv.ParseUint(label[len("Link "):], 10, 8); err == nil {
				number, line = strconv.FormatUint(n, 10), rest
			}
		}
		name, value, _ := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		known := slices.IndexFunc(nvlinkRules, func(r rule) bool { return strings.EqualFold(r.name, name) })
		most, isRate := mostBER[name]
		switch {
		case number == "" && noLinks.MatchString(line):
			gpu.excused = true
		case number == "" || known < 0 && !isRate || evidence.Unavailable(value):
			gpu.strange = true
		case isRate:
			if bitErrorRate(value) > most {
				l := gpu.link(number)
				l.highRates = append(l.highRates, name+" "+evidence.Clip(value, 20))
			}
		default:
			count, err := strconv.ParseUint(value, 10, 64)
			if err != nil {
				gpu.strange, broken = true, cmp.Or(broken, fmt.Errorf("nvidia-smi nvlink -e gives %.40q for %s of GPU %d link %s", value, name, gpu.index, number))
				continue
			}
			gpu.link(number).counts[nvlinkRules[known].name] = count
		}
	}
	return listed, broken
}

func (g *listedGPU) link(number string) *listedLink {
	i := slices.IndexFunc(g.links, func(l listedLink) bool { return l.number == number })
	if i < 0 {
		i, g.links = len(g.links), append(g.links, listedLink{number: number, counts: map[string]uint64{}})
	}
	return &g.links[i]
}

// bitErrorRate also reads NVML's packed form, a mantissa above eight bits of exponent. In either, 15e-255 stands for none.
func bitErrorRate(value string) float64 {
	rate, _ := evidence.Measurement(value)
	if packed, err := strconv.ParseUint(value, 10, 12); err == nil {
		rate = float64(packed>>8) * math.Pow10(-int(packed&0xff))
	}
	if rate < 1e-250 {
		return 0
	}
	return rate
}

// unevenness finds output that stops at a line's end, which has no closing line to miss.
func unevenness(listed []listedGPU) error {
	counters := 1
	for _, gpu := range listed {
		model, _ := gpus.OfProduct(gpu.name)
		if len(gpu.links) < model.NVLinks && !model.Bridged {
			return fmt.Errorf("nvidia-smi nvlink -e gives the counters of %d of the %d links of GPU %d", len(gpu.links), model.NVLinks, gpu.index)
		}
		for _, l := range gpu.links {
			if counters = max(counters, len(l.counts)); len(l.counts) < counters {
				return fmt.Errorf("nvidia-smi nvlink -e gives only some counters of GPU %d link %s", gpu.index, l.number)
			}
		}
	}
	return nil
}
