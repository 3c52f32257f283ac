package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// These keep the text to a few screens, however large the fleet.
const (
	mostInStatus    = 10
	mostTraysListed = 40
)

// Text leads with the bad trays that can take work. Unless all is wanted, a large fleet is summed up by rack.
func (s *Status) Text(all bool) string {
	most := mostInStatus
	if all {
		most = math.MaxInt
	}
	blocks := []string{block(s.Title(), s.Summary())}
	leads, more := s.Leads(most)
	for _, lead := range leads {
		blocks = append(blocks, lead.Text())
	}
	for _, section := range append(more, s.Sections(most)...) {
		blocks = append(blocks, block(section.Heading, section.Lines))
	}
	for _, command := range s.Commands {
		blocks = append(blocks, block("To "+command.Purpose+":", []string{command.Line}))
	}
	switch {
	case len(s.Trays) == 0:
	case all || len(s.Trays) <= mostTraysListed:
		blocks = append(blocks, TrayTable(capitalised(s.Noun())+"s", s.Trays).Text())
	default:
		blocks = append(blocks, s.rackTable().Text(), "--rack NAME shows one rack, and --all lists every "+s.Noun()+".\n")
	}
	return text.Printable(strings.Join(blocks, "\n"))
}

func capitalised(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// Noun is as a report's.
func (s *Status) Noun() string {
	if slices.ContainsFunc(s.Trays, func(t *TrayStatus) bool { return t.Slot != "" }) {
		return "tray"
	}
	return "node"
}

// Title is the standing, the namespace and the tally.
func (s *Status) Title() string {
	return fmt.Sprintf("%s  %s: %s", strings.ToUpper(string(s.Standing)), s.Namespace, s.Tally())
}

// Tally is as in "1 bad tray can take work; 141 of 144 trays good".
func (s *Status) Tally() string {
	var unfit []string
	for _, standing := range standings {
		if n := len(s.where(func(t *TrayStatus) bool { return t.Standing == standing && t.TakesWork() })); n > 0 && standing != record.Good {
			unfit = append(unfit, text.Count(n, string(standing)+" "+s.Noun()))
		}
	}
	good := fmt.Sprintf("%d of %s good", s.Counts[record.Good], text.Count(len(s.Trays), s.Noun()))
	if unfit == nil {
		return good
	}
	return strings.Join(unfit, ", ") + " can take work; " + good
}

// Summary counts the trays, and dates their tests.
func (s *Status) Summary() []string {
	if len(s.Trays) == 0 {
		return []string{"Every node that has a record has left the cluster."}
	}
	lines := []string{fmt.Sprintf("%s: %s", text.Count(len(s.Racks()), "rack"), strings.Join(present(standingsOf(s.Trays), outOfService(s.Trays)), "; "))}
	if tested := s.where(func(t *TrayStatus) bool { return !t.LastTest.At.IsZero() }); len(tested) > 0 {
		oldest, newest := slices.MinFunc(tested, byLastTest), slices.MaxFunc(tested, byLastTest)
		line := newest.LastTest.words()
		if since := day(oldest.LastTest.At); since != day(newest.LastTest.At) {
			line += oneLine(fmt.Sprintf("; %s was last tested on %s", oldest.Node, since))
		}
		lines = append(lines, line)
	}
	return lines
}

func (l LastTest) words() string {
	return oneLine(fmt.Sprintf("Last test %s, in %s", day(l.At), l.Run))
}

func byLastTest(a, b *TrayStatus) int { return a.LastTest.At.Compare(b.LastTest.At) }

func (s *Status) where(test func(*TrayStatus) bool) (trays []*TrayStatus) {
	for _, t := range s.Trays {
		if test(t) {
			trays = append(trays, t)
		}
	}
	return trays
}

// counted is as in "1 bad, 17 good".
func counted[W ~string](trays []*TrayStatus, wordOf func(*TrayStatus) W, words ...W) string {
	counts := map[W]int{}
	for _, t := range trays {
		counts[wordOf(t)]++
	}
	var list []string
	for _, word := range words {
		if counts[word] > 0 {
			list = append(list, fmt.Sprint(counts[word], " ", word))
		}
	}
	return strings.Join(list, ", ")
}

func standingsOf(trays []*TrayStatus) string {
	return counted(trays, func(t *TrayStatus) record.Standing { return t.Standing }, standings...)
}

func outOfService(trays []*TrayStatus) string {
	return counted(trays, func(t *TrayStatus) fleet.Service { return t.Service }, fleet.Quarantined, fleet.Cordoned)
}

// Leads tells of the most urgent trays with open faults. The others are only named, in a section if there are any.
func (s *Status) Leads(most int) (leads []Lead, more []Section) {
	faulty := s.where(func(t *TrayStatus) bool { return len(t.Faults) > 0 })
	slices.SortStableFunc(faulty, func(a, b *TrayStatus) int { return cmp.Or(ByUrgency(a, b), a.since().Compare(b.since())) })
	var others text.Groups[string]
	for i, t := range faulty {
		switch {
		case i < most:
			leads = append(leads, t.lead(s.Namespace))
		case t.TakesWork():
			others.Add(string(t.Standing)+", still in service", t.Node)
		default:
			others.Add(string(t.Standing)+", out of service", t.Node)
		}
	}
	also := Section{Heading: "Also", Kind: Urgent}
	for state, names := range others.All() {
		also.Lines = append(also.Lines, state+": "+text.Some(names, verdict.MostNodesInLine))
	}
	return leads, bounded(also)
}

// since is when the tray came to its standing. It must have a fault.
func (t *TrayStatus) since() time.Time {
	return t.Faults[slices.IndexFunc(t.Faults, func(f OpenFault) bool { return !f.Suspect || t.Standing == record.Suspect })].First.At
}

func (t *TrayStatus) place() string {
	return labelled("cluster ", t.Cluster, "rack ", t.Rack, "slot ", t.Slot, "rack serial ", t.RackSerial)
}

func (t *TrayStatus) lead(namespace string) Lead {
	known := results.KnownBad{
		Node: t.Node, Rack: t.Rack, Service: t.Service, Since: t.since(), Faults: t.record.Faults,
		Suspect: t.Standing == record.Suspect, Fails: t.Standing == record.Bad && t.TakesWork(),
	}
	lead := Lead{Name: oneLine(t.Node), Place: t.place(), Verdict: results.NodeFailed, Bad: true, Tolerated: !t.TakesWork()}
	switch {
	case lead.Tolerated:
		lead.Verdict = results.NodeLeftOut
	case known.Suspect:
		lead.Verdict = results.NodeSuspect
	}
	lead.recall(known, known.Faults, namespace)
	if t.NotReady {
		lead.Place += ", not Ready"
	}
	if t.Service == gone {
		lead.Then = nil
	}
	return lead
}

// Sections lists what is to be said of the trays without open faults, in at most so many lines each.
func (s *Status) Sections(most int) []Section {
	byRack := func(test func(*TrayStatus) bool) (lines []string) {
		var racks text.Groups[string]
		for _, t := range s.where(func(t *TrayStatus) bool { return len(t.Faults) == 0 && test(t) }) {
			racks.Add(labelled("rack ", t.RackName()), t.withService())
		}
		for rack, names := range racks.All() {
			lines = append(lines, strings.Join(present(rack, text.Some(names, most)), ": "))
		}
		return lines
	}
	var left []string
	for _, t := range s.Gone {
		if !t.Replaced {
			left = append(left, t.brief())
		}
	}
	var sections []Section
	for _, section := range []Section{
		{"Never tested", byRack(func(t *TrayStatus) bool { return t.Standing == Untested }), Urgent},
		{"Unproven: a part is new, or no recipe that loads the GPUs has passed in full", byRack(func(t *TrayStatus) bool { return t.Standing == record.Unproven }), Urgent},
		{"Good, but out of service or not Ready", byRack(func(t *TrayStatus) bool { return t.Standing == record.Good && (t.NotReady || !t.TakesWork()) }), Detail},
		{"Gone from the cluster", left, Detail},
		{"Notices", s.Notices, Detail},
	} {
		if more := len(section.Lines) - most; more > 0 {
			section.Lines = append(section.Lines[:most:most], fmt.Sprintf("and %d more lines", more))
		}
		if len(section.Lines) > 0 {
			sections = append(sections, section)
		}
	}
	return sections
}

func (t *TrayStatus) service() string {
	if t.NotReady {
		return labelled("", string(t.Service), "", "not Ready")
	}
	return string(t.Service)
}

func (t *TrayStatus) withService() string {
	if unusual := strings.TrimPrefix(strings.TrimPrefix(t.service(), string(fleet.InService)), ", "); unusual != "" {
		return oneLine(t.Node + " (" + unusual + ")")
	}
	return oneLine(t.Node)
}

// faultCodes names each open fault by its check and causes.
func (t *TrayStatus) faultCodes() string {
	var list []string
	for _, fault := range t.Faults {
		list = append(list, strings.Join(present(fault.Check, strings.Join(text.Strings(fault.Causes.Codes()...), ", ")), ": "))
	}
	return strings.Join(list, "; ")
}

// brief is the whole of a tray in one line.
func (t *TrayStatus) brief() string {
	standing := string(t.Standing)
	if len(t.Faults) > 0 {
		standing += " (" + t.faultCodes() + ")"
	}
	return labelled("", t.Node, "", t.place(), "", standing, "last seen ", day(t.LastSeen), "GPU serials ", strings.Join(t.Serials, " "))
}

// TrayTable has a row for each tray, which begins with its name.
func TrayTable(heading string, trays []*TrayStatus) Table {
	table := Table{Heading: heading, Columns: []string{"Node", "Rack", "Slot", "Standing", "Service", "Last test", "Run", "Open faults"}}
	for _, t := range trays {
		table.add(t.Node, t.RackName(), t.Slot, string(t.Standing), t.service(), day(t.LastTest.At), t.LastTest.Run, t.faultCodes())
	}
	return table
}

// rackTable has the racks that need someone most.
func (s *Status) rackTable() Table {
	racks := s.Racks()
	slices.SortStableFunc(racks, func(a, b []*TrayStatus) int {
		return cmp.Or(ByUrgency(slices.MinFunc(a, ByUrgency), slices.MinFunc(b, ByUrgency)), byLastTest(slices.MinFunc(a, byLastTest), slices.MinFunc(b, byLastTest)))
	})
	table := Table{Heading: "Racks, the worst first", Columns: []string{"Rack", "Standings", "Out of service", "Oldest test"}}
	if len(racks) > 2*mostInStatus {
		table.Heading, racks = fmt.Sprintf("The worst %d of %d racks", mostInStatus, len(racks)), racks[:mostInStatus]
	}
	for _, rack := range racks {
		table.add(rack[0].RackName(), standingsOf(rack), outOfService(rack), cmp.Or(day(slices.MinFunc(rack, byLastTest).LastTest.At), "never"))
	}
	return table
}
