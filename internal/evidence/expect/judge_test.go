package expect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/formats"
)

// rackLog is nvbandwidth on trays of two GPUs, at 800 GB/s but for the cells that are slow.
func rackLog(trays int, slow func(row, column int) bool) string {
	var devices, header, rows strings.Builder
	sum := 0
	for row := range 2 * trays {
		fmt.Fprintf(&devices, "Process %d (tray-%d): device %d: NVIDIA GB300 (00000008:0%[3]d:00)\n", row, row/2, row%2)
		fmt.Fprintf(&header, " %d", row)
		fmt.Fprintf(&rows, "\n%d", row)
		for column := range 2 * trays {
			switch {
			case row == column:
				rows.WriteString(" N/A")
			case slow(row, column):
				rows.WriteString(" 400")
				sum += 400
			default:
				rows.WriteString(" 800")
				sum += 800
			}
		}
	}
	return fmt.Sprintf("nvbandwidth Version: v0.8\n%sRunning multinode_device_to_device_ce.\nbandwidth (GB/s)\n%s%s\nSUM t %d.00\nNOTE: end\n",
		&devices, &header, &rows, sum)
}

func TestWhoIsInEverySlowCell(t *testing.T) {
	acrossTray1 := func(row, column int) bool { return (row/2 == 1) != (column/2 == 1) }
	for name, test := range map[string]struct {
		log       string
		floor     int
		node, gpu string
	}{
		"a tray":                   {rackLog(3, acrossTray1), 700, "tray-1", ""},
		"a GPU's row":              {rackLog(2, func(row, _ int) bool { return row == 3 }), 700, "tray-1", "1"},
		"a GPU's column":           {rackLog(3, func(_, column int) bool { return column == 4 }), 700, "tray-2", "0"},
		"a pair in one tray":       {rackLog(3, func(row, column int) bool { return row+column == 1 }), 700, "tray-0", ""},
		"either of two trays":      {rackLog(2, acrossTray1), 700, "", ""},
		"either end of a pair":     {rackLog(3, func(row, column int) bool { return row == 0 && column == 5 }), 700, "", ""},
		"two trays":                {rackLog(4, func(row, _ int) bool { return row == 0 || row == 7 }), 700, "", ""},
		"the others are slow, too": {rackLog(3, acrossTray1), 900, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			parser, err := formats.New("nvbandwidth", evidence.Want{})
			require.NoError(t, err)
			shown, err := evidence.Read(parser, strings.NewReader(test.log))
			require.NoError(t, err)
			format, _ := formats.Describe("nvbandwidth")
			rule, err := Compile(fmt.Sprint("minDeviceToDeviceGBps >= ", test.floor), format)
			require.NoError(t, err)

			causes := Judge(shown, []*Rule{rule}, 0)
			require.Len(t, causes, 1)
			assert.Equal(t, []string{"too-slow", test.node, test.gpu}, []string{string(causes[0].Code), causes[0].Node, causes[0].Part.ID})
		})
	}
}

func TestAMetricThatWasNotReportedIsNotSlow(t *testing.T) {
	rule, err := Compile("busGBps > 1", closed)
	require.NoError(t, err)
	causes := Judge(evidence.Evidence{Seen: true}, []*Rule{rule}, 1)
	require.Len(t, causes, 1)
	assert.Equal(t, cause.EvidenceMissing, causes[0].Code)

	crashed := cause.List{cause.New(cause.ToolFailed, "a crash")}
	assert.Equal(t, crashed, Judge(evidence.Evidence{Seen: true, Causes: crashed}, []*Rule{rule}, 1))
}

func TestTheFormatSaysWhichRuleIsOnSpeed(t *testing.T) {
	for _, test := range []struct {
		parser, metric string
		code           cause.Code
	}{
		{"megatron", "avgStepTimeSec", cause.TooSlow}, {"megatron", "iterations", cause.ExpectationUnmet},
		{"metrics", "readGBps", cause.TooSlow}, {"metrics", "errors", cause.ExpectationUnmet},
	} {
		format, _ := formats.Describe(test.parser)
		rule, err := Compile(test.metric+" == 2", format)
		require.NoError(t, err)
		causes := Judge(evidence.Evidence{Seen: true, Metrics: map[string]float64{test.metric: 1}}, []*Rule{rule}, 1)
		assert.True(t, causes.Has(test.code), test)
	}
}
