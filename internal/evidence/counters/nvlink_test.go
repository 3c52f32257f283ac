package counters

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

var (
	nvlink5 = []string{
		"Tx packets: 91827364", "Malformed packet Errors: 0", "Buffer overrun Errors: 0", "Rx Errors: 0", "Rx remote Errors: 0", "Rx General Errors: 0",
		"Local link integrity Errors: 0", "Tx discards: 0", "Link recovery successful events: 0", "Link recovery failed events: 0",
		"Total link recovery events: 0", "Effective Errors: 0", "Effective BER: 15e-255", "Symbol Errors: 0", "Symbol BER: 15e-255", "FEC Errors - 0: 36000000000",
	}
	nvlink4 = []string{"Replay Errors: 0", "Recovery Errors: 0", "CRC Errors: 0"}
)

// nvlinkOutput gives the GPUs 18 links each. The changes are to link 11 of the last.
func nvlinkOutput(name string, gpus int, counters []string, changes ...string) string {
	var out strings.Builder
	for gpu := range gpus {
		fmt.Fprintf(&out, "GPU %d: NVIDIA %s (UUID: GPU-aa0%[1]d)\n", gpu, name)
		for link := range 18 {
			for _, counter := range counters {
				for _, change := range changes {
					if name, _, _ := strings.Cut(change, ":"); gpu == gpus-1 && link == 11 && strings.HasPrefix(counter, name+":") {
						counter = change
					}
				}
				fmt.Fprintf(&out, "\t Link %d: %s\n", link, counter)
			}
			out.WriteString("\n")
		}
	}
	return out.String()
}

func blackwell(changes ...string) string { return nvlinkOutput("GB300", 2, nvlink5, changes...) }
func hopper(changes ...string) string    { return nvlinkOutput("H100 80GB HBM3", 2, nvlink4, changes...) }

func recoveries(count int) string {
	return blackwell(fmt.Sprint(goodRecoveries, ": ", count), fmt.Sprint(allRecoveries, ": ", count))
}

// stacked puts each link's number on a line of its own.
func stacked(out string) string {
	out = regexp.MustCompile(`(Link \d+:) Tx packets`).ReplaceAllString(out, "$1\n\t\tTx packets")
	return regexp.MustCompile(`Link \d+: `).ReplaceAllString(out, "\t")
}

func watchNVLink(outputs ...string) (reading witness.Reading, err error) {
	var turn int
	s := NVLink(func(_ context.Context, args ...string) ([]byte, error) {
		if !slices.Equal(args, []string{"nvlink", "-e"}) || strings.HasPrefix(outputs[turn], "Failed") {
			return []byte(outputs[turn]), errors.New("exit status 255")
		}
		return []byte(outputs[turn]), nil
	})
	for turn = range outputs {
		reading, err = s.Read(context.Background())
	}
	return reading, err
}

// answer is what a reading should say. A field that is empty must be so in the reading.
type answer struct {
	part, cause, effect, note, unread string
	errors                            float64
}

func (a answer) check(t *testing.T, metric string, reading witness.Reading, err error) {
	t.Helper()
	if a.unread == "" {
		require.NoError(t, err)
		assert.Equal(t, map[string]float64{metric: a.errors}, reading.Metrics)
	} else {
		require.ErrorContains(t, err, a.unread)
	}
	assert.Equal(t, a.part, strings.Join(parsertest.Places(reading.Causes), ", "))
	assert.Equal(t, a.cause, reading.Causes.String())
	assert.Equal(t, a.effect, reading.Effects.String())
	assert.Equal(t, a.note, strings.Join(reading.Notes, "; "))
	for _, effect := range reading.Effects {
		assert.Equal(t, cause.New(cause.TrafficLost, "%s", effect.Detail), effect, "it blames no part")
	}
}

func TestNVLink(t *testing.T) {
	const link = "nvlink-errors nvlink 11"
	const inactive = "NVML: Unable to retrieve NVLink information as all links are inActive\n"
	risen := answer{part: link, cause: "3 link recoveries (505 to 508)", errors: 3}
	for name, c := range map[string]struct {
		outputs []string
		answer
	}{
		"traffic is no error": {[]string{blackwell(), blackwell("Tx packets: 99999999", "FEC Errors - 0: 47000000000", "Tx discards: 4")}, answer{}},
		"high and still":      {[]string{recoveries(505), recoveries(505)}, answer{note: "NVLink recoveries from before the check: 505 on GPU 1 link 11"}},
		"recoveries":          {[]string{recoveries(505), recoveries(506), recoveries(508)}, risen},
		"the other layout":    {[]string{stacked(recoveries(505)), stacked(recoveries(508))}, risen},
		"with no total":       {[]string{blackwell(goodRecoveries + ": 505"), blackwell(goodRecoveries + ": 508")}, risen},
		"a failed recovery": {[]string{blackwell(), blackwell(allRecoveries+": 1", failedRecoveries+": 1", "Rx remote Errors: 2")},
			answer{part: link, cause: "1 link recovery (0 to 1), 1 failed link recovery (0 to 1)", errors: 3}},
		"remote alone": {[]string{blackwell(), blackwell("Rx remote Errors: 2")},
			answer{effect: "NVLink: GPU 1 link 11 received 2 packets that were damaged elsewhere (0 to 2)", errors: 2}},
		"a standing rate": {[]string{blackwell("Effective BER: 3e-11", "Symbol BER: 2061")}, answer{note: "NVLink: GPU 1 link 11 shows Effective BER 3e-11, Symbol BER 2061"}},
		"harmless rates":  {[]string{blackwell("Effective BER: 2061", "Symbol BER: 4095")}, answer{}},
		"Hopper":          {[]string{hopper(), hopper("Replay Errors: 2")}, answer{part: link, cause: "2 replays (0 to 2)", errors: 2}},
		"Hopper's CRC":    {[]string{hopper(), hopper("CRC Errors: 1")}, answer{note: "NVLink: GPU 1 link 11 had 1 CRC error (0 to 1)", errors: 1}},

		"a count goes missing": {[]string{blackwell(), blackwell("Rx Errors: N/A")}, answer{unread: "no longer gives the counters of GPU 1 link 11"}},
		"a GPU goes missing":   {[]string{blackwell(), nvlinkOutput("GB300", 1, nvlink5)}, answer{unread: "GPU 1 link 0"}},
		"a fault beside a gap": {[]string{blackwell(), blackwell("Rx Errors: Unknown Error", "Symbol Errors: 1")},
			answer{part: link, cause: "1 symbol error (0 to 1)", unread: `"Unknown Error" for Rx Errors of GPU 1 link 11`}},
		"unknown names": {[]string{nvlinkOutput("X9", 1, []string{"Mishaps: 0"})}, answer{unread: "no known error counter"}},
		"empty":         {[]string{""}, answer{unread: "no known error counter"}},
		"no NVML":       {[]string{"Failed to initialize NVML: Unknown Error\n"}, answer{unread: "Failed to initialize NVML: Unknown Error"}},
		"a dead module": {[]string{"GPU 0: NVIDIA GB200 (UUID: GPU-aa00)\n" + inactive}, answer{unread: "all links are inActive"}},
		"no bridge":     {[]string{"GPU 0: NVIDIA H100 PCIe (UUID: GPU-aa00)\n" + inactive}, answer{unread: witness.ErrAbsent.Error()}},
		"no NVLink":     {[]string{"GPU 0: NVIDIA L40S (UUID: GPU-aa00)\nDevice does not have or support Nvlink\n"}, answer{unread: witness.ErrAbsent.Error()}},
	} {
		t.Run(name, func(t *testing.T) {
			reading, err := watchNVLink(c.outputs...)
			c.check(t, witness.MetricNVLinkErrors, reading, err)
			for _, found := range reading.Causes {
				assert.Equal(t, "GPU-aa01", found.Part.UUID)
			}
		})
	}
}

func TestCutNVLinkOutputIsNeitherCleanNorAFault(t *testing.T) {
	whole := nvlinkOutput("H100", 1, nvlink4, "Recovery Errors: 505")
	for cut := range len(strings.TrimSpace(whole)) + 1 {
		for _, outputs := range [][]string{{whole[:cut]}, {whole, whole[:cut]}} {
			_, err := watchNVLink(outputs...)
			require.Error(t, err, cut)
			require.NotErrorIs(t, err, witness.ErrAbsent, cut)
			reading, err := watchNVLink(append(outputs, whole)...)
			require.NoError(t, err, cut)
			require.Empty(t, reading.Causes, cut)
		}
	}
}

func FuzzNVLink(f *testing.F) {
	f.Add("GPU 0: X (UUID: GPU-a)\n Link 0: CRC Errors: 1\n Link 0: Symbol BER: 2061\n", "GPU 0: X (UUID: GPU-a)\n Link 0:\n Rx Errors: 2\n")
	f.Add(hopper(), hopper("Replay Errors: 2"))
	f.Fuzz(func(t *testing.T, first, later string) {
		if reading, err := watchNVLink(first, later); err == nil {
			assert.Contains(t, reading.Metrics, witness.MetricNVLinkErrors)
			assert.Contains(t, later, "UUID")
		}
		if reading, err := watchNVLink(first, first); err == nil {
			assert.Empty(t, reading.Causes, "nothing rose")
		}
	})
}

func BenchmarkNVLink(b *testing.B) {
	counters := slices.Clone(nvlink5)
	for bin := range 15 {
		counters = append(counters, fmt.Sprintf("FEC Errors - %d: 0", bin+1))
	}
	out := []byte(nvlinkOutput("GB300", 4, counters))
	benchmark(b, NVLink(func(context.Context, ...string) ([]byte, error) { return out, nil }))
}

func benchmark(b *testing.B, s witness.Source) {
	for b.Loop() {
		_, err := s.Read(b.Context())
		require.NoError(b, err)
	}
}
