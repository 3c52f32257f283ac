package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// A report shows a few logs of each failure, so that it stays small enough to open.
const (
	mostFailuresWithLogs = 100
	mostLogsOfFailure    = 4
	mostBlamedWithLogs   = 6
	mostLogsOfLead       = 3
	// mostBytesSearched bounds the time that goes into the logs of nodes that nothing points at.
	mostBytesSearched = 32 << 20
)

// Excerpts keeps, of the logs that it is offered, the few that best show each failure and error.
type Excerpts struct {
	report   *Report
	failures map[results.AttemptID][]int
	index    map[findingKey]int
	broken   map[int][]string
	kept     map[int][]Excerpt
	searched int
}

// findingKey tells a finding from the others, and stays the same when others are merged into it.
type findingKey struct {
	role            plan.Role
	step, firstNode string
}

func keyOf(f verdict.Finding) findingKey {
	return findingKey{f.Role, f.Step, strings.Join(f.Nodes[:min(len(f.Nodes), 1)], "")}
}

// NewExcerpts starts with none.
func NewExcerpts(r *Report) *Excerpts {
	e := &Excerpts{report: r, failures: map[results.AttemptID][]int{}, index: map[findingKey]int{}, broken: map[int][]string{}, kept: map[int][]Excerpt{}}
	// A fault that many gangs met must not crowd out the others.
	var failures, errors, repeats []int
	distinct := maps.Collect(r.Distinct())
	for i, f := range r.Findings {
		switch _, first := distinct[i]; {
		case f.Verdict == results.Failed, f.Causes.Has(cause.Outlier):
			failures = append(failures, i)
		case !first:
			repeats = append(repeats, i)
		case f.Verdict == results.Error:
			errors = append(errors, i)
		}
	}
	wanted := slices.Concat(failures, errors, repeats)
	for _, i := range wanted[:min(len(wanted), mostFailuresWithLogs)] {
		f := r.Findings[i]
		e.failures[attemptID(f)] = append(e.failures[attemptID(f)], i)
		e.index[keyOf(f)], e.broken[i] = i, r.brokenMetrics(f)
	}
	return e
}

// brokenMetrics names those that missed a limit, or lag their peers'.
func (r *Report) brokenMetrics(f verdict.Finding) []string {
	names := expect.Broken(f.Limits, f.Metrics, len(f.Members()))
	for _, o := range r.Outliers {
		if o.Check == f.Step && o.Rack == f.Rack && f.Causes.Has(cause.Outlier) && (o.Node == "" || slices.Contains(f.Nodes, o.Node)) {
			names = append(names, o.Metric)
		}
	}
	return names
}

func attemptID(f verdict.Finding) results.AttemptID {
	return results.AttemptID{Step: f.Step, Lane: f.Lane, Number: f.Attempt}
}

// Offer keeps an excerpt of a log if it is among the best so far.
func (e *Excerpts) Offer(log store.Log) {
	for _, at := range e.failures[log.AttemptID] {
		f := &e.report.Findings[at]
		rank, causes := rankOfLog(f, log), f.Causes
		if rank == unrelated {
			continue
		}
		if rank == ofOtherMember {
			if e.searched += len(log.Text); e.searched > mostBytesSearched {
				causes = nil
			}
		}
		excerpt := excerptOf(log, causes, e.broken[at])
		if excerpt.rank = rank; excerpt.Lines == nil {
			continue
		}
		kept := append(slices.Clip(e.kept[at]), excerpt)
		slices.SortStableFunc(kept, bestFirst)
		// Each further node that is blamed has room for its own output and its witness's.
		room := mostLogsOfFailure + 2*(min(max(len(f.Causes.Nodes()), len(f.Culprits), 1), mostBlamedWithLogs)-1)
		e.kept[at] = kept[:min(len(kept), room)]
	}
}

func bestFirst(a, b Excerpt) int {
	// Every member of a gang may print the same error, which must not crowd out the blamed node's own log.
	order := func(e Excerpt) logRank {
		switch {
		case e.Cites && e.rank < ofOtherMember:
			return e.rank - unrelated
		case e.Cites:
			return ofBlamedNode
		}
		return e.rank
	}
	return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(a.rank, b.rank), cmp.Compare(a.Title, b.Title))
}

func isWitnessLog(log store.Log) bool { return strings.HasSuffix(log.Source, witness.LogSuffix) }

// logRank says how well a log shows a failure, the best first.
type logRank int

const (
	ofBlamedWitness logRank = iota
	ofBlamedNode
	ofLauncher
	ofWholeAttempt
	ofOtherMember
	unrelated
)

func rankOfLog(f *verdict.Finding, log store.Log) logRank {
	node := log.Node()
	blamed := slices.Contains(f.Culprits, node) || slices.Contains(f.Suspects, node) || node != "" && f.Causes.About(node) != nil
	switch {
	case blamed && isWitnessLog(log):
		return ofBlamedWitness
	case blamed:
		return ofBlamedNode
	case len(f.Nodes) > 0 && f.Members()[0] == node:
		return ofLauncher
	case node == "", len(f.Nodes) == 0:
		return ofWholeAttempt
	case slices.Contains(f.Members(), node):
		return ofOtherMember
	}
	return unrelated
}

// Of returns the excerpts for an index into the report's Findings, the best first.
func (e *Excerpts) Of(finding int) []Excerpt { return e.kept[finding] }

// OfLead returns the few excerpts that show a lead's signs.
func (e *Excerpts) OfLead(lead Lead) (excerpts []Excerpt) {
	for _, key := range lead.findings {
		if at, wanted := e.index[key]; wanted {
			excerpts = append(excerpts, Telling(slices.DeleteFunc(slices.Clone(e.kept[at]), func(x Excerpt) bool {
				return lead.Bad && x.node != lead.Name && (x.rank == ofBlamedWitness || x.rank == ofBlamedNode && x.node != e.report.Findings[at].Members()[0])
			}))...)
		}
	}
	return excerpts[:min(len(excerpts), mostLogsOfLead)]
}

// Telling keeps, of one failure's excerpts, those that cite lines, with one to stand for all the nodes that are not blamed.
// If none cites any, it keeps the best tool's output, and a blamed node's kernel lines before it.
func Telling(excerpts []Excerpt) (telling []Excerpt) {
	for _, x := range excerpts {
		if x.Cites && (telling == nil || x.rank < ofOtherMember) {
			telling = append(telling, x)
		}
	}
	if telling != nil {
		return telling
	}
	if len(excerpts) > 1 && excerpts[0].rank == ofBlamedWitness {
		return excerpts[:2]
	}
	return excerpts[:min(len(excerpts), 1)]
}
