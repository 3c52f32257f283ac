package gpustate

import (
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// DCGM's limits on the replays of an x16 link (DcgmHealthWatch.cpp).
var (
	gen5Replays = witness.Limit{Most: 31, Within: time.Minute}
	gen6Replays = witness.Limit{Most: 62, Within: time.Minute}
)

// No limits are published for these. A healthy idle GB200 has shown 7.3 s of software thermal slowdown at 27 °C,
// so that time counts only near the temperature limit, and fails at a tenth of the check or of any ten minutes.
const (
	hotMargin    = 5
	hotShare     = 0.1
	leastHotTime = 15 * time.Second
	hotWindow    = 10 * time.Minute
	// recoveryPatience is how long the fabric may be recovering before that is a fault.
	recoveryPatience = 20 * time.Second
)

// history is what one GPU has shown since it was first read.
type history struct {
	identity  witness.GPU
	began, at time.Time
	last      gpu
	faults    []Fault
	// standing holds the rules that the GPU broke at its first reading.
	standing []string
	// recovering is when the fabric's present recovery was first seen, and recovery the last one's text.
	recovering time.Time
	recovery   string

	uncorrected, corrected, lifetimeCorrected, replays witness.Counter
	// These count microseconds. Of swThermal, hot is the part near the temperature limit.
	hwThermal, brake, swThermal, hot witness.Counter
	throttled                        time.Duration
}

func newHistory(g gpu, at time.Time) *history {
	h := &history{identity: g.identity(), began: at, at: at, last: g}
	if h.replays.Limit = gen5Replays; g.MaxGen.value >= 6 {
		h.replays.Limit = gen6Replays
	}
	h.hot.Limit = witness.Limit{Most: uint64(hotShare * float64(hotWindow.Microseconds())), Within: hotWindow}
	for _, f := range g.faults() {
		h.standing = append(h.standing, f.rule)
	}
	return h
}

// keep holds on to a fault for good, with its latest figures.
func (h *history) keep(f Fault) {
	if i := slices.IndexFunc(h.faults, func(old Fault) bool { return old.rule == f.rule && old.Code == f.Code }); i >= 0 {
		h.faults[i] = f
	} else {
		h.faults = append(h.faults, f)
	}
}

func (h *history) take(g gpu, at time.Time) {
	since := h.recovering
	h.recovering = time.Time{}
	faults := g.faults()
	// A recovery that ended left no fault standing.
	h.standing = slices.DeleteFunc(h.standing, func(rule string) bool {
		return !slices.ContainsFunc(slices.Concat(faults, h.faults), func(f Fault) bool { return f.rule == rule })
	})
	for _, f := range faults {
		if f.passing {
			if h.recovering, h.recovery = since, f.Text; since.IsZero() {
				h.recovering = at
			}
			if at.Sub(h.recovering) < recoveryPatience {
				continue
			}
		}
		// An error that names no fault leaves the GPU unread.
		if f.Code != cause.GPUUnresponsive {
			h.keep(f)
		}
	}

	rise := func(c *witness.Counter, n number) uint64 {
		if !n.known() {
			return 0
		}
		return c.Take(n.count(), at)
	}
	rise(&h.corrected, g.Volatile.corrected())
	rise(&h.lifetimeCorrected, g.Aggregate.corrected())
	// A reset clears the volatile count, which is judged as state.
	if rise(&h.uncorrected, g.Aggregate.uncorrected()) > 0 && g.Volatile.uncorrected().value == 0 {
		h.keep(fault(cause.GPUMemoryErrors, "had %s in its lifetime count", h.uncorrected.Tell("new uncorrected ECC error", "new uncorrected ECC errors")))
	}
	if rise(&h.replays, g.Replays); h.replays.Exceeded {
		h.keep(fault(cause.PCIeErrors, "had %s", h.replays.Tell("PCIe replay", "PCIe replays")))
	}

	slowed := rise(&h.swThermal, g.SWThermalTime)
	if !g.SWThermalTime.known() && g.SWThermal.active() && h.last.SWThermal.active() {
		slowed = uint64(max(at.Sub(h.at).Microseconds(), 0))
	}
	// A margin that is unknown reads as 0.
	if min(g.margin().value, h.last.margin().value) > hotMargin {
		slowed = 0
	}
	h.hot.Take(h.hot.Last+slowed, at)
	h.throttled += micros(max(slowed, rise(&h.hwThermal, g.HWThermalTime), rise(&h.brake, g.BrakeTime)))
	h.last, h.at = g, at
	h.judgeSlowdowns()
}

func (h *history) judgeSlowdowns() {
	slowed := func(reason string, c witness.Counter) Fault {
		return Fault{Code: cause.GPUSlowdown, rule: ruleSlowdown,
			Text: fmt.Sprintf("was slowed by %s for %s of %s", reason, rounded(micros(c.Rise)), rounded(h.at.Sub(h.began)))}
	}
	switch hot := micros(h.hot.Rise); {
	case h.hwThermal.Exceeded:
		h.keep(slowed(byHeat, h.hwThermal))
	case h.brake.Exceeded:
		h.keep(slowed(byBrake, h.brake))
	case h.hot.Exceeded, hot >= leastHotTime && hot.Seconds() >= hotShare*h.at.Sub(h.began).Seconds():
		h.keep(slowed("heat, at its temperature limit,", h.hot))
	}
}

func (h *history) tell(account *witness.Account) {
	for _, f := range h.faults {
		if c := f.of(h.identity); f.spreads && !slices.Contains(h.standing, f.rule) {
			account.Effects = append(account.Effects, c)
		} else {
			account.Causes = append(account.Causes, c)
		}
	}
	if len(h.faults) > 0 {
		return
	}
	if h.recovery != "" {
		account.Notes = append(account.Notes, fmt.Sprintf("at one reading GPU %d %s", h.identity.Index, h.recovery))
	}
	if slowed := max(micros(h.swThermal.Rise), h.throttled); slowed >= leastHotTime {
		account.Notes = append(account.Notes, fmt.Sprintf("GPU %d had %s of software thermal slowdown, %s of it near its temperature limit",
			h.identity.Index, rounded(slowed), rounded(h.throttled)))
	}
}

func micros(count uint64) time.Duration { return time.Duration(count) * time.Microsecond }

func rounded(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Microsecond)
	}
	return d.Round(100 * time.Millisecond)
}
