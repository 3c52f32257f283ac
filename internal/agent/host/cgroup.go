package host

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

func readText(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...)) // absent means unknown
	return strings.TrimSpace(string(text))
}

// CPULimit reads the container's quota from cgroup v2 or v1, which write max and -1 for none.
func CPULimit(sys string) (cpus float64, limited bool) {
	root := filepath.Join(sys, "fs/cgroup")
	words := strings.Fields(readText(root, "cpu.max") + " " + readText(root, "cpu/cpu.cfs_quota_us") + " " + readText(root, "cpu/cpu.cfs_period_us"))
	if len(words) < 2 {
		return 0, false
	}
	quota, _ := strconv.ParseFloat(words[0], 64)
	period, _ := strconv.ParseFloat(words[1], 64)
	return quota / period, quota > 0 && period > 0
}
