package nccl

import (
	"testing"

	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const (
	noProgram   = "sh: 1: foo: not found\n"
	oldDriver   = "tray-a: Test CUDA failure util.cu:5 'CUDA driver version is insufficient for CUDA runtime version'\n"
	noIMEX      = "tray-a:11:11 [0] mnnvl.cc:6 NCCL WARN MNNVL (cliqueSize 4) is available but not supported on this system.\n"
	victims     = "tray-a: Test NCCL failure common.cu:4 'remote process exited'\ntray-c: Test NCCL failure common.cu:4 'remote process exited'\n"
	ncclMidway  = ncclRanks + ncclHeader + ncclLastRow
	warnOnTrayB = "[2026-01-02 03:04:05] tray-b:11:40 [2] net_ib.cc:9 NCCL WARN "
)

func TestSetUpNeverHidesAFault(t *testing.T) {
	cuda := func(message string) string { return "tray-b: Test CUDA failure common.cu:9 '" + message + "'\n" }
	parsertest.RunCases(t, Format, []parsertest.Case{
		{Name: "fabric not up", Log: ncclRanks + noIMEX + cuda("system not yet initialized"), Causes: []string{"nvlink-fault tray-b"}},
		{Name: "ECC", Log: oldDriver + cuda("uncorrectable ECC error encountered"), Causes: []string{"gpu-fault tray-b"}},
		{Name: "off the bus", Log: noProgram + "NVRM: GPU has fallen off the bus.\n", Causes: []string{"gpu-fault"}},
		{Name: "a crash", Log: ncclRanks + noIMEX + cuda("unspecified launch failure"), Causes: []string{"tool-failed"}},
		{Name: "no device", Log: noProgram + cuda("no CUDA-capable device is detected"), Causes: []string{"gpu-unusable tray-b", "tool-failed"}},
		{Name: "a dead link under MPI_Init", Causes: []string{"network-error"},
			Log: "ib_mlx5_log.c:1 Transport retry count exceeded on mlx5_0:1/IB\n*** An error occurred in MPI_Init\n"},
		{Name: "noise, then a hang", Log: noProgram + ncclRanks + noProgram, Causes: []string{"evidence-missing"}},
		{Name: "noise, then a hang in NCCL's start", Log: noProgram + "a:1:1 [0] NCCL INFO NET/Plugin: libnccl-net.so: not found\n", Causes: []string{"evidence-missing"}},
		{Name: "after a measurement", Log: ncclMidway + noIMEX + victims, Causes: []string{"tool-failed", "evidence-missing"}},
		{Name: "noise in a pass", Log: noProgram + noIMEX + "WARNING: CUDA Forward Compatibility mode ENABLED.\n" + ncclLog},
	})
}

func TestCulpritsAreNamedAndVictimsAreNot(t *testing.T) {
	nic := func(warning string) string { return ncclMidway + victims + warnOnTrayB + warning + "\n" + victims }
	retries := "NET/IB: Got completion from peer 192.0.2.1<4> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=0 vendor_err=129 hca mlx5_3"
	parsertest.RunCases(t, Format, []parsertest.Case{
		{Name: "a port", Log: nic("NET/IB : mlx5_2:1 Got async error event: port error"), Causes: []string{"nic-fault tray-b nic mlx5_2"}},
		{Name: "a port, in an old release", Log: nic("NET/IB : Got async event : port error"), Causes: []string{"nic-fault tray-b"}},
		{Name: "a port, in a run that finishes", Log: warnOnTrayB + "NET/IB : ibp3s0:1 Got async event : port error\n" + ncclLog, Causes: []string{"nic-fault tray-b nic ibp3s0"}},
		{Name: "a device", Log: nic("NET/IB : mlx5_2:1 async fatal event: local catastrophic error"), Causes: []string{"nic-fault tray-b nic mlx5_2"}},
		{Name: "a harmless event", Log: warnOnTrayB + "NET/IB : mlx5_2:1 Got async event : client reregistration\n" + ncclLog, Note: "on tray-b: NET/IB : mlx5_2"},
		{Name: "a local error", Log: nic(parsertest.Swap(retries, "RETRY_EXC_ERR(12)", "LOC_PROT_ERR(4)")), Causes: []string{"network-error tray-b nic mlx5_3", "tool-failed"}},
		{Name: "retries could be either end", Log: nic(retries), Problem: "seen by mlx5_3 of tray-b", Causes: []string{"network-error", "tool-failed"}},
		{Name: "retries toward a dead port", Causes: []string{"nic-fault tray-d nic mlx5_0"},
			Log: nic(retries) + "tray-d:1:2 [0] ib.cc:9 NCCL WARN NET/IB : mlx5_0:1 Got async event : port error\n"},
		{Name: "NVLink errors reach every peer", Log: nic("Cuda failure 220 'uncorrectable NVLink error detected during the execution'"), Causes: []string{"nvlink-fault"}},
		{Name: "a lost daemon", Causes: []string{"daemon-lost tray-b"}, Log: ncclMidway + "PRTE has lost communication with a remote daemon.\n" +
			"  HNP daemon   : [prterun-a-1@0,0] on node tray-a\n  Remote daemon: [prterun-a-1@0,1] on node tray-b\n"},
		{Name: "a host under a pod's prefix", Log: parsertest.Prefixed("run-x7k2p: ", "tray-02: Test CUDA failure a.cu:1 'uncorrectable ECC error encountered'"), Causes: []string{"gpu-fault tray-02"}},
	})

}
