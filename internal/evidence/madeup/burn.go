package madeup

import (
	"fmt"
	"time"
)

// Burn is what gpu-burn prints in so much time.
func (t *Tray) Burn(length time.Duration) (lines []string) {
	const (
		size, windows = 16384, 20
		tflopsPerMHz  = 0.9
		teraflopsEach = 2 * size * size * size / 1e12
	)
	say := func(gpu int, format string, args ...any) {
		lines = append(lines, fmt.Sprintf("gpu-burn: GPU %d ", gpu)+fmt.Sprintf(format, args...))
	}
	for gpu := range gpusPerTray {
		hash := "7be20c94d15a63f8"
		if t.Fault == WrongResult && gpu == wrongGPU {
			hash = "e4038d6a97c1b52e"
		}
		say(gpu, "of %d (%s) runs for %.0f s: NVIDIA GB300, 152 SMs, driver %s, CUDA 13.1, torch 2.10.0a0, size %d", gpusPerTray, t.uuid(gpu), length.Seconds(), driver, size)
		say(gpu, "first result: hash %s, 0 values not finite", hash)
	}
	var results [gpusPerTray]float64
	window := length / windows
	for end := window; end <= length; end += window {
		for gpu := range gpusPerTray {
			tflops := tflopsPerMHz * t.mhz(gpu, end)
			results[gpu] += tflops * window.Seconds() / teraflopsEach
			say(gpu, "at %.3f s: %.6g TFLOPS, 0 of %.0f results wrong", end.Seconds(), tflops, results[gpu])
		}
	}
	for gpu := range gpusPerTray {
		say(gpu, "is done after %d windows", windows)
	}
	return lines
}
