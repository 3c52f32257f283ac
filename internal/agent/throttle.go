package agent

import (
	"fmt"
	"runtime"

	"github.com/seatrial/seatrial/internal/agent/cgroup"
)

// Throttled is why a check does not run under a CPU limit that would make a healthy node look slow.
func Throttled(limit float64, least int) error {
	return fmt.Errorf("a limit of %.3g CPUs, which the recipe did not set, would throttle the check; let the namespace's LimitRange and quota allow %d, or set resources.limits.cpu", limit, least)
}

// checkCPUs reads the limit in force, whichever policy or webhook gave it.
func (a *agent) checkCPUs() error {
	least := min(a.LeastCPUs, runtime.NumCPU())
	if limit, limited := cgroup.CPULimit(a.pod.sys); limited && limit < float64(least) {
		return Throttled(limit, least)
	}
	return nil
}
