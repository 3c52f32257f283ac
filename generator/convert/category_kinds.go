package convert

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// categories gives each of CRE's entries the function that fills in its check.
var categories = map[string]func(*category){
	"communication/nccl-all-reduce":        (*category).collective,
	"communication/nccl-all-gather":        (*category).collective,
	"communication/nccl-alltoall":          (*category).collective,
	"communication/nccl-loopback":          (*category).nccl,
	"communication/nccl-loopback-nvswitch": (*category).nccl,
	"compute/cutlass-gemm":                 (*category).burn,
	"training/nemotron5-8b":                (*category).training,
	"training/nemotron5-56b":               (*category).training,
	"diagnostics/dcgm-level1":              (*category).dcgm,
	"diagnostics/dcgm-level2":              (*category).dcgm,
	"diagnostics/dcgm-level3":              (*category).dcgm,
	"diagnostics/dcgm-level4":              (*category).dcgm,
}

func (k *category) collective() {
	k.gang()
	k.nccl()
	if k.Isolate {
		k.With.Iterations, k.With.Cycles = cmp.Or(k.With.Iterations, plain(k.At, "5")), cmp.Or(k.With.Cycles, plain(k.At, "1"))
		k.Timeout = cmp.Or(k.Timeout, plain(k.At, "15m"))
	}
}

func (k *category) nccl() {
	k.With.MaxBytes = k.option("maxBytes")
	if k.Use != "nccl-loopback" { // whose counts CRE fixes
		k.With.Iterations, k.With.Cycles = k.option("numIterations"), k.option("numCycles")
	}
	k.network()
	k.expect("nccl")
}

func (k *category) gang() {
	scale := k.option("testScale")
	if textOf(scale) != "diagnose" {
		k.scale(&k.check, scale, k.option("nodesPerJob"))
		return
	}
	k.Scope, k.Isolate = string(plan.ScopeRack), true
	k.messages.Noticef(scale, "diagnose becomes a check in each rack and one across the fleet, both with isolation in pairs; "+
		"thresholds hold in the racks only, and there is no second pass with MNNVL off")
	k.note(k.option("minGroupSize"), "isolation always tests pairs, so this is left out")
}

func (k *category) dcgm() {
	level := strings.TrimPrefix(k.Use, "dcgm-level")
	k.Name, k.Use, k.With.Level = k.Use, "dcgm-diag", plain(k.At, level)
	k.expect("dcgm")
	k.messages.Noticef(k.At, "DCGM runs with its own default durations, against the host engine of the node under test, or one that the check starts")
	if host := k.option("dcgmHost"); host != nil {
		k.messages.Noticef(host, "only the port is kept, since another host's engine would test the wrong GPUs")
		if i := strings.LastIndex(host.Text, ":"); i > strings.LastIndex(host.Text, "]") {
			k.With.Port = plain(host, cmp.Or(host.Text[i+1:], "5555"))
		}
	}
}

func (k *category) burn() {
	const duration = "NVCRE_GEMM_DURATION_SECONDS"
	k.Use, k.With.Seconds = "gpu-burn", cmp.Or(k.Env.Get(duration), plain(k.At, "1800"))
	if k.Env = k.Env.Without(duration); k.Env != nil && len(k.Env.Fields) == 0 {
		k.Env = nil
	}
	k.expect("gpu-burn")
	k.messages.Noticef(k.At, "this becomes gpu-burn, which multiplies BF16 matrices, checks the results and compares each GPU with its peers; CRE's FP32 targets do not apply")
	k.note(k.option("gemmFloorTFLOPS"), "this floor is for FP32, which any GPU beats in BF16, so it is left out; set one with `expect: [minTFLOPS >= N]`")
	k.note(k.Image, "gpu-burn needs PyTorch, so it keeps its own image")
	k.Image = nil
}

func (k *category) training() {
	k.gang()
	k.Resources, k.With.SourceRepo = k.option("resources"), k.option("sourceRepo")
	k.network()
	k.expect("megatron")
	steps := k.option("maxSteps")
	switch count := read[int](k.converter, steps); {
	case count < 0:
		k.messages.Errorf(steps, "training that stops by the clock leaves no proof that it finished; give a number of steps")
	case count > 0:
		k.With.Steps, k.Timeout = steps, cmp.Or(k.Timeout, plain(steps, "24h"))
	}
	k.note(k.option("exitDurationMins"), "training is not ended early here: it must finish all its steps within its timeout")
	if stall := k.option("startupStallTimeoutSeconds"); stall != nil {
		k.FirstStepTimeout = plain(stall, strconv.Itoa(read[int](k.converter, stall))+"s")
	}
	if enable := k.option("enableCheckpoint"); read[bool](k.converter, enable) {
		k.checkpoint(enable)
	}
}

func (k *category) checkpoint(at *yamltree.Node) {
	k.With.CheckpointEvery = cmp.Or(k.option("saveInterval"), plain(at, "250"))
	k.mount(at, "checkpoints", "/checkpoints", "persistentVolumeClaim", mapping(at, "claimName", k.Use+"-pvc"))
	k.claim(at, k.Use+"-pvc", k.option("storageSize"), k.option("storageClassName"))
	for _, name := range []string{"saveRetainInterval", "saveTopK"} {
		k.note(k.option(name), "this is left out: every checkpoint is kept until the training has finished, and then removed")
	}
	// CRE restarts only from a checkpoint.
	if read[int](k.converter, k.With.CheckpointEvery) < cmp.Or(read[int](k.converter, k.With.Steps), 50) {
		count := k.option("maxRestarts")
		if read[int](k.converter, count) == 0 {
			count = plain(at, "3")
		}
		k.restarts(&k.Settings, count)
	}
}
