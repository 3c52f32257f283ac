package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/mlxlink"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

// tray has four rails with four planes each, and a front end whose second port is unused.
func tray(t *testing.T) (sys string) {
	sys = t.TempDir()
	adapter := func(name, model, address, layer, state, rate string, ports int) {
		device := filepath.Join(sys, "class/infiniband", name)
		write(t, model, device, "hca_type")
		require.NoError(t, os.Symlink("../../pci/"+address, filepath.Join(device, "device")))
		for port := range ports {
			for file, text := range map[string]string{"link_layer": layer, "state": state, "rate": rate + " Gb/sec"} {
				write(t, text, device, fmt.Sprint("ports/", port+1), file)
			}
		}
	}
	for i, domain := range []string{"0000", "0002", "0010", "0012"} {
		adapter(fmt.Sprint("mlx5_", i), "MT4131", domain+":03:00.0", "InfiniBand", "4: ACTIVE", "800", 1)
		adapter(fmt.Sprint("smi", i), "MT4131", domain+":03:00.0", "InfiniBand", "4: ACTIVE", "200", 4)
	}
	adapter("mlx5_4", "MT41692", "0016:03:00.0", "Ethernet", "4: ACTIVE", "400", 1)
	adapter("mlx5_5", "MT41692", "0016:03:00.1", "Ethernet", "1: DOWN", "40", 1)
	return sys
}

func readOptics(t *testing.T, sys string, ignored ...string) evidence.Evidence {
	t.Helper()
	var out strings.Builder
	require.NoError(t, testOptics(sys, ignored, &out))
	return parsertest.Judge(t, mlxlink.Format, evidence.Want{}, out.String())
}

func TestEachCableIsReadOnce(t *testing.T) {
	if _, err := exec.LookPath("mlxlink"); err == nil {
		t.Skip("the real mlxlink would be preferred to the stand-in")
	}
	standIn(t, "mlxlink", "mstlink", "dim@node1")
	sys := tray(t)
	e := readOptics(t, sys)
	require.Equal(t, []string{"optics-fault nic mlx5_1"}, parsertest.Places(e.Causes))
	assert.Equal(t, "TX100020", e.Causes[0].Part.Serial)
	assert.InDelta(t, 5, e.Metrics["ports"], 0)
	assert.Contains(t, e.Notes[0], "mlx5_5 is down")

	e = readOptics(t, sys, "mlx5_1/1", "mlx5_5")
	assert.Empty(t, e.Causes)
	assert.Empty(t, e.Notes)
	assert.InDelta(t, 4, e.Metrics["ports"], 0)
}

func TestARailThatIsDownIsNoSpare(t *testing.T) {
	standIn(t, "mlxlink", "mlxlink", "")
	sys := tray(t)
	write(t, "1: DOWN", sys, "class/infiniband/mlx5_2/ports/1/state")
	e := readOptics(t, sys)
	assert.Contains(t, e.Facts, "transceiverSerial.mlx5_2")
	assert.NotContains(t, e.Facts, "transceiverSerial.mlx5_5", "the unused port is not blamed with it")
}

func TestOpticsNeedPortsAndTheTool(t *testing.T) {
	standIn(t, "mlxlink", "mlxlink", "")
	assert.ErrorAs(t, testOptics(t.TempDir(), nil, new(strings.Builder)), new(unfit))
	t.Setenv("PATH", t.TempDir())
	assert.ErrorContains(t, testOptics(tray(t), nil, new(strings.Builder)), "nic-configuration-operator-daemon")
}
