package parse

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	noProgram   = "sh: 1: foo: not found\n"
	oldDriver   = "tray-a: Test CUDA failure util.cu:5 'CUDA driver version is insufficient for CUDA runtime version'\n"
	noIMEX      = "tray-a:11:11 [0] mnnvl.cc:6 NCCL WARN MNNVL (cliqueSize 4) is available but not supported on this system.\n"
	victims     = "tray-a: Test NCCL failure common.cu:4 'remote process exited'\ntray-c: Test NCCL failure common.cu:4 'remote process exited'\n"
	ncclMidway  = ncclRanks + ncclHeader + ncclLastRow
	warnOnTrayB = "[2026-01-02 03:04:05] tray-b:11:40 [2] net_ib.cc:9 NCCL WARN "
)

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
				causes := judge(t, parser, Want{}, line).Causes
				assert.Equal(t, []string{code}, places(causes), "%s: %s", parser, line)
				assert.Empty(t, causes.Faults())
			}
		}
	}
}

func TestSetUpNeverHidesAFault(t *testing.T) {
	cuda := func(message string) string { return "tray-b: Test CUDA failure common.cu:9 '" + message + "'\n" }
	runCases(t, "nccl", []logCase{
		{name: "fabric not up", log: ncclRanks + noIMEX + cuda("system not yet initialized"), causes: []string{"nvlink-fault tray-b"}},
		{name: "ECC", log: oldDriver + cuda("uncorrectable ECC error encountered"), causes: []string{"gpu-fault tray-b"}},
		{name: "off the bus", log: noProgram + "NVRM: GPU has fallen off the bus.\n", causes: []string{"gpu-fault"}},
		{name: "a crash", log: ncclRanks + noIMEX + cuda("unspecified launch failure"), causes: []string{"tool-failed"}},
		{name: "no device", log: noProgram + cuda("no CUDA-capable device is detected"), causes: []string{"gpu-unusable tray-b", "tool-failed"}},
		{name: "a dead link under MPI_Init", causes: []string{"network-error"},
			log: "ib_mlx5_log.c:1 Transport retry count exceeded on mlx5_0:1/IB\n*** An error occurred in MPI_Init\n"},
		{name: "noise, then a hang", log: noProgram + ncclRanks + noProgram, causes: []string{"evidence-missing"}},
		{name: "noise, then a hang in NCCL's start", log: noProgram + "a:1:1 [0] NCCL INFO NET/Plugin: libnccl-net.so: not found\n", causes: []string{"evidence-missing"}},
		{name: "after a measurement", log: ncclMidway + noIMEX + victims, causes: []string{"tool-failed", "evidence-missing"}},
		{name: "noise in a pass", log: noProgram + noIMEX + "WARNING: CUDA Forward Compatibility mode ENABLED.\n" + ncclLog},
	})
	runCases(t, "megatron", []logCase{
		{name: "noise, then a hang", log: "ImportError: no apex\n[after megatron is initialized] datetime: 2026-01-02 03:04:05\n", causes: []string{"evidence-missing"}},
		{name: "noise, then a CUDA error", log: noProgram + "RuntimeError: CUDA error: unknown error\n", causes: []string{"tool-failed"}},
	})
}

func TestCulpritsAreNamedAndVictimsAreNot(t *testing.T) {
	nic := func(warning string) string { return ncclMidway + victims + warnOnTrayB + warning + "\n" + victims }
	retries := "NET/IB: Got completion from peer 192.0.2.1<4> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=0 vendor_err=129 hca mlx5_3"
	runCases(t, "nccl", []logCase{
		{name: "a port", log: nic("NET/IB : mlx5_2:1 Got async error event: port error"), causes: []string{"nic-fault tray-b nic mlx5_2"}},
		{name: "a port, in an old release", log: nic("NET/IB : Got async event : port error"), causes: []string{"nic-fault tray-b"}},
		{name: "a port, in a run that finishes", log: warnOnTrayB + "NET/IB : ibp3s0:1 Got async event : port error\n" + ncclLog, causes: []string{"nic-fault tray-b nic ibp3s0"}},
		{name: "a device", log: nic("NET/IB : mlx5_2:1 async fatal event: local catastrophic error"), causes: []string{"nic-fault tray-b nic mlx5_2"}},
		{name: "a harmless event", log: warnOnTrayB + "NET/IB : mlx5_2:1 Got async event : client reregistration\n" + ncclLog, note: "on tray-b: NET/IB : mlx5_2"},
		{name: "a local error", log: nic(swap(retries, "RETRY_EXC_ERR(12)", "LOC_PROT_ERR(4)")), causes: []string{"network-error tray-b nic mlx5_3", "tool-failed"}},
		{name: "retries could be either end", log: nic(retries), problem: "seen by mlx5_3 of tray-b", causes: []string{"network-error", "tool-failed"}},
		{name: "retries toward a dead port", causes: []string{"nic-fault tray-d nic mlx5_0"},
			log: nic(retries) + "tray-d:1:2 [0] ib.cc:9 NCCL WARN NET/IB : mlx5_0:1 Got async event : port error\n"},
		{name: "NVLink errors reach every peer", log: nic("Cuda failure 220 'uncorrectable NVLink error detected during the execution'"), causes: []string{"nvlink-fault"}},
		{name: "a lost daemon", causes: []string{"daemon-lost tray-b"}, log: ncclMidway + "PRTE has lost communication with a remote daemon.\n" +
			"  HNP daemon   : [prterun-a-1@0,0] on node tray-a\n  Remote daemon: [prterun-a-1@0,1] on node tray-b\n"},
		{name: "a host under a pod's prefix", log: prefixed("run-x7k2p: ", "tray-02: Test CUDA failure a.cu:1 'uncorrectable ECC error encountered'"), causes: []string{"gpu-fault tray-02"}},
	})
	nan := "[rank5]: RuntimeError: Rank 5, node tray-b, device 1, iteration 3: Unexpected result nan (message='found NaN')\n"
	runCases(t, "megatron", []logCase{
		{name: "a NaN", log: training(coreLine, 1, 2) + nan, causes: []string{"not-finite tray-b gpu 1"}},
		{name: "a NaN, in an old release", log: "AssertionError: Rank 5: found NaN in local grad norm. Device: 1, node: tray-b\n", causes: []string{"not-finite tray-b gpu 1"}},
		{name: "a NaN everywhere", log: nan + swap(nan, "tray-b", "tray-c"), causes: []string{"not-finite"}},
	})
	assert.True(t, judge(t, "megatron", Want{}, nan).Seen, "a pod that prints no progress must be heard")
}
