package agent

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/agent/observer"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
)

// settle lets a command end by itself, and say why, after the gang has heard of a fault.
const settle = 5 * time.Second

// ownPod is where an agent runs.
type ownPod struct {
	node  string
	leads bool
	// listen is the leader's address. dir is for the agent's own files, and self is its binary.
	listen, dir, keyDir, self string
	env                       []string
	stdout                    io.Writer
	// messagePath is the container's termination message, and sys is where sysfs is.
	messagePath, sys string
}

type agent struct {
	Spec
	pod  ownPod
	out  *output
	gang *gang
	// observer is nil without the witness.
	observer *observer.Observer
	// halt ends the command.
	halt context.CancelFunc
	ran  time.Duration

	mu     sync.Mutex
	result Result
}

// runPod does a pod's work. The context ends when the pod is told to stop.
func runPod(ctx context.Context, spec Spec, pod ownPod) Result {
	work, halt := context.WithCancel(context.WithoutCancel(ctx))
	defer halt()
	a := &agent{Spec: spec, pod: pod, halt: halt}
	a.gang = newGang(a)
	defer a.gang.close()

	var err error
	if a.out, err = newOutput(pod.stdout, secretsOf(pod.env, spec.MaskPaths)); err != nil {
		return Result{Own: &Fault{Cause: Unstarted, Node: pod.node, Detail: err.Error()}}
	}
	lastMoment, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	forget := context.AfterFunc(ctx, func() {
		a.fail(Stopped, "its pod was told to stop")
		halt()
		time.AfterFunc(spec.Clock.Headroom.Grace.Duration()*5/6, giveUp)
	})
	if spec.Witness != nil {
		a.observer = a.startWitness(work)
	}
	if err := a.work(work); err != nil && work.Err() == nil {
		a.fail(Unstarted, err.Error())
	}
	shown, lastLine := a.out.finish(spec.Clock.KillAfter().Duration() / 2)
	var record *witness.Record
	if a.observer != nil {
		record = a.finishWitness(lastMoment)
	}
	forget()

	a.mu.Lock()
	result := a.result
	a.mu.Unlock()
	a.out.note(MarkerEnd + result.Summary())
	result.Evidence, result.Witness, result.LastLine, result.Lines = shown, record, lastLine, a.out.count()
	result.Seconds = int(a.ran.Round(time.Second).Seconds())
	return result
}

// work returns an error if the command could not be started.
func (a *agent) work(ctx context.Context) error {
	parser, err := a.startParser()
	if err != nil {
		return err
	}
	if a.Launcher == plan.LauncherMPI {
		stop, err := a.serveLocal(ctx)
		if err != nil {
			return err
		}
		defer stop()
	}
	if err := a.gang.join(ctx); err != nil {
		return err
	}
	if err := a.checkCPUs(); err != nil {
		return err
	}

	// The budget starts only now, so that neither a slow pull nor a slow peer eats it.
	budget := a.startBudget()
	defer budget.Stop()
	began := time.Now()
	if a.onlyServesRanks() {
		a.gang.awaitLeader(ctx)
	} else if err := a.runCheck(ctx, parser); err != nil {
		return err
	}
	a.ran = time.Since(began)
	budget.Stop()
	if a.observer != nil {
		a.observer.End() // beside the workers' last readings, for which the leader waits
	}
	a.gang.leave(ctx)
	return nil
}

// onlyServesRanks holds in an MPI worker, which has no command of its own.
func (a *agent) onlyServesRanks() bool { return a.Launcher == plan.LauncherMPI && !a.pod.leads }

// startParser returns nil in a pod that parses nothing.
func (a *agent) startParser() (evidence.Parser, error) {
	if a.Parser == "" || a.onlyServesRanks() {
		return nil, nil
	}
	parser, err := formats.New(a.Parser, a.Want)
	if err != nil {
		return nil, err
	}
	a.out.parseWith(parser)
	if a.Want.LineRate != "" {
		a.out.show(rdma.PortLines(filepath.Join(a.pod.sys, "class/infiniband")))
	}
	return parser, nil
}

// startBudget fails and halts the work at its timeout, unless the timer is stopped first.
func (a *agent) startBudget() *time.Timer {
	budget := a.Clock.Timeout.Duration()
	if a.onlyServesRanks() {
		budget += a.Clock.KillAfter().Duration() // mpirun ends the ranks first, and flushes their output
	}
	return time.AfterFunc(budget, func() {
		a.out.note(MarkerTimeout)
		a.fail(TimedOut, TimeoutDetail(a.Clock))
		a.halt()
	})
}

// runCheck runs the command under its launcher, watched for a stall, and then verifies it.
func (a *agent) runCheck(ctx context.Context, parser evidence.Parser) error {
	command, err := a.launchCommand()
	if err = errors.Join(err, a.tellDriver()); err != nil {
		return err
	}
	running, ended := context.WithCancel(ctx)
	if stepper, steps := parser.(evidence.Stepper); steps && a.Stall.NextStep > 0 && a.seesProgress() {
		go a.watchSteps(running, stepper)
	}
	passed := a.run(ctx, command, "")
	ended()
	if passed && len(a.Verify) > 0 {
		a.run(ctx, a.Verify, "verify ")
	}
	return nil
}

// run reports whether the command exited 0 by itself.
func (a *agent) run(ctx context.Context, command []string, what string) bool {
	a.out.note(MarkerPrefix + "running " + what + strings.Join(command, " "))
	err := a.process(command).run(ctx)
	var exit *exitError
	switch {
	case ctx.Err() != nil:
		// Whoever halted it has recorded why. Its exit code, even 0, says nothing.
	case errors.As(err, &exit) && a.Contract == plan.ContractAICR:
		a.judgeValidator(exit)
	case errors.As(err, &exit) && a.out.excuse() != "":
		a.fail(Unstarted, a.out.excuse())
	case errors.As(err, &exit):
		a.own(Fault{Cause: Crashed, Detail: what + filepath.Base(command[0]) + " " + exit.Error(), ExitCode: exit.code()})
	case err != nil:
		a.fail(Unstarted, what+err.Error())
	default:
		return true
	}
	return false
}

func (a *agent) fail(why Cause, detail string) { a.own(Fault{Cause: why, Detail: detail}) }

// own records this pod's first fault and tells the gang.
func (a *agent) own(found Fault) {
	fault := &found
	fault.Node, fault.Detail = a.pod.node, a.out.mask(fault.Detail)
	a.mu.Lock()
	if a.result.Own == nil {
		a.result.Own = fault
	}
	a.mu.Unlock()
	a.hear(fault)
}

// hear takes a fault from any node. The first one stops the whole gang.
func (a *agent) hear(fault *Fault) {
	a.mu.Lock()
	isFirst := a.result.First == nil
	if isFirst {
		a.result.First = fault
	}
	a.mu.Unlock()
	if isFirst {
		a.gang.tell(message{Fault: fault})
		time.AfterFunc(settle, a.halt)
	}
}
