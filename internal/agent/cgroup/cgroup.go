// Package cgroup reads the limits of the container that it runs in.
package cgroup

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// CPULimit reads the container's quota from cgroup v2 or v1, which write max and -1 for none.
func CPULimit(sys string) (cpus float64, limited bool) {
	var words []string
	for _, file := range []string{"cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"} {
		text, _ := os.ReadFile(filepath.Join(sys, "fs/cgroup", file)) // only one version's files exist
		words = append(words, strings.Fields(string(text))...)
	}
	if len(words) < 2 {
		return 0, false
	}
	quota, _ := strconv.ParseFloat(words[0], 64)
	period, _ := strconv.ParseFloat(words[1], 64)
	return quota / period, quota > 0 && period > 0
}
