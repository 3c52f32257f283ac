package export

import (
	"encoding/json"
	"encoding/xml"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/test/sample"
)

var pages = flag.String("pages", "", "a folder in which to leave the HTML of made-up runs, to look at")

func render(t *testing.T, format string, saved *bundle.Bundle) string {
	t.Helper()
	judged := report.Of(saved.Run)
	document := Document{Report: judged, Excerpts: report.NewExcerpts(judged), Past: saved.Past}
	for _, log := range saved.Logs {
		document.Excerpts.Offer(log)
	}
	var out strings.Builder
	require.NoError(t, Write(&out, format, document))
	return out.String()
}

func TestTextFromLogsStaysText(t *testing.T) {
	saved := sample.Troubled(3, 2, 1)
	sample.RackGang(saved.Run, 3).Reason = sample.Hostile
	sample.NodeGang(saved.Run, 3, 2).Facts["driverVersion"] = sample.Hostile
	for _, format := range Formats() {
		assert.NotRegexp(t, "[\x00\x1b]", render(t, format, saved), format)
	}

	page := render(t, HTML, saved)
	assert.NotRegexp(t, `<script|data:|src=|https?:|ZgotmplZ|NaN`, page)
	assert.Contains(t, page, "NCCL INFO on r003-tray02\n</span><span>&lt;script&gt;")

	fence := ""
	for line := range strings.Lines(render(t, Markdown, saved)) {
		switch {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(line, "text\n")
		case line == fence+"\n":
			fence = ""
		case strings.Contains(line, "<script>"):
			assert.Equal(t, "````", fence, line)
		}
	}

	var junit junitReport
	require.NoError(t, xml.Unmarshal([]byte(render(t, JUnit, saved)), &junit))
	failure := junit.Suites[2].Cases[2].Failure
	require.NotNil(t, failure)
	assert.Contains(t, failure.Detail, "<script>alert(1)</script> ]]>")
}

func TestTestToolsAgreeWithTheVerdict(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*bundle.Bundle)
		red    int
	}{
		"green":                       {func(*bundle.Bundle) {}, 0},
		"red though every check pass": {func(b *bundle.Bundle) { b.Run.Survey.Targeted = 100 }, 1},
		"unfinished":                  {func(b *bundle.Bundle) { b.Run.Ending = nil }, 1},
		"a failed rack":               {func(b *bundle.Bundle) { *b = *sample.Troubled(3, 2, 0) }, 2},
	} {
		saved := &bundle.Bundle{Run: sample.Green(3, 2, 1)}
		test.change(saved)
		var junit junitReport
		require.NoError(t, xml.Unmarshal([]byte(render(t, JUnit, saved)), &junit))
		assert.Equal(t, test.red, junit.Failures+junit.Errors, name)

		var ctrf ctrfReport
		require.NoError(t, json.Unmarshal([]byte(render(t, CTRF, saved)), &ctrf))
		summary := ctrf.Results.Summary
		assert.Equal(t, test.red, summary.Failed, name)
		assert.Len(t, ctrf.Results.Tests, summary.Passed+summary.Failed+summary.Skipped+summary.Pending+summary.Other, name)
		assert.GreaterOrEqual(t, summary.Stop, summary.Start, name)
	}
}

func TestEveryFormatMarksAPartialRun(t *testing.T) {
	saved := &bundle.Bundle{Run: sample.Green(3, 2, 1)}
	for _, format := range Formats() {
		saved.Run.Header.Parameters.Racks = nil
		assert.NotContains(t, render(t, format, saved), "partial", format)
		saved.Run.Header.Parameters.Racks = []string{"r001"}
		assert.Contains(t, render(t, format, saved), "partial", format)
	}
}

func TestThePageOfASmallAndOfALargeFleet(t *testing.T) {
	for _, racks := range []int{8, 556} {
		page := render(t, HTML, sample.Troubled(racks, 18, 9))
		for _, part := range []string{"✕ r003-tray02", "▼ r002-tray01", "against message size", "against the median", "over time", fmt.Sprintf(`id="rack-r%03d"`, racks)} {
			assert.Contains(t, page, part)
		}
		assert.Equal(t, racks > mostRacksOpen, strings.Contains(page, `class="overview"`))
		assert.Less(t, len(page), 2<<20)
		if *pages != "" {
			require.NoError(t, os.WriteFile(filepath.Join(*pages, fmt.Sprint(racks, ".html")), []byte(page), 0o644))
		}
	}
}

func TestEveryFormatNamesTheTrayAndItsPart(t *testing.T) {
	saved := sample.BadLink(3, 18, 0)
	for _, format := range []string{Text, Markdown, HTML, JUnit, CTRF} {
		written := render(t, format, saved)
		assert.Regexp(t, `(?s)r003-tray02.{1,20}rack r003, slot 2.{1,60}GPU 2 \(module 4, serial 1650000150\), NVLink 11.{1,900}Do:.{1,10}inspect the link`, written, format)
		assert.Equal(t, format != Text, strings.Contains(written, "149, NETIR Fatal"), format)
		assert.NotContains(t, written, "recoveries 0", "the readings are no excerpt in %s", format)
	}
	for _, c := range casesOf(Document{Report: report.Of(saved.Run), Excerpts: report.NewExcerpts(report.Of(saved.Run))}) {
		if c.verdict == results.Failed {
			assert.Contains(t, c.message, "r003-tray02, rack r003, slot 2", c.name)
		}
	}
}

func TestTheMapIsDrawnBySlot(t *testing.T) {
	run := sample.Green(1, 5, 1)
	for i, place := range [][2]string{{"A", "1"}, {"A", "3"}, {"B", "2"}, {"B", "2"}, {"", ""}} {
		gang := sample.NodeGang(run, 1, i+1)
		gang.Witnessed = []witness.Observed{{Node: gang.Nodes[0], Tray: witness.Tray{RackSerial: place[0], Slot: place[1]}}}
	}
	var drawn []string
	for _, c := range mapOf(Document{Report: report.Of(run)}).Racks[0].Cabinets {
		for _, r := range c.Rows {
			drawn = append(drawn, fmt.Sprint(c.Serial, r.Slot, strings.TrimPrefix(r.Name, "r001")))
		}
	}
	assert.Equal(t, []string{"A3-tray02", "A2", "A1-tray01", "B3", "B2-tray03", "B2-tray04", "B1", "0-tray05"}, drawn)
}

func TestTheBandHidesNoWorstValue(t *testing.T) {
	margin := func(seconds, value int) witness.Point {
		return witness.Point{Seconds: seconds, Gauges: witness.Gauges{Margin: &value}}
	}
	s := soak{seconds: 48 * 3600, others: []witness.Series{{margin(24*3600, 20), margin(48*3600, 20)}, {margin(30, 25), margin(60, -2), margin(90, 19)}}}
	band := s.band(gauges[0]).points
	assert.Equal(t, []point{{0, 25}, {0, -2}}, []point{band[0], band[len(band)-1]})
	assert.Equal(t, []point{{48 * 3600, 20}, {48 * 3600, 20}}, band[len(band)/2-1:len(band)/2+1])
	assert.Empty(t, s.traces(gauges[1]), "what was not read is not drawn")
}

func TestThePageHasEveryTraysPartsAndChartsALongCheck(t *testing.T) {
	for _, racks := range []int{8, 64} {
		saved := sample.BadLink(racks, 18, 9)
		page := render(t, HTML, saved)
		last := saved.Run.Trays()[fmt.Sprintf("r%03d-tray18", racks)]
		for _, part := range []string{last.GPUs[3].UUID, last.RackSerial, "firmware 40.46.1006", "<i>27</i>", "<title>r003-tray02</title>", fmt.Sprintf("range of %d trays", 18*racks-1)} {
			assert.Contains(t, page, part)
		}
		assert.Equal(t, len(gauges), strings.Count(page, `<path class="band"`))
		assert.NotRegexp(t, `<script|src=|https?:|ZgotmplZ|NaN`, page)
		assert.Less(t, len(page), 2<<20)
		if *pages != "" {
			require.NoError(t, os.WriteFile(filepath.Join(*pages, fmt.Sprint(racks, "-trays.html")), []byte(page), 0o644))
		}
	}
	assert.Contains(t, render(t, JSON, sample.BadLink(3, 2, 0)), `"uuid": "GPU-00000000-`, "a tray that passed")
}

func TestEveryFormatTakesARunThatHasBarelyBegun(t *testing.T) {
	run := sample.Green(1, 1, 1)
	run.Survey, run.Lanes, run.Attempts, run.Ending = nil, nil, nil, nil
	for _, format := range Formats() {
		assert.Contains(t, strings.ToLower(render(t, format, &bundle.Bundle{Run: run})), "unfinished", format)
	}
}
