package kernellog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// patience is how long the reader may take to start or to answer.
const patience = 20 * time.Second

// answer is what the reader says to each byte that the agent sends.
type answer struct {
	Lines []string `json:"lines,omitempty"`
	Error string   `json:"error,omitempty"`
}

// Serve reads the kernel's log for one caller, which is the agent. The socket is gone before the check's command starts.
func Serve(ctx context.Context, socket string) error { return serve(ctx, socket, follow(ring())) }

func serve(ctx context.Context, socket string, next Next) error {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	// The agent runs as whichever user the check's image has.
	if err := os.Chmod(socket, 0o666); err != nil {
		return errors.Join(err, listener.Close())
	}
	conn, err := listener.Accept()
	if err := errors.Join(err, listener.Close()); err != nil {
		return err
	}
	defer conn.Close()
	for {
		if n, _ := conn.Read(make([]byte, 1)); n == 0 {
			return nil // the agent has ended
		}
		lines, err := next(ctx)
		said := answer{Lines: lines}
		if err != nil {
			said.Error = err.Error()
		}
		if err := json.NewEncoder(conn).Encode(said); err != nil {
			return err
		}
	}
}

// OfReader asks the container that runs Serve.
func OfReader(ctx context.Context, socket string) Next {
	var conn net.Conn
	var lost error
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		conn, lost = (&net.Dialer{}).DialContext(ctx, "unix", socket)
		return lost == nil, nil
	})
	answers := json.NewDecoder(conn)
	return func(context.Context) ([]string, error) {
		var said answer
		if lost == nil {
			_ = conn.SetDeadline(time.Now().Add(patience))
			_, err := conn.Write([]byte{'?'})
			lost = errors.Join(err, answers.Decode(&said))
		}
		switch {
		case lost != nil:
			return nil, fmt.Errorf("its reader does not answer: %w", lost)
		case said.Error != "":
			return said.Lines, errors.New(said.Error)
		}
		return said.Lines, nil
	}
}
