package burn

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const (
	right   = "fd1df010693bf1f4"
	flipped = "0c52a7e19b3d4f60"
)

// rank is how a GPU departs from a healthy one. It has one window in each quarter of the run.
type rank struct {
	tflops           [4]float64
	hash, driver     string
	wrong, notFinite int
}

func steady(tflops float64) rank { return rank{tflops: [4]float64{tflops, tflops, tflops, tflops}} }

func logOf(ranks ...rank) string {
	var lines [7]string
	for i, r := range ranks {
		say := func(line int, format string, args ...any) {
			lines[line] += fmt.Sprintf("gpu-burn: GPU %d %s\n", i, fmt.Sprintf(format, args...))
		}
		say(0, "of %d (GPU-6f1c2a90-%d) runs for 40 s: NVIDIA GB300, 152 SMs, driver %s, CUDA 13.1, torch 2.10.0a0, size 16384", len(ranks), i, cmp.Or(r.driver, "580.95.05"))
		say(1, "first result: hash %s, %d values not finite", cmp.Or(r.hash, right), r.notFinite)
		for quarter, tflops := range cmp.Or(r.tflops, [4]float64{1990, 1810, 1800, 1800}) {
			say(2+quarter, "at %d0.002 s: %g TFLOPS, %d of %d results wrong", quarter+1, tflops, r.wrong*(quarter/2), 2000*(quarter+1))
		}
		say(6, "is done after 4 windows")
	}
	return strings.Join(lines[:], "")
}

var (
	ok      rank
	odd     = rank{hash: flipped}
	healthy = logOf(ok, ok, ok, ok)
	four    = evidence.Want{Nodes: 1, GPUsPerNode: 4}
	onCPU   = strings.ReplaceAll(healthy, "NVIDIA GB300", "CPU")
)

func without(phrase, log string) (kept string) {
	for line := range strings.Lines(log) {
		if !strings.Contains(line, phrase) {
			kept += line
		}
	}
	return kept
}

var cases = []parsertest.Case{
	{Name: "healthy GPUs lose speed as they warm up", Log: healthy, Want: four,
		Metrics: map[string]float64{"minTFLOPS": 1800, "maxDecayPercent": 0.6, "wrongResults": 0, "gpus": 4}},
	{Name: "a slow warm-up", Log: logOf(ok, rank{tflops: [4]float64{900, 1800, 1800, 1800}}, ok, ok)},
	{Name: "a spread of 5%", Log: logOf(steady(1710), ok, ok, ok)},
	{Name: "one fast GPU", Log: logOf(ok, ok, steady(2300))},
	{Name: "12% slow", Log: logOf(ok, ok, steady(1584), ok), Causes: []string{"slow-gpu gpu 2"},
		Problem: "GPU 2 sustains 1584 TFLOPS, 12% below the 1800 of the others in its tray", Metrics: map[string]float64{"minTFLOPS": 1584}},
	{Name: "the fastest GPU of a tray that spreads by 3% becomes 12% slow", Log: logOf(ok, ok, steady(1800*1.03*0.88), ok), Causes: []string{"slow-gpu gpu 2"}},
	{Name: "two slow", Log: logOf(steady(1584), ok, steady(1500), ok), Causes: []string{"slow-gpu gpu 0", "slow-gpu gpu 2"}},
	{Name: "too few peers", Log: logOf(ok, steady(1584)), Metrics: map[string]float64{"minTFLOPS": 1584}},
	{Name: "decay against peers", Log: logOf(ok, rank{tflops: [4]float64{1990, 1810, 1750, 1590}}, ok, ok), Causes: []string{"slow-gpu gpu 1"}, Problem: "it lost 12% as it ran"},
	{Name: "a dip in the middle", Log: logOf(ok, rank{tflops: [4]float64{1990, 1810, 1500, 1800}}, ok, ok), Causes: []string{"slow-gpu gpu 1"}},
	{Name: "decay with no peer", Log: logOf(rank{tflops: [4]float64{1990, 1800, 1600, 1440}}), Causes: []string{"too-slow gpu 0"}, Problem: "lost 20%"},

	{Name: "one wrong result", Log: logOf(ok, ok, ok, rank{wrong: 1}), Causes: []string{"result-unstable gpu 3"},
		Problem: "1 of the 8000 results of GPU 3 differ", Metrics: map[string]float64{"wrongResults": 1}},
	{Name: "one wrong result of a lone GPU", Log: logOf(rank{wrong: 1}), Causes: []string{"result-unstable gpu 0"}},
	{Name: "only the first result wrong, of two GPUs", Log: logOf(ok, rank{hash: flipped, wrong: 4000}), Causes: []string{"result-unstable gpu 1"}},
	{Name: "always wrong in the same way", Log: logOf(odd, ok, ok, ok), Causes: []string{"result-differs gpu 0"}, Problem: "3 of 4 GPUs in its tray have " + right},
	{Name: "no majority", Log: logOf(odd, odd, ok, ok), Causes: []string{"rack-disagrees"}},
	{Name: "two GPUs that differ", Log: logOf(odd, ok), Causes: []string{"rack-disagrees"}},
	{Name: "another driver may differ", Log: logOf(rank{hash: flipped, driver: "590.1"}, ok, ok)},
	{Name: "no GPU repeats itself", Log: logOf(rank{wrong: 9}, rank{wrong: 8, hash: flipped}), Causes: []string{"tool-failed"}},
	{Name: "a NaN on every GPU", Log: logOf(rank{notFinite: 1}, rank{notFinite: 1}), Causes: []string{"not-finite gpu 0", "not-finite gpu 1"}},
	{Name: "a wrong result in a log that is cut", Log: without("done", logOf(ok, rank{wrong: 1})), Causes: []string{"result-unstable gpu 1", "evidence-missing"}},

	{Name: "a GPU is missing", Log: without("GPU 3 ", healthy), Problem: "GPU 3 of 4 printed nothing"},
	{Name: "too few were launched", Log: logOf(ok, ok, ok), Want: four, Causes: []string{"wrong-gpu-count"}},
	{Name: "a window is missing", Log: without("GPU 1 at 20", healthy), Problem: "out of place"},
	{Name: "the hash is missing", Log: without("GPU 1 first", healthy), Problem: "out of place"},
	{Name: "it ended early", Log: strings.ReplaceAll(healthy, "for 40 s", "for 60 s"), Problem: "out of place"},
	{Name: "a speed that is no number", Log: parsertest.Swap(healthy, "1810 TFLOPS", "nan TFLOPS"), Problem: "damaged"},
	{Name: "two nodes' logs", Log: healthy + healthy, Problem: "two nodes"},
	{Name: "after an unfinished warning", Log: parsertest.Swap(healthy, "gpu-burn: GPU 2 is", "UserWarning: gpu-burn: GPU 2 is")},
	{Name: "an ECC error", Log: without("GPU 1 is done", healthy) + "torch.AcceleratorError: CUDA error: uncorrectable ECC error encountered\n", Causes: []string{"gpu-fault"}},
	{Name: "no GPU", Log: "RuntimeError: No CUDA GPUs are available\n", Causes: []string{"gpu-unusable"}},
	{Name: "no PyTorch", Log: "ModuleNotFoundError: No module named 'torch'\n", Causes: []string{"not-started"}, Untested: true},
	{Name: "the CPU, in a check that holds GPUs", Log: onCPU, Want: four, Causes: []string{"cannot-apply"}, Untested: true},
	{Name: "the CPU, in a saved log", Log: onCPU, Note: "tested no GPU"},
}

func TestLogs(t *testing.T) { parsertest.RunCases(t, Format, cases) }

func TestContract(t *testing.T) { parsertest.Contract(t, Format, healthy, "gpu-burn: GPU 1 %s") }

func TestNoCutPasses(t *testing.T) { parsertest.AssertNoCutPasses(t, Format, four, healthy, "windows") }

func TestEachGPUKeepsItsSpeedAndOnlyAStableOneVotes(t *testing.T) {
	e := parsertest.Judge(t, Format, evidence.Want{}, logOf(steady(1700), rank{wrong: 1}))
	assert.Equal(t, []evidence.PartValue{
		{Metric: "minTFLOPS", Part: cause.Part{Kind: cause.GPU, ID: "0"}, Value: 1700},
		{Metric: "minTFLOPS", Part: cause.Part{Kind: cause.GPU, ID: "1"}, Value: 1800},
	}, e.Parts)
	assert.Equal(t, []evidence.Answer{{
		Part: cause.Part{Kind: cause.GPU, ID: "0", UUID: "GPU-6f1c2a90-0"}, Hash: right,
		Task: "NVIDIA GB300, 152 SMs, driver 580.95.05, CUDA 13.1, torch 2.10.0a0, size 16384",
	}}, e.Answers)
	assert.Equal(t, "GPU-6f1c2a90-1", e.Causes[0].Part.UUID)
}

func FuzzBurn(f *testing.F) { parsertest.Fuzz(f, Format, cases) }
