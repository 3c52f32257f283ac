package agent

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/agent/kernellog"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
)

const logsXid48 = `echo '<4>[ 77.5] NVRM: Xid (PCI:0018:06:00): 48, pid=1, name=x, An uncorrectable double bit error' >>"$WITNESS_KERNEL_LOG"`

// tray gives a pod an nvidia-smi that prints at once what the lab's stand-in does, and the lab's 22 ports.
func tray(t testing.TB) ownPod {
	t.Helper()
	dir, lab := t.TempDir(), "../test/e2e/"
	script := `. ` + lab + `lab/ports.sh; ports "$0/class"
		. ` + lab + `standin/tools/standin.sh; . ` + lab + `standin/tools/nvidia-smi-xml.sh
		value() { echo 580.95.05; }; state_xml >"$0/-q"; link_errors >"$0/nvlink"
		printf '#!/bin/sh\nexec cat "%s/$1"\n' "$0" >"$0/nvidia-smi"; chmod +x "$0/nvidia-smi"`
	pod := ownPod{node: "n1", leads: true, dir: dir, sys: dir, stdout: &bytes.Buffer{}, env: append(os.Environ(), "SEATRIAL_NODE=node1")}
	made := runPod(t.Context(), Spec{Command: []string{"bash", "-ec", script, dir}, Clock: shellSpec("").Clock}, pod)
	require.Nil(t, made.Own, pod.stdout)
	pod.stdout, pod.env = &bytes.Buffer{}, append(pod.env, "PATH="+dir+":"+os.Getenv("PATH"), envKernelLog+"="+filepath.Join(dir, "kern.log"))
	return pod
}

func witnessed(script string) Spec {
	spec := shellSpec(script)
	spec.Witness = &plan.Witness{}
	return spec
}

func TestTheWitnessReportsHoweverTheCommandEnds(t *testing.T) {
	for name, test := range map[string]struct {
		then    string
		timeout plan.Seconds
		first   Cause
	}{
		"it passes":             {"true", 60, Witnessed},
		"it crashes":            {"kill -9 $$", 60, Crashed},
		"it times out":          {"sleep 600", 1, TimedOut},
		"it would run for days": {"sleep 200000", 300000, Witnessed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pod, spec := tray(t), witnessed(logsXid48+"; "+test.then)
			spec.Clock.Timeout = test.timeout
			result := DecodeResult(runPod(t.Context(), spec, pod).Encode(4096))

			assert.Equal(t, test.first, result.First.Cause)
			require.Len(t, result.Witness.Causes, 1)
			assert.Equal(t, cause.GPUMemoryErrors, result.Witness.Causes[0].Code)
			assert.Equal(t, "1650012", result.Witness.Causes[0].Part.Serial)
			assert.Equal(t, "21", result.Witness.Tray.Slot)
			assert.Empty(t, result.Witness.Unread)

			log := fmt.Sprint(pod.stdout)
			packed, _, _ := strings.Cut(log[strings.LastIndex(log, MarkerRecord)+len(MarkerRecord):], "\n")
			assert.Equal(t, result.Witness.Causes, DecodeRecord(packed).Causes)
			assert.EqualValues(t, strings.Count(log, "\n"), result.Lines)
		})
	}
}

func TestWithoutItsSourcesTheWitnessSaysUnread(t *testing.T) {
	pod := tray(t)
	pod.env = append(pod.env, envKernelLog+"=")
	require.NoError(t, os.WriteFile(filepath.Join(pod.dir, "nvidia-smi"), []byte("#!/bin/sh\necho Failed to initialize NVML: Unknown Error; exit 255"), 0o755))
	result := runPod(t.Context(), witnessed("true"), pod)

	assert.Nil(t, result.First)
	var unread []string
	for _, source := range result.Witness.Unread {
		unread = append(unread, source.Source)
	}
	assert.Equal(t, []string{witness.KernelLog, witness.GPUState, witness.NVLinkCounts}, unread)
	assert.Equal(t, map[string]float64{witness.MetricNICErrors: 0}, result.Witness.Metrics)
}

func TestARehearsalLeavesTheReaderToNoCommand(t *testing.T) {
	pod := tray(t)
	socket := filepath.Join(pod.dir, kernelSocket)
	go func() { _ = kernellog.Serve(t.Context(), socket) }()
	require.Eventually(t, func() bool { _, err := os.Stat(socket); return err == nil }, time.Minute, time.Millisecond)
	spec := witnessed("while test -e " + socket + "; do sleep 0.1; done")
	spec.Witness.KernelLog = true
	assert.Nil(t, runPod(t.Context(), spec, pod).First)
}

func TestANeighboursProgramIsNotChargedToTheCheck(t *testing.T) {
	pod := tray(t)
	result := runPod(t.Context(), witnessed(`for gpu in 0018 0044; do
		echo "<4>[ 77.5] NVRM: Xid (PCI:$gpu:06:00): 31, pid=1, name=on-$gpu, MMU Fault" >>"$WITNESS_KERNEL_LOG"; done`), pod)
	assert.InDelta(t, 1, result.Witness.Metrics[witness.MetricXids], 0)
	assert.NotContains(t, fmt.Sprint(pod.stdout, result.Witness.Notes), "on-0044")
}

func TestATightMessageKeepsTheWitnessesCauses(t *testing.T) {
	result := runPod(t.Context(), witnessed(logsXid48), tray(t))
	lean := DecodeResult(result.Encode(len(result.Encode(4096)) - 1))
	assert.Equal(t, result.Witness.Causes, lean.Witness.Causes)
	assert.True(t, lean.Witness.Tray.IsZero())
	assert.Nil(t, lean.Evidence)
}

// BenchmarkWitness runs a command for 65 s beside the real kernel-log reader, which needs root. The stand-in for nvidia-smi only copies a file.
func BenchmarkWitness(b *testing.B) {
	const lasts = 65 * time.Second
	cpu := func(who int) time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	pod, spec := tray(b), witnessed(fmt.Sprint("sleep ", lasts.Seconds()))
	pod.env, spec.Witness.KernelLog, spec.Clock.Timeout = append(pod.env, envKernelLog+"="), true, 600
	own, children := cpu(syscall.RUSAGE_SELF), cpu(syscall.RUSAGE_CHILDREN)
	for b.Loop() {
		go func() { _ = kernellog.Serve(context.Background(), filepath.Join(pod.dir, kernelSocket)) }() // a failure shows as unread
		require.Empty(b, runPod(b.Context(), spec, pod).Witness.Unread)
	}
	added, share := b.Elapsed()/time.Duration(b.N)-lasts, 100*(cpu(syscall.RUSAGE_SELF)-own).Seconds()/b.Elapsed().Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(added.Seconds(), "s-added")
	b.ReportMetric(share, "%core")
	b.ReportMetric(100*(cpu(syscall.RUSAGE_CHILDREN)-children).Seconds()/b.Elapsed().Seconds(), "%core-smi")
	if added > 3*time.Second || share > 1 {
		b.Errorf("the witness added %s and took %.2f%% of a core; the targets are 3 s and 1%%", added, share)
	}
}
