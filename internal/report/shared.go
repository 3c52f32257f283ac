package report

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// fault is what the errors of gangs have in common if they met the same thing. The zero value matches none.
type fault struct {
	codes string
	// gist keeps apart what one code covers, such as a denied pull and an image for another architecture.
	gist string
}

var (
	// particulars are the counts, addresses and generated names that differ from gang to gang.
	particulars = regexp.MustCompile(` and \d+ more|[\w.-]*\d[\w.-]*`)
	words       = regexp.MustCompile(`[\w.-]+`)
)

func faultOf(f verdict.Finding) fault {
	// What is no matter of set-up and points at a node is that node's own trouble.
	ofNode := !f.Causes.Blames(cause.Setup) && len(f.Causes.Nodes())+len(f.Suspects) > 0
	if f.Verdict != results.Error || len(f.Causes) == 0 || len(f.Nodes) == 0 || ofNode {
		return fault{}
	}
	names := sets.New(f.Nodes...).Insert(f.Rack)
	gist := slices.DeleteFunc(words.FindAllString(particulars.ReplaceAllString(f.Causes.String(), ""), -1), names.Has)
	return fault{fmt.Sprint(f.Causes.Codes()), strings.Join(gist, " ")}
}

// Distinct yields the findings and their indexes. The gangs of a step that met one fault are one finding, at the first one's index.
func (r *Report) Distinct() iter.Seq2[int, verdict.Finding] {
	type key struct {
		step string
		fault
	}
	keys, alike := make([]key, len(r.Findings)), map[key][]verdict.Finding{}
	for i, f := range r.Findings {
		if found := faultOf(f); found != (fault{}) {
			keys[i] = key{f.Step, found}
			alike[keys[i]] = append(alike[keys[i]], f)
		}
	}
	return func(yield func(int, verdict.Finding) bool) {
		given := map[key]bool{}
		for i, f := range r.Findings {
			if given[keys[i]] {
				continue
			}
			if gangs := alike[keys[i]]; len(gangs) > 1 {
				given[keys[i]], f = true, asOne(gangs)
				f.Reason += pointedAt(gangs)
			}
			if !yield(i, f) {
				return
			}
		}
	}
}

// pointedAt names the nodes that the gangs' evidence singles out, since only the first gang's is quoted.
func pointedAt(gangs []verdict.Finding) string {
	var named []string
	for _, f := range gangs {
		if len(f.Nodes) > 1 {
			named = append(append(named, f.Causes.Nodes()...), f.Suspects...)
		}
	}
	if named = text.Distinct(named); len(named) < 2 {
		return ""
	}
	return "; seen on " + text.Some(named, verdict.MostNodesInLine)
}

// sharedTroubles makes one trouble of each fault that several racks met, in however many steps. It also returns the other errors.
func (r *Report) sharedTroubles() (shared []trouble, rest []verdict.Finding) {
	rackOf, racks, nodes := r.run.RackOf(), map[fault][]string{}, map[fault][]string{}
	for _, f := range r.Findings {
		if found := faultOf(f); found != (fault{}) {
			nodes[found] = append(nodes[found], f.Nodes...)
		}
	}
	for found := range nodes {
		nodes[found] = text.Distinct(nodes[found])
		for _, node := range nodes[found] {
			racks[found] = append(racks[found], rackOf[node])
		}
		racks[found] = present(text.Distinct(racks[found])...)
	}
	index := map[fault]int{}
	for i, f := range r.Distinct() {
		found := faultOf(r.Findings[i])
		if len(racks[found]) < 2 {
			if f.Verdict == results.Error {
				rest = append(rest, f)
			}
			continue
		}
		if _, seen := index[found]; !seen {
			index[found] = len(shared)
			name := text.Count(len(racks[found]), "rack") + ", " + text.Count(len(nodes[found]), r.Noun())
			shared = append(shared, trouble{name: name, verdict: results.Error, racks: racks[found]})
		}
		shared[index[found]].findings = append(shared[index[found]].findings, f)
	}
	return shared, rest
}

// withStepsJoined names in one sign the steps whose evidence is the same to the letter.
func withStepsJoined(findings []verdict.Finding) []Sign {
	var steps text.Groups[string]
	for _, f := range findings {
		steps.Add(oneLine(f.Explanation()), f.Step)
	}
	var signs []Sign
	for detail, names := range steps.All() {
		signs = append(signs, Sign{Check: text.Some(names, 8), Detail: detail, Codes: findings[0].Causes.Codes()})
	}
	return signs
}

func (r *Report) nodesIn(racks []string) (count int) {
	for _, rack := range r.run.Racks() {
		if slices.Contains(racks, rack.Name) {
			count += len(rack.Nodes)
		}
	}
	return count
}
