package gpustate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

// watch reads each output in turn, 30 s apart. nvidia-smi fails if it prints no XML.
func watch(outputs ...string) (reading witness.Reading, err error) {
	var turn int
	s := NewSource(func(_ context.Context, args ...string) ([]byte, error) {
		if !slices.Equal(args, []string{"-q", "-x"}) || !strings.Contains(outputs[turn], "<") {
			return []byte(outputs[turn]), errors.New("exit status 255")
		}
		return []byte(outputs[turn]), nil
	}, func() time.Time { return time.Unix(int64(30*turn), 0) })
	for turn = range outputs {
		reading, err = s.Read(context.Background())
	}
	return reading, err
}

func TestHealthyTray(t *testing.T) {
	reading, err := watch(healthy, second("gpu_temp_tlimit", "12 C"), second("dram_correctable", "7", "sw_power_cap", "Active", "replay_counter", "152"))
	require.NoError(t, err)
	assert.Equal(t, witness.Account{Metrics: map[string]float64{"correctedEccErrors": 3, "throttledSeconds": 0, "minTempMargin": 12}}, reading.Account)
	assert.Equal(t, witness.Gauges{Margin: new(30), Watts: new(1301), MHz: new(2000)}, reading.Gauges)
	gpu := witness.GPU{Index: 1, Name: "NVIDIA GB300", UUID: "GPU-aa01", Serial: "1650012", Address: "00000001:06:00.0", Module: "1", VBIOS: "97.10.01",
		Lifetime: witness.Lifetime{UncorrectedECC: 2, CorrectedECC: 41, RemappedRows: 3}}
	assert.Equal(t, witness.Tray{RackSerial: "1820077", Slot: "1", Index: "0", Driver: "580.10.01", GPUs: []witness.GPU{reading.Tray.GPUs[0], gpu}}, reading.Tray)
	assert.Contains(t, reading.Values, "GPU 1: ECC uncorrected 0 (lifetime 2), corrected 7 (lifetime 41); rows remapped for uncorrected 2, for corrected 1, pending No, failed No")
}

func TestNoPlaceIsMadeUp(t *testing.T) {
	for _, none := range []string{"N/A", "", "0"} {
		reading, err := watch(reportOf(set(gpuAt(0), "chassis_serial_number", none, "slot_number", none, "tray_index", none, "module_id", none)))
		require.NoError(t, err)
		assert.Empty(t, reading.Tray.RackSerial+reading.Tray.Slot+reading.Tray.Index+reading.Tray.GPUs[0].Module, none)
	}
}

func TestAnIdleGPUHidesNoClock(t *testing.T) {
	reading, _ := watch(second("gpu_idle", "Active", "sm_clock", "120 MHz"))
	assert.Equal(t, 2000, *reading.Gauges.MHz)
}

func TestReadings(t *testing.T) {
	hot := func(seconds int, margin string) string {
		return second("sw_therm_slowdown", fmt.Sprintf("%d000000 us", 7+seconds), "gpu_temp_tlimit", margin)
	}
	soak := slices.Repeat([]string{healthy}, 120)
	reset, recovering := second("gpu_recovery_action", "GPU Reset"), second("route_recovery_in_progress", "True", "summary", "Unhealthy")
	uncounted := second("sw_therm_slowdown", "N/A", "sw_thermal_slowdown", "Active", "gpu_temp_tlimit", "0 C")
	for name, c := range map[string]struct {
		outputs []string
		// cause and effect are a code and a part. says is in a detail or a note.
		cause, effect, says, unread string
		throttled                   float64
	}{
		"state stays seen":   {outputs: []string{healthy, second("remapped_row_pending", "Yes"), healthy}, cause: "gpu-memory-errors gpu 1"},
		"ECC is one cause":   {outputs: []string{healthy, second("dram_uncorrectable", "1"), second("dram_uncorrectable", "3")}, cause: "gpu-memory-errors gpu 1", says: "has 3 uncorrected"},
		"ECC behind a reset": {outputs: []string{healthy, parsertest.Swap(healthy, "<dram_uncorrectable>2", "<dram_uncorrectable>3")}, cause: "gpu-memory-errors gpu 0", says: "1 new uncorrected ECC error (2 to 3)"},
		"replays":            {outputs: []string{healthy, second("replay_counter", "213")}, cause: "pcie-errors gpu 1", says: "63 PCIe replays (150 to 213; the limit is 62 in 60 s)"},
		"replays were reset": {outputs: []string{healthy, second("replay_counter", "2")}},

		"heat between readings": {outputs: []string{healthy, second("hw_therm_slowdown", "3500000 us")}, cause: "gpu-slowdown gpu 1", says: "hardware thermal slowdown for 2.5s of 30s", throttled: 2.5},
		"a brake, seen twice":   {outputs: []string{healthy, second("hw_power_brake", "2000000 us", "hw_power_brake_slowdown", "Active")}, cause: "gpu-slowdown gpu 1", says: "power brake for 2s", throttled: 2},
		"hot throughout":        {outputs: []string{healthy, hot(25, "0 C")}, cause: "gpu-slowdown gpu 1", says: "for 25s of 30s", throttled: 25},
		"hot late in a soak":    {outputs: append(soak, hot(30, "-1 C"), hot(60, "0 C"), hot(90, "1 C")), cause: "gpu-slowdown gpu 1", throttled: 90},
		"hot with no counter":   {outputs: []string{healthy, uncounted, uncounted}, cause: "gpu-slowdown gpu 1", throttled: 30},
		"hot for a moment":      {outputs: []string{healthy, hot(7, "0 C")}, throttled: 7},
		"hot once in a soak":    {outputs: append(soak, hot(20, "0 C")), says: "20s of software thermal slowdown", throttled: 20},
		"thermal time but cool": {outputs: []string{healthy, hot(25, "50 C")}, says: "0s of it near"},

		"a reset was due":      {outputs: []string{reset, healthy}, cause: "gpu-needs-reset gpu 1"},
		"a reset comes due":    {outputs: []string{healthy, reset, healthy}, effect: "gpu-needs-reset gpu 1"},
		"the fabric was bad":   {outputs: []string{second("route_unhealthy", "True")}, cause: "fabric-unhealthy gpu 1"},
		"the fabric goes bad":  {outputs: []string{healthy, second("route_unhealthy", "True")}, effect: "fabric-unhealthy gpu 1"},
		"recoveries pass":      {outputs: []string{recovering, healthy, recovering}, says: "route_recovery_in_progress is True"},
		"a recovery lasts":     {outputs: []string{healthy, recovering, recovering}, effect: "fabric-unhealthy gpu 1"},
		"bad after recovering": {outputs: []string{recovering, healthy, second("route_unhealthy", "True")}, effect: "fabric-unhealthy gpu 1"},

		"lost":                    {outputs: []string{healthy, second("uuid", "GPU is lost")}, cause: "gpu-missing gpu 1", unread: "GPU 1 answers GPU is lost"},
		"gone":                    {outputs: []string{healthy, reportOf(gpuAt(1))}, cause: "gpu-missing gpu 0", says: "no longer lists"},
		"gone and said so":        {outputs: []string{healthy, reportOf(gpuAt(0) + lostHandle)}, cause: "gpu-missing gpu 1"},
		"the only one is gone":    {outputs: []string{reportOf(gpuAt(0)), "No devices were found\n"}, cause: "gpu-missing gpu 0", unread: "No devices"},
		"no handle":               {outputs: []string{healthy, lostHandle}, cause: "gpu-missing gpu 1", unread: "Unable to determine"},
		"no handle until a reset": {outputs: []string{healthy, reportOf(gpuAt(0) + strings.Replace(lostHandle, "Unknown Error", "GPU requires reset", 1))}, effect: "gpu-needs-reset gpu 1"},
		"never any":               {outputs: []string{"No devices were found\n"}, unread: "No devices were found"},
		"no NVML":                 {outputs: []string{healthy, "Failed to initialize NVML: Unknown Error\n"}, unread: "Failed to initialize NVML: Unknown Error"},
		"cut":                     {outputs: []string{healthy, healthy[:len(healthy)/2]}, unread: "cut short"},
		"an error for a value":    {outputs: []string{healthy, second("dram_uncorrectable", "Unknown Error")}, unread: "GPU 1 answers Unknown Error"},
	} {
		t.Run(name, func(t *testing.T) {
			reading, err := watch(c.outputs...)
			if c.unread == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.unread)
			}
			assert.Equal(t, c.cause, strings.Join(parsertest.Places(reading.Causes), ", "))
			assert.Equal(t, c.effect, strings.Join(parsertest.Places(reading.Effects), ", "))
			said := slices.Concat(reading.Causes.Details(), reading.Effects.Details(), reading.Notes)
			assert.LessOrEqual(t, len(said), 1)
			assert.Contains(t, strings.Join(said, "\n"), c.says)
			assert.InDelta(t, c.throttled, reading.Metrics["throttledSeconds"], 0.001)
		})
	}
}

func TestIndicesOutliveALostGPU(t *testing.T) {
	reading, _ := watch(healthy, reportOf(gpuAt(1)))
	assert.Equal(t, 1, reading.Tray.GPUs[0].Index)
}

func TestAHangIsPassedOn(t *testing.T) {
	hang := cause.New(cause.GPUHung, "no answer")
	reading, err := NewSource(func(context.Context, ...string) ([]byte, error) { return []byte(lostHandle), hang }, time.Now).Read(t.Context())
	assert.Equal(t, hang, err)
	assert.Zero(t, reading)
}

// BenchmarkRead pads four GPUs to the 118 KB of a real tray, of which half is the list of supported clocks.
func BenchmarkRead(b *testing.B) {
	padding := strings.Repeat("\t\t<some_other_element>N/A</some_other_element>\n", 200) + "<supported_clocks>\n" +
		strings.Repeat("\t\t\t\t<supported_graphics_clock>2070 MHz</supported_graphics_clock>\n", 260) + "</supported_clocks>\n"
	out := []byte(strings.ReplaceAll(reportOf(gpuAt(0), gpuAt(1), gpuAt(2), gpuAt(3)), "\t</gpu>", padding+"</gpu>"))
	s := NewSource(func(context.Context, ...string) ([]byte, error) { return out, nil }, time.Now)
	for b.Loop() {
		_, err := s.Read(b.Context())
		require.NoError(b, err)
	}
}
