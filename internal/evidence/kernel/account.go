// Package kernel judges the kernel's log: Xids, and errors of PCIe, memory and NICs.
// The witness follows the log of a live node, and Format reads a saved one.
package kernel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// maxKept bounds each thing that is remembered, whatever the log's length.
const maxKept = 64

// finding is one fault of one part, with its first message.
type finding struct {
	message
	count int
}

func (m message) rank() int {
	if m.routine {
		return len(gravity)
	}
	return slices.Index(gravity, m.code)
}

// repeats leaves the label out for a lost GPU, which the driver reports both with an Xid and without.
func (m message) repeats(old message) bool {
	part := m.part
	if old.part.UUID == "" {
		part.UUID, part.Serial = "", ""
	}
	return m.rule == old.rule && part == old.part && (m.label == old.label || m.rule == lostGPU)
}

func (f finding) sentence() string {
	place, times := f.part.Address, ""
	if f.part.Kind == cause.NIC {
		place = join(" at ", f.part.ID, place)
	}
	if f.count > 1 && f.rule != lostGPU {
		times = fmt.Sprintf("%d times", f.count)
	}
	return evidence.Clip(join(": ", join(", ", join(" on ", f.label, place), times), f.meaning, f.quote), evidence.MaxSentenceBytes)
}

// join leaves out what is empty.
func join(separator string, pieces ...string) string {
	return strings.Join(slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" }), separator)
}

func (f finding) cause() cause.Cause {
	c := cause.New(f.code, "%s", f.sentence()).At(f.part)
	c.Blame, c.Action = cmp.Or(f.blame, c.Blame), cmp.Or(f.action, c.Action)
	return c
}

// tally holds findings, the gravest first, and among equals the earliest.
type tally []finding

// add returns the message's place, which is maxKept if there is no room, and how often it has come.
func (t *tally) add(m message, times int) (at, count int) {
	if at = slices.IndexFunc(*t, func(f finding) bool { return m.repeats(f.message) }); at >= 0 {
		old := &(*t)[at]
		old.count, old.part.UUID, old.part.Serial = old.count+times, m.part.UUID, m.part.Serial
		return at, old.count
	}
	at, _ = slices.BinarySearchFunc(*t, m.rank()+1, func(f finding, rank int) int { return cmp.Compare(f.rank(), rank) })
	if at < maxKept {
		// Pieces of a line would keep all of it alive.
		m.quote = strings.Clone(evidence.Clip(m.quote, evidence.MaxSentenceBytes))
		m.part.ID, m.part.Address = strings.Clone(m.part.ID), strings.Clone(m.part.Address)
		*t = slices.Insert((*t)[:min(len(*t), maxKept-1)], at, finding{m, times})
	}
	return at, times
}

func (t tally) causes() (list cause.List) {
	for _, f := range t {
		list = append(list, f.cause())
	}
	return list
}

// account is what a log has shown so far.
type account struct {
	faults, effects, notes tally
	// flaps counts each port's falls, and isDown keeps a port with no cable from adding to them at every start.
	flaps  tally
	isDown []cause.Part
	// cleanUps are the Xids 45 among the xids.
	xids, cleanUps int

	gpus map[string]cause.Part
	// unserialled are the GPUs that were named since the last Xid. A serial's line does not say whose it is.
	unserialled []string
	noticeAbout string
}

// take reports whether the message is the first of a cause that the account shows.
func (a *account) take(m message) bool {
	switch m.role {
	case judged:
		return a.judge(m)
	case namesGPU:
		a.name(m.part)
	case namesSerial:
		if len(a.unserialled) == 1 && m.part.Serial != "0" {
			gpu := a.gpus[a.unserialled[0]]
			gpu.Serial = strings.Clone(m.part.Serial)
			a.gpus[gpu.Address] = gpu
			a.unserialled = nil
		}
	case opensNotice:
		a.noticeAbout = m.part.Address
	case linkDown:
		if !slices.Contains(a.isDown, m.part) && len(a.isDown) < maxKept {
			a.isDown = append(a.isDown, m.part)
			return a.flap(m)
		}
	case linkUp:
		a.isDown = slices.DeleteFunc(a.isDown, func(port cause.Part) bool { return port == m.part })
	case aside:
	}
	return false
}

func (a *account) name(gpu cause.Part) {
	if a.gpus == nil || len(a.gpus) >= maxKept {
		a.gpus, a.unserialled = map[string]cause.Part{}, nil
	}
	gpu.Address, gpu.UUID = strings.Clone(gpu.Address), strings.Clone(gpu.UUID)
	if a.gpus[gpu.Address].UUID != gpu.UUID {
		a.gpus[gpu.Address] = gpu
	}
	if !slices.Contains(a.unserialled, gpu.Address) {
		a.unserialled = append(a.unserialled, gpu.Address)
	}
}

func (a *account) judge(m message) bool {
	if m.isXid {
		if a.xids++; m.rule == cleanUp {
			a.cleanUps++
		}
		a.unserialled = slices.DeleteFunc(a.unserialled, func(address string) bool { return address == m.part.Address })
	}
	if m.rule == lostGPU && m.part.Address == "" {
		m.part.Address = a.noticeAbout
	}
	if gpu, known := a.gpus[m.part.Address]; known {
		m.part.UUID, m.part.Serial = gpu.UUID, gpu.Serial
	}
	// Neither a victim nor what a cut line might have named is accused.
	if m.code == cause.TrafficLost || m.code == cause.EvidenceMissing {
		m.part = cause.Part{}
	}
	list := &a.faults
	switch {
	case m.code == "":
		a.notes.add(m, 1)
		return false
	case m.effect:
		list = &a.effects
	}
	at, count := list.add(m, 1)
	return count == 1 && at < evidence.MaxCauses
}

func (a *account) flap(m message) bool {
	m.rule = linkFell
	_, count := a.flaps.add(m, 1)
	m.rule = linkFlaps
	switch {
	case count == flapLimit:
		at, _ := a.faults.add(m, count)
		return at < evidence.MaxCauses
	case count > flapLimit:
		a.faults.add(m, 1)
	}
	return false
}

// sentences gives the notes after those that the caller has, and counts the ones for which there is no room.
func (a *account) sentences(first ...string) []string {
	notes := first
	for _, f := range a.flaps {
		if f.count < flapLimit {
			notes = append(notes, f.sentence())
		}
	}
	for _, f := range a.notes {
		notes = append(notes, f.sentence())
	}
	if last := evidence.MaxNotes - 1; len(notes) > evidence.MaxNotes {
		more := fmt.Sprintf(" (and %d more notes)", len(notes)-evidence.MaxNotes)
		notes = append(notes[:last], evidence.Clip(notes[last], evidence.MaxSentenceBytes-len(more))+more)
	}
	return notes
}

func (a *account) summary() witness.Account {
	var omitted []string
	if len(a.faults) > evidence.MaxCauses {
		omitted = []string{fmt.Sprintf("the kernel log shows more faults than the %d gravest, which are listed", evidence.MaxCauses)}
	}
	return witness.Account{
		Causes:  a.faults[:min(len(a.faults), evidence.MaxCauses)].causes(),
		Effects: a.effects[:min(len(a.effects), evidence.MaxCauses)].causes(),
		Notes:   a.sentences(omitted...),
		Metrics: map[string]float64{witness.MetricXids: float64(a.xids)},
	}
}
