package host

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/seatrial/seatrial/internal/agent/cgroup"
)

// socket is one CPU package.
type socket struct {
	cpus int
	// usable are the CPUs that the pod may run on.
	usable []int
	// nodes are the NUMA nodes of its CPUs. The many others of a Grace system are the GPUs' memory.
	nodes []int
}

func readText(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...)) // absent means unknown
	return strings.TrimSpace(string(text))
}

// numbered lists in order the numbers of a folder's entries such as cpu12.
func numbered(folder, prefix string) (numbers []int) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		digits, found := strings.CutPrefix(entry.Name(), prefix)
		if number, err := strconv.Atoi(digits); found && err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// findSockets orders them by their first CPUs, since Arm's firmware gives packages arbitrary numbers.
func findSockets(sys string, allowed unix.CPUSet) (sockets []socket) {
	root := filepath.Join(sys, "devices/system/cpu")
	var packages []string
	for _, cpu := range numbered(root, "cpu") {
		folder := filepath.Join(root, "cpu"+strconv.Itoa(cpu))
		id := readText(folder, "topology/physical_package_id")
		if id == "" {
			continue // offline
		}
		if !slices.Contains(packages, id) {
			packages, sockets = append(packages, id), append(sockets, socket{})
		}
		s := &sockets[slices.Index(packages, id)]
		s.cpus++
		if allowed.IsSet(cpu) {
			s.usable = append(s.usable, cpu)
		}
		s.nodes = slices.Compact(slices.Sorted(slices.Values(append(s.nodes, numbered(folder, "node")...))))
	}
	return sockets
}

// fitToMeasure refuses a pod in which healthy memory would look slow, or a socket would go untested.
func fitToMeasure(sys string, sockets []socket) error {
	if len(sockets) == 0 {
		return unfitf("%s does not tell the CPUs' sockets", sys)
	}
	quota, limited := cgroup.CPULimit(sys)
	for i, s := range sockets {
		// A socket's memory is saturated well before all its cores are busy, so those reserved for daemons are not missed.
		if 4*len(s.usable) < 3*s.cpus {
			return unfitf("the pod may use %d of the %d CPUs of socket %d, too few to load its memory; remove the check's CPU limit, and the pods that hold CPUs exclusively", len(s.usable), s.cpus, i)
		}
		if limited && quota < float64(len(s.usable)) {
			return unfitf("a limit of %g CPUs would throttle the test; remove it, or set the check's resources.limits.cpu to %d.5", quota, len(s.usable))
		}
	}
	return nil
}
