package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// process is one command, in a process group of its own.
type process struct {
	command   []string
	env       []string
	stdin     io.Reader
	out       *output
	killAfter time.Duration
}

func (a *agent) process(command []string) process {
	return process{command: command, env: a.commandEnv(), out: a.out, killAfter: a.Clock.KillAfter().Duration()}
}

// exitError is a command that ran and did not exit 0.
type exitError struct{ status syscall.WaitStatus }

func (e *exitError) Error() string {
	if e.status.Signaled() {
		return fmt.Sprintf("was killed by signal %d (%s)", e.status.Signal(), e.status.Signal())
	}
	return fmt.Sprintf("ended with exit code %d", e.status.ExitStatus())
}

// code is the exit code that a shell would give.
func (e *exitError) code() int {
	if e.status.Signaled() {
		return 128 + int(e.status.Signal())
	}
	return e.status.ExitStatus()
}

func asExitError(err error) error {
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok {
			return &exitError{status}
		}
	}
	return err
}

// run sends SIGTERM when the context ends, and SIGKILL killAfter later. It does not wait
// for a killed process, which may be stuck in a GPU driver for good.
func (p process) run(ctx context.Context) error {
	path, err := lookPath(p.command[0], p.env)
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{
		Path: path, Args: p.command, Env: p.env, Stdin: p.stdin, Stdout: p.out.stdout, Stderr: p.out.stderr,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("could not start %s: %w", p.command[0], err)
	}
	signal := func(sig syscall.Signal) { _ = syscall.Kill(-cmd.Process.Pid, sig) } // the group may be gone
	p.out.onFinish(func() { signal(syscall.SIGKILL) })
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		return asExitError(err)
	case <-ctx.Done():
	}
	signal(syscall.SIGTERM)
	select {
	case <-ended:
	case <-time.After(p.killAfter):
		signal(syscall.SIGKILL)
	}
	return ctx.Err()
}

// lookPath searches the command's PATH, which searchPaths may have made longer than the agent's own.
func lookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(lookupEnv(env, "PATH")) {
		if path, err := exec.LookPath(dir + string(os.PathSeparator) + name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("could not start %s: the image has no such program on its PATH", name)
}

func lookupEnv(env []string, name string) (value string) {
	for _, variable := range env {
		if rest, found := strings.CutPrefix(variable, name+"="); found {
			value = rest
		}
	}
	return value
}
