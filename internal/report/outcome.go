package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// Outcome is the verdict in the few words that fit a row of a list, such as "1 bad tray: tray-07".
// It is made of our own words and the names of nodes.
func (r *Report) Outcome() string {
	tested := text.Count(r.Coverage.Tested, r.Noun())
	switch {
	case !r.Green() && r.Partial:
		return r.whatIsWrong() + " (partial)"
	case !r.Green():
		return r.whatIsWrong()
	case r.run.Header.Parameters.TeardownOnly:
		return "torn down"
	case r.Partial && r.Coverage.Tested > 0:
		return "partial: passed on " + tested
	case r.Partial:
		return "partial: passed"
	case r.Coverage.Tested > 0:
		return "passed on " + tested
	}
	return "passed"
}

// Reason is the Headline with the cause's name first, since a row shows only a few words of it.
func (r *Report) Reason() string { return r.headline(cmp.Or(r.firstCause(), string(r.Verdict))) }

func (r *Report) whatIsWrong() string {
	var bad, suspects []string
	accuse := func(node string, suspect bool) {
		if suspect {
			suspects = append(suspects, node)
		} else {
			bad = append(bad, node)
		}
	}
	for _, node := range r.BadNodes {
		if !r.Excuses(node.Node) || slices.ContainsFunc(r.KnownBad, func(k results.KnownBad) bool { return k.Node == node.Node && k.Fails }) {
			accuse(node.Node, node.Suspect)
		}
	}
	for _, tray := range r.onlyKnown(true) {
		accuse(tray.Node, tray.Suspect)
	}
	switch {
	case bad != nil:
		return text.Count(len(bad), "bad "+r.Noun()) + ": " + text.Some(bad, 3)
	case suspects != nil:
		return text.Count(len(suspects), "suspect "+r.Noun()) + ": " + text.Some(suspects, 3)
	case r.Verdict == results.RunFailed:
		return strings.Join(present("failed", r.firstCause()), ": ")
	case r.run.Header.Refused || r.run.Header.Misnamed:
		return "could not test: refused as submitted"
	}
	return strings.Join(present("could not test", r.firstCause()), ": ")
}

// firstCause spells out the code of what is most wrong. It is empty if no finding has one.
func (r *Report) firstCause() string {
	for _, wrong := range []func(verdict.Finding) bool{
		func(f verdict.Finding) bool { return f.Verdict == results.Failed || f.Causes.Has(cause.Outlier) },
		is(results.Error), is(results.NotEvaluated), is(results.LeftOut),
	} {
		for _, f := range r.where(wrong) {
			if !f.Excused && len(f.Causes) > 0 && f.Causes[0].Code != cause.NotReached {
				return strings.ReplaceAll(string(f.Causes[0].Code), "-", " ")
			}
		}
	}
	if len(r.LeftOut) > 0 {
		return text.Count(len(r.LeftOut), r.Noun()) + " left out"
	}
	return ""
}
