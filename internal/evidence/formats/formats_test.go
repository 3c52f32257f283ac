package formats

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const (
	noProgram   = "sh: 1: foo: not found\n"
	oldDriver   = "tray-a: Test CUDA failure util.cu:5 'CUDA driver version is insufficient for CUDA runtime version'\n"
	noIMEX      = "tray-a:11:11 [0] mnnvl.cc:6 NCCL WARN MNNVL (cliqueSize 4) is available but not supported on this system.\n"
	victims     = "tray-a: Test NCCL failure common.cu:4 'remote process exited'\ntray-c: Test NCCL failure common.cu:4 'remote process exited'\n"
	warnOnTrayB = "[2026-01-02 03:04:05] tray-b:11:40 [2] net_ib.cc:9 NCCL WARN "
)

func TestUnknownParser(t *testing.T) {
	_, err := New("ncl", evidence.Want{})
	require.ErrorContains(t, err, `unknown parser "ncl"`)
	_, ok := Describe("ncl")
	assert.False(t, ok)
}

func TestSetUpProblemsAreErrors(t *testing.T) {
	for code, lines := range map[string][]string{
		"not-started": {
			noProgram, "/scripts/run-all-checks: 3: foo: not found", "bash: line 1: foo: command not found",
			"/bin/bash: /opt/foo: No such file or directory", "/opt/run: line 4: ./foo: Permission denied",
			"env: 'python3': No such file or directory", "exec /opt/foo: exec format error", `sh: 1: Syntax error: "(" unexpected`,
			"foo: error while loading shared libraries: libmpi.so.40: cannot open shared object file",
			"foo: /lib/libc.so.6: version `GLIBC_2.38' not found (required by foo)", "[rank0]: ModuleNotFoundError: No module named 'megatron'",
			"python3: can't open file '/x.py': [Errno 2] No such file or directory", "CUDA error: no kernel image is available for execution on the device",
		},
		"driver-mismatch": {
			oldDriver, "RuntimeError: The NVIDIA driver on your system is too old (found version 12080).\nRuntimeError: No CUDA GPUs are available",
			"Error 804: forward compatibility was attempted on non supported HW", "[CUDA_ERROR_SYSTEM_DRIVER_MISMATCH] in expression cuInit(0)",
			"CUDA error: the provided PTX was compiled with an unsupported toolchain.",
		},
		"nic-unavailable": {
			warnOnTrayB + "Call to ibv_create_cq failed with error Cannot allocate memory\n" + victims,
			warnOnTrayB + "Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory",
			"ib_md.c:3 UCX  ERROR ibv_reg_mr(address=0x7f, length=4096, access=0xf) failed: Cannot allocate memory",
		},
		"imex-missing": {noIMEX + victims, warnOnTrayB + "Cuda failure 800 'operation not permitted'", "RuntimeError: CUDA error: operation not permitted"},
		"mpi-failed": {
			"[n0:4 :0] ucp_context.c:1 UCX  ERROR no usable transports/devices", "*** An error occurred in MPI_Init_thread",
			"It looks like MPI_INIT failed for some reason", "Abort(1) on node 0: Fatal error in PMPI_Init: Other MPI error",
		},
	} {
		for _, line := range lines {
			for _, parser := range []string{"nccl", "nvbandwidth", "megatron", "dcgm", "metrics"} {
				format, _ := Describe(parser)
				causes := parsertest.Judge(t, format, evidence.Want{}, line).Causes
				assert.Equal(t, []string{code}, parsertest.Places(causes), "%s: %s", parser, line)
				assert.Empty(t, causes.Faults())
			}
		}
	}
}
