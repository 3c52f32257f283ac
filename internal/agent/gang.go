package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	redial      = 250 * time.Millisecond
	dialTimeout = 5 * time.Second
)

// gang is a star of authenticated links: the leader has one to each worker.
type gang struct {
	agent *agent
	// members is in rank order, with the leader first. It is set once the gang is whole.
	members []member
	// departed closes when every link has ended.
	departed chan struct{}

	mu    sync.Mutex
	links []*link
}

func newGang(a *agent) *gang { return &gang{agent: a, departed: make(chan struct{})} }

// join returns once every pod of the gang is running.
func (g *gang) join(ctx context.Context) error {
	a := g.agent
	if len(a.Nodes) < 2 {
		g.members = []member{{Node: a.pod.node, Address: "127.0.0.1"}}
		close(g.departed)
		return nil
	}
	config, err := mutualTLS(a.pod.keyDir)
	if err != nil {
		return err
	}
	// The runner's own clock began earlier, so it gives up first and has the scheduler's words.
	joining, cancel := context.WithTimeout(ctx, a.Clock.Startup.Duration())
	defer cancel()
	if a.pod.leads {
		err = g.gather(joining, config)
	} else {
		err = g.enlist(joining, config)
	}
	if err != nil {
		return fmt.Errorf("the gang did not form within its startupTimeout of %s: %w", a.Clock.Startup, err)
	}
	var readers sync.WaitGroup
	for _, peer := range g.peers() {
		readers.Go(func() { g.listen(ctx, peer) })
	}
	go func() {
		readers.Wait()
		close(g.departed)
	}()
	return nil
}

// gather is the leader's side of join, and enlist a worker's.
func (g *gang) gather(ctx context.Context, config *tls.Config) error {
	a := g.agent
	listener, err := (&net.ListenConfig{KeepAliveConfig: keepAlive}).Listen(ctx, "tcp", a.pod.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	arrivals := make(chan *link)
	go accept(listener, func(conn net.Conn) { greet(ctx, conn, config, arrivals) })

	// Rotating keeps the nodes of a rack next to each other, wherever the leader landed.
	at := max(0, slices.Index(a.Nodes, a.pod.node))
	workers := slices.Concat(a.Nodes[at+1:], a.Nodes[:at])
	arrived, err := awaitWorkers(ctx, workers, arrivals)
	if err != nil {
		return err
	}
	g.members = []member{{Node: a.pod.node, Address: hostOf(arrived[workers[0]].conn.LocalAddr())}}
	for _, node := range workers {
		g.members = append(g.members, member{Node: node, Address: arrived[node].address})
		g.add(arrived[node])
	}
	g.tell(message{Members: g.members})
	return nil
}

// greet passes on a caller that holds the gang's key and names its node, and hangs up on any other.
func greet(ctx context.Context, conn net.Conn, config *tls.Config, arrivals chan<- *link) {
	peer := newLink(tls.Server(conn, config))
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	if hello, err := peer.receive(); err == nil {
		_ = conn.SetReadDeadline(time.Time{})
		peer.node, peer.address = hello.Hello, hello.Address
		select {
		case arrivals <- peer:
			return
		case <-ctx.Done():
		}
	}
	_ = conn.Close()
}

// awaitWorkers returns the latest link from each of the workers, by node.
func awaitWorkers(ctx context.Context, workers []string, arrivals <-chan *link) (map[string]*link, error) {
	arrived := map[string]*link{}
	for len(arrived) < len(workers) {
		select {
		case peer := <-arrivals:
			if slices.Contains(workers, peer.node) {
				arrived[peer.node] = peer
			}
		case <-ctx.Done():
			missing := slices.DeleteFunc(slices.Clone(workers), func(node string) bool { return arrived[node] != nil })
			return nil, errors.New("no word from " + text.Some(missing, 5))
		}
	}
	return arrived, nil
}

func (g *gang) enlist(ctx context.Context, config *tls.Config) error {
	a := g.agent
	dialer := tls.Dialer{Config: config, NetDialer: &net.Dialer{Timeout: dialTimeout, KeepAliveConfig: keepAlive}}
	for {
		conn, err := dialer.DialContext(ctx, "tcp", a.Leader)
		if err == nil {
			leader := newLink(conn)
			leader.send(message{Hello: a.pod.node, Address: hostOf(conn.LocalAddr())})
			forget := context.AfterFunc(ctx, func() { _ = conn.Close() })
			var answer message
			if answer, err = leader.receive(); forget() && len(answer.Members) > 0 {
				g.members, leader.node = answer.Members, answer.Members[0].Node
				g.add(leader)
				return nil
			}
			_ = conn.Close()
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("no word from its first pod at %s: %w", a.Leader, err)
		case <-time.After(redial):
		}
	}
}

func accept(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go serve(conn)
	}
}

// listen serves one link until its peer says goodbye or is lost.
func (g *gang) listen(ctx context.Context, peer *link) {
	defer close(peer.exited)
	for {
		m, err := peer.receive()
		switch {
		case err != nil:
			g.agent.hear(&Fault{Cause: Lost, Node: peer.node, Detail: "the gang lost contact with it"})
			return
		case m.Bye:
			return
		case m.Fault != nil:
			g.agent.hear(m.Fault)
		case m.Lines != nil:
			g.agent.out.parseOnly(m.Lines)
		case m.Exited != nil:
			peer.exited <- *m.Exited
		case m.Exec != "" && !g.agent.pod.leads:
			go func() {
				code := g.agent.shell(ctx, m.Exec, m.Stdin)
				peer.send(message{Exited: &code})
			}()
		}
	}
}

func (g *gang) add(peer *link) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.links = append(g.links, peer)
}

func (g *gang) peers() []*link {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.links)
}

// tell sends to every peer at once, so that a dead one delays nobody.
func (g *gang) tell(m message) {
	var sends sync.WaitGroup
	for _, peer := range g.peers() {
		sends.Go(func() { peer.send(m) })
	}
	sends.Wait()
}

// awaitLeader keeps an MPI worker's pod alive for its ranks.
func (g *gang) awaitLeader(ctx context.Context) {
	select {
	case <-g.departed:
	case <-ctx.Done():
	}
}

// leave keeps the leader until the workers are done, since it relays their faults.
// MPI workers have no command of their own: they are told to go, and their last lines come before their goodbye.
func (g *gang) leave(ctx context.Context) {
	a := g.agent
	if !a.pod.leads {
		return
	}
	if a.Launcher == plan.LauncherMPI {
		g.tell(message{Bye: true})
	}
	select {
	case <-g.departed:
	case <-ctx.Done():
	case <-time.After((a.Clock.Timeout + a.Clock.KillAfter()).Duration()):
	}
}

func (g *gang) close() {
	g.tell(message{Bye: true})
	// Closing with unread data resets a connection, which could lose the goodbye.
	if len(g.peers()) > 0 {
		select {
		case <-g.departed:
		case <-time.After(time.Second):
		}
	}
	for _, peer := range g.peers() {
		_ = peer.conn.Close()
	}
}
