package host

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/stream"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

func cpuRange(from, to int) (set unix.CPUSet) {
	for cpu := from; cpu < to; cpu++ {
		set.Set(cpu)
	}
	return set
}

// twoSockets has 12 CPUs in each, and one more that is offline.
func twoSockets(t *testing.T) (sys string) {
	sys = t.TempDir()
	for cpu := range 24 {
		folder := fmt.Sprint(sys, "/devices/system/cpu/cpu", cpu)
		write(t, []string{"8442", "36"}[cpu/12], folder, "topology/physical_package_id")
		write(t, "", folder, fmt.Sprint("node", cpu/12))
	}
	write(t, "0", sys, "devices/system/cpu/cpu24/online")
	return sys
}

func TestSocketsLeaveOutReservedCPUs(t *testing.T) {
	sockets := findSockets(twoSockets(t), cpuRange(2, 24))
	require.Len(t, sockets, 2)
	assert.Equal(t, socket{cpus: 12, usable: []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, nodes: []int{0}}, sockets[0])
	assert.Equal(t, []int{1}, sockets[1].nodes)
}

func TestAPodThatWouldLookSlowIsRefused(t *testing.T) {
	for _, c := range []struct {
		allowed unix.CPUSet
		cgroup  map[string]string
		want    string
	}{
		{cpuRange(2, 24), map[string]string{"cpu.max": "max 100000"}, ""},
		{cpuRange(0, 24), map[string]string{"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, ""},
		{cpuRange(0, 24), map[string]string{"cpu.max": "1250000 100000"}, ""},
		{cpuRange(0, 24), map[string]string{"cpu.max": "200000 100000"}, "a limit of 2 CPUs"},
		{cpuRange(0, 24), map[string]string{"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, "a limit of 0.5 CPUs"},
		{cpuRange(0, 12), nil, "0 of the 12 CPUs of socket 1"},
		{cpuRange(8, 24), nil, "4 of the 12 CPUs of socket 0"},
	} {
		sys := twoSockets(t)
		for name, text := range c.cgroup {
			write(t, text, sys, "fs/cgroup", name)
		}
		if err := fitToMeasure(sys, findSockets(sys, c.allowed)); c.want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}

func TestPagesInAnotherNodesMemoryAreSeen(t *testing.T) {
	const maps = "17f00 default N9=7\n7f00 bind:1 anon=400 dirty=400 N1=300 N2=100 kernelpagesize_kB=64\n8f00 default N0=9\n"
	assert.InDelta(t, 0.25, socket{nodes: []int{1}}.remoteShare(maps, 0x7f00), 0)
	assert.Zero(t, socket{nodes: []int{1, 2}}.remoteShare(maps, 0x7f00))
}

func ownCPUs(t *testing.T) (cpus []int) {
	var allowed unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(0, &allowed))
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

func TestEachSocketIsMeasured(t *testing.T) {
	sys, cpus := t.TempDir(), ownCPUs(t)
	for i, cpu := range cpus {
		write(t, fmt.Sprint(i%2), sys, fmt.Sprint("devices/system/cpu/cpu", cpu), "topology/physical_package_id")
	}
	var out strings.Builder
	small := load{bytes: 7 * mebibyte, duration: 20 * time.Millisecond}
	require.NoError(t, testMemory(sys, small, &out))
	e := parsertest.Judge(t, stream.Format, evidence.Want{}, out.String())
	assert.Empty(t, e.Causes)
	assert.Len(t, e.Parts, min(len(cpus), 2))

	write(t, "134217728", sys, "fs/cgroup/memory.max")
	assert.ErrorContains(t, testMemory(sys, small, &out), "a memory limit of 128 MiB")
}

func TestAFlippedBitDoesNotValidate(t *testing.T) {
	team, err := startTeam(ownCPUs(t))
	require.NoError(t, err)
	defer team.stop()
	m := newArrays(make([]float64, 3*100_001))
	m.fill(team)
	m.c[100_000] = math.Float64frombits(math.Float64bits(m.c[100_000]) ^ 1)
	_, wrong := m.run(team, 0)
	assert.EqualValues(t, 1, wrong)
}
