//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results"
)

func TestEveryScopeAndLauncher(t *testing.T) {
	s := shared(t)
	s.install(onOneRack + `
checks:
  - {name: probe, scope: once, command: [sh, -c, 'test ! -e /var/run/secrets/kubernetes.io && act pass']}
  - {name: training, scope: rack, launcher: torch, command: [/train.py, --steps, "50"]}
  - {use: nccl-loopback}
  - {use: nccl-alltoall}
  - {use: nccl-loopback-nvswitch}
  - {use: nccl-all-gather, gpusPerNode: 1}`)
	r := s.submit().finish()

	r.is(results.RunPassed)
	r.found("probe", results.NoNode, results.Passed)
	r.kept("training", "2 nodes met", "rank 0 of 8", "rank 7 of 8", "on node1 with --steps 50", "on node2 with --steps 50")
	r.kept("nccl-loopback", "nGpus 4", "NCCL_SHM_DISABLE=1", "NCCL_P2P_DISABLE=1")
	r.kept("nccl-loopback-nvswitch", "nGpus 4", "NCCL_NVLS_ENABLE=1")
	assert.NotRegexp(t, "NCCL_(SHM|P2P)_DISABLE", r.output("nccl-loopback-nvswitch"))
	r.kept("nccl-alltoall", "concluded: alltoall_perf", "uint8")
	r.kept("nccl-all-gather", "concluded: all_gather_perf", " on node1 saw", " on node2 saw")
	s.leavesNothing()
}

// A check's needs rely on this, and Argo does not document it. The names are in no sorted order.
func TestMutexWaitersStartInTargetOrder(t *testing.T) {
	s := shared(t)
	order := []string{"mike", "zulu", "alpha", "tango", "bravo"}
	spec := onOneNode + "\nchecks:"
	for _, name := range order {
		spec += fmt.Sprintf("\n  - {name: %s, scope: node, command: [act, pass]}", name)
	}
	s.install(spec)
	r := s.submit().finish()

	r.is(results.RunPassed)
	var started []string
	for _, attempt := range r.attempts() {
		started = append(started, attempt.Step)
	}
	assert.Equal(t, order, started)
	r.neverOverlapped(r.attempts())
}

func TestTextArrivesByteForByte(t *testing.T) {
	s := shared(t)
	texts := []string{
		"{{workflow.name}}", "{{=1+1}}", "{{", "$(HOME)", "$(SEATRIAL_NODE)", "$$", "${maxBytes}",
		`it's "quoted" \n`, "two\nlines\n", "é\t\x1b[0m", "",
	}
	joined := strings.Join(texts, "|") + "|"
	command, err := json.Marshal(append([]string{
		"sh", "-c", `echo "$SEATRIAL_NODE got $(printf '%s|' "$@" | base64 -w0) $(printf %s "$TEXT" | base64 -w0)"`, "sh",
	}, texts...))
	require.NoError(t, err)
	env, err := json.Marshal(joined)
	require.NoError(t, err)
	s.install(onOneRack + withTeardown + fmt.Sprintf(`
checks:
  - {name: direct, scope: node, command: %[1]s, env: {TEXT: %[2]s}}
  - {name: ranks, scope: rack, launcher: mpi, gpusPerNode: 1, command: %[1]s, env: {TEXT: %[2]s}}`, command, env))
	r := s.submit().finish()

	r.is(results.RunPassed)
	want := fmt.Sprintf(" got %[1]s %[1]s\n", base64.StdEncoding.EncodeToString([]byte(joined)))
	r.kept("direct", "node1"+want, "node2"+want)
	r.kept("ranks", "node1"+want, "node2"+want)
	r.endsCleanly()
}
