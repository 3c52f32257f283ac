// Package soak draws faults from a seed, and holds a run's report against them. TestSoak in internal/test/e2e makes the runs.
package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// The checks of every run, in order. NodeCheck needs RackCheck.
const (
	RackCheck = "together"
	NodeCheck = "apart"
)

var checks = []string{RackCheck, NodeCheck}

// Kind is something that is planted.
type Kind string

// Faults of a tray. The first four are the stand-in tool's, and only the witness sees the rest.
const (
	Wrong        Kind = "wrong"
	Crash        Kind = "crash"
	Slow         Kind = "slow"
	Hang         Kind = "hang"
	Xid48        Kind = "xid-48"
	Xid149       Kind = "xid-149"
	LinkCounters Kind = "link-counters"
)

// Faults of the set-up.
const (
	WrongImage     Kind = "wrong-image"
	MissingSecret  Kind = "missing-secret"
	MissingProgram Kind = "missing-program"
	Taint          Kind = "taint"
)

// Blows, which strike a run that is under way.
const (
	PodDeleted    Kind = "pod-deleted"
	PodKilled     Kind = "pod-killed"
	RunnerDeleted Kind = "runner-deleted"
	RunnerKilled  Kind = "runner-killed"
	Outage        Kind = "api-outage"
)

var hardware = []Kind{Wrong, Crash, Slow, Hang, Xid48, Xid149, LinkCounters}

// signs says how each fault must show: by one of some causes, and by some words in the tray's log.
var signs = map[Kind]struct {
	codes []cause.Code
	words string
}{
	Wrong:          {codes: []cause.Code{cause.WrongValues}},
	Crash:          {[]cause.Code{cause.Crashed}, "about to crash"},
	Slow:           {codes: []cause.Code{cause.TooSlow, cause.Outlier}},
	Hang:           {[]cause.Code{cause.Hung}, "about to hang"},
	Xid48:          {[]cause.Code{cause.GPUMemoryErrors}, "uncorrectable double bit error"},
	Xid149:         {[]cause.Code{cause.NVLinkErrors}, "NETIR_LINK_EVT"},
	LinkCounters:   {codes: []cause.Code{cause.NVLinkErrors}},
	WrongImage:     {codes: []cause.Code{cause.ImageNotPulled}},
	MissingSecret:  {codes: []cause.Code{cause.ObjectMissing}},
	MissingProgram: {codes: []cause.Code{cause.NotStarted}},
	Taint:          {codes: []cause.Code{cause.NodeTainted}},
}

func (k Kind) witnessed() bool { return k == Xid48 || k == Xid149 || k == LinkCounters }

// Fault is a fault of one tray, which shows in one check.
type Fault struct {
	Kind        Kind
	Check, Tray string
	// Fleeting confines it to the first attempt, so that a second chance would hide it.
	Fleeting bool
}

// Setup spoils one check or, if it is a Taint, keeps every pod off one tray.
type Setup struct {
	Kind        Kind
	Check, Tray string
}

// Blow strikes Delay after the tool has begun in the Pod'th pod of a check, counting isolation's pods too.
type Blow struct {
	Kind  Kind
	Check string
	Pod   int
	Delay time.Duration
	// Held keeps the tool waiting until the blow has struck.
	Held bool
	// Length is that of an Outage.
	Length time.Duration
}

// Plan is all that is planted in one run. The Kind of Setup and of Blow may be empty.
type Plan struct {
	Seed   uint64
	Trays  []string
	Faults []Fault
	Setup  Setup
	Blow   Blow
}

// deck is dealt by seed, so that any 20 runs in a row have every kind of set-up fault and blow.
var deck = []struct {
	setup, blow Kind
	healthy     bool
}{
	{healthy: true}, {}, {blow: RunnerKilled}, {setup: Taint}, {blow: PodDeleted},
	{}, {setup: MissingProgram}, {blow: Outage}, {}, {blow: RunnerDeleted},
	{}, {setup: WrongImage}, {blow: PodKilled}, {}, {setup: Taint, blow: PodKilled},
	{}, {blow: RunnerKilled}, {setup: MissingSecret}, {}, {blow: PodDeleted, healthy: true},
}

// Draw makes the plan of a seed. On another rack of the same size, it differs only in the trays' names.
func Draw(seed uint64, trays []string) Plan {
	dice, card := rand.New(rand.NewPCG(seed, 0)), deck[seed%uint64(len(deck))]
	p, order := Plan{Seed: seed, Trays: trays}, dice.Perm(len(trays))
	bad := pick(dice, []int{0, 1, 1, 1, 2, 2})
	if card.healthy {
		bad = 0
	}
	for _, tray := range order[:bad] {
		p.Faults = append(p.Faults, Fault{
			Kind: pick(dice, hardware), Check: pick(dice, []string{RackCheck, RackCheck, NodeCheck}), Tray: trays[tray], Fleeting: dice.IntN(4) == 0,
		})
	}
	switch card.setup {
	case "":
	case Taint:
		p.Setup = Setup{Kind: Taint, Tray: trays[order[bad]]}
	default:
		p.Setup = Setup{Kind: card.setup, Check: pick(dice, checks)}
	}
	if card.blow != "" {
		p.Blow = p.drawBlow(dice, card.blow)
	}
	return p
}

func (p Plan) drawBlow(dice *rand.Rand, kind Kind) Blow {
	blow, pods := Blow{Kind: kind, Check: pick(dice, checks)}, len(p.untainted())
	if faults := p.faultsIn(RackCheck); len(faults) > 0 {
		// More pods follow, to isolate the fault or to go on without it, and the next check may never run.
		blow.Check, pods = RackCheck, pods+2
	}
	blow.Pod = 1 + dice.IntN(pods)
	// The short timeout of a hang leaves no time to wait.
	if blow.Held = dice.IntN(2) == 0 && !p.hangs(blow.Check); !blow.Held && kind != PodDeleted && kind != PodKilled {
		blow.Delay = time.Duration(dice.IntN(60)) * time.Second / 10
	}
	if kind == Outage {
		blow.Length = time.Duration(5+dice.IntN(16)) * time.Second
	}
	return blow
}

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }

func where[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(each T) bool { return !wanted(each) })
}

func (p Plan) faultsIn(check string) []Fault {
	return where(p.Faults, func(f Fault) bool { return f.Check == check })
}

func (p Plan) hangs(check string) bool {
	return slices.ContainsFunc(p.faultsIn(check), func(f Fault) bool { return f.Kind == Hang })
}

func (p Plan) untainted() []string {
	return where(p.Trays, func(tray string) bool { return tray != p.Setup.Tray })
}

func (f Fault) String() string {
	words := fmt.Sprintf("%s on %s in %s", f.Kind, f.Tray, f.Check)
	if f.Fleeting {
		words += " (first attempt only)"
	}
	return words
}

func (p Plan) String() string {
	parts := []string{fmt.Sprintf("seed %d on %v", p.Seed, p.Trays)}
	for _, fault := range p.Faults {
		parts = append(parts, fault.String())
	}
	if p.Setup.Kind != "" {
		parts = append(parts, fmt.Sprintf("%s for %s%s", p.Setup.Kind, p.Setup.Check, p.Setup.Tray))
	}
	if p.Blow.Kind != "" {
		parts = append(parts, fmt.Sprintf("%+v", p.Blow))
	}
	return strings.Join(parts, "; ")
}
