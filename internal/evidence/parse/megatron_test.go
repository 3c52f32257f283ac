package parse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Each pattern takes the iteration, the seconds of a step and the throughput.
const (
	coreLine = "iteration %7[1]d/       8 | elapsed time per iteration (ms): %[2]d000.0 | throughput per GPU (TFLOP/s/GPU): %[3]d.0 | " +
		"lm loss: 1.%[1]dE+01 | loss scale: 1.0 | grad norm: 2.%[1]d | number of skipped iterations:   0 | number of nan iterations:   0 |\n"
	plainLine = "iteration %[1]d/ 8 | elapsed time per iteration (ms): %[2]d000.0 | lm loss: 9.0 | number of nan iterations: 0 |"
	nemoLine  = "Training epoch 0, iteration %[1]d/8 | reduced_train_loss: 9.0 | train_step_timing in s: %[2]d | TFLOPS_per_GPU: %[3]d | consumed_samples: 64\n"

	deepSpeedLine = plainLine + " samples per second: 4.0 | TFLOPs: %[3]d.00 |\n"
	bridgeLine    = "Step Time : %[2]d.00s GPU utilization: %[3]d.0MODEL_TFLOP/s/GPU\n" + plainLine + "\n"
)

var megatronLog = training(coreLine, 1, 8)

// training has five slow iterations, then ones of 2 s at 860, 870 and 880 TFLOP/s.
func training(line string, first, last int) string {
	var log strings.Builder
	for i := first; i <= last; i++ {
		if i <= 5 {
			fmt.Fprintf(&log, line, i, 4, 400)
		} else {
			fmt.Fprintf(&log, line, i, 2, 800+10*i)
		}
	}
	return log.String()
}

func megatronCases() []logCase {
	steady := map[string]float64{"avgTFLOPsPerGPU": 870, "avgStepTimeSec": 2, "goodputRatio": 1, "iterations": 8}
	skipped := swap(coreLine, "lm loss: 1.%[1]dE+01 | ", "", "2.%[1]d", "inf", "skipped iterations:   0", "skipped iterations:   1")
	endsAtLoss := strings.Split(coreLine, " | loss scale")[0] + "\n"
	return []logCase{
		{name: "Megatron-LM", log: megatronLog, metrics: steady},
		{name: "DeepSpeed", log: training(deepSpeedLine, 1, 8), metrics: steady},
		{name: "Bridge", log: training(bridgeLine, 1, 8), metrics: steady},
		{name: "NeMo", log: training(nemoLine, 1, 8), metrics: steady},
		{name: "no throughput", log: training(plainLine+"\n", 1, 8), absent: []string{"avgTFLOPsPerGPU"}, note: "--log-throughput"},
		{name: "resumed near the end", log: training(coreLine, 6, 8), metrics: steady, note: "include warm-up"},
		{name: "unfinished", log: training(coreLine, 1, 7), problem: "stopped at iteration 7 of 8"},
		{name: "NaN loss in warm-up", log: swap(megatronLog, "1.2E+01", "NAN"), problem: "at iteration 2, lm loss is NAN"},
		{name: "infinite loss", log: swap(megatronLog, "1.8E+01", "INF"), problem: "lm loss is INF"},
		{name: "NaN gradient", log: swap(megatronLog, "grad norm: 2.7", "grad norm: nan"), problem: "at iteration 7, grad norm is nan"},
		{name: "NaN count", log: swap(megatronLog, "nan iterations:   0", "nan iterations:   1"), problem: "nan iterations is 1"},
		{name: "one overflow", log: training(skipped, 1, 1) + training(coreLine, 2, 8),
			metrics: map[string]float64{"skippedIterations": 1, "goodputRatio": rounded(22.0 / 26)}},
		{name: "all skipped", log: training(skipped, 1, 8), problem: "speed was not measured", absent: []string{"avgTFLOPsPerGPU", "avgStepTimeSec"}},
		{name: "work redone", log: training(coreLine, 1, 7) + training(coreLine, 6, 8), metrics: map[string]float64{"goodputRatio": rounded(26.0 / 30)}},
		{name: "a pause", log: swap(megatronLog, "iteration       1", "[2026-01-02 03:00:04] iteration 1", "iteration       8", "[2026-01-02 03:00:53.000000] iteration 8"),
			metrics: map[string]float64{"goodputRatio": 0.5}},
		{name: "Bridge's first rank", log: training("Step Time : %[2]d.00s GPU utilization: %[3]d.0MODEL_TFLOP/s/GPU\n", 1, 8),
			causes: []string{"evidence-missing"}, metrics: map[string]float64{"avgTFLOPsPerGPU": 870, "avgStepTimeSec": 2}},
		{name: "lines that end at the loss", log: training(endsAtLoss, 1, 8), problem: "cut short", metrics: steady},
		{name: "a line that ends at a NaN", log: swap(training(endsAtLoss, 1, 8), "1.7E+01", "nan"), causes: []string{"not-finite", "evidence-missing"}},
		{name: "no torchrun", log: "sh: torchrun: command not found\n", problem: "torchrun", untested: true},
	}
}

func TestMegatron(t *testing.T) { runCases(t, "megatron", megatronCases()) }

func TestMegatronThroughputAloneIsNotProgress(t *testing.T) {
	assert.False(t, judge(t, "megatron", Want{}, "Step Time : 2.0s GPU utilization: 800.0MODEL_TFLOP/s/GPU\n").Seen)
}

func TestStepsCountOnlyNewIterations(t *testing.T) {
	p := newMegatron(Want{})
	var steps []int
	for line := range strings.Lines("loading\n" + training(coreLine, 1, 2) + training(coreLine, 2, 3)) {
		p.Line([]byte(line))
		steps = append(steps, p.(Stepper).Steps())
	}
	assert.Equal(t, []int{0, 1, 2, 2, 3}, steps)
}

func TestMegatronCut(t *testing.T) {
	for _, line := range []string{coreLine, deepSpeedLine, bridgeLine} {
		assertNoCutPasses(t, "megatron", Want{}, training(line, 1, 8), "|")
	}
	assertNoCutPasses(t, "megatron", Want{}, training(nemoLine, 1, 8), "consumed_samples: 6")
}

func FuzzMegatron(f *testing.F) { fuzzParser(f, "megatron", megatronCases()) }
