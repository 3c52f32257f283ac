package parse

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results/logs"
)

var passingLogs = map[string]string{
	"dcgm": dcgmLevel2, "megatron": megatronLog, "metrics": metricsLog,
	"nccl": ncclLog, "nvbandwidth": nvbandwidthLog, "nvidia-smi": inventoryLog, "probe": probeLog,
}

func TestUnknownParser(t *testing.T) {
	_, err := New("ncl", Want{})
	require.EqualError(t, err, `unknown parser "ncl"; the parsers are dcgm, megatron, metrics, nccl, nvbandwidth, nvidia-smi, probe`)
	_, ok := Describe("ncl")
	assert.False(t, ok)
}

func TestReadFailureGivesNoEvidence(t *testing.T) {
	broken := errors.New("disk error")
	e, err := Read(newNCCL(Want{}), io.MultiReader(strings.NewReader(ncclLog), iotest.ErrReader(broken)))
	require.ErrorIs(t, err, broken)
	assert.False(t, e.Seen)
}

func TestDecorationChangesNothing(t *testing.T) {
	decorations := map[string]func(string) string{
		"a byte order mark": func(log string) string { return "\ufeff" + log },
		"UTF-16":            func(log string) string { return "\xff\xfe" + strings.Join(strings.Split(log, ""), "\x00") + "\x00" },
		"colours":           func(log string) string { return prefixed("\x1b[1;32m", log) },
		"no-break spaces":   func(log string) string { return strings.ReplaceAll(log, " ", "\u00a0") },
		"CRLF":              func(log string) string { return strings.ReplaceAll(log, "\n", "\r\n") },
		"progress bars":     func(log string) string { return prefixed("loading 40%\r", log) },
		"binary and a huge line": func(log string) string {
			return "\x00\xff\xfe\n" + strings.Repeat("x", 5*logs.MaxLine) + "\n" + log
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
		decorations[prefix] = func(log string) string { return prefixed(prefix, log) }
	}
	for _, parser := range Names() {
		plain := judge(t, parser, Want{}, passingLogs[parser])
		require.Empty(t, plain.Causes, parser)
		for name, decorate := range decorations {
			assert.Equal(t, plain, judge(t, parser, Want{}, decorate(passingLogs[parser])), "%s with %s", parser, name)
		}
	}
}

func TestOtherOutputIsNotSeen(t *testing.T) {
	for _, parser := range Names() {
		for _, log := range []string{"", "# a comment\n{\"level\": \"info\"}\nhello, world\n1 2 3\n"} {
			e := judge(t, parser, Want{}, log)
			assert.False(t, e.Seen, parser)
			assert.NotEmpty(t, e.Causes, parser)
		}
	}
}

// floods holds, for each parser, a line that it must remember or complain of, with a slot for unique text.
var floods = map[string]string{
	"dcgm":        `{"DCGM Diagnostic":{"test_categories":[{"tests":[{"name":"%s","results":[{"status":"Fail"}]}]}]}}`,
	"megatron":    "iteration 1/ 9 | lm loss: %s |",
	"metrics":     "SEATRIAL_METRIC %.40s=1",
	"nccl":        "n0: Test NCCL failure %[1]s\rn0:1:1 [0] NCCL WARN %[1]s",
	"nvbandwidth": "ERROR: %s",
	"nvidia-smi":  "GPU 0: x (UUID: y)\rLink 0: %[1]s\rSEATRIAL_PORT %[1]s",
	"probe":       "SEATRIAL_ITEM failed %[1]s\rSEATRIAL_ITEM %[1]s",
}

func TestFloodLeavesMemoryAndEvidenceSmall(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	random := rand.New(rand.NewPCG(1, 2))
	word := make([]byte, 300)
	for _, parser := range Names() {
		p, err := New(parser, Want{})
		require.NoError(t, err)
		for line := range strings.Lines(passingLogs[parser]) {
			p.Line([]byte(line))
		}
		before := heap()
		for range 10_000 {
			for i := range word {
				word[i] = byte('a' + random.IntN(26))
			}
			p.Line(fmt.Appendf(nil, floods[parser], word))
		}
		assert.Less(t, heap()-before, int64(256<<10), parser)
		e := p.Finish()
		assert.NotEmpty(t, e.Causes, parser)

		var deflated bytes.Buffer
		w, err := flate.NewWriter(&deflated, flate.DefaultCompression)
		require.NoError(t, err)
		require.NoError(t, json.NewEncoder(w).Encode(e))
		require.NoError(t, w.Close())
		assert.Less(t, deflated.Len(), 2500, parser)
	}
}

func TestTheCapKeepsWhatDecidesTheVerdict(t *testing.T) {
	var f findings
	for i := range maxProblems {
		f.fail(cause.NotStarted, "%d", i)
	}
	f.fail(cause.GPUFault, "late")
	assert.Equal(t, []string{"late"}, f.Causes.Faults().Details())
	assert.Equal(t, 1, f.Omitted)
}

func TestFlagValues(t *testing.T) {
	for command, want := range map[string][]string{
		"nvbandwidth -t a b -i 3 -t c":                  {"a", "b", "c"},
		"nvbandwidth --testcase=a -tb":                  {"a", "b"},
		"mpirun -t x /opt/nvbandwidth --testcase a":     {"a"},
		"sh -c 'nvbandwidth -t a \\\n b; ls -t c'":      {"a", "b"},
		"sh -c 'nvbandwidth -t a $MORE 2>&1 | tee log'": {"a"},
		"nvbandwidth --testcasePrefixes a":              nil,
	} {
		assert.Equal(t, want, flagValues([]string{command}, "nvbandwidth", "-t", "--testcase"), command)
	}
}

func BenchmarkNoise(b *testing.B) {
	noise := strings.Repeat("tray-07:412:498 [2] NCCL INFO Channel 03/0 : 10[2] -> 11[3] via P2P/MNNVL\n"+
		"[rank12]: UserWarning: this call is deprecated, and will be removed in a later release\n", 10_000)
	for _, parser := range Names() {
		b.Run(parser, func(b *testing.B) {
			b.SetBytes(int64(len(noise)))
			for b.Loop() {
				judge(b, parser, Want{}, noise)
			}
		})
	}
}
