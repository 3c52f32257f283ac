package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// onlyKnown lists the trays with open faults that the run itself did not find bad, either those that fail it or the others.
func (r *Report) onlyKnown(fails bool) []results.KnownBad {
	bad := r.badNames()
	return slices.DeleteFunc(slices.Clone(r.KnownBad), func(k results.KnownBad) bool { return bad.Has(k.Node) || k.Fails != fails })
}

// LeadOfKnown tells of a tray's open faults.
func (r *Report) LeadOfKnown(tray results.KnownBad) Lead {
	lead := Lead{Name: oneLine(tray.Node), Place: labelled("rack ", tray.Rack, "slot ", tray.Slot), Verdict: results.NodeFailed, Bad: true, Tolerated: !tray.Fails}
	if tray.Suspect {
		lead.Verdict = results.NodeSuspect
	}
	lead.recall(tray, tray.Faults, r.Namespace)
	return lead
}

// withKnown adds to a bad node's lead what other runs hold against it.
func (r *Report) withKnown(lead Lead, node string) Lead {
	at := slices.IndexFunc(r.KnownBad, func(k results.KnownBad) bool { return k.Node == node })
	if lead.Tolerated = r.Excuses(node) && (at < 0 || !r.KnownBad[at].Fails); at < 0 {
		return lead
	}
	tray := r.KnownBad[at]
	lead.recall(tray, slices.DeleteFunc(slices.Clone(tray.Faults), func(f results.Fault) bool { return f.Latest.UID == r.UID }), r.Namespace)
	return lead
}

// recall tells of some of a tray's faults. If the lead has no command yet, it gets one for each of them all.
func (l *Lead) recall(tray results.KnownBad, untold []results.Fault, namespace string) {
	service := string(tray.Service)
	if tray.Service == fleet.InService {
		service = "still in service"
	}
	l.Place = strings.Join(present(l.Place, tray.Standing(), service), ", ")
	if tray.Fails && !tray.Service.Out() {
		l.Do = slices.Insert(l.Do, 0, "keep work off it until it is repaired: kubectl cordon "+l.Name)
	}
	var causes cause.List
	for _, fault := range untold {
		l.Signs, causes = append(l.Signs, signsOfFault(fault)...), append(causes, fault.Causes...)
	}
	if l.Then == nil {
		untold = tray.Faults
	}
	for _, fault := range untold {
		l.Then = append(l.Then, fault.Remedy(namespace, tray.Node, tray.Rack))
	}
	l.Signs, l.Do, l.Then = fewSigns(l.Signs), text.Distinct(append(l.Do, orders(causes)...)), text.Distinct(l.Then)
}

func signsOfFault(fault results.Fault) []Sign {
	check := fmt.Sprintf("%s of run %s on %s", fault.Check, fault.Latest.Run, fault.Latest.At.UTC().Format(time.DateOnly))
	if len(fault.Causes) == 0 {
		return []Sign{{Check: check, Detail: oneLine(cmp.Or(fault.Reason, "failed"))}}
	}
	var signs []Sign
	for _, part := range partsOf(fault.Causes) {
		causes := fault.Causes.Where(func(c cause.Cause) bool { return partName(c.Part) == part })
		signs = append(signs, Sign{part, check, oneLine(causes.String()), causes.Codes()})
	}
	return signs
}

// countKnown counts the bad trays, and the suspects, that are no news.
func (r *Report) countKnown() (bad, suspects int) {
	found := r.badNames()
	for _, tray := range r.KnownBad {
		switch {
		case found.Has(tray.Node):
		case tray.Suspect:
			suspects++
		default:
			bad++
		}
	}
	for node := range found {
		if r.Excuses(node) {
			bad++
		}
	}
	return bad, suspects
}
