package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/report/webhook"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/test/sample"
)

func headings(r *report.Report) (all []string) {
	leads, _ := r.Leads()
	for _, lead := range leads {
		all = append(all, lead.Name+": "+lead.Place)
	}
	return all
}

func TestAFaultOfEveryRackAndCheckIsSaidOnce(t *testing.T) {
	run := sample.Green(8, 18, 1)
	sample.Witness(run)
	for _, attempt := range run.Attempts {
		for i := range attempt.Gangs {
			attempt.Gangs[i].Judge(cause.New(cause.ObjectMissing, `secret "hf" not found`))
		}
	}
	r := report.Of(run)
	assert.Regexp(t, `\n\n8 racks, 144 trays   could not test r001, r002, .*
  nvbandwidth, nccl-all-reduce: secret "hf" not found
  Do: create it .*\(object-missing\)
  Then: .*
$`, r.Opening())
	assert.Len(t, headings(r), 1)
}

func TestEveryFormatQuotesOneRackOfASharedFault(t *testing.T) {
	run := sample.Green(8, 2, 1)
	var logs []store.Log
	for rack := 1; rack <= 8; rack++ {
		gang := sample.RackGang(run, rack)
		gang.Judge(cause.New(cause.DriverMismatch, "pid %d: the driver is too old", 700+rack).On(gang.Nodes[rack%2]))
		logs = append(logs, store.Log{AttemptID: run.Attempts[2*rack-1].AttemptID, Source: gang.Nodes[0], Text: []byte("last words\n")})
	}
	r := report.Of(run)
	excerpts := report.NewExcerpts(r)
	for _, log := range logs {
		excerpts.Offer(log)
	}
	outputs := map[string]string{"text": r.Text(), "webhook": webhook.Summarize(r).Text}
	for _, format := range []string{"markdown", "html"} {
		var out strings.Builder
		require.NoError(t, export.Write(&out, format, export.Document{Report: r, Excerpts: excerpts}))
		outputs[format] = out.String()
		assert.Equal(t, 1, strings.Count(out.String(), "last words"), format)
	}
	for format, output := range outputs {
		assert.Equal(t, 1, strings.Count(output, "8 racks, 16 nodes"), format)
		assert.Contains(t, output, "pid 701", format)
		assert.NotRegexp(t, "pid 70[2-8]", output, format)
	}
	assert.Contains(t, r.Text(), "seen on r001-tray02, r002-tray01")
}

func TestFaultsThatDifferStayApart(t *testing.T) {
	run := sample.Green(8, 2, 1)
	for rack, c := range map[int]cause.Cause{
		1: cause.New(cause.ImageNotPulled, "403 Forbidden"), 3: cause.New(cause.ImageNotPulled, "403 Forbidden"),
		2: cause.New(cause.ImageNotPulled, "no match for platform"), 4: cause.New(cause.NotStarted, "403 Forbidden"),
		5: cause.New(cause.PodLost, "evicted").On("r005-tray01"), 6: cause.New(cause.PodLost, "evicted").On("r006-tray02"),
	} {
		sample.RackGang(run, rack).Judge(c)
	}
	for rack := 7; rack <= 8; rack++ {
		sample.NodeGang(run, rack, 2).Judge(cause.New(cause.GPUUntestable, "MIG is on for GPU %d", rack-7))
	}
	want := []string{"2 racks, 2 nodes: could not test r007-tray02, r008-tray02", "2 racks, 4 nodes: could not test r001, r003"}
	for _, rack := range []int{2, 4, 5, 6} {
		want = append(want, fmt.Sprintf("rack r%03d: could not test", rack))
	}
	assert.Equal(t, want, headings(report.Of(run)))
}

func TestWhatASharedFaultHeldUpIsSaidOnce(t *testing.T) {
	run := sample.Green(3, 2, 1)
	for rack := 1; rack <= 3; rack++ {
		sample.RackGang(run, rack).Settle(results.NotEvaluated, cause.New(cause.NotReached, "it needs nvbandwidth"))
	}
	assert.Equal(t, 1, strings.Count(report.Of(run).Text(), "it needs nvbandwidth"))
}
