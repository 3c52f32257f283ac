package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// rankDrain is how long a rank's output may stay open after its end, as when it has left a child behind.
const rankDrain = 5 * time.Second

// rank runs one MPI rank, and returns its exit code. It tells the agent of a failure before mpirun
// can take the other ranks down, which is how a crash is pinned on a node.
//
// The rank's output goes to its own pod's agent, a whole line at a time. mpirun would forward it
// in pieces, which lands one rank's half line in the middle of another's table.
func rank() (int, error) {
	local, err := dialAgent()
	if err != nil {
		return exitUnreachable, err
	}
	defer local.conn.Close()
	local.send(message{})
	answer, err := local.receive()
	if len(answer.Command) == 0 {
		return exitUnreachable, errors.Join(errors.New("the agent gave no command"), err)
	}
	// mpirun signals the whole process group, so the rank needs nothing passed on.
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGTERM, syscall.SIGINT)

	name := "rank " + cmp.Or(os.Getenv("OMPI_COMM_WORLD_RANK"), "?")
	var exit *exitError
	var fault *Fault
	code := 0
	switch err := relay(answer.Command, answer.Secrets, func(line []byte) { local.send(message{Lines: [][]byte{bytes.TrimSuffix(line, []byte("\r"))}}) }); {
	case errors.As(err, &exit):
		fault, code = &Fault{Cause: Crashed, Detail: name + " " + exit.Error(), ExitCode: exit.code()}, exit.code()
	case err != nil:
		fault, code = &Fault{Cause: Unstarted, Detail: fmt.Sprintf("%s could not start: %v", name, err)}, exitUnreachable
	}
	if len(ended) > 0 {
		fault = nil
	}
	// The agent hangs up once it has taken in everything before the goodbye.
	local.send(message{Fault: fault, Bye: true})
	_, _ = local.receive()
	return code, nil
}

// relay runs a command with a terminal for its output, as mpirun would, so that C programs flush each line.
func relay(command []string, secrets secrets, line func([]byte)) error {
	stdout, terminal, err := pty.Open()
	if err != nil {
		return fmt.Errorf("opening a terminal: %w", err)
	}
	defer stdout.Close()
	stderr, pipe, err := os.Pipe()
	if err != nil {
		return errors.Join(err, terminal.Close())
	}
	defer stderr.Close()
	var readers sync.WaitGroup
	for _, output := range []io.Reader{stdout, stderr} {
		readers.Go(func() { secrets.eachLine(output, line) })
	}
	cmd := exec.CommandContext(context.Background(), command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, terminal, pipe
	err = asExitError(cmd.Run())
	_, _ = terminal.Close(), pipe.Close()
	waitAtMost(&readers, rankDrain)
	return err
}

func waitAtMost(group *sync.WaitGroup, patience time.Duration) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
}
