package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/agent"
)

func write(t *testing.T, text string, path ...string) {
	t.Helper()
	name := filepath.Join(path...)
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(text+"\n"), 0o755))
}

// onPath puts a script before every other program of its name.
func onPath(t *testing.T, name, script string) {
	t.Helper()
	bin := t.TempDir()
	write(t, script, bin, name)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

// standIn installs one of the lab's tools, on node1.
func standIn(t *testing.T, tool, name, faults string) {
	t.Helper()
	tools, err := filepath.Abs("../../test/e2e/standin/tools")
	require.NoError(t, err)
	onPath(t, name, strings.ReplaceAll(readText(tools, tool), "/usr/local/bin", tools))
	t.Setenv("SEATRIAL_NODE", "node1")
	t.Setenv("STANDIN_FAULTS", faults)
}

// runCheck runs the command that the catalog gives a check.
func runCheck(t *testing.T, check string, more ...string) (log string, exitCode int) {
	t.Helper()
	recipe := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: r}, spec: {platform: onprem, gpu: gb300, checks: [" + check + "]}}"
	compiled, err := compile.Sources([]compile.Source{{Name: "r.yaml", Data: []byte(recipe)}}, compile.Options{})
	require.NoError(t, err)
	command := compiled[0].Checks[0].Workload.Command
	require.Equal(t, []string{agent.Binary, Command}, command[:2])
	var out strings.Builder
	exitCode = Main(append(command[2:], more...), &out)
	return out.String(), exitCode
}

func TestBadSettingsProveNothing(t *testing.T) {
	for _, check := range []string{
		"{use: disk, with: {size: 1K}}", "{use: host-memory, with: {size: 4096}}", "{use: disk, args: [--filename=x]}", "{use: nic-optics, args: [mlx5_0]}",
	} {
		log, exitCode := runCheck(t, check)
		assert.Equal(t, 1, exitCode)
		assert.Regexp(t, "^SEATRIAL_UNTESTED (expected a size|flag provided but not defined|the check takes no argument)", log, check)
	}
}
