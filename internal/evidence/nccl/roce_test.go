package nccl

import (
	"testing"

	"github.com/seatrial/seatrial/internal/test/parsertest"
)

func TestRoCEWithoutAnAddressBlamesNoTray(t *testing.T) {
	failing := func(warning string) string {
		return "# nThread 1 nGpus 4 minBytes 8 maxBytes 8 step: 2(factor) warmup iters: 5 iters: 20 validation: 1\n" +
			"t1:7:9 [0] misc/ibvwrap.cc:309 NCCL WARN Call to ibv_modify_qp failed with " + warning + "\n" +
			"t1: Test NCCL failure all_reduce.cu:44 'unhandled system error'\n"
	}
	const states = ", on dev mlx5_0:1, curr state INIT, next state RTR, local GID index 3, "
	parsertest.RunCases(t, Format, []parsertest.Case{
		{Name: "empty GID", Log: failing("61 No data available" + states + "local GID ::, remote GID ::"), Untested: true, Causes: []string{"nic-unavailable"}},
		{Name: "older NCCL", Log: failing("error No such device"), Untested: true, Causes: []string{"nic-unavailable"}},
		{Name: "a peer is silent", Log: failing("110 Connection timed out" + states + "local GID ::ffff:10.0.0.1, remote GID ::ffff:10.0.0.2"), Problem: "RDMA failed"},
	})
}
