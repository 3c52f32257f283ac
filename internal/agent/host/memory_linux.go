package host

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/stream"
)

// testMemory takes the sockets one after another, so that none disturbs the next.
func testMemory(sys string, l load, out io.Writer) error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return unfitf("reading the pod's CPUs: %w", err)
	}
	sockets := findSockets(sys, allowed)
	if err := fitToMeasure(sys, sockets); err != nil {
		return err
	}
	for _, limit := range []string{readText(sys, "fs/cgroup/memory.max"), readText(sys, "fs/cgroup/memory/memory.limit_in_bytes")} {
		if bytes, err := strconv.ParseInt(limit, 10, 64); err == nil && bytes < l.bytes+256*mebibyte {
			return unfitf("a memory limit of %d MiB has no room for arrays of %d MiB; raise the check's resources.limits.memory", bytes/mebibyte, l.bytes/mebibyte)
		}
	}
	for i, s := range sockets {
		result := stream.Socket{Index: i, Of: len(sockets), Threads: len(s.usable)}
		if err := s.measure(l, &result); err != nil {
			return unfitf("socket %d: %w", i, err)
		}
		fmt.Fprintln(out, result)
	}
	fmt.Fprintln(out, evidence.ClosingLine)
	return nil
}

func (s socket) measure(l load, result *stream.Socket) error {
	memory, err := unix.Mmap(-1, 0, int(l.bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return fmt.Errorf("allocating the arrays: %w; lower size", err)
	}
	defer func() { _ = unix.Munmap(memory) }()
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // a kernel may have none
	s.bind(memory)
	team, err := startTeam(s.usable)
	defer team.stop()
	if err != nil {
		return err
	}
	arrays := newArrays(unsafe.Slice((*float64)(unsafe.Pointer(&memory[0])), len(memory)/8))
	arrays.fill(team)
	if share := s.remoteShare(readText("/proc/self/numa_maps"), uintptr(unsafe.Pointer(&memory[0]))); share > 0.01 {
		return fmt.Errorf("%.0f%% of the arrays lie in memory that is not its own; drop the page cache, or give the check the capability SYS_NICE", 100*share)
	}
	result.GBps, result.Wrong = arrays.run(team, l.duration)
	return nil
}

// bind makes the kernel evict the socket's page cache where it would otherwise use another's memory.
// If seccomp forbids that, the pages go to the threads that first touch them.
func (s socket) bind(memory []byte) {
	var nodes unix.CPUSet // a bitmap of the same shape
	for _, node := range s.nodes {
		nodes.Set(node)
	}
	_, _, _ = unix.Syscall6(unix.SYS_MBIND, uintptr(unsafe.Pointer(&memory[0])), uintptr(len(memory)), unix.MPOL_BIND,
		uintptr(unsafe.Pointer(&nodes)), 8*unsafe.Sizeof(nodes), 0)
}

// remoteShare reads the line of numa_maps for the mapping at an address, which counts its pages on each node as in N1=512.
func (s socket) remoteShare(maps string, address uintptr) float64 {
	var remote, all float64
	_, rest, _ := strings.Cut("\n"+maps, fmt.Sprintf("\n%x ", address))
	line, _, _ := strings.Cut(rest, "\n")
	for word := range strings.FieldsSeq(line) {
		var node, pages int
		if _, err := fmt.Sscanf(word, "N%d=%d", &node, &pages); err == nil {
			all += float64(pages)
			if len(s.nodes) > 0 && !slices.Contains(s.nodes, node) {
				remote += float64(pages)
			}
		}
	}
	return remote / max(all, 1)
}

// startTeam pins a thread to each CPU. The threads end with their goroutines, and so are never used for anything else.
func startTeam(cpus []int) (team, error) {
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), len(cpus)+1))
	var t team
	for _, cpu := range cpus {
		tasks, pinned := make(chan func(), 1), make(chan error)
		t = append(t, tasks)
		go func() {
			runtime.LockOSThread()
			var only unix.CPUSet
			only.Set(cpu)
			pinned <- unix.SchedSetaffinity(0, &only)
			for task := range tasks {
				task()
			}
		}()
		if err := <-pinned; err != nil {
			return t, fmt.Errorf("pinning a thread to CPU %d: %w", cpu, err)
		}
	}
	return t, nil
}
