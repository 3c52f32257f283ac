package madeup

import (
	"fmt"
	"math/rand/v2"
)

const ncclChannels = 32

// AllReduce is one run of nccl-tests' all_reduce_perf, under NCCL_DEBUG=INFO.
type AllReduce struct {
	Hosts    []string
	OverNICs bool
	// GBps is the bus bandwidth that large messages come near.
	GBps float64
	// Cycles counts the passes over all the sizes. If it Hangs, nothing follows them.
	Cycles int
	Hangs  bool
}

// Logs gives each host its ranks' lines, and the first the table too.
func (a AllReduce) Logs(random *rand.Rand) [][]string {
	logs := make([][]string, len(a.Hosts))
	say := func(host int, format string, args ...any) {
		logs[host] = append(logs[host], fmt.Sprintf(format, args...))
	}
	ranks, threadGPUs := len(a.Hosts)*gpusPerTray, 1
	if len(a.Hosts) == 1 {
		threadGPUs = gpusPerTray
	}
	pid := func(rank int) int { return 100 + rank%gpusPerTray/threadGPUs }

	say(0, "# Collective test starting: all_reduce_perf")
	say(0, "# nThread 1 nGpus %d minBytes 8 maxBytes %d step: 2(factor) warmup iters: 1 iters: 100 agg iters: 1 validation: 1 graph: 0", threadGPUs, 16<<30)
	say(0, "# Using devices")
	for rank := range ranks {
		gpu := rank % gpusPerTray
		say(0, "#  Rank %2d Group  0 Pid %6d on %10s device %2d [%04x:06:00] NVIDIA GB300", rank, pid(rank), a.Hosts[rank/gpusPerTray], gpu, domains[gpu])
	}
	for rank := range ranks {
		host, gpu, next := rank/gpusPerTray, rank%gpusPerTray, (rank+1)%ranks
		info := fmt.Sprintf("%s:%d:%d [%d] NCCL INFO", a.Hosts[host], pid(rank), 200+random.IntN(100), gpu)
		say(host, "%s NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [2]mlx5_2:1/IB [3]mlx5_3:1/IB [RO]; OOB eth0:10.%d.%d.7<0>", info, host>>8, host&0xff)
		say(host, "%s Using network IB", info)
		route := "via P2P/MNNVL"
		if next/gpusPerTray == host {
			route = "via P2P/CUMEM"
		} else if a.OverNICs {
			route = "[send] via NET/IB/0/GDRDMA"
		}
		for channel := range ncclChannels {
			say(host, "%s Channel %02d/0 : %d[%d] -> %d[%d] %s", info, channel, rank, gpu, next, next%gpusPerTray, route)
		}
		say(host, "%s ncclCommInitRank comm %#x rank %d nranks %d commId %#x - Init COMPLETE", info, random.Uint64()>>20, rank, ranks, random.Uint64())
	}

	say(0, "#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong")
	say(0, "#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)")
	factor, total, rows := 2*float64(ranks-1)/float64(ranks), 0.0, 0.0
	for range a.Cycles {
		for bytes := 8; bytes <= 16<<30; bytes *= 2 {
			micros := (20 + float64(bytes)*factor/a.GBps/1e3) * (1 + random.Float64()/100)
			speed := float64(bytes) / micros / 1e3
			group := fmt.Sprintf("%7.1f  %6.2f  %6.2f      0", micros, speed, speed*factor)
			say(0, "%12d  %12d     float     sum      -1  %s  %s", bytes, bytes/4, group, group)
			total, rows = total+speed*factor, rows+1
		}
	}
	if !a.Hangs {
		say(0, "# Out of bounds values : 0 OK")
		say(0, "# Avg bus bandwidth    : %.6g", total/rows)
		say(0, "#")
		say(0, "# Collective test concluded: all_reduce_perf")
	}
	return logs
}
