package kernel

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// Format declares the parser of one node's saved log.
var Format = evidence.Format{
	Name: "kernel", OfOneNode: true, Cite: Cite,
	New:     func(evidence.Want) evidence.Parser { return &savedLog{} },
	Metrics: slices.DeleteFunc(slices.Clone(witness.Metrics), func(m evidence.Metric) bool { return m.Name != witness.MetricXids }),
}

var (
	// lostCarrier is systemd-networkd's word for a port's fall. A pod's virtual interface loses its carrier whenever the pod ends.
	lostCarrier = regexp.MustCompile(`^((?:ib|en|eth|rdma)[\w.-]{0,13}): [Ll]ost carrier`)
	refusal     = regexp.MustCompile(`^(?:dmesg: .*(?:not permitted|[Pp]ermission denied)|cat: .*: (?:Operation not permitted|Permission denied)|` +
		`No journal files were|Hint: You are currently not seeing messages)|(?:dmesg|journalctl): (?:command )?not found$`)
)

const noEntries = "-- No entries --"

type savedLog struct {
	evidence.Findings
	account account
	// refused is why the command that was to print the log did not.
	refused          string
	hasText, isEmpty bool
	// frame stood before the kernel's latest message.
	frame string
	// unjudged is the latest line and its message, unless a rule has weighed it.
	unjudged struct{ line, text string }
}

func (p *savedLog) Line(line []byte) {
	p.unjudged.line = ""
	// evidence.Texts would take away the times by which a kernel log is known, so it is the second try.
	for text := range strings.SplitSeq(strings.ReplaceAll(ansi.Strip(string(line)), "\u00a0", " "), "\r") {
		if text = strings.TrimSpace(text); text != "" {
			p.hasText = true
			p.read(text)
		}
	}
}

func (p *savedLog) read(line string) {
	p.unjudged.line = ""
	text, by := unframe(line)
	bare := line
	for bare = range evidence.Texts([]byte(line)) {
		if inner, innerBy := unframe(bare); innerBy != unknownWriter {
			text, by = inner, innerBy
		}
	}
	switch by {
	case userSpace:
		p.carrier(text)
		return
	case theKernel:
		p.Seen, p.frame = true, strings.TrimSuffix(line, text)
	case unknownWriter:
		p.Seen = p.Seen || kernelWords.MatchString(line) || kernelWords.MatchString(bare)
		p.isEmpty = p.isEmpty || bare == noEntries
		if p.refused == "" && refusal.MatchString(bare) {
			p.refused = bare
		}
		p.carrier(bare)
		if isMarked(line) {
			if at := opening.FindStringIndex(line); at != nil {
				text = line[at[0]:]
			}
		}
	}
	m, known := recognise(text)
	if known {
		p.Seen = true
		p.account.take(m)
	}
	if !known || m.role == aside && m.label == "" || m.role == namesGPU || m.role == namesSerial || m.role == opensNotice {
		p.unjudged.line, p.unjudged.text = line, text
	}
}

func (p *savedLog) carrier(text string) {
	if name := evidence.Captured(lostCarrier.FindStringSubmatch(text)); name != "" {
		p.account.flap(message{part: cause.Part{Kind: cause.NIC, ID: name}, quote: text})
	}
}

// Unended refuses a last line that may be the first part of a fault's. A kernel log has no closing line, and many are saved without their last newline.
func (p *savedLog) Unended() {
	if p.unjudged.line == "" || !p.Seen {
		return
	}
	if mayOpenFault(p.unjudged.text) || beginsLike(p.unjudged.line, p.frame) {
		p.Gap("the log may be cut short; if it is whole, end its last line with a newline: %s", p.unjudged.line)
	}
}

func (p *savedLog) Finish() evidence.Evidence {
	a := &p.account
	causes, followed := a.faults.causes(), []string(nil)
	// What follows from a fault, here or on another node or in a line that was cut, accuses no part.
	explained := len(causes) > 0 || len(p.Causes) > 0 || a.effects.causes().Has(cause.TrafficLost, cause.EvidenceMissing)
	for _, f := range a.effects {
		switch {
		case !explained, f.code == cause.EvidenceMissing,
			f.code == cause.TrafficLost && len(a.faults) == 0,
			f.code == cause.GPUNeedsReboot && len(a.faults) > 0 && !causes.Has(cause.GPUMissing):
			causes = append(causes, f.cause())
		default:
			followed = append(followed, f.sentence())
		}
	}
	for _, c := range causes {
		p.Found(c)
	}
	p.Notes = a.sentences(followed...)
	p.Complete = p.Seen && !p.Causes.Has(cause.EvidenceMissing)
	switch {
	case p.Seen:
		p.Metric(witness.MetricXids, float64(a.xids))
	case len(causes) > 0:
		// A syslog without the kernel's lines can show a port's falls, but not that there was no Xid.
		p.Seen = true
	case p.refused != "":
		p.Fail(cause.NotStarted, "the kernel log was not read; save it as root on the node: %s", p.refused)
	case p.isEmpty:
		p.Gap("journalctl found no entries; save the output of journalctl -k or dmesg as root on the node")
	case !p.hasText:
		p.Gap("the log is empty; save the whole output of dmesg or journalctl -k")
	default:
		p.Gap("this is not a kernel log: no line is the kernel's, as dmesg, journalctl -k, kern.log or /dev/kmsg give them")
	}
	return p.Evidence
}
