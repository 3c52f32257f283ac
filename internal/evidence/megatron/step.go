package megatron

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
)

var (
	megatronIteration = regexp.MustCompile(`iteration +(\d{1,12})/ *(\d{1,12}) *\|`)
	megatronTime      = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?`)
	bridgeStepTime    = regexp.MustCompile(`Step Time ?: (\d+(?:\.\d+)?) ?s`)
	bridgeThroughput  = regexp.MustCompile(`(\d+(?:\.\d+)?) ?MODEL_TFLOP/s/GPU`)
)

// trainingStep is one progress line. Zero seconds or tflops means that the line gave none.
type trainingStep struct {
	iteration, total int
	at               time.Time
	seconds, tflops  float64
	hasLoss          bool
	skipped, nans    int
	// notFinite quotes a loss, and badGradient a gradient norm, that is NaN or infinite.
	notFinite, badGradient string
	// whole means that the line reached the field that its framework prints last.
	whole bool
}

func readTrainingStep(text string) (trainingStep, bool) {
	if !strings.Contains(text, "iteration ") || !strings.Contains(text, "|") {
		return trainingStep{}, false
	}
	at := megatronIteration.FindStringSubmatchIndex(text)
	if at == nil {
		return trainingStep{}, false
	}
	step := trainingStep{iteration: evidence.Integer(text[at[2]:at[3]]), total: evidence.Integer(text[at[4]:at[5]])}

	fields := strings.Split(text[at[1]:], "|")
	// What follows the last bar may be cut in mid-number, so it is never a measurement.
	last := len(fields) - 1
	step.whole = strings.HasPrefix(strings.TrimSpace(fields[last]), "consumed_samples: ")
	for _, field := range fields[:last] {
		if name, value, ok := strings.Cut(field, ":"); ok {
			step.readField(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	// A number that was cut does not become a NaN, though.
	if name, value, _ := strings.Cut(fields[last], ":"); strings.HasSuffix(name, "loss") {
		if _, err := strconv.ParseFloat(strings.TrimSpace(value), 64); err == nil {
			step.readField(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return step, true
}

func (s *trainingStep) readField(name, text string) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		value = math.NaN()
	}
	switch {
	case strings.HasSuffix(name, "loss"):
		s.hasLoss = true
		if !evidence.Finite(value) {
			s.notFinite = name + " is " + text
		}
	case name == "grad norm" || name == "grad_norm":
		if !evidence.Finite(value) {
			s.badGradient = name + " is " + text
		}
	case !evidence.Finite(value) || value < 0:
	case name == "elapsed time per iteration (ms)":
		s.seconds = value / 1000
	case name == "elapsed time per iteration (s)" || name == "train_step_timing in s":
		s.seconds = value
	case name == "throughput per GPU (TFLOP/s/GPU)" || name == "TFLOPs" || name == "TFLOPS_per_GPU":
		s.tflops = value
	case name == "number of skipped iterations":
		s.skipped = int(min(value, math.MaxInt32))
	case name == "number of nan iterations":
		s.nans, s.whole = int(min(value, math.MaxInt32)), true
	case name == "consumed_samples":
		s.whole = true
	}
}
