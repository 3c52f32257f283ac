package evidence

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
	// Parts holds the metrics that were measured for each GPU, NIC or other part.
	Parts []PartValue `json:"parts,omitempty"`
	// Answers are compared with those of the rack.
	Answers []Answer `json:"answers,omitempty"`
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
	MetricGPUs        = "gpus"
	FactDriverVersion = "driverVersion"
)

// PartValue is one part's value of a metric. The metric itself holds the worst of them.
type PartValue struct {
	Metric string `json:"metric"`
	// Node is left empty by a parser, unless the log speaks of several nodes.
	Node  string     `json:"node,omitempty"`
	Part  cause.Part `json:"part"`
	Value float64    `json:"value"`
	// Model keeps parts that are built for different speeds from being peers.
	Model string `json:"model,omitempty"`
}

// Point is the bus bandwidth at one message size.
type Point struct {
	Bytes int64   `json:"bytes"`
	GBps  float64 `json:"gbps"`
}

// Evidence travels in a pod's termination message, so every part of it is capped.
const (
	MaxCauses        = 6
	MaxNotes         = 3
	MaxSentenceBytes = 200
	maxParts         = 64
	maxFactBytes     = 300
)

// Findings collects Evidence within those caps.
type Findings struct {
	Evidence
}

// Gap records that the log lacks something that a pass needs.
func (f *Findings) Gap(format string, args ...any) { f.Fail(cause.EvidenceMissing, format, args...) }

// Fail records a cause.
func (f *Findings) Fail(code cause.Code, format string, args ...any) {
	f.Found(cause.New(code, format, args...))
}

// Found keeps the causes in order of rank, so that the cap never drops the one that decides the verdict.
func (f *Findings) Found(c cause.Cause) {
	c.Detail = Clip(c.Detail, MaxSentenceBytes)
	f.Causes = f.Causes.With(c)
	slices.SortStableFunc(f.Causes, func(a, b cause.Cause) int { return cmp.Compare(rank(a), rank(b)) })
	if len(f.Causes) > MaxCauses {
		f.Causes = f.Causes[:MaxCauses]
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

// ExplainWith adds the causes that say why the tool stopped, and drops what only follows from them:
// the parts of the log that are missing, and the errors of the victims.
func (f *Findings) ExplainWith(root cause.List) {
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
				f.Found(c)
			}
		default:
			f.Found(c)
		}
	}
}

// Note records something that does not fail the log.
func (f *Findings) Note(format string, args ...any) {
	sentence := Clip(fmt.Sprintf(format, args...), MaxSentenceBytes)
	if len(f.Notes) < MaxNotes && !slices.Contains(f.Notes, sentence) {
		f.Notes = append(f.Notes, sentence)
	}
}

// Metric records a measurement. One that is not finite is a gap.
func (f *Findings) Metric(name string, value float64) {
	if !Finite(value) {
		f.Gap("%s is %v", name, value)
		return
	}
	if f.Metrics == nil {
		f.Metrics = map[string]float64{}
	}
	f.Metrics[name] = value
}

// Lowest keeps the smallest value that a metric has been given.
func (f *Findings) Lowest(name string, value float64) {
	if old, ok := f.Metrics[name]; !ok || value < old {
		f.Metric(name, value)
	}
}

// OfPart records a part's value of a metric, in place of an earlier one. A kind and an ID name the part well enough.
func (f *Findings) OfPart(part cause.Part, name string, value float64) {
	f.OfModel(part, "", name, value)
}

// OfModel is OfPart for a value that only parts of the same model share.
func (f *Findings) OfModel(part cause.Part, model, name string, value float64) {
	f.Parts = slices.DeleteFunc(f.Parts, func(p PartValue) bool { return p.Metric == name && p.Part == part })
	switch {
	case !Finite(value):
		f.Gap("%s of %s is %v", name, part, value)
	case len(f.Parts) == maxParts:
		f.Fail(cause.EvidenceTooLarge, "a node may report at most %d values of its parts", maxParts)
	default:
		f.Parts = append(f.Parts, PartValue{Metric: name, Part: part, Value: value, Model: Clip(model, maxFactBytes)})
	}
}

// Fact records a value unless it is empty.
func (f *Findings) Fact(name, value string) {
	if value == "" {
		return
	}
	if f.Facts == nil {
		f.Facts = map[string]string{}
	}
	f.Facts[name] = Clip(value, maxFactBytes)
}

// Clip makes a log's text one line of at most limit bytes, with a space for whatever cannot be printed.
func Clip(content string, limit int) string {
	return text.Line(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, strings.ToValidUTF8(content, "?")), limit)
}

// Finite reports whether a value can be stored as JSON.
func Finite(value float64) bool {
	return !math.IsNaN(value) && !math.IsInf(value, 0)
}

// Suspect is a GPU, or with no Part a node, that is in a metric's slowest measurement.
type Suspect struct {
	Metric string     `json:"metric"`
	Node   string     `json:"node,omitempty"`
	Part   cause.Part `json:"part,omitzero"`
	// Without is what the metric would be if the suspect had not taken part.
	Without float64 `json:"without"`
}
