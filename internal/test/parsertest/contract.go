package parsertest

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/text"
)

// Contract checks what every parser promises. The flood is a line that it must remember or complain of, with a %s for unique text.
func Contract(t *testing.T, parser evidence.Format, passing, flood string) {
	assertDecorationChangesNothing(t, parser, passing)
	assertFloodIsBounded(t, parser, passing, flood)
	for _, other := range []string{"", "# a comment\n{\"level\": \"info\"}\nhello, world\n1 2 3\n"} {
		e := Judge(t, parser, evidence.Want{}, other)
		assert.False(t, e.Seen)
		assert.NotEmpty(t, e.Causes)
	}
}

func assertDecorationChangesNothing(t *testing.T, parser evidence.Format, passing string) {
	decorations := map[string]func(string) string{
		"a byte order mark": func(log string) string { return "\ufeff" + log },
		"UTF-16":            func(log string) string { return "\xff\xfe" + strings.Join(strings.Split(log, ""), "\x00") + "\x00" },
		"colours":           func(log string) string { return Prefixed("\x1b[1;32m", log) },
		"no-break spaces":   func(log string) string { return strings.ReplaceAll(log, " ", "\u00a0") },
		"CRLF":              func(log string) string { return strings.ReplaceAll(log, "\n", "\r\n") },
		"progress bars":     func(log string) string { return Prefixed("loading 40%\r", log) },
		"binary and a huge line": func(log string) string {
			return "\x00\xff\xfe\n" + strings.Repeat("x", 5*text.MaxLine) + "\n" + log
		},
		"interleaved lines": func(log string) string { return strings.ReplaceAll(log, "\n", "\n[n0:17] a warning {\n") },
	}
	for _, prefix := range []string{
		"[1,0]<stdout>:", "[prterun-n0-7@1,0]<stdout>: ", "[1,0][n0:41]<stdout>: ", "[default3]:[rank7]: ", "12: ", "[3] ",
		"Tue Nov  3 08:15:02 2026[1,0]<stdout>:", "Tue Nov  3 08:15:02 2026<stdout>:", "[Tue Nov  3 08:15:02 2026][job@1,0]<stdout>: ",
		"2026-11-03T08:15:02.123456789Z ", "2026-11-03T13:45:00-05:30 ", "2026-11-03 08:15:02,123 ", "[2026-11-03T08:15:02.123Z] ", "Nov 03 08:15:02 ",
		"2026-11-03T08:15:02.1+01:00 stdout F ", "[pod/st-x-0/main] 2026-11-03T08:15:02Z ",
		"nightly-x7k2p-check-1234567: ", "\x1b[32mnightly-x7k2p: 2026-11-03T08:15:02Z [1,0]<stdout>:",
	} {
		decorations[prefix] = func(log string) string { return Prefixed(prefix, log) }
	}
	plain := Judge(t, parser, evidence.Want{}, passing)
	require.Empty(t, plain.Causes)
	for name, decorate := range decorations {
		assert.Equal(t, plain, Judge(t, parser, evidence.Want{}, decorate(passing)), name)
	}
}

func assertFloodIsBounded(t *testing.T, parser evidence.Format, passing, flood string) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	random := rand.New(rand.NewPCG(1, 2))
	word := make([]byte, 300)
	p := parser.New(evidence.Want{})
	for line := range strings.Lines(passing) {
		p.Line([]byte(line))
	}
	before := heap()
	for range 10_000 {
		for i := range word {
			word[i] = byte('a' + random.IntN(26))
		}
		p.Line(fmt.Appendf(nil, flood, word))
	}
	assert.Less(t, heap()-before, int64(256<<10))
	e := p.Finish()
	assert.NotEmpty(t, e.Causes)

	var deflated bytes.Buffer
	w, err := flate.NewWriter(&deflated, flate.DefaultCompression)
	require.NoError(t, err)
	require.NoError(t, json.NewEncoder(w).Encode(e))
	require.NoError(t, w.Close())
	assert.Less(t, deflated.Len(), 2500)
}
