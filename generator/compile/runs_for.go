package compile

import (
	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// timeToStart is the least that a timeout leaves for a tool to load and to report.
const timeToStart plan.Seconds = 60

// refuseShortTimeout keeps a healthy node from being called hung because its load was meant to last longer than the timeout.
func (c *compiler) refuseShortTimeout(name string, entry loader.Entry, at *yamltree.Node, values map[string]string) {
	var load, written recipe.Duration
	if runsFor := entry.RunsForWith(values); runsFor == nil || !yamltree.Decode(runsFor, &load, &c.messages) {
		return
	}
	// A timeout that cannot be read is reported with the other settings.
	if !yamltree.Decode(at.Get("timeout"), &written, new(yamltree.Messages)) {
		return
	}
	if timeout, least := written.Or(defaultClock.Timeout), plan.Seconds(load)+timeToStart; timeout < least {
		c.messages.Errorf(at.At("timeout"), "%s runs for %s, so a timeout of %s would end it as hung; give it a timeout of at least %s, or shorten it under `with`",
			name, plan.Seconds(load), timeout, least)
	}
}
