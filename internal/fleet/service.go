package fleet

// Service says whether a node can take work. Only a cordon and Seatrial's own taint count as keeping it off:
// a site's other taints may be on every GPU node, and tolerated by all GPU work.
type Service string

// The states of service.
const (
	InService   Service = "in service"
	Cordoned    Service = "cordoned"
	Quarantined Service = "quarantined"
)

// Service gives the node's state. One that is both cordoned and quarantined is the latter.
func (n *Node) Service() Service {
	switch {
	case n.Quarantined():
		return Quarantined
	case n.Cordoned:
		return Cordoned
	}
	return InService
}

// Out reports whether work is kept off the node.
func (s Service) Out() bool { return s == Cordoned || s == Quarantined }
