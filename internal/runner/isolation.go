package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/isolate"
	"github.com/seatrial/seatrial/internal/text"
)

// isolateFailures looks for the culprits of each failed gang. The verdicts are already stored, and stay as they are.
func (a *attempt) isolateFailures(ctx context.Context, gangs []results.Gang, pods int) {
	if !a.work.Step.Clock.Isolate || ctx.Err() != nil || !slices.ContainsFunc(gangs, isolable) {
		return
	}
	removing, cancel := context.WithTimeout(ctx, a.work.Step.Clock.Headroom.Margin.Duration()/2)
	a.warn(a.work.Remove(removing))
	cancel()
	a.work.Logs = a.newCollector(&a.stored.Header, a.record.AttemptID, ".isolation", pods)
	var searches sync.WaitGroup
	for i := range gangs {
		if isolable(gangs[i]) {
			searches.Go(func() {
				s := a.newSearch(&gangs[i])
				s.run(&gangs[i], func(pairs []isolate.Pair) []results.Gang { return s.test(ctx, pairs) })
				a.say("%s", gangs[i].Isolation)
			})
		}
	}
	searches.Wait()
	a.warn(a.keepLogs(a.finishing, &a.stored.Header, a.record.AttemptID, "isolation", a.work.Logs, nil))
	a.warn(a.save(a.finishing))
}

// isolable reports whether a search could add anything. It cannot where the evidence convicts every node that it names.
func isolable(gang results.Gang) bool {
	convicted := gang.Causes.Where(func(c cause.Cause) bool { return c.Blame == cause.Hardware }).Nodes()
	direct := len(convicted) > 0 && len(convicted) == len(gang.Causes.Nodes())
	return gang.Verdict == results.Failed && len(gang.Nodes) > 1 && !direct
}

// search is the isolation of one gang, whose members are its racks if it spans several, and else its nodes.
type search struct {
	*attempt
	byRack  bool
	members []string
	nodesOf map[string][]string
	rounds  int
	// slack is the share by which a pair may be slower than its reference. At 0, speed is not compared.
	slack float64
	// best is the best value that a pair of each size has shown.
	best map[speedKey]float64
	// proven holds the pair in which a member passed.
	proven map[string]results.Gang
	// evidence is why a member's last pair was bad, unless that lay with its partner.
	evidence map[string]cause.List
	// named holds the causes of bad pairs that point at a node.
	named cause.List
	// victims are the nodes that another's fault has struck, in the gang or in a pair.
	victims []string
}

type speedKey struct {
	metric string
	nodes  int
}

func (a *attempt) newSearch(gang *results.Gang) *search {
	s := &search{attempt: a, nodesOf: map[string][]string{}, best: map[speedKey]float64{}, proven: map[string]results.Gang{}, evidence: map[string]cause.List{}}
	// A gang that did not fail for its speed gives no reason to be stricter than the run is.
	limits := a.stored.Header.Outline.Outliers
	if s.slack = limits.FailingShare(); gang.Causes.Has(cause.TooSlow) {
		s.slack = limits.Share()
	}
	s.byRack = slices.ContainsFunc(gang.Nodes, func(node string) bool { return a.work.RackOf[node] != a.work.RackOf[gang.Nodes[0]] })
	for _, node := range gang.Nodes {
		member := node
		if s.byRack {
			member = a.work.RackOf[node]
		}
		if s.nodesOf[member] = append(s.nodesOf[member], node); len(s.nodesOf[member]) == 1 {
			s.members = append(s.members, member)
		}
	}
	return s
}

// run adds to a gang's outcome what its pairs show.
func (s *search) run(gang *results.Gang, test func([]isolate.Pair) []results.Gang) {
	noun := "node"
	if s.byRack {
		noun = "rack"
	}
	if len(s.members) < isolate.Least {
		gang.Isolation = fmt.Sprintf("isolation is inconclusive: with %s, neither has a proven partner", text.Count(len(s.members), noun))
		return
	}
	s.victims = slices.Clone(gang.Victims)
	result := isolate.Search(s.members, func(pairs []isolate.Pair) []isolate.Outcome { return s.compare(pairs, s.spareVictims(test(pairs))) })

	var sentences []string
	for _, culprit := range result.Culprits {
		sentences = append(sentences, fmt.Sprintf("%s %s failed beside a proven partner: %s", noun, culprit, s.evidence[culprit]))
	}
	if len(result.Suspects) > 0 {
		sentences = append(sentences, fmt.Sprintf("isolation is inconclusive for %s: no test beside a proven partner was possible", text.Some(result.Suspects, 18)))
	}
	if len(sentences) == 0 {
		sentences = []string{fmt.Sprintf("isolation is inconclusive: the fault did not recur in pairs of %ss", noun)}
	}
	gang.Isolation = text.Line(strings.Join(sentences, "; "), 1000)
	s.accuse(gang, result)
}

// spareVictims holds against no victim that its GPUs still wait for their reset. A pair that shows no more than that went untested.
func (s *search) spareVictims(pairs []results.Gang) []results.Gang {
	for i := range pairs {
		pair := &pairs[i]
		rest := pair.Causes.Where(func(c cause.Cause) bool {
			aftermath := c.Code == cause.GPUNeedsReset || c.Code == cause.GPUNeedsReboot || c.Code == cause.FabricUnhealthy
			return !aftermath || !slices.Contains(s.victims, c.Node)
		})
		if len(rest) < len(pair.Causes) && !rest.Blames(cause.Hardware) {
			pair.Verdict = results.Error
		}
		pair.Causes, s.victims = rest, append(s.victims, pair.Victims...)
	}
	return pairs
}

// accuse gives each culprit its own causes. A suspect stays one unless it passed, and a culprit explains what it showed before.
func (s *search) accuse(gang *results.Gang, result isolate.Result) {
	explained := slices.ContainsFunc(result.Culprits, func(member string) bool { return !s.evidence[member].OnlySlow() })
	victim := func(node string) bool {
		_, passed := s.proven[node]
		return explained && passed
	}
	causes := slices.Clone(gang.Causes)
	for i, c := range causes {
		if c.Blame != cause.Hardware && victim(c.Node) {
			causes[i].Node = ""
		}
	}
	causes = causes.With(s.named.Where(func(c cause.Cause) bool { return c.Blame == cause.Hardware || !victim(c.Node) })...)
	suspects := slices.Concat(slices.DeleteFunc(slices.Clone(gang.Suspects), victim), causes.Nodes())
	for _, member := range slices.Concat(result.Culprits, result.Suspects) {
		switch {
		case s.evidence[member] == nil || len(s.proven) == 0:
			// A pair that could not be tested says nothing, and nor does a bad one while no other is good.
		case !s.byRack:
			causes, suspects = causes.With(s.evidence[member].On(member)...), append(suspects, member)
		case len(s.evidence[member].Nodes()) == 0:
			suspects = append(suspects, s.nodesOf[member]...)
		}
	}
	// A rack that fails between racks may owe that to a switch or a cable, so its nodes are only suspects.
	if s.byRack {
		gang.CulpritRacks = result.Culprits
	} else {
		gang.Culprits = result.Culprits
	}
	gang.Causes = oneCrashEach(causes)
	gang.Suspects = sets.List(sets.New(suspects...).Delete(gang.Culprits...))
}

// oneCrashEach keeps a node's first crash. Those of its pairs differ only in their ranks.
func oneCrashEach(causes cause.List) cause.List {
	crashed := sets.New[string]()
	return causes.Where(func(c cause.Cause) bool {
		if c.Code != cause.Crashed || c.Node == "" {
			return true
		}
		first := !crashed.Has(c.Node)
		crashed.Insert(c.Node)
		return first
	})
}

// test runs pairs side by side. The check's own expectations are for the whole gang, so a pair
// answers only to the catalog's floor for its size and to its peers.
func (s *search) test(ctx context.Context, pairs []isolate.Pair) []results.Gang {
	s.rounds++
	clock := s.work.Step.Clock
	startBy := time.Now().Add(clock.Startup.Duration())
	gangs := make([]results.Gang, len(pairs))
	var running sync.WaitGroup
	for i, pair := range pairs {
		running.Go(func() {
			round, _ := s.round(slices.Concat(s.nodesOf[pair[0]], s.nodesOf[pair[1]]), clock.Repeat+s.rounds, startBy, nil)
			for _, node := range round.Nodes {
				s.work.Logs.Text(node, fmt.Sprintf("[seatrial] isolation round %d: %s with %s", s.rounds, pair[0], pair[1]))
			}
			gangs[i] = s.work.RunGang(ctx, round)
			removing, cancel := context.WithTimeout(ctx, clock.Headroom.Margin.Duration()/2)
			defer cancel()
			if ctx.Err() == nil {
				s.warn(s.work.RemoveGang(removing, round))
			}
		})
	}
	running.Wait()
	return gangs
}

// compare measures against the best pair, since with several bad members the median pair may be bad too.
func (s *search) compare(pairs []isolate.Pair, gangs []results.Gang) []isolate.Outcome {
	check := s.work.Step.Summary
	speeds := sets.List(sets.KeySet(check.Compare).Insert(formats.Speeds(s.work.Step.Parser)...))
	for _, gang := range gangs {
		for _, metric := range speeds {
			key := speedKey{metric, len(gang.Nodes)}
			value, measured := gang.Metrics[metric]
			if best, begun := s.best[key]; measured && gang.Verdict == results.Passed && (!begun || results.BetterOf(check, metric).Lags(best, value, 0)) {
				s.best[key] = value
			}
		}
	}
	outcomes := make([]isolate.Outcome, len(pairs))
	for i, gang := range gangs {
		for _, metric := range speeds {
			value, measured := gang.Metrics[metric]
			reference, whose := s.best[speedKey{metric, len(gang.Nodes)}], "the best pair has"
			// A partner that only just passed must not drag a good suspect over the line.
			if before := s.proven[pairs[i][1]]; len(before.Nodes) == len(gang.Nodes) {
				reference, whose = before.Metrics[metric], "its partner had"
			}
			if measured && gang.Verdict == results.Passed && s.slack > 0 && results.BetterOf(check, metric).Lags(value, reference, s.slack) {
				gang.Judge(cause.New(cause.Outlier, "%s is %g, where %s %g", metric, value, whose, reference))
			}
		}
		switch gang.Verdict {
		case results.Passed:
			outcomes[i], s.proven[pairs[i][0]], s.proven[pairs[i][1]] = isolate.Good, gang, gang
		case results.Failed:
			outcomes[i] = s.weigh(pairs[i], gang.Causes)
		default:
			outcomes[i] = isolate.Unknown
		}
	}
	return outcomes
}

// weigh holds a bad pair's causes against the members that they do not point away from.
// If they point only at the second, which in the last round is the proven partner, the first is still untested.
func (s *search) weigh(pair isolate.Pair, causes cause.List) isolate.Outcome {
	named, outcome := causes.Nodes(), isolate.Unknown
	s.named = s.named.With(causes.Where(func(c cause.Cause) bool { return c.Node != "" })...)
	for i, member := range pair {
		ours := func(node string) bool { return slices.Contains(s.nodesOf[member], node) }
		if len(named) > 0 && !slices.ContainsFunc(named, ours) {
			continue
		}
		s.evidence[member] = causes.Where(func(c cause.Cause) bool { return c.Node == "" || ours(c.Node) })
		if i == 0 {
			outcome = isolate.Bad
		}
	}
	return outcome
}
