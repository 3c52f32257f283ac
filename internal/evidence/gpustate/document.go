package gpustate

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

const (
	rootOpens, rootCloses = "<nvidia_smi_log", "</nvidia_smi_log>"
	// maxMiB is far above the 200 KB of eight GPUs.
	maxMiB = 8
)

// skipped are elements that are long, or hold the names of users' programs, which need not be valid XML.
var skipped = []string{"<supported_clocks>", "<processes>", "<accounted_processes>"}

// document picks nvidia-smi's XML and its complaints out of the lines that it printed.
type document struct {
	xml        bytes.Buffer
	complaints evidence.Findings
	size       int
	// roots counts the reports that began, and linesBefore the lines above the first.
	roots, linesBefore int
	closed             bool
	// skipUntil is the closing tag of a skipped element.
	skipUntil             string
	sawPlain, sawOtherXML bool
}

// add takes some text of the present line.
func (d *document) add(text string) {
	if d.size += len(text); d.size > maxMiB<<20 {
		return
	}
	if d.skipUntil != "" {
		if text == d.skipUntil {
			d.skipUntil = ""
		}
		return
	}
	if !strings.HasPrefix(text, "<") {
		if c, found := faultInWords(text); found {
			d.complaints.Found(c)
			return
		}
	}
	if at := strings.Index(text, rootOpens); at >= 0 {
		text, d.roots = text[at:], d.roots+strings.Count(text, rootOpens)
	}
	switch {
	case d.roots == 0:
		d.sawPlain = d.sawPlain || strings.Contains(text, "NVSMI LOG") || strings.HasPrefix(text, "| NVIDIA-SMI ")
		d.sawOtherXML = d.sawOtherXML || strings.Contains(text, "</")
	case d.closed:
	case slices.Contains(skipped, text):
		d.skipUntil = "</" + text[1:]
	default:
		d.xml.WriteString(text)
		d.closed = strings.Contains(text, rootCloses)
	}
}

func faultInWords(text string) (cause.Cause, bool) {
	if strings.Contains(text, "</") {
		return cause.Cause{}, false
	}
	if strings.Contains(text, "GPU requires reset") {
		return quote(cause.GPUNeedsReset, text), true
	}
	if c, found := Complaint(text); found {
		return c, true
	}
	if code, isFault := evidence.CodeOf(text); isFault {
		return quote(code, text), true
	}
	return cause.Cause{}, false
}

// endLine keeps the lines' numbers true.
func (d *document) endLine() {
	switch d.size++; {
	case d.roots == 0:
		d.linesBefore++
	case !d.closed && d.size <= maxMiB<<20:
		d.xml.WriteByte('\n')
	}
}

func (d *document) decode() (report, error) {
	switch {
	case d.size > maxMiB<<20:
		return report{}, fmt.Errorf("the output is longer than %d MiB, which is too long for one nvidia-smi -q -x", maxMiB)
	case d.roots > 1:
		return report{}, fmt.Errorf("the output holds %d reports of nvidia-smi -q -x; judge one at a time", d.roots)
	case d.roots == 1 && !d.closed:
		return report{}, errors.New("nvidia-smi's XML is cut short: it lacks the closing " + rootCloses)
	case d.roots == 1:
	case d.sawPlain:
		return report{}, errors.New("this is nvidia-smi's plain text; save its XML, with nvidia-smi -q -x")
	case d.sawOtherXML:
		return report{}, errors.New("this XML has no <nvidia_smi_log>, so it is not that of nvidia-smi -q -x")
	case d.size == d.linesBefore:
		return report{}, errors.New("the output of nvidia-smi -q -x is empty")
	default:
		return report{}, errors.New("the output has no XML of nvidia-smi -q -x")
	}
	var r report
	decoder := xml.NewDecoder(&d.xml)
	if err := decoder.Decode(&r); err != nil {
		line, _ := decoder.InputPos()
		if syntax := new(xml.SyntaxError); errors.As(err, &syntax) {
			err = errors.New(syntax.Msg)
		}
		return report{}, fmt.Errorf("nvidia-smi's XML is broken at line %d: %w", d.linesBefore+line, err)
	}
	for i := range r.GPUs {
		r.GPUs[i].index = i
	}
	return r, nil
}

// provenFaults leaves out the complaints that a container's set-up can cause.
func (d *document) provenFaults() cause.List {
	return d.complaints.Causes.Where(func(c cause.Cause) bool { return c.Blame == cause.Hardware })
}
