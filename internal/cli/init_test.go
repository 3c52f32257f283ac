package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

func TestInitLooksAtTheCluster(t *testing.T) {
	kubeconfig := fakeapi.New(sample.Tray(0), sample.Tray(1), sample.Tray(18), sample.Tray(19)).Serve(t)
	recipe := filepath.Join(t.TempDir(), "recipe.yaml")
	seatrial := func(args ...string) string {
		var stdout, stderr bytes.Buffer
		require.Equal(t, exitOK, Main(append([]string{"seatrial", args[0], "--kubeconfig", kubeconfig}, args[1:]...), nil, &stdout, &stderr), stderr.String())
		return stdout.String()
	}

	summary := seatrial("init", "-o", recipe, "--context", "fake")
	assert.Contains(t, summary, "every rack has 2 trays")
	assert.Contains(t, summary, " --kube-context fake\n")
	assert.Contains(t, summary, "seatrial run "+shellWord(recipe)+" --kubeconfig "+shellWord(kubeconfig)+" --context fake\n")
	written, err := os.ReadFile(recipe)
	require.NoError(t, err)
	assert.Contains(t, string(written), "racks: 2, traysPerRack: 2")

	plan := seatrial("plan", recipe, "--live")
	assert.Contains(t, plan, "4 of 4 to test")
	assert.NotContains(t, plan, "WARNINGS")

	// This cluster has nothing but nodes, so the doctor finds other gaps.
	var diagnosis bytes.Buffer
	Main([]string{"seatrial", "doctor", recipe, "--kubeconfig", kubeconfig}, nil, &diagnosis, &diagnosis)
	assert.Regexp(t, `(?m)^ok +GPUs +4 nodes \(gb300\)`, diagnosis.String())
}
