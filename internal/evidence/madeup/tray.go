// Package madeup prints what the tools and the driver would on GB300 trays that do not exist. It judges nothing.
package madeup

import (
	"math"
	"time"
)

// Fault is what is wrong with a tray.
type Fault string

// The faults.
const (
	// BadLink falls under traffic, which the other trays of the rack then lose.
	BadLink Fault = "bad link"
	// SlowGPU needs more power than its peers, and so runs at a lower clock.
	SlowGPU Fault = "slow GPU"
	// WrongResult is a GPU that computes wrongly, and logs nothing.
	WrongResult Fault = "wrong result"
)

// Where in its tray each fault lies.
const (
	gpuOfBadLink, badLink = 2, 11
	slowGPU, wrongGPU     = 1, 3
)

const (
	traysPerRack = 18
	gpusPerTray  = 4
	linksPerGPU  = 18
	driver       = "580.95.05"
)

// domains holds the PCI domain of each GPU.
var domains = [gpusPerTray]int{0x08, 0x09, 0x18, 0x19}

// Tray is a tray during one check.
type Tray struct {
	// Number counts through the fleet, from 0.
	Number int
	Fault  Fault
	// Load is the share of its power limit that the check draws from a GPU.
	Load float64
	// Elapsed is how long the check has run.
	Elapsed time.Duration
	// LinkFalls is when a link of this tray or a rack-mate falls, if one does.
	LinkFalls time.Duration

	logged bool
}

func (t *Tray) linkHasFallen() bool { return t.LinkFalls > 0 && t.Elapsed >= t.LinkFalls }

// luck tells one healthy GPU from another. It lies between 0 and 1.
func (t *Tray) luck(gpu int) float64 { return float64((gpusPerTray*t.Number+gpu)*37%101) / 100 }

// warmth rises from 0 towards the load.
func (t *Tray) warmth(at time.Duration) float64 { return t.Load * (1 - math.Exp(-at.Minutes())) }

func (t *Tray) mhz(gpu int, at time.Duration) float64 {
	lost := 90 - 40*t.luck(gpu)
	if t.Fault == SlowGPU && gpu == slowGPU {
		lost = 340
	}
	return 2070 - lost*t.warmth(at)
}
