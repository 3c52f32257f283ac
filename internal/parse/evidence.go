package parse

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/words"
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
	// Problems are signs of a fault or gaps in the evidence. It is empty only if the log proves a pass.
	Problems []string `json:"problems,omitempty"`
	// Untested says why the tool could not start, which tells nothing of the hardware.
	Untested string   `json:"untested,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Curve is bus bandwidth by ascending message size.
	Curve []Point `json:"curve,omitempty"`
	// Facts are serials, versions and the like.
	Facts map[string]string `json:"facts,omitempty"`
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
	problemsLeftOut int
}

func (f *findings) problem(format string, args ...any) {
	f.found(cause.New(cause.EvidenceMissing, format, args...))
}

func (f *findings) found(c cause.Cause) {
	c.Detail = clip(c.Detail, maxSentenceBytes)
	sentence := c.Detail
	if c.Blame == cause.Setup {
		f.Untested = sentence
	}
	switch {
	case slices.Contains(f.Problems, sentence):
	case len(f.Problems) < maxProblems:
		f.Problems, f.Causes = append(f.Problems, sentence), f.Causes.With(c)
	default:
		f.problemsLeftOut++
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
		f.problem("%s is %v", name, value)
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

// couldNotStart is also a problem, so that a caller who reads only Problems cannot pass it.
func (f *findings) couldNotStart(reason string) {
	f.found(cause.New(cause.NotStarted, "%s", reason))
}

func (f *findings) evidence() Evidence {
	e := f.Evidence
	if f.problemsLeftOut > 0 {
		e.Problems = append(slices.Clone(e.Problems), fmt.Sprintf("and %d more", f.problemsLeftOut))
	}
	return e
}

// clip makes a log's text one line of at most limit bytes, with a space for whatever cannot be printed.
func clip(text string, limit int) string {
	return words.Line(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, strings.ToValidUTF8(text, "?")), limit)
}

func finite(value float64) bool {
	return !math.IsNaN(value) && !math.IsInf(value, 0)
}
