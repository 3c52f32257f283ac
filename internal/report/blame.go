package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/parse"
	"github.com/seatrial/seatrial/internal/results"
)

// BadNode is what a hardware vendor asks for.
type BadNode struct {
	Node    string `json:"node"`
	Rack    string `json:"rack,omitempty"`
	Suspect bool   `json:"suspect,omitempty"`
	// Reasons has one sentence for each check, with the value against its threshold.
	Reasons []string `json:"reasons"`
	// Facts are the serials and versions that any check recorded.
	Facts map[string]string `json:"facts,omitempty"`
}

// FactList writes the facts as "name value", in order.
func (b BadNode) FactList() []string { return pairs(b.Facts) }

// blame names suspects only for a failure that no proven fault explains.
func (j *judge) blame() map[string]*BadNode {
	bad := map[string]*BadNode{}
	accuse := func(f *Finding, nodes []string, suspect bool) {
		reason := f.Step + ": " + f.Reason
		if len(f.Culprits) > 0 {
			reason += " (found by isolation)"
		}
		for _, node := range nodes {
			if bad[node] == nil {
				bad[node] = &BadNode{Node: node, Suspect: suspect, Facts: map[string]string{}}
			}
			bad[node].Reasons = append(bad[node].Reasons, reason)
		}
	}
	var failed []*Finding
	for i := range j.Findings {
		f := &j.Findings[i]
		switch {
		case f.Verdict != results.Failed:
		case len(f.Culprits) > 0:
			f.explained = true
			accuse(f, f.still(f.Culprits), false)
		case f.ran == nil || len(f.ran.Nodes) == 1:
			accuse(f, f.Nodes, false)
		default:
			failed = append(failed, f)
		}
	}
	for _, f := range failed {
		f.explained = slices.ContainsFunc(f.Nodes, func(node string) bool { return bad[node] != nil && !bad[node].Suspect })
		if !f.explained {
			accuse(f, f.still(f.Suspects), true)
		}
	}
	return bad
}

// still drops the nodes for which a later attempt has replaced this outcome.
func (f *Finding) still(nodes []string) []string {
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !slices.Contains(f.Nodes, node) })
}

// addFacts takes only the version of NCCL from a gang of several nodes, whose other facts are those of its first node.
func (j *judge) addFacts(bad map[string]*BadNode) {
	for name, node := range bad {
		if machine := j.seats[name].Machine; machine != "" {
			node.Facts["systemUUID"] = machine
		}
	}
	for _, attempt := range j.run.Attempts {
		for _, gang := range attempt.Gangs {
			for _, name := range gang.Nodes {
				node := bad[name]
				if node == nil {
					continue
				}
				for fact, value := range gang.Facts {
					identifies := fact == parse.FactGPUName || strings.HasSuffix(fact, "Serials") || strings.HasSuffix(fact, "Version")
					if fact == parse.FactNCCLVersion || (identifies && len(gang.Nodes) == 1) {
						node.Facts[fact] = value
					}
				}
			}
		}
	}
}

func pairs(values map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, name+" "+values[name])
	}
	return list
}
