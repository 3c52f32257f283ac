package rdmabw

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
)

// order is one step of the first pod's. Exactly one field is set.
type order struct {
	Survey bool `json:",omitempty"`
	// Serve starts servers, and Stop ends them and tells how they fared. Send runs clients to their end.
	Serve, Send []job            `json:",omitempty"`
	Stop        bool             `json:",omitempty"`
	Report      *perftest.Report `json:",omitempty"`
}

// job is one end of a measurement.
type job struct {
	// NIC is a place in the pod's survey.
	NIC int
	// Address and Port are the server's.
	Address string
	Port    int
	Partner string
}

type answer struct {
	Survey survey `json:",omitzero"`
	// Outcomes are by NIC.
	Outcomes map[int]outcome `json:",omitempty"`
}

type outcome struct {
	Gbps  float64
	Error cause.Cause `json:",omitzero"`
	// Unanswered means that a client never reached its server.
	Unanswered bool `json:",omitempty"`
}

// obeyer is a pod as the first one sees it.
type obeyer func(context.Context, order) (answer, error)

// meeting is how long the pods may take to find each other. The agents have done so just before.
const meeting = time.Minute

// dialAll connects to every other pod, each of which must answer an order within patience.
func dialAll(ctx context.Context, own *worker, patience time.Duration) ([]obeyer, error) {
	pods := make([]obeyer, len(own.Members))
	pods[0] = func(ctx context.Context, o order) (answer, error) { return own.obey(ctx, o), nil }
	dialing, cancel := context.WithTimeout(ctx, meeting)
	defer cancel()
	var dials errgroup.Group
	for i, member := range own.Members[1:] {
		dials.Go(func() error {
			address := net.JoinHostPort(member.Address, strconv.Itoa(own.Port))
			for {
				conn, err := (&tls.Dialer{Config: own.TLS}).DialContext(dialing, "tcp", address)
				if err == nil {
					context.AfterFunc(ctx, func() { _ = conn.Close() })
					pods[i+1] = remote(member.Node, conn, patience)
					return nil
				}
				select {
				case <-dialing.Done():
					return fmt.Errorf("no word from %s at %s; allow TCP between the check's pods: %w", member.Node, address, err)
				case <-time.After(retry):
				}
			}
		})
	}
	return pods, dials.Wait()
}

func remote(node string, conn net.Conn, patience time.Duration) obeyer {
	out, in := json.NewEncoder(conn), json.NewDecoder(conn)
	return func(_ context.Context, o order) (a answer, err error) {
		_ = conn.SetDeadline(time.Now().Add(patience)) // a closed connection fails below
		if err = out.Encode(o); err == nil {
			err = in.Decode(&a)
		}
		if err != nil {
			return a, fmt.Errorf("lost contact with %s: %w", node, err)
		}
		return a, nil
	}
}

// follow obeys the first pod until it has sent the report.
func (w *worker) follow(ctx context.Context) error {
	conn, err := w.awaitLeader(ctx)
	if err != nil {
		return fmt.Errorf("no word from %s: %w", w.Members[0].Node, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for out, in := json.NewEncoder(conn), json.NewDecoder(conn); ; {
		var o order
		if err = in.Decode(&o); err == nil {
			err = out.Encode(w.obey(ctx, o))
		}
		switch {
		case err != nil:
			return fmt.Errorf("lost contact with %s: %w", w.Members[0].Node, err)
		case o.Report != nil:
			return nil
		}
	}
}

// awaitLeader hangs up on any caller that lacks the gang's key.
func (w *worker) awaitLeader(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*meeting)
	defer cancel()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(w.Members[w.Own].Address, strconv.Itoa(w.Port)))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		plain, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		conn := tls.Server(plain, w.TLS)
		greeting, done := context.WithTimeout(ctx, meeting/3)
		err = conn.HandshakeContext(greeting)
		done()
		if err == nil {
			return conn, nil
		}
		_ = conn.Close()
	}
}
