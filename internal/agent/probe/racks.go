package probe

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/probe"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/text"
)

func checkRacks(ctx context.Context, c *cluster, s settings, _ io.Writer) []result {
	nodes, err := c.nodes(ctx, s.nodeSelector)
	switch {
	case cutShort(ctx, err):
		return []result{{probe.ItemUnreached, "racks", exhausted}}
	case err != nil:
		return []result{{probe.ItemError, "racks", err.Error()}}
	}
	return countRacks(nodes, s)
}

// countRacks counts cordoned and broken trays too: it asks whether they are there, and other checks whether they work.
func countRacks(nodes []*fleet.Node, s settings) []result {
	if len(nodes) == 0 {
		return []result{{probe.ItemFailed, "racks", noNodes}}
	}
	label := cmp.Or(s.rackLabel, fleet.CliqueLabel)
	trays := map[string][]string{}
	for _, n := range nodes {
		trays[n.Labels[label]] = append(trays[n.Labels[label]], n.Name)
	}
	var results []result
	if strays := trays[""]; len(strays) > 0 {
		results = append(results, result{probe.ItemFailed, "nodes in no rack", "the label " + label + " is missing on " + text.Some(strays, shownNames)})
		delete(trays, "")
	}
	racks := slices.Sorted(maps.Keys(trays))
	if s.racks > 0 {
		results = append(results, counted("racks", "rack", racks, s.racks))
	}
	for _, rack := range racks {
		results = append(results, counted("rack "+rack, "tray", trays[rack], s.traysPerRack))
	}
	return results
}

func counted(name, noun string, found []string, expected int) result {
	count := text.Count(len(found), noun)
	if len(found) == expected {
		return result{probe.ItemPassed, name, count}
	}
	return result{probe.ItemFailed, name, fmt.Sprintf("%s, expected %d (%s)", count, expected, cmp.Or(text.Some(found, shownNames), "none"))}
}
