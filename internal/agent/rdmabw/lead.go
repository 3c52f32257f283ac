package rdmabw

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/text"
)

// gang is what the first pod knows.
type gang struct {
	// trays is in the order of racks.
	trays []*tray
	racks [][]*tray
	rails int
	// floor is in percent of the line rate.
	floor float64
	// crossings are the flows of the rounds in which whole racks faced each other.
	crossings  []*flow
	obstacles  map[cause.Code]cause.Cause
	obstructed map[cause.Code][]*tray
}

// The directions of a NIC.
const (
	sending = iota
	receiving
)

// flow is one measurement, in one direction.
type flow struct {
	// ends holds the sender and the receiver.
	ends [2]*nic
	outcome
	// failedAt is the end whose error it is.
	failedAt *nic
}

func (f *flow) percent() float64 { return 100 * f.Gbps / f.ends[sending].lineGbps }

// ofLink lists the errors that a bad link can cause. Any other says nothing of the NICs.
var ofLink = []cause.Code{"", cause.NetworkError, cause.ToolFailed, cause.Hung, cause.EvidenceMissing, cause.PortDown, cause.NICFault}

func (f *flow) counts() bool { return slices.Contains(ofLink, f.Error.Code) }

// lead tests the gang, and begins no further retest after lastRetest.
func lead(ctx context.Context, members []Member, pods []obeyer, floor float64, lastRetest time.Time) error {
	g := &gang{floor: floor, obstacles: map[cause.Code]cause.Cause{}, obstructed: map[cause.Code][]*tray{}}
	for i, member := range members {
		g.trays = append(g.trays, &tray{Member: member, obey: pods[i]})
	}
	slices.SortFunc(g.trays, func(a, b *tray) int { return cmp.Or(cmp.Compare(a.Rack, b.Rack), cmp.Compare(a.Node, b.Node)) })
	g.racks = text.Stretches(g.trays, func(a, b *tray) bool { return a.Rack == b.Rack })
	if err := g.tell(ctx, func(*tray) *order { return &order{Survey: true} }, func(t *tray, a answer) { t.survey = a.Survey }); err != nil {
		return err
	}
	g.layOut()
	if err := g.measure(ctx, lastRetest); err != nil {
		return err
	}
	g.judge()
	return g.tell(ctx, func(t *tray) *order { return &order{Report: &t.report} }, nil)
}

func (g *gang) measure(ctx context.Context, lastRetest time.Time) error {
	for _, round := range g.ring() {
		if err := g.run(ctx, round); err != nil {
			return err
		}
		if len(g.racks) > 1 {
			g.crossings = append(g.crossings, round...)
		}
	}
	for i := 0; i < mostRetestRounds && time.Now().Before(lastRetest); i++ {
		if err := g.run(ctx, g.retests()); err != nil {
			return err
		}
	}
	if err := g.run(ctx, g.loopbacks()); err != nil || time.Now().After(lastRetest) {
		return err
	}
	return g.run(ctx, g.loopbacks())
}

// run makes all of a round's measurements at once. Each step waits for every pod, so no clocks need agree.
func (g *gang) run(ctx context.Context, round []*flow) error {
	servers, clients := map[*tray][]job{}, map[*tray][]job{}
	for _, f := range round {
		from, to := f.ends[sending], f.ends[receiving]
		servers[to.tray] = append(servers[to.tray], job{to.index, to.tray.Address, to.Server, from.String()})
		clients[from.tray] = append(clients[from.tray], job{from.index, to.tray.Address, to.Server, to.String()})
	}
	sent, served := map[*tray]answer{}, map[*tray]answer{}
	for _, step := range []struct {
		jobs    map[*tray][]job
		order   func([]job) order
		answers map[*tray]answer
	}{
		{servers, func(jobs []job) order { return order{Serve: jobs} }, served},
		{clients, func(jobs []job) order { return order{Send: jobs} }, sent},
		{servers, func([]job) order { return order{Stop: true} }, served},
	} {
		orderOf := func(t *tray) *order {
			if step.jobs[t] == nil {
				return nil
			}
			return new(step.order(step.jobs[t]))
		}
		if err := g.tell(ctx, orderOf, func(t *tray, a answer) { step.answers[t] = a }); err != nil {
			return err
		}
	}
	for _, f := range round {
		from, to := f.ends[sending], f.ends[receiving]
		f.outcome, f.failedAt = sent[from.tray].Outcomes[from.index], from
		// A client only sees that its server is gone.
		if server := (flow{outcome: served[to.tray].Outcomes[to.index]}); f.Error.Code != "" && server.Error.Code != "" && (f.Unanswered || f.counts() && !server.counts()) {
			f.Error, f.failedAt = server.Error, to
		}
		if from == to {
			from.loops = append(from.loops, f)
			continue
		}
		for direction, n := range f.ends {
			n.flows[direction] = append(n.flows[direction], f)
		}
	}
	return nil
}

// tell gives every tray its order, if it has one, and waits for all.
func (g *gang) tell(ctx context.Context, orderOf func(*tray) *order, take func(*tray, answer)) error {
	answers := make([]answer, len(g.trays))
	var all errgroup.Group
	for i, t := range g.trays {
		if o := orderOf(t); o != nil {
			all.Go(func() (err error) {
				answers[i], err = t.obey(ctx, *o)
				return err
			})
		}
	}
	if err := cmp.Or(all.Wait(), ctx.Err()); err != nil || take == nil {
		return err
	}
	for i, t := range g.trays {
		take(t, answers[i])
	}
	return nil
}

// onRail lists the NICs that some trays can test on a rail.
func onRail(trays []*tray, rail int) (nics []*nic) {
	for _, t := range trays {
		if n := t.nics[rail]; n != nil {
			nics = append(nics, n)
		}
	}
	return nics
}

func (g *gang) nics() (all []*nic) {
	for rail := range g.rails {
		all = append(all, onRail(g.trays, rail)...)
	}
	return all
}
