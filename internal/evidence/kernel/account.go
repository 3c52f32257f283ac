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
	return m.rule == old.rule && m.part == old.part && (m.label == old.label || m.rule == lostGPU)
}

func (f finding) sentence() string {
	subject := f.label
	if place := strings.TrimSpace(f.place()); place != "" {
		subject += " on " + place
	}
	subject = strings.TrimPrefix(subject, " on ")
	if f.count > 1 && f.rule != lostGPU {
		subject += fmt.Sprintf(", %d times", f.count)
	}
	pieces := slices.DeleteFunc([]string{strings.TrimPrefix(subject, ", "), f.meaning, f.quote}, func(piece string) bool { return piece == "" })
	return evidence.Clip(strings.Join(pieces, ": "), evidence.MaxSentenceBytes)
}

func (f finding) place() string {
	if f.part.Kind == cause.NIC {
		return f.part.ID + " " + f.part.Address
	}
	return f.part.Address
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
		(*t)[at].count += times
		return at, (*t)[at].count
	}
	at, _ = slices.BinarySearchFunc(*t, m.rank()+1, func(f finding, rank int) int { return cmp.Compare(f.rank(), rank) })
	if at < maxKept {
		m.quote = evidence.Clip(m.quote, evidence.MaxSentenceBytes)
		// The part's strings would keep the whole line alive.
		m.quote, m.part.ID, m.part.Address = strings.Clone(m.quote), strings.Clone(m.part.ID), strings.Clone(m.part.Address)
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
	xids   int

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
		a.xids++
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
	return witness.Account{
		Causes:  a.faults[:min(len(a.faults), evidence.MaxCauses)].causes(),
		Effects: a.effects[:min(len(a.effects), evidence.MaxCauses)].causes(),
		Notes:   a.sentences(),
		Metrics: map[string]float64{witness.MetricXids: float64(a.xids)},
	}
}
