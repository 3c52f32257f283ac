package agent

import (
	"encoding/json"
	"net"
	"sync"
	"time"
)

// message is what agents say to each other, and what the rsh and rank helpers say to their own agent.
type message struct {
	// Hello names a worker's node, with its Address. Members, in rank order, answers it once the gang is whole.
	Hello   string   `json:"hello,omitempty"`
	Address string   `json:"address,omitempty"`
	Members []member `json:"members,omitempty"`
	// Exec is a shell command for the pod at Host, and Stdin its input; Exited answers it.
	Exec   string `json:"exec,omitempty"`
	Host   string `json:"host,omitempty"`
	Stdin  []byte `json:"stdin,omitempty"`
	Exited *int   `json:"exited,omitempty"`
	// Lines are a rank's output.
	Lines [][]byte `json:"lines,omitempty"`
	// Command and Secrets answer a rank that asks what to run. They never leave its pod.
	Command []string `json:"command,omitempty"`
	Secrets secrets  `json:"secrets,omitempty"`
	Fault   *Fault   `json:"fault,omitempty"`
	// Bye says that the sender's work is over, so that its going is no loss.
	Bye bool `json:"bye,omitempty"`
}

type member struct {
	Node    string `json:"node"`
	Address string `json:"address"`
}

// keepAlive notices a peer that lost power in half a minute. The kernel answers, so a busy node is not taken for dead.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 5 * time.Second, Count: 4}

const sendTimeout = 30 * time.Second

// link is one connection.
type link struct {
	conn    net.Conn
	decoder *json.Decoder
	sending sync.Mutex
	// node is at the other end, and exited takes its answer to an Exec.
	// address is what the worker calls itself, since behind a mesh's sidecar every caller comes from 127.0.0.6.
	node, address string
	exited        chan int
}

func newLink(conn net.Conn) *link {
	return &link{conn: conn, decoder: json.NewDecoder(conn), exited: make(chan int, 1)}
}

// send needs no result: a broken link shows itself to the reader. One that lost part of a message is closed.
func (l *link) send(m message) {
	l.sending.Lock()
	defer l.sending.Unlock()
	_ = l.conn.SetWriteDeadline(time.Now().Add(sendTimeout))
	if json.NewEncoder(l.conn).Encode(m) != nil {
		_ = l.conn.Close()
	}
}

func (l *link) receive() (m message, err error) {
	err = l.decoder.Decode(&m)
	return m, err
}

func hostOf(address net.Addr) string {
	host, _, _ := net.SplitHostPort(address.String())
	return host
}
