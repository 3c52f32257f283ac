package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/isolate"
	"github.com/seatrial/seatrial/internal/parse"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/words"
)

// isolateFailures looks for the culprits of each failed gang. The verdicts are already stored, and stay as they are.
func (a *attempt) isolateFailures(ctx context.Context, gangs []results.Gang, pods int) {
	isolable := func(gang results.Gang) bool { return gang.Verdict == results.Failed && len(gang.Nodes) > 1 }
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
				a.isolate(ctx, &gangs[i])
				a.say("%s", gangs[i].Isolation)
			})
		}
	}
	searches.Wait()
	a.warn(a.keepLogs(a.finishing, &a.stored.Header, a.record.AttemptID, "isolation", a.work.Logs, nil))
	a.warn(a.save(a.finishing))
}

// search is the isolation of one gang, whose members are its racks if it spans several, and else its nodes.
type search struct {
	*attempt
	nodesOf map[string][]string
	rounds  int
	// best is the highest speed that a pair of each size has shown.
	best map[speedKey]float64
	// proven holds the pair in which a member passed.
	proven map[string]results.Gang
	// evidence is why a member's last pair was bad.
	evidence map[string]string
}

type speedKey struct {
	metric string
	nodes  int
}

func (a *attempt) isolate(ctx context.Context, gang *results.Gang) {
	s := &search{attempt: a, nodesOf: map[string][]string{}, best: map[speedKey]float64{}, proven: map[string]results.Gang{}, evidence: map[string]string{}}
	byRack := slices.ContainsFunc(gang.Nodes, func(node string) bool { return a.work.RackOf[node] != a.work.RackOf[gang.Nodes[0]] })
	noun := "node"
	var members []string
	for _, node := range gang.Nodes {
		member := node
		if byRack {
			noun, member = "rack", a.work.RackOf[node]
		}
		if s.nodesOf[member] = append(s.nodesOf[member], node); len(s.nodesOf[member]) == 1 {
			members = append(members, member)
		}
	}
	if len(members) < isolate.Least {
		gang.Isolation = fmt.Sprintf("isolation is inconclusive: with %s, neither has a proven partner", words.Count(len(members), noun))
		return
	}
	result := isolate.Search(members, func(pairs []isolate.Pair) []isolate.Outcome { return s.test(ctx, pairs) })

	var sentences []string
	for _, culprit := range result.Culprits {
		sentences = append(sentences, fmt.Sprintf("%s %s failed beside a proven partner: %s", noun, culprit, s.evidence[culprit]))
	}
	if len(result.Suspects) > 0 {
		sentences = append(sentences, fmt.Sprintf("isolation is inconclusive for %s: no test beside a proven partner was possible", words.Some(result.Suspects, 18)))
	}
	if len(sentences) == 0 {
		sentences = []string{fmt.Sprintf("isolation is inconclusive: the fault did not recur in pairs of %ss", noun)}
	}
	gang.Isolation = words.Line(strings.Join(sentences, "; "), 1000)
	// A rack that fails between racks may owe that to a switch or a cable, so its nodes are only suspects.
	if byRack {
		result = isolate.Result{Suspects: slices.Concat(result.Culprits, result.Suspects)}
	}
	gang.Culprits, gang.Suspects = result.Culprits, nil
	for _, member := range result.Suspects {
		gang.Suspects = append(gang.Suspects, s.nodesOf[member]...)
	}
}

// test runs pairs side by side. The check's own expectations are for the whole gang, so a pair
// answers only to the catalog's floor for its size and to its peers.
func (s *search) test(ctx context.Context, pairs []isolate.Pair) []isolate.Outcome {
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
	return s.compare(pairs, gangs)
}

// compare measures against the best pair, since with several bad members the median pair may be bad too.
func (s *search) compare(pairs []isolate.Pair, gangs []results.Gang) []isolate.Outcome {
	speeds := parse.Speeds(s.work.Step.Parser)
	for _, gang := range gangs {
		for _, metric := range speeds {
			if key := (speedKey{metric, len(gang.Nodes)}); gang.Verdict == results.Passed {
				s.best[key] = max(s.best[key], gang.Metrics[metric])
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
			if measured && gang.Verdict == results.Passed && value < reference*(1-s.stored.Header.Outline.Outliers.Share()) {
				gang.Verdict, gang.Reason = results.Failed, fmt.Sprintf("%s is %g, where %s %g", metric, value, whose, reference)
			}
		}
		switch gang.Verdict {
		case results.Passed:
			outcomes[i], s.proven[pairs[i][0]], s.proven[pairs[i][1]] = isolate.Good, gang, gang
		case results.Failed:
			outcomes[i], s.evidence[pairs[i][0]] = isolate.Bad, gang.Reason
		default:
			outcomes[i] = isolate.Unknown
		}
	}
	return outcomes
}
