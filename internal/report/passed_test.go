package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/sample"
)

func TestWhatPassedIsInTablesWithUnits(t *testing.T) {
	run := sample.Green(2, 18, 1)
	for rack, speed := range []float64{913, 901.23456} {
		sample.SetBandwidth(sample.RackGang(run, rack+1), speed)
		sample.RackGang(run, rack+1).Limits = []string{"busBandwidthGBps >= 800"}
	}
	sample.Witness(run)
	sample.RackGang(run, 2).Notes = []string{"data was not checked"}
	_, last, _ := strings.Cut(report.Of(run).Text(), "\n\n  nccl-all-reduce, ")
	assert.Equal(t, `on 36 trays in 2 racks
    MEASURE             RESULT              LIMIT
    Bus bandwidth       901.23 to 913 GB/s  >= 800
    Message size        16 GiB              -
    Xids                0                   -
    Temperature margin  14 °C               -

    RACK  TRAYS  BUS BANDWIDTH
    r001  18     913 GB/s
    r002  18     901.23 GB/s
    rack r002: data was not checked
`, last)

	run.Header.Outline.Checks[1].OwnMetrics = true
	assert.Contains(t, report.Of(run).Passes()[1].Tables[0].Rows, []string{"messageBytes", "17179869184", "-"}, "a user's name means nothing by itself")
}

func TestALargeFleetsTableKeepsItsSlowestRacks(t *testing.T) {
	run := sample.Green(70, 2, 1)
	sample.SetBandwidth(sample.RackGang(run, 70), 880)
	pass := report.Of(run).Passes()[1]
	assert.Equal(t, []string{"r070", "2", "880 GB/s"}, pass.Tables[1].Rows[0])
	assert.Contains(t, pass.Notes[0], "the slowest 8 of 70 racks")
}

func TestEveryMetricHasAReadableName(t *testing.T) {
	for _, parser := range formats.Names() {
		format, _ := formats.Describe(parser)
		for _, metric := range witness.With(format).Metrics {
			assert.Regexp(t, `^[A-Z]`, metric.Label, metric.Name)
			assert.Equal(t, report.Measure{Label: metric.Label, Unit: metric.Unit}, report.MeasureOf(metric.Name, false), "parsers that share a name share its meaning")
		}
	}
	assert.Equal(t, "1.5e-13 to 2e-09", report.MeasureOf("maxRawBER", false).Range(2e-9, 1.5e-13))
	assert.Equal(t, "1234567", report.MeasureOf("iterations", false).Range(1234567))
}

func TestAPartialRunSaysWhatItLeftOut(t *testing.T) {
	someNodes := fleet.Narrowing{Racks: []string{"r001"}, Nodes: []string{"r002-tray01"}}
	for want, c := range map[string]struct {
		parameters results.Parameters
		unasked    *fleet.Unasked
	}{
		"1 of 2 checks: nvbandwidth": {results.Parameters{Checks: []string{sample.RackCheck}}, nil},
		"2 racks: r003, r004\n  30 nodes: r002-tray02 and 29 more": {
			results.Parameters{Narrowing: someNodes}, &fleet.Unasked{Racks: []string{"r003", "r004"}, Nodes: []string{"r002-tray02"}, NodeCount: 30},
		},
		"every node of the target but rack r001, r002-tray01": {results.Parameters{Narrowing: someNodes}, nil},
		"every check: only teardown ran":                      {results.Parameters{TeardownOnly: true}, nil},
		"nothing was left out":                                {results.Parameters{Narrowing: someNodes}, &fleet.Unasked{}},
	} {
		run := sample.Green(2, 2, 1)
		run.Header.Parameters, run.Survey.Unasked = c.parameters, c.unasked
		assert.Regexp(t, "^[^\n]*a partial run\n\nNot tested in this partial run\n  "+want, report.Of(run).Text())
	}
	assert.Empty(t, report.Of(sample.Green(2, 2, 1)).UnaskedLines())
}
