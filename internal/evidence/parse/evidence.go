package parse

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/text"
)

// Evidence is what a log showed. It is stored with results, so its JSON names must not change.
type Evidence struct {
	// Seen means that some of the tool's own format appeared. In a gang only some pods print it.
	Seen bool `json:"seen,omitempty"`
	// Complete means that the tool's closing output appeared.
	Complete bool `json:"complete,omitempty"`
	// Metrics are finite. One that was not measured is absent.
	Metrics map[string]float64 `json:"metrics,omitempty"`
	// Causes are signs of a fault or gaps in the evidence. It is empty only if the log proves a pass.
	Causes cause.List `json:"causes,omitempty"`
	// Omitted counts the causes for which there was no room.
	Omitted int      `json:"omitted,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	// Curve is bus bandwidth by ascending message size.
	Curve []Point `json:"curve,omitempty"`
	// Facts are serials, versions and the like.
	Facts map[string]string `json:"facts,omitempty"`
	// Suspects let a broken rule name who was slow.
	Suspects []Suspect `json:"suspects,omitempty"`
}

// The names that a report looks for in Evidence.
const (
	MetricMessageBytes = "messageBytes"
	FactGPUName        = "gpuName"
	FactGPUSerials     = "gpuSerials"
	FactNCCLVersion    = "ncclVersion"
)

// The names that several parsers share.
const (
	metricGPUs        = "gpus"
	factDriverVersion = "driverVersion"
)

// Point is the bus bandwidth at one message size.
type Point struct {
	Bytes int64   `json:"bytes"`
	GBps  float64 `json:"gbps"`
}

// Evidence travels in a pod's termination message, so every part of it is capped.
const (
	maxProblems      = 6
	maxNotes         = 3
	maxSentenceBytes = 200
	maxFactBytes     = 300
)

// findings collects Evidence within those caps.
type findings struct {
	Evidence
}

// gap records that the log lacks something that a pass needs.
func (f *findings) gap(format string, args ...any) { f.fail(cause.EvidenceMissing, format, args...) }

func (f *findings) fail(code cause.Code, format string, args ...any) {
	f.found(cause.New(code, format, args...))
}

// found keeps the causes in order of rank, so that the cap never drops the one that decides the verdict.
func (f *findings) found(c cause.Cause) {
	c.Detail = clip(c.Detail, maxSentenceBytes)
	f.Causes = f.Causes.With(c)
	slices.SortStableFunc(f.Causes, func(a, b cause.Cause) int { return cmp.Compare(rank(a), rank(b)) })
	if len(f.Causes) > maxProblems {
		f.Causes = f.Causes[:maxProblems]
		f.Omitted++
	}
}

func rank(c cause.Cause) int {
	return slices.Index([]bool{
		c.Blame == cause.Hardware,
		c.Blame == cause.Setup,
		c.IsFault() && c.Node != "",
		c.IsFault() && c.Code != cause.EvidenceMissing,
		c.IsFault(),
		true,
	}, true)
}

// explainWith adds the causes that say why the tool stopped, and drops what only follows from them:
// the parts of the log that are missing, and the errors of the victims.
func (f *findings) explainWith(root cause.List) {
	if len(root) == 0 {
		return
	}
	all := root.With(f.Causes...)
	certain := all.Blames(cause.Hardware) || all.Blames(cause.Setup)
	f.Causes = nil
	for _, c := range all {
		switch c.Code {
		case cause.EvidenceMissing:
		case cause.ToolFailed, cause.DaemonLost, cause.NetworkError:
			// The tool's own error is often the very line that root quotes.
			if !certain && (!root.Has(c.Code) || slices.Contains(root, c)) {
				f.found(c)
			}
		default:
			f.found(c)
		}
	}
}

func (f *findings) note(format string, args ...any) {
	sentence := clip(fmt.Sprintf(format, args...), maxSentenceBytes)
	if len(f.Notes) < maxNotes && !slices.Contains(f.Notes, sentence) {
		f.Notes = append(f.Notes, sentence)
	}
}

func (f *findings) metric(name string, value float64) {
	if !finite(value) {
		f.gap("%s is %v", name, value)
		return
	}
	if f.Metrics == nil {
		f.Metrics = map[string]float64{}
	}
	f.Metrics[name] = value
}

// lowest keeps the smallest value that a metric has been given.
func (f *findings) lowest(name string, value float64) {
	if old, ok := f.Metrics[name]; !ok || value < old {
		f.metric(name, value)
	}
}

func (f *findings) fact(name, value string) {
	if value == "" {
		return
	}
	if f.Facts == nil {
		f.Facts = map[string]string{}
	}
	f.Facts[name] = clip(value, maxFactBytes)
}

// clip makes a log's text one line of at most limit bytes, with a space for whatever cannot be printed.
func clip(content string, limit int) string {
	return text.Line(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, strings.ToValidUTF8(content, "?")), limit)
}

func finite(value float64) bool {
	return !math.IsNaN(value) && !math.IsInf(value, 0)
}
