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

func checkRacks(ctx context.Context, c *cluster, s settings, _ io.Writer) []finding {
	nodes, err := c.nodes(ctx, s.nodeSelector)
	switch {
	case cutShort(ctx, err):
		return []finding{{probe.ItemUnreached, "racks", exhausted}}
	case err != nil:
		return []finding{{probe.ItemError, "racks", err.Error()}}
	}
	return countRacks(nodes, s)
}

// countRacks counts cordoned and broken trays too: it asks whether they are there, and other checks whether they work.
func countRacks(nodes []node, s settings) []finding {
	if len(nodes) == 0 {
		return []finding{{probe.ItemFailed, "racks", noNodes}}
	}
	label := cmp.Or(s.rackLabel, fleet.CliqueLabel)
	trays := map[string][]string{}
	for _, n := range nodes {
		trays[n.Labels[label]] = append(trays[n.Labels[label]], n.Name)
	}
	var findings []finding
	if strays := trays[""]; len(strays) > 0 {
		findings = append(findings, finding{probe.ItemFailed, "nodes in no rack", "the label " + label + " is missing on " + text.Some(strays, shownNames)})
		delete(trays, "")
	}
	racks := slices.Sorted(maps.Keys(trays))
	if s.racks > 0 {
		findings = append(findings, counted("racks", "rack", racks, s.racks))
	}
	for _, rack := range racks {
		findings = append(findings, counted("rack "+rack, "tray", trays[rack], s.traysPerRack))
	}
	return findings
}

func counted(name, noun string, found []string, expected int) finding {
	count := text.Count(len(found), noun)
	if len(found) == expected {
		return finding{probe.ItemPassed, name, count}
	}
	return finding{probe.ItemFailed, name, fmt.Sprintf("%s, expected %d (%s)", count, expected, cmp.Or(text.Some(found, shownNames), "none"))}
}
