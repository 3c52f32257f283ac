package soak

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// nothing is the row of the runs in which nothing took effect.
const nothing Kind = "nothing"

// effects lists what of the plan took effect, with another run's outage, and which of that the report names.
func (r *Run) effects() (kinds, named []Kind) {
	for _, f := range where(r.Faults, r.tookEffect) {
		if kinds = append(kinds, f.Kind); r.named(f) {
			named = append(named, f.Kind)
		}
	}
	if r.Setup.Kind != "" && (r.setupReached() || r.setupNamed()) {
		if kinds = append(kinds, r.Setup.Kind); r.setupNamed() {
			named = append(named, r.Setup.Kind)
		}
	}
	if r.Struck != "" {
		kinds = append(kinds, r.Blow.Kind)
	}
	if r.Outage {
		kinds = append(kinds, Outage)
	}
	if kinds == nil {
		kinds = []Kind{nothing}
	}
	return kinds, named
}

// Outcome says in a line what came of the plan.
func (r *Run) Outcome() string {
	kinds, named := r.effects()
	return fmt.Sprintf("%s; took effect: %v; named: %v; the tool began in %d pods; pod struck: %q", r.Report.Verdict, kinds, named, len(r.Journal), r.Struck)
}

// Tally is a Markdown table of the runs by what took effect in them, and a count of the runs that broke each rule.
func Tally(runs []*Run) string {
	type row struct {
		times, named int
		verdicts     map[results.RunVerdict]int
	}
	order := slices.Concat([]Kind{nothing}, hardware, []Kind{WrongImage, MissingSecret, MissingProgram, Taint, PodDeleted, PodKilled, RunnerDeleted, RunnerKilled, Outage})
	rows := map[Kind]*row{}
	for _, kind := range order {
		rows[kind] = &row{verdicts: map[results.RunVerdict]int{}}
	}
	suspects := 0
	for _, r := range runs {
		kinds, named := r.effects()
		for _, kind := range kinds {
			rows[kind].times++
			rows[kind].verdicts[r.Report.Verdict]++
		}
		for _, kind := range named {
			rows[kind].named++
		}
		if r.unexplained() {
			suspects += len(where(r.Report.BadNodes, func(bad verdict.BadNode) bool { return bad.Suspect && r.healthy(bad.Node) }))
		}
	}

	var out strings.Builder
	out.WriteString("| Took effect | Times | Named | Run passed | Failed | Error | No verdict |\n|---|---|---|---|---|---|---|\n")
	for _, kind := range order {
		row, named := rows[kind], ""
		if _, isFault := signs[kind]; isFault {
			named = fmt.Sprint(row.named)
		}
		fmt.Fprintf(&out, "| %s | %d | %s | %d | %d | %d | %d |\n", kind, row.times, named,
			row.verdicts[results.RunPassed], row.verdicts[results.RunFailed], row.verdicts[results.RunError], row.verdicts[results.RunUnfinished])
	}
	fmt.Fprintf(&out, "\n%d runs were audited, %d of them disturbed. Healthy trays suspected beside a culprit that was not found: %d.\n",
		len(runs), len(where(runs, (*Run).disturbed)), suspects)
	for _, rule := range rules {
		broke := func(r *Run) bool {
			return slices.ContainsFunc(r.Audit(), func(b Breach) bool { return b.Rule == rule })
		}
		fmt.Fprintf(&out, "- %s: %d\n", rule, len(where(runs, broke)))
	}
	return out.String()
}
