package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"math/rand"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

func shellSpec(script string, nodes ...string) Spec {
	return Spec{
		Command: []string{"sh", "-c", script}, Launcher: plan.LauncherExec, Nodes: nodes,
		Clock: plan.Clock{Startup: 30, Timeout: 60, Headroom: plan.Headroom{Grace: 4}},
	}
}

func runAlone(ctx context.Context, t *testing.T, spec Spec, env ...string) (Result, string) {
	t.Helper()
	var log bytes.Buffer
	result := runPod(ctx, spec, ownPod{node: "n1", leads: true, dir: t.TempDir(), env: append(os.Environ(), env...), stdout: &log})
	return result, log.String()
}

func keyDir(t *testing.T) string {
	t.Helper()
	files, err := NewKey()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, keyFile), files[keyFile], 0o600))
	return dir
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// runGang runs an agent for each of the nodes that are present. The first leads.
func runGang(t *testing.T, spec Spec, present ...string) (reports []Result, logs []bytes.Buffer) {
	t.Helper()
	spec.Leader = freeAddress(t)
	keys := keyDir(t)
	reports, logs = make([]Result, len(present)), make([]bytes.Buffer, len(present))
	var agents sync.WaitGroup
	for i, node := range present {
		pod := ownPod{node: node, leads: i == 0, listen: spec.Leader, dir: t.TempDir(), keyDir: keys, env: append(os.Environ(), "NODE="+node), stdout: &logs[i]}
		agents.Go(func() { reports[i] = runPod(t.Context(), spec, pod) })
	}
	agents.Wait()
	return reports, logs
}

func TestEndings(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Spec)
		want   *Fault
	}{
		"exit 0":    {func(*Spec) {}, nil},
		"exit 7":    {func(s *Spec) { s.Command[2] = "exit 7" }, &Fault{Cause: Crashed, Node: "n1", Detail: "sh ended with exit code 7", ExitCode: 7}},
		"signal":    {func(s *Spec) { s.Command[2] = "kill -9 $$" }, &Fault{Cause: Crashed, Node: "n1", Detail: "sh was killed by signal 9 (killed)", ExitCode: 137}},
		"verify":    {func(s *Spec) { s.Verify = []string{"false"} }, &Fault{Cause: Crashed, Node: "n1", Detail: "verify false ended with exit code 1", ExitCode: 1}},
		"not found": {func(s *Spec) { s.Command = []string{"absent"} }, &Fault{Cause: Unstarted, Node: "n1", Detail: "could not start absent: the image has no such program on its PATH"}},
		"exit 0 on SIGTERM": {
			func(s *Spec) { s.Command[2], s.Clock.Timeout = "trap 'exit 0' TERM; sleep 600 & wait", 1 },
			&Fault{Cause: TimedOut, Node: "n1", Detail: "hung: still running at the end of its timeout of 1s"},
		},
		"deaf to SIGTERM": {
			func(s *Spec) { s.Command[2], s.Clock.Timeout = "trap '' TERM; sleep 600", 1 },
			&Fault{Cause: TimedOut, Node: "n1", Detail: "hung: still running at the end of its timeout of 1s"},
		},
		"says that it could not test": {
			func(s *Spec) { s.Command[2] = "echo SEATRIAL_UNTESTED no mirror; echo bye; exit 1" }, &Fault{Cause: Unstarted, Node: "n1", Detail: "no mirror"},
		},
		"makes no first step": {
			func(s *Spec) {
				s.Command[2], s.Parser, s.Stall = "sleep 600", "megatron", plan.Stall{FirstStep: 1, NextStep: 50}
			},
			&Fault{Cause: TimedOut, Node: "n1", Detail: "stalled: no first training step within its firstStepTimeout of 1s"},
		},
		"stops making steps": {
			func(s *Spec) {
				s.Command[2] = "echo ' [2026-01-01 00:00:00] iteration 1/ 9 | elapsed time per iteration (ms): 5.0 | lm loss: 1.0 | number of nan iterations: 0 |'; sleep 600"
				s.Parser, s.Stall = "megatron", plan.Stall{FirstStep: 50, NextStep: 1}
			},
			&Fault{Cause: TimedOut, Node: "n1", Detail: "stalled: no training step within its stallTimeout of 1s"},
		},
		"leaves a child behind": {func(s *Spec) { s.Command[2] = "sleep 600 &" }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := shellSpec("true")
			test.change(&spec)
			result, log := runAlone(t.Context(), t, spec)
			assert.Equal(t, test.want, result.Own)
			assert.EqualValues(t, strings.Count(log, "\n"), result.Lines)
			assert.Contains(t, log, MarkerEnd)
		})
	}
}

func TestAStoppedPodIsNotACrash(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	result, _ := runAlone(ctx, t, shellSpec("sleep 600"))
	require.NotNil(t, result.Own)
	assert.Equal(t, Stopped, result.Own.Cause)
}

func TestSecretsAreMasked(t *testing.T) {
	mount := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(mount, "key"), []byte("first-line\nsecond-line\n"), 0o600))
	spec := shellSpec(`cat "$MOUNT/key"; env | grep -c MASK; echo "token is $TOKEN"; exit 1`)
	spec.MaskPaths = []string{mount}
	result, log := runAlone(t.Context(), t, spec, "MOUNT="+mount, "TOKEN=hunter22", EnvMaskPrefix+"TOKEN=hunter22")
	assert.Contains(t, log, "\n[secret]\n[secret]\n0\ntoken is [secret]\n")
	assert.Equal(t, "token is [secret]", result.LastLine)
}

func TestSecretIsMaskedWhereALongLineIsCut(t *testing.T) {
	const url = "db://svc-user:hunter22@db"
	known := secretsOf([]string{EnvMaskPrefix + "USER=svc-user", EnvMaskPrefix + "URL=" + url}, nil)
	for before := text.MaxLine - 3*len(url); before <= text.MaxLine; before++ {
		for _, after := range []string{"", "..\n", strings.Repeat(".", 2*text.MaxLine)} {
			filler := strings.Repeat(".", before)
			var kept []byte
			known.eachLine(strings.NewReader(filler+url+after), func(line []byte) { kept = append(kept, known.mask(line)...) })
			require.True(t, filler+"[secret]"+strings.TrimSpace(after) == string(kept), "with %d bytes before it and %d after", before, len(after)) // a diff of these would be unreadable
		}
	}
}

func TestSearchPathsComeFirst(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tool"), []byte("#!/bin/sh\necho $LIBS\n"), 0o700))
	spec := shellSpec("")
	spec.Command, spec.SearchPaths = []string{"tool"}, map[string][]string{"PATH": {dir}, "LIBS": {"/a", "/b"}}
	result, _ := runAlone(t.Context(), t, spec, "LIBS=/image")
	assert.Equal(t, "/a:/b:/image", result.LastLine)
}

func TestRanksFollowTheNodeOrderFromTheLeader(t *testing.T) {
	spec := shellSpec("", "a", "b", "c")
	spec.Launcher, spec.LauncherPath, spec.Command, spec.GPUsPerNode = plan.LauncherTorch, "echo", []string{"train.py"}, 4
	reports, _ := runGang(t, spec, "b", "a", "c")
	for i, rank := range []int{0, 2, 1} {
		assert.Nil(t, reports[i].First)
		assert.Equal(t, fmt.Sprintf("nnodes 3 --nproc-per-node 4 --node-rank %d --master-addr 127.0.0.1 --master-port 29500 train.py", rank), reports[i].LastLine)
	}
}

func TestOneCrashStopsTheGang(t *testing.T) {
	t.Parallel()
	reports, _ := runGang(t, shellSpec(`[ $NODE != c ] || exit 3; sleep 600`, "a", "b", "c"), "a", "b", "c")
	for _, result := range reports {
		assert.Equal(t, &Fault{Cause: Crashed, Node: "c", Detail: "sh ended with exit code 3", ExitCode: 3}, result.First)
	}
	assert.Nil(t, reports[0].Own)
}

func TestNothingRunsUntilTheGangIsWhole(t *testing.T) {
	t.Parallel()
	spec := shellSpec("echo began", "a", "b", "c")
	spec.Clock.Startup = 2
	reports, logs := runGang(t, spec, "a", "b")
	for i := range reports {
		assert.Equal(t, Unstarted, reports[i].Own.Cause)
		assert.NotContains(t, logs[i].String(), "began")
	}
	assert.Regexp(t, "no word from (b, )?c", reports[0].Own.Detail)
}

func TestAPodOfAnotherGangIsTurnedAway(t *testing.T) {
	t.Parallel()
	spec := shellSpec("echo began", "a", "b")
	spec.Leader, spec.Clock.Startup = freeAddress(t), 2
	stranger, err := mutualTLS(keyDir(t))
	require.NoError(t, err)
	stranger.InsecureSkipVerify = true // so that it is the leader that refuses
	go func() {
		for t.Context().Err() == nil {
			if conn, err := tls.Dial("tcp", spec.Leader, stranger); err == nil {
				newLink(conn).send(message{Hello: "b"})
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
	}()
	var log bytes.Buffer
	result := runPod(t.Context(), spec, ownPod{node: "a", leads: true, listen: spec.Leader, keyDir: keyDir(t), stdout: &log})
	assert.Contains(t, result.Own.Detail, "no word from b")
}

func TestAReportSurvivesItsEncodingOrSaysThatItCannot(t *testing.T) {
	result := Result{Own: &Fault{Cause: Crashed, Node: "n1", Detail: "x"}, Lines: 3, Evidence: &evidence.Evidence{Seen: true, Metrics: map[string]float64{"m": 1.5}}}
	message := result.Encode(4096)
	assert.Equal(t, &result, DecodeResult(message))
	assert.Nil(t, DecodeResult(message[:len(message)/2]))
	assert.Nil(t, DecodeResult(""))

	random := rand.New(rand.NewSource(1))
	for range 1000 {
		result.Evidence.Metrics[fmt.Sprint(random.Int63())] = random.Float64()
	}
	message = result.Encode(4096)
	assert.LessOrEqual(t, len(message), 4096)
	assert.Contains(t, DecodeResult(message).Evidence.Causes.String(), "a termination message holds 4096")
}
