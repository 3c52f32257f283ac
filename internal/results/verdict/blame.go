package verdict

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// BadNode is what a hardware vendor asks for.
type BadNode struct {
	Node    string `json:"node"`
	Rack    string `json:"rack,omitempty"`
	Suspect bool   `json:"suspect,omitempty"`
	// Reasons has one sentence for each check, with the value against its threshold.
	Reasons []string   `json:"reasons"`
	Causes  cause.List `json:"causes,omitempty"`
	// Facts are the serials and versions that any check recorded.
	Facts map[string]string `json:"facts,omitempty"`
	Tray  witness.Tray      `json:"tray,omitzero"`

	charges []Charge
	// failed is false for a node that passed its checks, and is bad only as an outlier.
	failed bool
}

// Charge is what one finding holds against a node.
type Charge struct {
	Finding *Finding
	Suspect bool
	Reason  string
	Causes  cause.List
}

// Charges has an entry for each of the Reasons.
func (b BadNode) Charges() []Charge { return b.charges }

// FactList writes the facts as "name value", in order.
func (b BadNode) FactList() []string { return text.Pairs(b.Facts) }

// accused holds the bad nodes by name.
type accused map[string]*BadNode

// blame convicts a node that failed alone, that isolation found, or that evidence of a hardware fault or an outlier part names.
// Other evidence makes a node a suspect, unless a convicted member of its gang explains it.
func (j *judge) blame() accused {
	bad := accused{}
	var doubtful []*Finding
	for i := range j.Findings {
		switch f := &j.Findings[i]; {
		case !f.failing() || f.Common:
		case !f.Alone():
			proven := f.Causes.Where(func(c cause.Cause) bool { return c.Blame == cause.Hardware || isOutlierPart(c) }).Nodes()
			j.accuse(bad, f, f.still(slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Culprits, proven))))), false)
			f.Explained = len(f.Culprits)+len(proven) > 0
			doubtful = append(doubtful, f)
		case f.Blameless():
		case slices.Equal(f.Causes.Faults().Codes(), []cause.Code{cause.RackDisagrees}):
			doubtful = append(doubtful, f)
		default:
			j.accuse(bad, f, f.Nodes, false)
		}
	}
	for _, f := range doubtful {
		j.accuse(bad, f, bad.suspectsOf(f), true)
	}
	return bad
}

// Alone reports whether the gang ran on one node at most. A finding of one node may be all that is left of a larger one.
func (f *Finding) Alone() bool { return f.Ran == nil || len(f.Ran.Nodes) == 1 }

// suspectsOf also marks the finding as explained if one of its nodes is convicted.
func (bad accused) suspectsOf(f *Finding) []string {
	if f.Alone() {
		return f.Nodes
	}
	convicted := func(node string) bool { return bad[node] != nil && !bad[node].Suspect }
	// A node that is only slow explains a slow gang, and not another node's crash.
	broken := func(node string) bool { return convicted(node) && !bad[node].Causes.OnlySlow() }
	f.Explained = f.Explained || slices.ContainsFunc(f.Nodes, convicted)
	return slices.DeleteFunc(f.still(f.Suspects), func(node string) bool {
		// Isolation has already dropped the suspects that its culprits explain.
		ownEvidence := f.Causes.About(node) != nil && (len(f.Culprits) > 0 || !slices.ContainsFunc(f.Nodes, broken))
		return convicted(node) || slices.Contains(f.Victims, node) || (f.Explained && !ownEvidence)
	})
}

func (j *judge) accuse(bad accused, f *Finding, nodes []string, suspect bool) {
	for _, name := range nodes {
		causes, reason := f.Causes.Where(func(c cause.Cause) bool { return c.Node == "" || c.Node == name }), f.Reason
		if own := f.Causes.About(name); own != nil && !f.Alone() {
			causes, reason = own, own.String()
		}
		if own := causes.Where(func(c cause.Cause) bool { return !liesElsewhere(c) && !j.trays.hasLeft(name, c) }); own != nil && len(own) < len(causes) {
			causes, reason = own, own.String()
		}
		if slices.Contains(f.Culprits, name) {
			reason += " (found by isolation)"
		}
		if bad[name] == nil {
			bad[name] = &BadNode{Node: name, Suspect: suspect, Facts: map[string]string{}}
		}
		node := bad[name]
		node.Reasons, node.Causes = append(node.Reasons, f.Step+": "+reason), node.Causes.With(causes.On(name)...)
		node.charges = append(node.charges, Charge{f, suspect, reason, causes})
		node.failed = node.failed || f.Verdict == results.Failed
	}
}

// still drops the nodes for which a later attempt has replaced this outcome.
func (f *Finding) still(nodes []string) []string {
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !slices.Contains(f.Nodes, node) })
}

// addFacts takes only the version of NCCL from a gang of several nodes, whose other facts are those of its first node.
func (j *judge) addFacts(bad accused) {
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
					identifies := fact == evidence.FactGPUName || strings.HasSuffix(fact, "Serials") || strings.HasSuffix(fact, "Version")
					if fact == evidence.FactNCCLVersion || (identifies && len(gang.Nodes) == 1) {
						node.Facts[fact] = value
					}
				}
			}
		}
	}
}
