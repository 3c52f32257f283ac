package nccl

import (
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/plan"
)

// narrowing are the variables that keep one collective from filling every rail.
var narrowing = []string{"NCCL_TESTS_SPLIT", "NCCL_TESTS_SPLIT_MASK", "NCCL_MAX_NCHANNELS", "NCCL_MAX_CTAS"}

// routes follows from NCCL's using NVLink unless it is told not to.
func routes(env map[string]string) evidence.Routes {
	peerToPeer := env["NCCL_P2P_DISABLE"] != "1" && env["NCCL_P2P_LEVEL"] != "LOC"
	r := evidence.Routes{
		NVLinkBetweenNodes: peerToPeer && env[plan.MNNVLEnv] != "0",
		OnlyNICs:           env["NCCL_P2P_DISABLE"] == "1" && env["NCCL_SHM_DISABLE"] == "1",
		LineRate:           evidence.OfNode,
	}
	if !peerToPeer || slices.ContainsFunc(narrowing, func(name string) bool { return env[name] != "" }) {
		r.LineRate = evidence.OfGPU
	}
	return r
}
