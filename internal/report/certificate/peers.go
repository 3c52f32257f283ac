package certificate

import (
	"fmt"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
)

type measure = history.Measure

func (o outcome) measures() (measures []*measure) {
	for _, of := range o.subjects() {
		for _, m := range o.run.measures[of] {
			// A gang and its remainder may have the same first node.
			if of.parts || m.GangNodes == len(o.finding.Members()) {
				measures = append(measures, m)
			}
		}
	}
	return measures
}

func (j *join) everyTray() []*tray { return append([]*tray{j.cluster}, j.trays...) }

// counted lists the measures of the passes that count, each once.
func (j *join) counted() (measures []*measure, values []measure) {
	seen := map[*measure]bool{}
	for _, t := range j.everyTray() {
		for _, o := range t.passes {
			for _, m := range o.measures() {
				if !seen[m] {
					seen[m], measures, values = true, append(measures, m), append(values, *m)
				}
			}
		}
	}
	return measures, values
}

// comparePeers holds the passes of all the runs against one another, by the acceptance run's tolerance. A tray that is retested alone has no peers in its own run.
func (j *join) comparePeers() {
	limits, tooSlow := j.outline.Outliers, map[*measure]bool{}
	measures, values := j.counted()
	for i, median := range history.PeerMedians(values) {
		m := measures[i]
		j.peers[m] = &Peers{Median: history.Round(median), Slow: m.Better().Lags(m.Value, median, m.Tolerance(limits.Share()))}
		if share := m.FailingShare(limits); share > 0 {
			j.peers[m].Limit, tooSlow[m] = new(history.Round(m.Better().Limit(median, share))), m.Better().Lags(m.Value, median, share)
		}
	}
	for _, t := range j.trays {
		for _, o := range t.passes {
			for _, m := range o.measures() {
				if tooSlow[m] {
					t.gaps = append(t.gaps, gap{check: m.Check, repair: true, why: fmt.Sprintf("%s was %g in run %s, %s the limit of %g that its peers in these runs set",
						m.Metric, history.Round(m.Value), o.run.Name, m.WorseSide(), *j.peers[m].Limit)})
					break
				}
			}
		}
	}
}

// holdVotes repeats each rack's votes on versions and on computed results, in which a tray that is retested alone is unanimous.
func (j *join) holdVotes() {
	for _, trays := range j.racks {
		for _, check := range j.outline.Checks {
			vote(trays, check.Name)
		}
	}
}

func vote(rack []*tray, check string) {
	var voters []*tray
	var ballots []results.Ballot
	var facts []string
	poll, answers := evidence.Poll{}, map[*tray][]evidence.Answer{}
	for _, t := range rack {
		for _, o := range t.passes {
			if o.finding.Step != check {
				continue
			}
			// A gang of several has voted among themselves, and keeps the facts of only one.
			if o.finding.Alone() {
				voters, ballots, facts = append(voters, t), append(ballots, results.Ballot{Facts: o.finding.Facts}), o.attempt().SameInRack
			}
			for _, answer := range o.finding.Answers {
				if answer.Node == o.Name {
					poll.Add(answer)
					answers[t] = append(answers[t], answer)
				}
			}
		}
	}
	for i, dissent := range results.Vote(ballots, facts) {
		if len(dissent) > 0 {
			voters[i].gaps = append(voters[i].gaps, gap{check: check, why: dissent.String(), withRack: true})
		}
	}
	for _, t := range rack {
		for _, answer := range answers[t] {
			if c, dissents := poll.Dissent(answer, "rack"); dissents {
				t.gaps = append(t.gaps, gap{check: check, why: c.Detail, repair: true, withRack: true})
				break
			}
		}
	}
}
