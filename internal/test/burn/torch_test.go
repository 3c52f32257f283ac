//go:build install

package burn

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/burn"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const small = "seconds: 20, size: 256"

// commandOf writes out the catalog's script, and returns the catalog's command.
func commandOf(t *testing.T, with string, args ...string) []string {
	t.Helper()
	workload, script := compiled(t, with), filepath.Join(t.TempDir(), "gpu_burn.py")
	require.NoError(t, os.WriteFile(script, []byte(workload.Files[workload.Command[0]]), 0o600))
	return slices.Concat([]string{script}, workload.Command[1:], args)
}

// torchrun starts the command as the agent does, and returns each node's log.
func torchrun(t *testing.T, nodes, ranks int, command []string, env ...string) (logs []string, failed bool) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, listener.Close())

	logs, errs := make([]string, nodes), make([]error, nodes)
	var running sync.WaitGroup
	for node := range nodes {
		launcher := exec.CommandContext(t.Context(), "torchrun", append([]string{
			"--nnodes", strconv.Itoa(nodes), "--nproc-per-node", strconv.Itoa(ranks), "--node-rank", strconv.Itoa(node),
			"--master-addr", "127.0.0.1", "--master-port", port,
		}, command...)...)
		require.NoError(t, launcher.Err, "run `make test-burn`")
		launcher.Env = slices.Concat(os.Environ(), []string{"OMP_NUM_THREADS=1", "PYTHONDONTWRITEBYTECODE=1"}, env)
		running.Go(func() {
			out, err := launcher.CombinedOutput()
			logs[node], errs[node] = string(out), err
		})
	}
	running.Wait()
	return logs, slices.ContainsFunc(errs, func(err error) bool { return err != nil })
}

func withFault(t *testing.T, nodes, ranks int, fault string) (logs []string) {
	t.Helper()
	logs, failed := torchrun(t, nodes, ranks, commandOf(t, small, "cpu"), "PYTHONPATH=testdata", "BURN_FAULT="+fault, "BURN_PACE=0.5")
	require.False(t, failed, logs)
	return logs
}

func judged(t *testing.T, log string) evidence.Evidence {
	t.Helper()
	return parsertest.Judge(t, burn.Format, evidence.Want{}, log)
}

func hashesOf(shown ...evidence.Evidence) (hashes []string) {
	for _, each := range shown {
		for _, answer := range each.Answers {
			hashes = append(hashes, answer.Hash)
		}
	}
	return hashes
}

// wording is each kind of line that a log has, without its figures and its hardware.
func wording(log string) []string {
	var kinds []string
	figures := regexp.MustCompile(` \(GPU-.*\)|\b(?:CPU|NVIDIA).*, torch [^,]+|\b[0-9a-f]{16}\b|\d[-+.\de]*`)
	for line := range strings.Lines(log) {
		if strings.Contains(line, "gpu-burn: ") {
			kinds = append(kinds, figures.ReplaceAllString(line, ""))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(kinds)))
}

func TestOnTheCPU(t *testing.T) {
	logs := withFault(t, 2, 2, "none")
	first, second := judged(t, logs[0]), judged(t, logs[1])
	require.Empty(t, first.Causes.With(second.Causes...), logs)
	hash := hashesOf(first)[0]
	assert.Equal(t, slices.Repeat([]string{hash}, 4), hashesOf(first, second), "two nodes of two ranks")
	assert.Equal(t, wording(logs[0]), wording(standIn(t, "none")), "the stand-in prints what the script does")

	for fault, want := range map[string][]string{
		"flip":  {"result-unstable gpu 1"},
		"stuck": {"result-differs gpu 1"},
		"nan":   {"result-differs gpu 1", "not-finite gpu 1"},
		"slow":  {"slow-gpu gpu 1"},
	} {
		t.Run(fault, func(t *testing.T) {
			log := withFault(t, 1, 3, fault)[0]
			shown := judged(t, log)
			t.Log(shown.Causes)
			assert.Equal(t, want, parsertest.Places(shown.Causes), log)
			assert.Equal(t, hash, hashesOf(shown)[0], "the hash of an earlier run")
		})
	}
}

func TestWithoutCUDAItFails(t *testing.T) {
	logs, failed := torchrun(t, 1, 1, commandOf(t, small), "CUDA_VISIBLE_DEVICES=")
	assert.True(t, failed)
	assert.Regexp(t, `(?m)^SEATRIAL_UNTESTED this PyTorch has no CUDA|No CUDA GPUs|no NVIDIA driver`, logs[0])
	assert.Empty(t, judged(t, logs[0]).Metrics)
}

func TestAgainstAPlainLoop(t *testing.T) {
	listed, _ := exec.CommandContext(t.Context(), "nvidia-smi", "-L").Output()
	gpus := len(regexp.MustCompile(`(?m)^GPU \d`).FindAll(listed, -1))
	command := commandOf(t, "seconds: 60")
	if gpus == 0 {
		command = commandOf(t, "seconds: 10, size: 256", "cpu")
	}
	run := func(ranks int, command []string) string {
		logs, failed := torchrun(t, 1, ranks, command, "CUDA_DEVICE_ORDER=PCI_BUS_ID")
		require.False(t, failed, logs)
		return logs[0]
	}
	log := run(1, command)
	shown := judged(t, log)
	require.True(t, shown.Complete, log)
	words := strings.Fields(run(1, append([]string{"testdata/plain.py"}, command[1:]...)))
	plain, err := strconv.ParseFloat(words[len(words)-1], 64)
	require.NoError(t, err)
	share := shown.Metrics["minTFLOPS"] / plain
	t.Logf("%s: %g TFLOPS, %.1f%% of a plain loop's %.5g", shown.Answers[0].Task, shown.Metrics["minTFLOPS"], 100*share, plain)
	if gpus == 0 {
		// A CPU shares its cores with other work, so its speed proves nothing.
		assert.Empty(t, shown.Causes.Where(func(c cause.Cause) bool { return c.Code != cause.TooSlow }))
		return
	}
	assert.GreaterOrEqual(t, share, 0.9)
	all := judged(t, run(gpus, command))
	assert.Empty(t, shown.Causes.With(all.Causes...))
	assert.Equal(t, slices.Repeat(hashesOf(shown), gpus), hashesOf(all), "on every GPU, in a second run")
	for _, answer := range all.Answers {
		assert.Regexp(t, fmt.Sprintf(`GPU %s: .*UUID: %s\)`, answer.Part.ID, answer.Part.UUID), string(listed))
	}
}
