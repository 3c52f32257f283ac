// Package formats lists the formats that a recipe's parser can name.
package formats

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/burn"
	"github.com/seatrial/seatrial/internal/evidence/dcgm"
	"github.com/seatrial/seatrial/internal/evidence/fio"
	"github.com/seatrial/seatrial/internal/evidence/gpustate"
	"github.com/seatrial/seatrial/internal/evidence/inventory"
	"github.com/seatrial/seatrial/internal/evidence/kernel"
	"github.com/seatrial/seatrial/internal/evidence/megatron"
	"github.com/seatrial/seatrial/internal/evidence/metrics"
	"github.com/seatrial/seatrial/internal/evidence/mlxlink"
	"github.com/seatrial/seatrial/internal/evidence/nccl"
	"github.com/seatrial/seatrial/internal/evidence/nvbandwidth"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
	"github.com/seatrial/seatrial/internal/evidence/probe"
	"github.com/seatrial/seatrial/internal/evidence/stream"
)

var all = []evidence.Format{
	burn.Format,
	dcgm.Format,
	gpustate.Format,
	fio.Format,
	inventory.Format,
	kernel.Format,
	megatron.Format,
	metrics.Format,
	mlxlink.Format,
	nccl.Format,
	nvbandwidth.Format,
	perftest.Format,
	probe.Format,
	stream.Format,
}

// Names lists the parsers in alphabetical order.
func Names() (names []string) {
	for _, format := range all {
		names = append(names, format.Name)
	}
	slices.Sort(names)
	return names
}

// Describe returns the format of the named parser.
func Describe(name string) (evidence.Format, bool) {
	if i := slices.IndexFunc(all, func(f evidence.Format) bool { return f.Name == name }); i >= 0 {
		return all[i], true
	}
	return evidence.Format{}, false
}

// New starts the named parser.
func New(name string, want evidence.Want) (evidence.Parser, error) {
	format, known := Describe(name)
	if !known {
		return nil, fmt.Errorf("unknown parser %q; the parsers are %s", name, strings.Join(Names(), ", "))
	}
	return format.New(want), nil
}

// Speeds lists the metrics by which a parser's like-sized gangs are compared.
func Speeds(parser string) []string {
	format, _ := Describe(parser)
	return format.Compared()
}

// IsSpeed reports whether a metric is among some parser's Speeds, so that outliers are looked for in it.
func IsSpeed(metric string) bool {
	return slices.ContainsFunc(all, func(f evidence.Format) bool { return slices.Contains(f.Compared(), metric) })
}

// Metric finds some parser's metric. Its place is that among its parser's, and -1 if no parser has it.
func Metric(name string) (metric evidence.Metric, place int) {
	for _, format := range all {
		for i, m := range format.Metrics {
			if m.Name == name {
				return m, i
			}
		}
	}
	return evidence.Metric{}, -1
}

// Scatter is that of some parser's metric, or 0.
func Scatter(name string) float64 {
	metric, _ := Metric(name)
	return metric.Scatter
}

// Gives reports whether a name is that of some parser's metric.
func Gives(name string) bool {
	_, place := Metric(name)
	return place >= 0
}

// Cite marks the lines of a check's output that the causes rest on. Each format knows its own lines, so the log may be of any.
func Cite(q *evidence.Quotation) {
	for _, format := range all {
		format.Cite(q)
	}
	q.CiteSigns()
}

// Scripts gives the formats' scripts by their placeholders in the catalog.
func Scripts() map[string]string {
	scripts := map[string]string{}
	for _, format := range all {
		maps.Copy(scripts, format.Scripts)
	}
	return scripts
}

// Settings gives, for each key of a recipe that only some parsers take, their names.
func Settings() map[string][]string {
	takers := map[string][]string{}
	for _, format := range all {
		for _, key := range format.Settings {
			takers[key] = append(takers[key], format.Name)
		}
	}
	return takers
}
