package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	mostLeads       = 200
	mostSignsOfLead = 20
)

// Lead is one of the blocks that open a report: what is wrong, where, and what to do. Its text is printable and bounded.
type Lead struct {
	// Name is a bad node or, for what names none, a rack or a count of racks. Place says more.
	Name, Place string
	Verdict     results.NodeVerdict
	// Bad marks the lead of a bad node.
	Bad bool
	// Tolerated marks that of a node whose faults do not turn this run red.
	Tolerated bool
	Signs     []Sign
	// Victims is a sentence that counts them, and Facts are serials and versions, where no part has its own.
	Victims, Facts string
	Do, Then       []string

	// findings are those that the signs come from.
	findings []findingKey
}

// Sign is the evidence that one check gave against one part.
type Sign struct {
	// Part is empty if the evidence names none. It and Detail hold text from tools.
	Part, Check, Detail string
	Codes               []cause.Code
}

func (s Sign) String() string {
	if s.Part == "" {
		return s.Check + ": " + s.Detail
	}
	return fmt.Sprintf("%s, in %s: %s", s.Part, s.Check, s.Detail)
}

// Lines are what follows the name and place.
func (l Lead) Lines() []string {
	var lines []string
	for _, sign := range l.Signs {
		lines = append(lines, sign.String())
	}
	lines = append(lines, present(l.Victims, l.Facts)...)
	for _, order := range l.Do {
		lines = append(lines, "Do: "+order)
	}
	for _, command := range l.Then {
		lines = append(lines, "Then: "+command)
	}
	return lines
}

// Text is the whole block.
func (l Lead) Text() string { return block(strings.Join(present(l.Name, l.Place), "   "), l.Lines()) }

// Brief is the first evidence and the first order, in one line.
func (l Lead) Brief() string {
	brief := l.Signs[0].String()
	if l.Bad {
		brief = strings.Join(present(l.Name, l.Place), ", ") + ": " + brief
	}
	if len(l.Do) > 0 {
		brief += ". Do: " + l.Do[0]
	}
	return brief
}

func present(texts ...string) []string {
	return slices.DeleteFunc(texts, func(each string) bool { return each == "" })
}

// Leads lists the bad nodes, the failures and errors that name none, and then the bad nodes that are only listed. It also names those for which it has no room.
func (r *Report) Leads() (leads []Lead, more []string) {
	for i, node := range r.BadNodes {
		if i < mostLeads {
			leads = append(leads, r.leadOf(node))
		} else {
			more = append(more, node.Node)
		}
	}
	addKnown := func(fails bool) {
		for i, tray := range r.onlyKnown(fails) {
			if i < mostLeads {
				leads = append(leads, r.LeadOfKnown(tray))
			} else {
				more = append(more, tray.Node)
			}
		}
	}
	addKnown(true)
	for i, trouble := range r.troubles() {
		if i < mostLeads {
			leads = append(leads, r.leadOfTrouble(trouble))
		} else {
			more = append(more, trouble.name)
		}
	}
	addKnown(false)
	return leads, more
}

func (r *Report) leadOf(bad verdict.BadNode) Lead {
	node, _ := r.node(bad.Node)
	lead := Lead{Name: oneLine(bad.Node), Place: place(node), Verdict: node.Verdict, Bad: true}
	if bad.Suspect {
		lead.Place = strings.Join(present(lead.Place, "a suspect only"), ", ")
	}
	var findings []verdict.Finding
	victims, recovered := sets.New[string](), true
	for _, f := range r.Findings {
		if !slices.Contains(f.Nodes, bad.Node) {
			continue
		}
		findings = append(findings, f)
		own := f.Causes.Where(func(c cause.Cause) bool {
			return (c.Node == "" || c.Node == bad.Node) && slices.Contains(bad.Causes, c.On(bad.Node))
		})
		if own.About(bad.Node).Blames(cause.Hardware) {
			victims.Insert(f.Victims...)
			recovered = recovered && (f.Victims == nil || r.passedSince(f.Step, f.Victims))
		}
		if signs := signsAgainst(bad, f, r.located(node, text.Distinct(own.On(bad.Node)))); signs != nil {
			lead.Signs, lead.findings = append(lead.Signs, signs...), append(lead.findings, keyOf(f))
		}
	}
	if victims.Delete(bad.Node); len(victims) > 0 {
		lead.Victims = text.Count(len(victims), "other "+r.Noun()) + " lost traffic because of it"
		if recovered {
			lead.Victims += ", and passed without it"
		}
	}
	causes := r.located(node, bad.Causes)
	if !slices.ContainsFunc(causes, func(c cause.Cause) bool { return c.Part.Serial != "" }) {
		lead.Facts = oneLine(strings.Join(bad.FactList(), ", "))
	}
	if lead.Signs == nil {
		lead.Signs = []Sign{{Check: "failed", Detail: oneLine(strings.Join(bad.Reasons, "; "))}}
	}
	lead.Signs, lead.Do, lead.Then = fewSigns(lead.Signs), orders(causes), r.retest(findings, true, bad.Node)
	return r.withKnown(lead, bad.Node)
}

// signsAgainst has a sign for each part that a finding's causes name. Runs of format 1 have only the reason.
func signsAgainst(bad verdict.BadNode, f verdict.Finding, own cause.List) []Sign {
	var signs []Sign
	for _, part := range partsOf(own) {
		causes := own.Where(func(c cause.Cause) bool { return partName(c.Part) == part })
		signs = append(signs, Sign{part, f.Step, oneLine(causes.String()), causes.Codes()})
	}
	isolated, alone := slices.Contains(f.Culprits, bad.Node), f.Alone()
	if signs == nil && f.Verdict == results.Failed && (isolated || alone || (bad.Suspect && slices.Contains(f.Suspects, bad.Node))) {
		signs = []Sign{{Check: f.Step, Detail: oneLine(f.Reason)}}
	}
	if signs == nil {
		return nil
	}
	last := &signs[len(signs)-1]
	if isolated {
		last.Detail += " (found by isolation)"
	}
	if alone {
		// Only a gang's failure has a line of its own. This one must tell the round, the isolation and the other attempts.
		if len(own) > 0 {
			if before, _, found := strings.Cut(f.Reason, f.Causes[0].Detail); found {
				signs[0].Detail = before + signs[0].Detail
			}
		}
		f.Reason = last.Detail
		last.Detail = oneLine(f.Explanation())
	}
	return signs
}

func fewSigns(signs []Sign) []Sign {
	if more := len(signs) - mostSignsOfLead; more > 1 {
		return append(signs[:mostSignsOfLead], Sign{Check: fmt.Sprintf("and %d more", more), Detail: "the JSON report has them all"})
	}
	return signs
}

// trouble is the failures, or the errors, of one rack that are no bad node's doing, or one fault that several racks met.
type trouble struct {
	name     string
	verdict  results.Verdict
	findings []verdict.Finding
	// racks is set if there are several.
	racks []string
}

func (r *Report) troubles() []trouble {
	bad := r.badNames()
	failures := r.where(func(f verdict.Finding) bool {
		return f.Verdict == results.Failed && (!bad.HasAny(f.Nodes...) || atSwitch(f) || f.Causes.Has(cause.RackSlowdown))
	})
	shared, errors := r.sharedTroubles()
	return slices.Concat(r.byRack(failures), shared, r.byRack(errors))
}

func (r *Report) byRack(findings []verdict.Finding) []trouble {
	var troubles []trouble
	index := map[string]int{}
	for _, f := range merged(findings) {
		name := "this run"
		if f.Rack != "" {
			name = "rack " + f.Rack
		} else if len(f.Nodes) > 0 {
			name = text.Count(len(f.Nodes), r.Noun())
		}
		if _, seen := index[name]; !seen {
			index[name] = len(troubles)
			troubles = append(troubles, trouble{name: oneLine(name), verdict: f.Verdict})
		}
		troubles[index[name]].findings = append(troubles[index[name]].findings, f)
	}
	return troubles
}

func atSwitch(f verdict.Finding) bool {
	return f.Causes.About("").Has(cause.SwitchFault, cause.FabricSlow)
}

func (r *Report) leadOfTrouble(t trouble) Lead {
	lead := Lead{Name: t.name, Place: "could not test", Verdict: results.NodeError}
	var causes cause.List
	var nodes []string
	victims := sets.New[string]()
	for _, f := range t.findings {
		sign := Sign{Detail: oneLine(f.Explanation()), Codes: f.Causes.Codes()}
		if atSwitch(f) {
			// Its nodes are innocent, so they are only counted, and their causes ask for nothing.
			f.Explained, f.Causes, sign.Part = true, f.Causes.About(""), "NVLink switch"
			if !f.Causes.Has(cause.SwitchFault) {
				sign.Part = "network switch"
			}
			victims.Insert(f.Victims...)
		}
		sign.Check, lead.findings = oneLine(f.Subject()), append(lead.findings, keyOf(f))
		lead.Signs, causes, nodes = append(lead.Signs, sign), append(causes, f.Causes...), append(nodes, f.Nodes...)
	}
	if t.racks != nil {
		lead.Signs = withStepsJoined(t.findings)
		lead.Place = oneLine("could not test " + text.Some(t.racks, verdict.MostNodesInLine))
		// Whole racks need no list of their nodes.
		if nodes = text.Distinct(nodes); len(nodes) < r.nodesIn(t.racks) {
			lead.Place = oneLine("could not test " + text.Some(nodes, verdict.MostNodesInLine))
		}
	}
	if t.verdict == results.Failed {
		lead.Place, lead.Verdict = "failed", results.NodeFailed
		if len(nodes) > 0 {
			lead.Place = cmp.Or(r.rackSerials(t.findings[0].Rack), "failed") + "; no " + r.Noun() + " is blamed"
		}
	}
	if len(victims) > 0 {
		lead.Victims = text.Count(len(victims), r.Noun()) + " lost traffic because of it"
	}
	lead.Signs, lead.Do = fewSigns(lead.Signs), orders(causes)
	if len(nodes) > 0 {
		lead.Then = r.retest(append(t.findings, r.unreached(nodes)...), false, nodes...)
	}
	return lead
}

// unreached finds the checks that some nodes never came to.
func (r *Report) unreached(nodes []string) []verdict.Finding {
	wanted := sets.New(nodes...)
	return r.where(func(f verdict.Finding) bool { return f.Verdict == results.NotEvaluated && wanted.HasAny(f.Nodes...) })
}

func (r *Report) badNames() sets.Set[string] {
	names := sets.New[string]()
	for _, node := range r.BadNodes {
		names.Insert(node.Node)
	}
	return names
}
