package webhook

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/sample"
)

const token = "/hooks/s3cret"

var quick = schedule{tries: 3, each: time.Second, pause: time.Millisecond}

func TestTheSummaryArrivesAfterAnOutage(t *testing.T) {
	var calls atomic.Int32
	arrived := make(chan Summary, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		var summary Summary
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&summary))
		assert.Equal(t, "POST "+token+" application/json", r.Method+" "+r.URL.Path+" "+r.Header.Get("Content-Type"))
		assert.Equal(t, "Bearer b3arer", r.Header.Get("Authorization"))
		arrived <- summary
	}))
	defer server.Close()
	run := sample.Troubled(4, 2, 0).Run
	sample.RackGang(run, 3).Reason = "<!channel>"

	require.NoError(t, quick.post(t.Context(), receiver(t, "url", server.URL+token+"\n", "token", "b3arer\n"), Summarize(report.Of(run))))
	summary := <-arrived
	assert.Equal(t, results.RunFailed, summary.Verdict)
	assert.Regexp(t, "(?s)^FAILED .*\nr003-tray02   rack r003\n.*\nOutliers: rack r002", summary.Text)
	assert.NotContains(t, summary.Text, "channel")
}

func TestTheTextLeadsAsTheReportDoes(t *testing.T) {
	run := sample.BadLink(3, 18, 0).Run
	assert.Contains(t, Summarize(report.Of(run)).Text, report.Of(run).Opening())

	for _, hostile := range []string{"<!channel>", "@here", "[here](x)", "https://here", "here.example"} {
		first := &sample.RackGang(run, 3).Causes[0]
		first.Detail, first.Part = hostile, cause.Part{Kind: cause.NIC, ID: hostile}
		text := Summarize(report.Of(run)).Text
		assert.NotContains(t, text, hostile)
		assert.Contains(t, text, "nccl-all-reduce: "+cause.NVLinkErrors.Row().Meaning)
	}
}

func TestTheTextOfABrokenFleetFitsAChatMessage(t *testing.T) {
	run := sample.Green(64, 18, 1)
	for i := range 64 * 18 {
		sample.NodeGang(run, i/18+1, i%18+1).Judge(cause.New(cause.GPUFault, "%s", strings.Repeat("ECC ", 500)))
	}
	summary := Summarize(report.Of(run))
	text := summary.Text
	assert.Less(t, len(bodyOf(t, slack, summary)), 4000)
	assert.Less(t, len(bodyOf(t, teams, summary)), 28_000)
	assert.Regexp(t, `(?s)1152 bad nodes.*\nr001-tray01 .*Then: argo.*\nAlso: .* and 11\d\d more\nDetails: `, text)
}

func TestNoFailureQuotesTheURL(t *testing.T) {
	answer := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			assert.NotContains(t, r.Header, "Authorization")
			w.Header().Set("Location", token)
			w.WriteHeader(code)
			fmt.Fprint(w, r.Host, token)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"1 attempt: it answered 404 Not Found":            answer(http.StatusNotFound),
		"1 attempt: it answered 302 Found":                answer(http.StatusFound),
		"3 attempts: it answered 503 Service Unavailable": answer(http.StatusServiceUnavailable),
		"3 attempts: the connection failed": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			panic(http.ErrAbortHandler)
		},
		"3 attempts: it did not answer in time": func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body); <-r.Context().Done() },
	} {
		server := httptest.NewServer(handler)
		assert.EqualError(t, quick.post(t.Context(), receiver(t, "url", server.URL+token), Summary{}), "the webhook did not take the summary after "+want)
		server.Close()
	}

	untrusted := httptest.NewUnstartedServer(answer(http.StatusOK))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	assert.EqualError(t, quick.post(t.Context(), receiver(t, "url", untrusted.URL+token), Summary{}), "the webhook did not take the summary after 3 attempts: its certificate is not trusted")
}
