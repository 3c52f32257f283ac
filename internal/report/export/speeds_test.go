package export

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/test/sample"
)

// soaked has each rack measure the latency of every GPU for 96 rounds. One GPU's rises by a fifth halfway.
func soaked(racks int) *results.Run {
	run := sample.Green(racks, 18, 1)
	sample.Witness(run)
	check := &run.Header.Outline.Checks[1]
	check.Compare = map[string]plan.Better{"latencyUs": plan.Lower}
	for rack := range racks {
		gang := sample.RackGang(run, rack+1)
		soak := results.Gang{}
		for number := range 96 {
			round := results.Gang{Verdict: results.Passed, LoadSeconds: 1770, Metrics: map[string]float64{}}
			for i := range 4 * len(gang.Nodes) {
				value := 50 + float64((i+rack)%7)/7
				if rack == 0 && i == 6 && number >= 48 {
					value = 60
				}
				round.Metrics["latencyUs"] = max(round.Metrics["latencyUs"], value)
				if number == 95 {
					round.Parts = append(round.Parts, evidence.PartValue{Metric: "latencyUs", Node: gang.Nodes[i/4], Part: cause.Part{Kind: cause.GPU, ID: fmt.Sprint(i % 4)}, Value: value})
				}
			}
			soak = soak.After(round, 1800, *check)
		}
		gang.Metrics["latencyUs"], gang.Parts, gang.Rounds, gang.LoadSeconds = soak.Metrics["latencyUs"], soak.Parts, soak.Rounds, soak.LoadSeconds
	}
	return run
}

func TestTheReportOfABurnInWithAnOutlierPart(t *testing.T) {
	run := soaked(2)
	sample.RackGang(run, 2).Rounds.Interrupted = 2
	for _, format := range []string{Text, Markdown, HTML} {
		written := render(t, format, &bundle.Bundle{Run: run})
		assert.Regexp(t, `(?s)r001-tray02.{1,100}GPU 2 \(module 4, serial \d+\).{1,80}latencyUs of GPU 2 is 60, 19.0% above the median of its peers`, written, format)
		if format != Markdown {
			assert.Contains(t, written, "48h in 96 rounds, 98% of it under load, 2 more rounds interrupted", format)
		}
	}
	assert.Contains(t, render(t, Text, &bundle.Bundle{Run: run}), "flaky, passed after 2 interrupted rounds")
}

func TestEachComparedMetricHasItsCharts(t *testing.T) {
	for _, racks := range []int{1, 64} {
		run := soaked(racks)
		row := speedsOf(Document{Report: report.Of(run)})[0]
		assert.Contains(t, row.Title, "latencyUs (lower is better)")
		require.Len(t, row.Charts, 2)
		parts, rounds := row.Charts[0], row.Charts[1]
		assert.Equal(t, "Each GPU against the median of 50.429 (dashed: 5% above)", parts.Title)
		assert.Len(t, parts.Shapes, 2+max(18, racks)+1, "the two lines, a range for each tray or rack, and the outlier")
		assert.Equal(t, "r001-tray02 GPU 2 (rack r001): 60", parts.Shapes[len(parts.Shapes)-1].Title)
		require.Len(t, rounds.Shapes, racks)
		line := strings.Fields(rounds.Shapes[racks-1].Path)
		_, first, _ := strings.Cut(line[1], ",")
		assert.NotEqual(t, fmt.Sprint(plotRight, ",", first), line[len(line)-1], "the outlier's rack ends at another height")

		page := render(t, HTML, &bundle.Bundle{Run: run})
		assert.NotContains(t, page, "NaN")
		assert.Less(t, len(page), 2<<20)
		if *pages != "" {
			require.NoError(t, os.WriteFile(filepath.Join(*pages, fmt.Sprint(racks, "-parts.html")), []byte(page), 0o644))
		}
	}
}
