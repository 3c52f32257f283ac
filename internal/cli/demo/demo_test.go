package demo

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/madeup"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
)

// small has the demo's faults in other places, on a rack that is quick to run.
func small() Fleet {
	return Fleet{Trays: 6, Faults: map[string]madeup.Fault{"r001-tray01": madeup.SlowGPU, "r001-tray02": madeup.WrongResult, "r001-tray05": madeup.BadLink}}
}

func mustRun(t *testing.T, f Fleet) *bundle.Bundle {
	saved, err := f.Run(t.Context())
	require.NoError(t, err)
	return saved
}

func TestTheFindingsAreThoseOfThePlantedFaults(t *testing.T) {
	codes := map[madeup.Fault]cause.Code{madeup.BadLink: cause.NVLinkErrors, madeup.SlowGPU: cause.SlowGPU, madeup.WrongResult: cause.ResultDiffers}
	for _, repaired := range []string{"none", "r001-tray01", "r001-tray02", "r001-tray05"} {
		f := small()
		delete(f.Faults, repaired)
		planted, found := map[string][]cause.Code{}, map[string][]cause.Code{}
		for node, fault := range f.Faults {
			planted[node] = []cause.Code{codes[fault]}
		}
		judged := report.Of(mustRun(t, f).Run)
		for _, bad := range judged.BadNodes {
			found[bad.Node] = bad.Causes.Codes()
		}
		assert.Equal(t, results.RunFailed, judged.Verdict)
		assert.Equal(t, planted, found, "with %s repaired", repaired)
		assert.Equal(t, repaired != "r001-tray05", strings.Contains(judged.Text(), "5 other trays lost traffic because of it, and passed without it"), judged.Text())
	}
}

func TestWithNoFaultTheRunIsGreen(t *testing.T) {
	judged := report.Of(mustRun(t, Fleet{Trays: Troubled().Trays}).Run)
	assert.True(t, judged.Green(), judged.Text())
	assert.Equal(t, Troubled().Trays, judged.Coverage.Tested)
	assert.Empty(t, judged.Outliers)
	assert.Equal(t, []string{notice}, judged.Notices)
}

func TestEveryLogSaysThatItIsMadeUp(t *testing.T) {
	var witnessed []string
	for _, log := range mustRun(t, small()).Logs {
		first, _, _ := bytes.Cut(log.Text, []byte("\n"))
		assert.Contains(t, string(first), notice, log.Title())
		if log.Step == "gpu-burn" && log.Source != log.Node() {
			witnessed = append(witnessed, log.Node())
		}
	}
	assert.Equal(t, []string{"r001-tray01", "r001-tray02"}, slices.Compact(witnessed), "the witness's log is kept only of what did not pass")
}
