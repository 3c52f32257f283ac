//go:build linux

package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/test/fullsize"
)

// BenchmarkPlan runs the command in a process of its own, so that the peak memory is the command's alone.
func BenchmarkPlan(b *testing.B) {
	recipe := filepath.Join(b.TempDir(), "recipe.yaml")
	text := "apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: scale}\nspec:\n  checks:\n"
	for i := range 10 {
		text += fmt.Sprintf("    - {name: c%d, use: nccl-all-reduce}\n", i)
	}
	require.NoError(b, os.WriteFile(recipe, []byte(text), 0o644))
	for _, format := range []string{"json", "yaml"} {
		for _, count := range []int{1_000, 10_000} {
			b.Run(fmt.Sprint(format, "/", count), func(b *testing.B) {
				nodes, size := writeNodes(b, format, count)
				var cpu time.Duration
				var peakKiB int64
				for b.Loop() {
					command := exec.CommandContext(b.Context(), "seatrial", "plan", recipe, "--nodes", nodes)
					out, err := command.Output()
					require.NoError(b, err)
					require.Contains(b, string(out), fmt.Sprintf("%d of %[1]d to test", count))
					cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
					peakKiB = max(peakKiB, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
				}
				b.ReportMetric(cpu.Seconds()/float64(b.N), "CPU-s/op")
				b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
				b.ReportMetric(float64(size)/float64(count), "B/node")
			})
		}
	}
}

func writeNodes(b *testing.B, format string, count int) (path string, size int64) {
	b.Helper()
	file, err := os.Create(filepath.Join(b.TempDir(), "nodes"))
	require.NoError(b, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	marshal, before, between, after := json.Marshal, `{"kind": "List", "items": [`, ",\n", "]}"
	if format == "yaml" {
		before, between, after = "kind: List\nitems:\n- ", "\n- ", "\n"
		marshal = func(node any) ([]byte, error) {
			text, err := yaml.Marshal(node)
			return []byte(strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", "\n  ")), err
		}
	}
	for i := range count {
		item, err := marshal(fullsize.Tray(i))
		require.NoError(b, err)
		fmt.Fprint(out, before, string(item))
		before = between
	}
	fmt.Fprint(out, after)
	require.NoError(b, out.Flush())
	info, err := file.Stat()
	require.NoError(b, err)
	return file.Name(), info.Size()
}
