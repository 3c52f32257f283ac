// Package megatron reads the progress lines of training with Megatron or NeMo.
package megatron

import (
	"cmp"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

const (
	metricTFLOPs            = "avgTFLOPsPerGPU"
	metricStepTime          = "avgStepTimeSec"
	metricGoodput           = "goodputRatio"
	metricIterations        = "iterations"
	metricSkippedIterations = "skippedIterations"

	// warmUpLines covers compilation and graph capture, which slow the first four steps on GB300.
	warmUpLines = 5
)

// Format declares the parser.
var Format = evidence.Format{
	Name: "megatron", New: newMegatron, Cite: cite,
	Settings: []string{"stallTimeout", "firstStepTimeout"},
	Metrics: []evidence.Metric{
		{Name: metricTFLOPs, Label: "Throughput per GPU", Unit: "TFLOP/s", Speed: true, Compared: true, Description: "Mean TFLOP/s per GPU after warm-up"},
		{Name: metricStepTime, Label: "Step time", Unit: "s", Speed: true, Description: "Mean seconds per iteration after warm-up"},
		{Name: metricGoodput, Label: "Goodput ratio", Description: "Share of training time spent in iterations that were neither skipped nor redone, 0 to 1"},
		{Name: metricIterations, Label: "Iterations", Description: "The last iteration logged"},
		{Name: metricSkippedIterations, Label: "Skipped iterations", Description: "Iterations that did not update the model"},
	},
}

type mean struct {
	sum   float64
	count int
}

// add ignores 0, which stands for a value that was not logged.
func (m *mean) add(value float64) {
	if value > 0 {
		m.sum += value
		m.count++
	}
}

func (m mean) value() float64 { return m.sum / float64(m.count) }

type trainingSpeed struct{ seconds, tflops mean }

// trainingSpeeds keeps the first lines apart from the rest.
type trainingSpeeds struct {
	lines           int
	warmUp, settled trainingSpeed
}

func (s *trainingSpeeds) add(seconds, tflops float64) {
	speed := &s.settled
	if s.lines < warmUpLines {
		speed = &s.warmUp
	}
	speed.seconds.add(seconds)
	speed.tflops.add(tflops)
	s.lines++
}

// megatron reads the progress lines of Megatron-LM, Megatron-DeepSpeed, Megatron-Bridge and NeMo.
type megatron struct {
	evidence.Findings
	watch evidence.Watch
	steps atomic.Int64

	last     trainingStep
	furthest int
	// bridgeTFLOPs comes on a line of its own, before the progress line that it belongs to.
	bridgeTFLOPs float64
	// bridge holds those lines alone, for the log of a rank that prints no other.
	progress, bridge trainingSpeeds
	diverged         bool

	skipped                    int
	stepSeconds, usefulSeconds float64
	began                      time.Time
}

func newMegatron(evidence.Want) evidence.Parser { return &megatron{furthest: -1} }

func (p *megatron) Steps() int { return int(p.steps.Load()) }

func (p *megatron) Line(line []byte) {
	for text := range evidence.Texts(line) {
		switch step, ok := readTrainingStep(text); {
		case ok:
			// The time has gone from text with the other prefixes. A line without one keeps the zero time.
			step.at, _ = time.Parse(time.DateTime, string(megatronTime.Find(line)))
			p.add(step)
		case strings.Contains(text, "MODEL_TFLOP/s/GPU"):
			// This does not set Seen: it may come from a pod that never prints progress lines.
			if m := bridgeThroughput.FindStringSubmatch(text); m != nil {
				p.bridgeTFLOPs, _ = evidence.Measurement(m[1])
				seconds, _ := evidence.Measurement(evidence.Captured(bridgeStepTime.FindStringSubmatch(text)))
				p.bridge.add(seconds, p.bridgeTFLOPs)
				p.watch.Measured = true
			}
		case strings.Contains(text, "] datetime: "): // Megatron marks each stage of its start in this way.
			p.watch.Running()
		default:
			p.watch.Read(text)
		}
	}
}

func (p *megatron) add(step trainingStep) {
	// DeepSpeed prints throughput after the field that others end with.
	if step.tflops == 0 && p.bridgeTFLOPs == 0 && p.last.tflops > 0 && step.hasLoss {
		step.whole = false
	}
	step.tflops, p.bridgeTFLOPs = cmp.Or(step.tflops, p.bridgeTFLOPs), 0
	p.judgeNumerics(step)
	p.account(step)

	// A skipped iteration has no loss, and its speed means nothing.
	if step.hasLoss || !step.whole && step.skipped == 0 {
		p.progress.add(step.seconds, step.tflops)
	} else {
		p.progress.add(0, 0)
	}
	p.Seen, p.watch.Measured, p.last = true, true, step
}

// judgeNumerics reports only the first divergence, since every later step repeats it.
func (p *megatron) judgeNumerics(step trainingStep) {
	switch {
	case p.diverged:
	case step.notFinite != "":
		p.Fail(cause.NotFinite, "at iteration %d, %s", step.iteration, step.notFinite)
	case step.nans > 0:
		p.Fail(cause.NotFinite, "at iteration %d, number of nan iterations is %d", step.iteration, step.nans)
	case step.badGradient != "" && step.skipped == 0: // An fp16 overflow that is skipped is routine.
		p.Fail(cause.NotFinite, "at iteration %d, %s", step.iteration, step.badGradient)
	default:
		return
	}
	p.diverged = true
}

// account adds a line to the goodput. Iterations redone after a restart cost time and are not useful.
func (p *megatron) account(step trainingStep) {
	covered := 1
	if p.Seen {
		covered = max(step.iteration-p.last.iteration, 1)
	} else if !step.at.IsZero() {
		p.began = step.at.Add(-time.Duration(step.seconds * float64(time.Second)))
	}
	p.stepSeconds += step.seconds * float64(covered)
	p.skipped += step.skipped
	if step.iteration > p.furthest {
		p.usefulSeconds += step.seconds * float64(max(min(covered, step.iteration-p.furthest)-step.skipped, 0))
		p.furthest = step.iteration
		p.steps.Add(1)
	}
}

func (p *megatron) Finish() evidence.Evidence {
	if !p.Seen {
		p.Gap("the log has no training progress; only the last rank prints it")
		if p.bridge.lines > 0 {
			p.average(p.bridge)
		}
		p.watch.Explain(&p.Findings)
		return p.Evidence
	}
	switch {
	case p.last.iteration < p.last.total:
		p.Gap("training stopped at iteration %d of %d", p.last.iteration, p.last.total)
	case !p.last.whole:
		p.Gap("the line for iteration %d is cut short", p.last.iteration)
	default:
		p.Complete = true
	}
	p.Metric(metricIterations, float64(p.last.iteration))
	p.Metric(metricSkippedIterations, float64(p.skipped))
	p.judgeSpeed()
	p.watch.Explain(&p.Findings)
	return p.Evidence
}

// average reports whether there was a step time to average.
func (p *megatron) average(speeds trainingSpeeds) bool {
	speed := speeds.settled
	if speeds.lines <= warmUpLines {
		speed = speeds.warmUp
		p.Note("only %d iterations were logged, so the averages include warm-up", speeds.lines)
	}
	if speed.seconds.count == 0 {
		return false
	}
	p.Metric(metricStepTime, rounded(speed.seconds.value()))
	if speed.tflops.count > 0 {
		p.Metric(metricTFLOPs, rounded(speed.tflops.value()))
	} else {
		p.Note("throughput was not measured; Megatron-LM logs it with --log-throughput")
	}
	return true
}

func (p *megatron) judgeSpeed() {
	if !p.average(p.progress) {
		p.Gap("no iteration after warm-up gave a loss and a step time (%d skipped), so speed was not measured", p.skipped)
		return
	}
	// Step times leave out checkpoints and restarts; timestamps, good to a second, do not.
	elapsed := p.stepSeconds
	if !p.began.IsZero() && !p.last.at.IsZero() {
		elapsed = max(elapsed, p.last.at.Sub(p.began).Seconds()-1)
	}
	p.Metric(metricGoodput, rounded(p.usefulSeconds/elapsed))
}

// rounded drops the noise that floating-point sums leave in a mean.
func rounded(value float64) float64 { return math.Round(value*1e6) / 1e6 }
