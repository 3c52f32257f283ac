// Package burn holds the script of gpu-burn, and reads what it prints.
package burn

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/text"
)

//go:embed gpu_burn.py
var script string

const (
	metricTFLOPS = "minTFLOPS"
	metricDecay  = "maxDecayPercent"
	metricWrong  = "wrongResults"

	maxGPUs      = 32
	maxTaskBytes = 160
)

// Format declares the parser.
var Format = evidence.Format{
	Name: "gpu-burn", New: func(want evidence.Want) evidence.Parser { return &burn{want: want} },
	OfOneNode: true, IgnoresNICs: true, Cite: cite,
	Scripts: map[string]string{"burnScript": script},
	Metrics: []evidence.Metric{
		{Name: metricTFLOPS, Label: "Slowest GPU", Unit: "TFLOP/s", Speed: true, Compared: true, Description: "TFLOP/s of the slowest GPU, in its slowest quarter of the run after the first"},
		{Name: metricDecay, Label: "Speed lost", Unit: "%", Description: "The most speed that a GPU lost from the second quarter of the run to the last, in percent"},
		{Name: metricWrong, Label: "Wrong results", Description: "Results that differ from their GPU's first"},
		{Name: evidence.MetricGPUs, Label: "GPUs", Description: "GPUs that ran to the end"},
	},
}

var (
	// Another process's unfinished line may come before ours.
	ownLine    = regexp.MustCompile(`gpu-burn: GPU (\d{1,9}) (.*)`)
	startLine  = regexp.MustCompile(`^of ([1-9]\d{0,8})(?: \(([\w-]{1,60})\))? runs for ([1-9]\d{0,8}) s: (.+, size \d+)$`)
	firstLine  = regexp.MustCompile(`^first result: hash ([0-9a-f]{16}), (\d{1,12}) values not finite$`)
	windowLine = regexp.MustCompile(`^at (\d{1,9}\.\d+) s: (\d{1,9}(?:\.\d+)?(?:e-\d\d)?) TFLOPS, (\d{1,12}) of (\d{1,12}) results wrong$`)
	doneLine   = regexp.MustCompile(`^is done after (\d{1,9}) windows$`)
)

// gpu is what one rank has printed.
type gpu struct {
	evidence.Answer
	speed
	notFinite, wrong, results int
	done                      bool
}

type burn struct {
	evidence.Findings
	want  evidence.Want
	watch evidence.Watch

	// launched is how many ranks torchrun started.
	launched int
	gpus     [maxGPUs]*gpu
}

func (p *burn) Line(line []byte) {
	for text := range evidence.Texts(line) {
		m := ownLine.FindStringSubmatch(text)
		if m == nil {
			p.watch.Read(text)
			continue
		}
		p.Seen = true
		p.watch.Running()
		if index := evidence.Integer(m[1]); index >= maxGPUs || !p.read(index, m[2]) {
			p.Gap("a line is damaged or out of place, as when two nodes' logs are joined: %s", m[0])
		}
	}
}

// read reports whether the text is one that the GPU could print next.
func (p *burn) read(index int, text string) bool {
	g := p.gpus[index]
	if g == nil {
		return p.start(index, text)
	}
	if m := firstLine.FindStringSubmatch(text); m != nil && g.Hash == "" {
		g.Hash, g.notFinite, p.watch.Measured = strings.Clone(m[1]), evidence.Integer(m[2]), true
		return true
	}
	if g.Hash == "" || g.done {
		return false
	}
	if m := windowLine.FindStringSubmatch(text); m != nil {
		at, _ := evidence.Measurement(m[1])
		tflops, _ := evidence.Measurement(m[2])
		g.wrong, g.results = max(g.wrong, evidence.Integer(m[3])), evidence.Integer(m[4])
		return g.add(at, tflops)
	}
	m := doneLine.FindStringSubmatch(text)
	g.done = m != nil && evidence.Integer(m[1]) == g.windows && g.elapsed >= g.planned
	return g.done
}

func (p *burn) start(index int, text string) bool {
	m := startLine.FindStringSubmatch(text)
	if m == nil {
		return false
	}
	launched := evidence.Integer(m[1])
	if index >= launched || launched > maxGPUs || (p.launched != 0 && launched != p.launched) {
		return false
	}
	part := cause.Part{Kind: cause.GPU, ID: strconv.Itoa(index), UUID: strings.Clone(m[2])}
	p.launched, p.gpus[index] = launched, &gpu{
		Answer: evidence.Answer{Part: part, Task: strings.Clone(evidence.Clip(m[4], maxTaskBytes))},
		speed:  speed{planned: float64(evidence.Integer(m[3]))},
	}
	return true
}

func (p *burn) Finish() evidence.Evidence {
	var computed, finished []*gpu
	for index, g := range p.gpus[:p.launched] {
		switch {
		case g == nil:
			p.Gap("GPU %d of %d printed nothing", index, p.launched)
			continue
		case g.done:
			finished = append(finished, g)
		default:
			p.Gap("the log of GPU %d stops at %.0f of %.0f seconds, with no closing line", index, g.elapsed, g.planned)
		}
		if g.Hash != "" {
			computed = append(computed, g)
		}
		if strings.HasPrefix(g.Task, "CPU,") {
			p.ranOnCPU()
		}
	}
	switch {
	case p.launched == 0:
		p.Gap("the log does not show gpu-burn starting on any GPU")
	case p.want.GPUsPerNode > 0 && p.launched != p.want.GPUsPerNode:
		p.Fail(cause.WrongGPUCount, "the burn ran on %s, expected %d", text.Count(p.launched, "GPU"), p.want.GPUsPerNode)
	}
	p.Complete = p.launched > 0 && len(finished) == p.launched
	p.judgeResults(computed)
	p.judgeSpeeds(finished)
	p.watch.Explain(&p.Findings)
	return p.Evidence
}

func (p *burn) ranOnCPU() {
	const sentence = "the burn ran on the CPU, and tested no GPU"
	if p.want.GPUsPerNode > 0 {
		p.Fail(cause.CannotApply, "%s; remove cpu from its args", sentence)
	} else {
		p.Note(sentence)
	}
}
