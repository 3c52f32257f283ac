package agent

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seatrial/seatrial/internal/agent/kernellog"
	"github.com/seatrial/seatrial/internal/agent/observer"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/counters"
	"github.com/seatrial/seatrial/internal/evidence/gpustate"
	"github.com/seatrial/seatrial/internal/evidence/kernel"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
)

const (
	// The kernel log is cheap to read, and a fatal event shows there first.
	kernelEvery = 5 * time.Second
	stateEvery  = 30 * time.Second

	kernelSocket = "kernel-log.sock"
	// envKernelLog names a file to follow in place of the kernel's log, so that a fault can be rehearsed.
	envKernelLog = "WITNESS_KERNEL_LOG"
	// smiPath is where container runtimes put nvidia-smi, whatever the image's PATH says.
	smiPath = "/usr/bin:/usr/local/nvidia/bin"
)

// startWitness returns once the node has been read, so that nothing from before the command is charged to it.
func (a *agent) startWitness(ctx context.Context) *observer.Observer {
	smi, ignoredPorts := a.smi(), strings.Fields(lookupEnv(a.pod.env, "SEATRIAL_IGNORE_PORTS"))
	var held atomic.Pointer[[]witness.GPU]
	held.Store(new([]witness.GPU))
	return observer.Start(ctx, observer.Listener{
		Line: func(line string) { a.out.note(MarkerWitness + line) },
		Record: func(record witness.Record) {
			held.Store(&record.Tray.GPUs)
			a.out.noteWhole(MarkerRecord + EncodeRecord(record))
		},
		Fault: func(c cause.Cause) { a.fail(Witnessed, c.Detail) },
	},
		observer.Watched{Name: witness.KernelLog, Source: kernel.NewSource(a.kernelLog(ctx), func() []witness.GPU { return *held.Load() }), Every: kernelEvery, IsLog: true},
		observer.Watched{Name: witness.GPUState, Source: gpustate.NewSource(smi, time.Now), Every: stateEvery},
		observer.Watched{Name: witness.NVLinkCounts, Source: counters.NVLink(smi), Every: stateEvery},
		observer.Watched{Name: witness.PortCounts, Source: counters.Ports(a.pod.sys, time.Now, ignoredPorts), Every: stateEvery},
		observer.Watched{Name: witness.PCIeCounts, Source: counters.PCIe(a.pod.sys, time.Now), Every: stateEvery},
	)
}

// finishWitness gives up on a reading only if the pod is about to be killed.
func (a *agent) finishWitness(lastMoment context.Context) *witness.Record {
	record := a.observer.Finish(lastMoment)
	if file := lookupEnv(a.pod.env, envKernelLog); file != "" {
		record.Notes = append([]string{"the witness read " + a.out.mask(file) + " in place of the kernel log"}, record.Notes...)
	}
	return &record
}

func (a *agent) kernelLog(ctx context.Context) kernellog.Next {
	next := func(context.Context) ([]string, error) {
		return nil, errors.New("reading it takes the capability SYSLOG, which the check's securityContext or the cluster's policy rules out")
	}
	// The reader serves its first caller, which must not be the command, even in a rehearsal.
	if a.Witness.KernelLog {
		next = kernellog.OfReader(ctx, filepath.Join(a.pod.dir, kernelSocket))
	}
	if file := lookupEnv(a.pod.env, envKernelLog); file != "" {
		return kernellog.OfFile(file)
	}
	return next
}

func (a *agent) smi() witness.SMI {
	path, err := lookPath("nvidia-smi", []string{"PATH=" + lookupEnv(a.pod.env, "PATH") + ":" + smiPath})
	if err != nil {
		return func(context.Context, ...string) ([]byte, error) {
			return nil, &exec.Error{Name: "nvidia-smi", Err: exec.ErrNotFound}
		}
	}
	return observer.SMI(path, a.pod.env, plan.SMIPatience)
}
