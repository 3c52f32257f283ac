package record

import (
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

func sameCheck(a, b results.Fault) bool { return a.Recipe == b.Recipe && a.Check == b.Check }

// tests reports whether a check is the one that found a fault, or does as much.
// A recipe's own check may be corrected, as long as it is not made shallower.
func tests(recipe, check string, rigor plan.Rigor, f results.Fault) bool {
	switch {
	case !rigor.AsDeepAs(f.Rigor):
		return false
	case f.Scope == "", recipe == f.Recipe && check == f.Check:
		return true
	}
	judgedByRules := f.Causes.Has(cause.ExpectationUnmet, cause.TooSlow)
	return f.Rigor.Test != "" && rigor.Test == f.Rigor.Test && (!judgedByRules || rigor.AsStrictAs(f.Rigor))
}

// answers reports whether the result is a later pass of what the tray failed.
func (r Result) answers(f results.Fault) bool {
	if !r.Passed() || !r.At.After(f.Latest.At) || r.Flaky && r.UID != f.Latest.UID {
		return false
	}
	// Of an old run's check only the name is known, so it takes a retest that somebody asked for.
	namesake := f.Rigor.Test == "" && r.Named && r.Check == f.Check && r.Scope == f.Scope
	if !namesake && !tests(r.Recipe, r.Check, r.Rigor, f) {
		return false
	}
	misses := func(bar results.Bar) bool {
		value, measured := r.Values[bar.Metric]
		return !measured || bar.Better.Lags(value, bar.Value, 0)
	}
	return r.Compared && r.Recipe == f.Recipe && r.Check == f.Check || !slices.ContainsFunc(f.Bars, misses)
}

// settled takes from a fault what swaps have removed, and says how it is closed if it is.
func (t *Tray) settled(f results.Fault) (rest results.Fault, closed *Closed) {
	if swaps := t.swapsAfter(f.Latest.At); len(swaps) > 0 {
		left := f.Causes.Where(func(c cause.Cause) bool {
			return !slices.ContainsFunc(swaps, func(s Swap) bool { return s.removes(c) })
		})
		// What is left with no part and no blame, such as a crash, came of the part that has gone.
		stands := slices.ContainsFunc(left, func(c cause.Cause) bool { return c.Blame == cause.Hardware || c.Part.Kind != "" })
		switch removed := len(left) < len(f.Causes); {
		case removed && !stands, t.isAllNew(swaps):
			return f, &Closed{Fault: f, How: BySwap, By: swaps[len(swaps)-1].Occasion}
		case removed:
			f.Causes, f.Reason = left, text.Line(left.String(), longestText)
		}
	}
	for _, result := range t.Past.Results {
		if result.answers(f) {
			return f, &Closed{Fault: f, How: ByPass, By: result.Occasion}
		}
	}
	return f, nil
}

// settle closes the faults that have been answered.
func (t *Tray) settle() {
	var open []results.Fault
	for _, fault := range t.Faults {
		if rest, closed := t.settled(fault); closed != nil {
			t.close(*closed)
		} else {
			open = append(open, rest)
		}
	}
	t.Faults = open
}

func (t *Tray) close(closed Closed) {
	closed.Rigor, closed.Bars, closed.Orphaned = plan.Rigor{}, nil, false
	t.Closed = latest(append(t.Closed, closed), mostClosed)
}

// charge opens a fault, or renews the one that its check has open, unless it has been answered since.
func (t *Tray) charge(found results.Fault) {
	if slices.ContainsFunc(t.Closed, func(c Closed) bool { return sameCheck(c.Fault, found) && !c.Latest.At.Before(found.Latest.At) }) {
		return
	}
	found, closed := t.settled(found)
	switch at := slices.IndexFunc(t.Faults, func(f results.Fault) bool { return sameCheck(f, found) }); {
	case closed != nil:
		t.close(*closed)
	case at < 0:
		t.Faults = append(t.Faults, found)
	case t.Faults[at].Latest.At.After(found.Latest.At):
		t.Faults[at] = renewed(found, t.Faults[at])
	default:
		t.Faults[at] = renewed(t.Faults[at], found)
	}
	slices.SortStableFunc(t.Faults, func(a, b results.Fault) int { return a.First.At.Compare(b.First.At) })
}

// renewed keeps what an earlier failure held against other parts, since a later one does not answer it.
func renewed(earlier, later results.Fault) results.Fault {
	if earlier.First.At.Before(later.First.At) {
		later.First = earlier.First
	}
	if later.Suspect && !earlier.Suspect {
		later.Suspect, later.Reason, later.Causes = false, earlier.Reason, earlier.Causes
	}
	for _, c := range earlier.Causes {
		told := slices.ContainsFunc(later.Causes, func(d cause.Cause) bool { return d.Code == c.Code && d.Part == c.Part })
		if !told && c.Blame == cause.Hardware && len(later.Causes) < mostCauses {
			later.Causes = later.Causes.With(c)
		}
	}
	if !later.Rigor.AsDeepAs(earlier.Rigor) {
		later.Rigor = earlier.Rigor
	}
	if later.Bars == nil {
		later.Bars = earlier.Bars
	}
	return later
}

// Dismiss closes by hand the faults of a check, or all of them if that is empty, and returns them.
func (t *Tray) Dismiss(check, reason string, now time.Time) (dismissed []results.Fault) {
	t.Faults = slices.DeleteFunc(t.Faults, func(f results.Fault) bool {
		if check != "" && f.Check != check {
			return false
		}
		dismissed = append(dismissed, f)
		t.close(Closed{Fault: f, How: ByHand, By: results.Occasion{At: now}, Note: text.Line(reason, longestText)})
		return true
	})
	return dismissed
}
