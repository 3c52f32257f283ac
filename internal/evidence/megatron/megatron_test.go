package megatron

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/test/parsertest"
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

func megatronCases() []parsertest.Case {
	steady := map[string]float64{"avgTFLOPsPerGPU": 870, "avgStepTimeSec": 2, "goodputRatio": 1, "iterations": 8}
	skipped := parsertest.Swap(coreLine, "lm loss: 1.%[1]dE+01 | ", "", "2.%[1]d", "inf", "skipped iterations:   0", "skipped iterations:   1")
	endsAtLoss := strings.Split(coreLine, " | loss scale")[0] + "\n"
	return []parsertest.Case{
		{Name: "Megatron-LM", Log: megatronLog, Metrics: steady},
		{Name: "DeepSpeed", Log: training(deepSpeedLine, 1, 8), Metrics: steady},
		{Name: "Bridge", Log: training(bridgeLine, 1, 8), Metrics: steady},
		{Name: "NeMo", Log: training(nemoLine, 1, 8), Metrics: steady},
		{Name: "no throughput", Log: training(plainLine+"\n", 1, 8), Absent: []string{"avgTFLOPsPerGPU"}, Note: "--log-throughput"},
		{Name: "resumed near the end", Log: training(coreLine, 6, 8), Metrics: steady, Note: "include warm-up"},
		{Name: "unfinished", Log: training(coreLine, 1, 7), Problem: "stopped at iteration 7 of 8"},
		{Name: "NaN loss in warm-up", Log: parsertest.Swap(megatronLog, "1.2E+01", "NAN"), Problem: "at iteration 2, lm loss is NAN"},
		{Name: "infinite loss", Log: parsertest.Swap(megatronLog, "1.8E+01", "INF"), Problem: "lm loss is INF"},
		{Name: "NaN gradient", Log: parsertest.Swap(megatronLog, "grad norm: 2.7", "grad norm: nan"), Problem: "at iteration 7, grad norm is nan"},
		{Name: "NaN count", Log: parsertest.Swap(megatronLog, "nan iterations:   0", "nan iterations:   1"), Problem: "nan iterations is 1"},
		{Name: "one overflow", Log: training(skipped, 1, 1) + training(coreLine, 2, 8),
			Metrics: map[string]float64{"skippedIterations": 1, "goodputRatio": rounded(22.0 / 26)}},
		{Name: "all skipped", Log: training(skipped, 1, 8), Problem: "speed was not measured", Absent: []string{"avgTFLOPsPerGPU", "avgStepTimeSec"}},
		{Name: "work redone", Log: training(coreLine, 1, 7) + training(coreLine, 6, 8), Metrics: map[string]float64{"goodputRatio": rounded(26.0 / 30)}},
		{Name: "a pause", Log: parsertest.Swap(megatronLog, "iteration       1", "[2026-01-02 03:00:04] iteration 1", "iteration       8", "[2026-01-02 03:00:53.000000] iteration 8"),
			Metrics: map[string]float64{"goodputRatio": 0.5}},
		{Name: "Bridge's first rank", Log: training("Step Time : %[2]d.00s GPU utilization: %[3]d.0MODEL_TFLOP/s/GPU\n", 1, 8),
			Causes: []string{"evidence-missing"}, Metrics: map[string]float64{"avgTFLOPsPerGPU": 870, "avgStepTimeSec": 2}},
		{Name: "lines that end at the loss", Log: training(endsAtLoss, 1, 8), Problem: "cut short", Metrics: steady},
		{Name: "a line that ends at a NaN", Log: parsertest.Swap(training(endsAtLoss, 1, 8), "1.7E+01", "nan"), Causes: []string{"not-finite", "evidence-missing"}},
		{Name: "no torchrun", Log: "sh: torchrun: command not found\n", Problem: "torchrun", Untested: true},
	}
}

func TestMegatron(t *testing.T) { parsertest.RunCases(t, Format, megatronCases()) }

func TestMegatronThroughputAloneIsNotProgress(t *testing.T) {
	assert.False(t, parsertest.Judge(t, Format, evidence.Want{}, "Step Time : 2.0s GPU utilization: 800.0MODEL_TFLOP/s/GPU\n").Seen)
}

func TestStepsCountOnlyNewIterations(t *testing.T) {
	p := newMegatron(evidence.Want{})
	var steps []int
	for line := range strings.Lines("loading\n" + training(coreLine, 1, 2) + training(coreLine, 2, 3)) {
		p.Line([]byte(line))
		steps = append(steps, p.(evidence.Stepper).Steps())
	}
	assert.Equal(t, []int{0, 1, 2, 2, 3}, steps)
}

func TestMegatronCut(t *testing.T) {
	for _, line := range []string{coreLine, deepSpeedLine, bridgeLine} {
		parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, training(line, 1, 8), "|")
	}
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, training(nemoLine, 1, 8), "consumed_samples: 6")
}

func FuzzMegatron(f *testing.F) { parsertest.Fuzz(f, Format, megatronCases()) }

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, megatronLog, "iteration 1/ 9 | lm loss: %s |")
}

func TestSigns(t *testing.T) {
	const noProgram = "sh: 1: foo: not found\n"
	parsertest.RunCases(t, Format, []parsertest.Case{
		{Name: "noise, then a hang", Log: "ImportError: no apex\n[after megatron is initialized] datetime: 2026-01-02 03:04:05\n", Causes: []string{"evidence-missing"}},
		{Name: "noise, then a CUDA error", Log: noProgram + "RuntimeError: CUDA error: unknown error\n", Causes: []string{"tool-failed"}},
	})
	nan := "[rank5]: RuntimeError: Rank 5, node tray-b, device 1, iteration 3: Unexpected result nan (message='found NaN')\n"
	parsertest.RunCases(t, Format, []parsertest.Case{
		{Name: "a NaN", Log: training(coreLine, 1, 2) + nan, Causes: []string{"not-finite tray-b gpu 1"}},
		{Name: "a NaN, in an old release", Log: "AssertionError: Rank 5: found NaN in local grad norm. Device: 1, node: tray-b\n", Causes: []string{"not-finite tray-b gpu 1"}},
		{Name: "a NaN everywhere", Log: nan + parsertest.Swap(nan, "tray-b", "tray-c"), Causes: []string{"not-finite"}},
	})
	assert.True(t, parsertest.Judge(t, Format, evidence.Want{}, nan).Seen, "a pod that prints no progress must be heard")
}
