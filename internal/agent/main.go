package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/agent/kernellog"
)

// Main runs one of the commands of a workload pod, and returns its exit code.
func Main(command string, args []string) int {
	var code int
	var err error
	switch command {
	case CommandInstall:
		err = install(Binary)
	case CommandRsh:
		code, err = rsh(args)
	case CommandRank:
		code, err = rank()
	case CommandDriver:
		code = drive(args)
	case CommandKernelLog:
		readKernelLog()
	default:
		code, err = supervise()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, MarkerPrefix+err.Error())
		return max(code, 1)
	}
	return code
}

func supervise() (int, error) {
	var spec Spec
	if err := json.Unmarshal([]byte(os.Getenv(EnvSpec)), &spec); err != nil {
		return 0, fmt.Errorf("reading %s: %w", EnvSpec, err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	result := runPod(ctx, spec, ownPod{
		node: os.Getenv(EnvNode), leads: os.Getenv(EnvIndex) == "0", listen: fmt.Sprintf(":%d", Port),
		dir: filepath.Dir(Binary), keyDir: KeyDir, self: Binary, env: withCUDACompat(ctx, os.Environ()), stdout: os.Stdout,
		messagePath: corev1.TerminationMessagePathDefault, sys: "/sys",
	})
	err := os.WriteFile(corev1.TerminationMessagePathDefault, []byte(result.Encode(spec.ReportBytes)), 0o600)
	if result.First != nil || result.Own != nil {
		return 1, err
	}
	return 0, err
}

// readKernelLog lasts until its pod ends, whatever happens: a sidecar that exits is restarted, and can hold up the check's start.
func readKernelLog() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	go func() {
		if err := kernellog.Serve(ctx, filepath.Join(filepath.Dir(Binary), kernelSocket)); err != nil {
			fmt.Fprintln(os.Stderr, MarkerPrefix+err.Error())
		}
	}()
	<-ctx.Done()
}

// install copies the running binary to where a workload's own image can run it.
func install(target string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	source, err := os.Open(self)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
