package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// envSocket tells the rsh and rank helpers where their own pod's agent listens.
const envSocket = "SEATRIAL_AGENT_SOCKET"

// exitUnreachable is what ssh returns when it cannot run a command.
const exitUnreachable = 255

func (a *agent) socket() string { return filepath.Join(a.pod.dir, "agent.sock") }

// serveLocal answers the helpers that mpirun starts in this pod.
func (a *agent) serveLocal(ctx context.Context) (stop func(), err error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "unix", a.socket())
	if err != nil {
		return nil, fmt.Errorf("opening the agent's socket: %w", err)
	}
	go accept(listener, func(conn net.Conn) {
		defer conn.Close()
		helper := newLink(conn)
		request, err := helper.receive()
		switch {
		case err != nil:
		case request.Exec != "":
			code := a.gang.exec(request)
			helper.send(message{Exited: &code})
		default:
			a.serveRank(ctx, helper)
		}
	})
	return func() { _ = listener.Close() }, nil
}

// serveRank logs a rank's output in its own pod, and passes it to the leader, which parses for the whole gang.
func (a *agent) serveRank(ctx context.Context, rank *link) {
	// Sent this way the arguments never meet mpirun, which would split them at a lone ":".
	rank.send(message{Command: a.Command, Secrets: a.out.secrets})
	for {
		m, err := rank.receive()
		for _, line := range m.Lines {
			a.out.line(line)
		}
		if len(m.Lines) > 0 && !a.pod.leads && a.Parser != "" {
			a.gang.tell(message{Lines: m.Lines})
		}
		// Ranks that die because the agent is ending them are no news.
		if m.Fault != nil && ctx.Err() == nil {
			a.own(*m.Fault)
		}
		if err != nil || m.Bye {
			return
		}
	}
}

// exec runs a command in the worker at an address, and returns its exit code.
func (g *gang) exec(request message) int {
	for _, peer := range g.peers() {
		if peer.address == request.Host {
			peer.send(request)
			if code, answered := <-peer.exited; answered {
				return code
			}
		}
	}
	return exitUnreachable
}

// shell runs the command by which mpirun starts its daemon.
func (a *agent) shell(ctx context.Context, command string, stdin []byte) int {
	shell := a.process([]string{"/bin/sh", "-c", command})
	if len(stdin) > 0 {
		shell.stdin = bytes.NewReader(stdin)
	}
	err := shell.run(ctx)
	var exit *exitError
	switch {
	case errors.As(err, &exit):
		return exit.code()
	case err != nil && ctx.Err() == nil:
		a.fail(Unstarted, "the mpi launcher needs /bin/sh in the image: "+err.Error())
		return exitUnreachable
	}
	return 0
}

func dialAgent() (*link, error) {
	conn, err := (&net.Dialer{}).DialContext(context.Background(), "unix", os.Getenv(envSocket))
	if err != nil {
		return nil, fmt.Errorf("reaching the agent: %w", err)
	}
	return newLink(conn), nil
}

// rsh stands in for ssh under mpirun: its arguments are a host and a command. It returns an exit code.
func rsh(args []string) (int, error) {
	if len(args) < 2 {
		return exitUnreachable, errors.New("rsh takes a host and a command")
	}
	local, err := dialAgent()
	if err != nil {
		return exitUnreachable, err
	}
	defer local.conn.Close()
	local.send(message{Host: args[0], Exec: strings.Join(args[1:], " "), Stdin: offered(os.Stdin)})
	answer, err := local.receive()
	if answer.Exited == nil {
		return exitUnreachable, err
	}
	return *answer.Exited, nil
}

// offered is what a launcher has put on its agent's input, such as a key for its daemon. It does not wait long for an end that may never come.
func offered(input io.Reader) []byte {
	reader, writer := io.Pipe()
	go func() {
		_, err := io.Copy(writer, input)
		writer.CloseWithError(err)
	}()
	defer time.AfterFunc(time.Second, func() { writer.CloseWithError(io.EOF) }).Stop()
	data, _ := io.ReadAll(io.LimitReader(reader, 64<<10)) // without its input, the daemon says what it lacks
	return data
}
