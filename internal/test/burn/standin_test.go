// Package burn tests the command of gpu-burn: under real PyTorch with `make test-burn`, and otherwise its stand-in.
package burn

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/burn"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

func compiled(t *testing.T, with string) plan.Workload {
	t.Helper()
	recipe := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: x}, spec: {platform: onprem, gpu: gb300, checks: [{use: gpu-burn, with: {" + with + "}}]}}"
	results, err := compile.Sources([]compile.Source{{Name: "x.yaml", Data: []byte(recipe)}}, compile.Options{})
	require.NoError(t, err)
	return results[0].Checks[0].Workload
}

func standIn(t *testing.T, fault string) string {
	t.Helper()
	var log strings.Builder
	args := append([]string{"../e2e/standin/tools/gpu_burn.sh"}, compiled(t, "seconds: 45").Command[1:]...)
	for rank := range 4 {
		command := exec.CommandContext(t.Context(), "sh", args...)
		command.Env = append(os.Environ(), fmt.Sprint("LOCAL_RANK=", rank), "LOCAL_WORLD_SIZE=4", "SEATRIAL_NODE=node2", "STANDIN_FAULTS="+fault+"@node2")
		command.Stdout, command.Stderr = &log, &log
		require.NoError(t, command.Run(), log.String())
	}
	return log.String()
}

func TestTheStandInsFaultsAreNamed(t *testing.T) {
	for fault, want := range map[string][]string{
		"none":        nil,
		"slow-gpu-2":  {"slow-gpu gpu 2"},
		"flip-gpu-3":  {"result-unstable gpu 3"},
		"stuck-gpu-1": {"result-differs gpu 1"},
	} {
		shown := parsertest.Judge(t, burn.Format, evidence.Want{GPUsPerNode: 4}, standIn(t, fault))
		assert.Equal(t, want, parsertest.Places(shown.Causes), fault)
	}
}
