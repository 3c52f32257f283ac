package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	mostRacksInTable  = 8
	mostSpeedsInTable = 4
	mostNotesOfPass   = 20
)

// Pass is what one step measured, wherever it passed.
type Pass struct {
	// Step is its name, and Extent says where it passed and for how long it ran.
	Step, Extent string
	// Tables has the range of each metric and then, for several racks, the speeds of each.
	Tables []Table
	Notes  []string
}

// Passes has an entry for each step that passed anywhere.
func (r *Report) Passes() (passes []Pass) {
	for _, findings := range text.Stretches(r.where(is(results.Passed)), func(a, b verdict.Finding) bool { return a.Role == b.Role && a.Step == b.Step }) {
		var check plan.Summary
		if findings[0].Role == plan.RoleCheck {
			check, _ = r.run.Header.Outline.Check(findings[0].Step)
		}
		// The gangs of a fleet check may lie within racks and across them, in any order.
		slices.SortStableFunc(findings, func(a, b verdict.Finding) int { return cmp.Compare(a.Rack, b.Rack) })
		racks := text.Stretches(findings, func(a, b verdict.Finding) bool { return a.Rack == b.Rack })
		pass := Pass{
			Step:   oneLine(verdict.Finding{Role: findings[0].Role, Step: findings[0].Step}.Subject()),
			Extent: oneLine(strings.Join(present(r.extent(findings, len(racks)), roundsPhrase(findings...)), "; ")),
			Tables: []Table{measureTable(check, findings)}, Notes: notesOf(racks),
		}
		if len(racks) > 1 {
			table, omitted := r.speedTable(check, racks)
			if pass.Tables = append(pass.Tables, table); omitted > 0 {
				pass.Notes = slices.Insert(pass.Notes, 0, fmt.Sprintf("These are the slowest %d of %d racks; the JSON report has them all", len(table.Rows), len(racks)))
			}
		}
		pass.Tables = slices.DeleteFunc(pass.Tables, func(t Table) bool { return len(t.Rows) == 0 })
		passes = append(passes, pass)
	}
	return passes
}

func (r *Report) extent(findings []verdict.Finding, racks int) string {
	nodes := nodesOf(findings)
	where := strings.Join(nodes, ", ")
	if len(nodes) > verdict.MostNodesInLine {
		where = text.Count(len(nodes), r.Noun())
	}
	switch {
	case len(nodes) == 0:
		return ""
	case findings[0].Rack == "":
		return "on " + where
	case racks > 1:
		return fmt.Sprintf("on %s in %d racks", text.Count(len(nodes), r.Noun()), racks)
	}
	return fmt.Sprintf("on %s in rack %s", where, findings[0].Rack)
}

func nodesOf(findings []verdict.Finding) (nodes []string) {
	for _, f := range findings {
		nodes = append(nodes, f.Nodes...)
	}
	return nodes
}

func valuesOf(findings []verdict.Finding) map[string][]float64 {
	values := map[string][]float64{}
	for _, f := range findings {
		for name, value := range f.Metrics {
			values[name] = append(values[name], value)
		}
	}
	return values
}

// measureTable keeps, of the witness's counts of zero, only the Xids, which contracts name.
func measureTable(check plan.Summary, findings []verdict.Finding) Table {
	var rules []string
	for _, f := range findings {
		rules = append(rules, f.Limits...)
	}
	rules = text.Distinct(rules)
	table, values := Table{Columns: []string{"Measure", "Result", "Limit"}}, valuesOf(findings)
	for _, name := range ownFirst(maps.Keys(values)) {
		var limits []string
		for _, rule := range rules {
			if slices.Contains(identifier.FindAllString(rule, -1), name) {
				limits = append(limits, strings.TrimPrefix(rule, name+" "))
			}
		}
		if limits != nil || slices.Max(values[name]) != 0 || placeInWitness(name) < 0 || name == witness.MetricXids || name == witness.MetricTempMargin {
			measure := MeasureOf(name, check.OwnMetrics)
			table.add(measure.Label, measure.Range(values[name]...), strings.Join(limits, "; "))
		}
	}
	if !slices.ContainsFunc(table.Rows, func(row []string) bool { return row[2] != NoValue }) {
		table.Columns = table.Columns[:2]
		for i, row := range table.Rows {
			table.Rows[i] = row[:2]
		}
	}
	return table
}

// speedTable has the metrics that are compared. Of a large fleet it has the racks that are worst in the first of them.
func (r *Report) speedTable(check plan.Summary, racks [][]verdict.Finding) (table Table, omitted int) {
	speeds := slices.DeleteFunc(ownFirst(maps.Keys(valuesOf(slices.Concat(racks...)))), func(name string) bool { return results.BetterOf(check, name) == "" })
	if speeds = speeds[:min(len(speeds), mostSpeedsInTable)]; len(speeds) == 0 {
		return Table{}, 0
	}
	if omitted = max(len(racks)-mostRacksInTable, 0); omitted > 0 {
		racks = worstRacks(racks, speeds[0], results.BetterOf(check, speeds[0]))
	}
	table.Columns = []string{"Rack", capitalised(r.Noun()) + "s"}
	for _, name := range speeds {
		table.Columns = append(table.Columns, MeasureOf(name, check.OwnMetrics).Label)
	}
	for _, rack := range racks {
		cells, values := []string{cmp.Or(rack[0].Rack, "several"), fmt.Sprint(len(nodesOf(rack)))}, valuesOf(rack)
		for _, name := range speeds {
			cells = append(cells, MeasureOf(name, check.OwnMetrics).Range(values[name]...))
		}
		table.add(cells...)
	}
	return table, omitted
}

func worstRacks(racks [][]verdict.Finding, metric string, better plan.Better) [][]verdict.Finding {
	// The score is lowest for the worst rack.
	scores := map[string]float64{}
	for _, rack := range racks {
		if values := valuesOf(rack)[metric]; values != nil && better == plan.Lower {
			scores[rack[0].Rack] = -slices.Max(values)
		} else if values != nil {
			scores[rack[0].Rack] = slices.Min(values)
		}
	}
	return slices.SortedStableFunc(slices.Values(racks), func(a, b []verdict.Finding) int { return cmp.Compare(scores[a[0].Rack], scores[b[0].Rack]) })[:mostRacksInTable]
}

// notesOf gives each note once, with its racks unless it is true of them all.
func notesOf(racks [][]verdict.Finding) (lines []string) {
	var notes text.Groups[string]
	for _, f := range slices.Concat(racks...) {
		for _, note := range f.Notes {
			notes.Add(note, f.Rack)
		}
	}
	for note, where := range notes.All() {
		if where = present(text.Distinct(where)...); len(where) > 0 && len(where) < len(racks) {
			note = "rack " + text.Some(where, verdict.MostNodesInLine) + ": " + note
		}
		lines = append(lines, oneLine(note))
	}
	if more := len(lines) - mostNotesOfPass; more > 0 {
		lines = append(lines[:mostNotesOfPass], fmt.Sprintf("and %d more notes; the JSON report has them all", more))
	}
	return lines
}

// passedSections keeps the spaces that align its tables.
func (r *Report) passedSections() []Section {
	var lines []string
	for _, pass := range r.Passes() {
		var body []string
		for i, table := range pass.Tables {
			if i > 0 {
				body = append(body, "")
			}
			body = append(body, table.lines()...)
		}
		if lines != nil {
			lines = append(lines, "")
		}
		lines = append(lines, strings.Join(present(pass.Step, pass.Extent), ", "))
		for _, line := range append(body, pass.Notes...) {
			lines = append(lines, strings.TrimRight(indent+line, " "))
		}
	}
	if lines == nil {
		return nil
	}
	return []Section{{"Passed", lines, PassedSteps}}
}
