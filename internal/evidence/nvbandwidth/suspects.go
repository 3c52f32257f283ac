package nvbandwidth

import (
	"cmp"
	"math"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// cell is one bandwidth between two GPUs. One between a GPU and its host has the GPU at both ends.
type cell struct {
	ends [2]int
	gbps float64
}

// maxCells holds several tests of a rack. Beyond it no suspect is named.
const maxCells = 1 << 17

// bandwidthGPU is a row or column of the matrices.
type bandwidthGPU struct {
	host string
	part cause.Part
}

// suspects tries each end of the slowest cell, as a GPU and as a node.
func suspects(metric string, cells []cell, gpus map[int]bandwidthGPU) []evidence.Suspect {
	if len(cells) == 0 || len(cells) >= maxCells {
		return nil
	}
	slowest := slices.MinFunc(cells, func(a, b cell) int { return cmp.Compare(a.gbps, b.gbps) })
	var found []evidence.Suspect
	try := func(s evidence.Suspect, holds func(gpu int) bool) {
		s.Without = math.Inf(1)
		for _, c := range cells {
			if !holds(c.ends[0]) && !holds(c.ends[1]) {
				s.Without = min(s.Without, c.gbps)
			}
		}
		// A hundredth is the noise between healthy cells.
		if evidence.Finite(s.Without) && s.Without > 1.01*slowest.gbps && !slices.Contains(found, s) {
			found = append(found, s)
		}
	}
	for _, end := range slowest.ends {
		gpu, listed := gpus[end]
		if listed {
			try(evidence.Suspect{Metric: metric, Node: gpu.host, Part: gpu.part}, func(i int) bool { return i == end })
		}
		if gpu.host != "" {
			try(evidence.Suspect{Metric: metric, Node: gpu.host}, func(i int) bool { return gpus[i].host == gpu.host })
		}
	}
	return found
}
