package observer

import (
	"context"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
)

// SMI runs the nvidia-smi at a path. A call that outlasts its patience is a cause, and there is none after it.
// It does not wait for the killed process, which may be stuck in the driver for good.
func SMI(path string, env []string, patience plan.Seconds) witness.SMI {
	hang := cause.New(cause.GPUHung, "nvidia-smi did not answer within %s", patience).At(cause.Part{Kind: cause.GPU})
	var hung atomic.Bool
	return func(ctx context.Context, args ...string) ([]byte, error) {
		if hung.Load() {
			return nil, hang
		}
		ctx, kill := context.WithCancel(ctx)
		defer kill()
		cmd := exec.CommandContext(ctx, path, args...)
		cmd.Env, cmd.SysProcAttr = env, &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		var out []byte
		ended := make(chan error, 1)
		go func() {
			var err error
			out, err = cmd.CombinedOutput()
			ended <- err
		}()
		select {
		case err := <-ended:
			return out, err
		case <-time.After(patience.Duration()):
			hung.Store(true)
			return nil, hang
		}
	}
}
