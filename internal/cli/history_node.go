package cli

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/text"
)

func showTrayHistory(c *cli.Context) error {
	sought := strings.TrimSpace(c.String("node"))
	switch {
	case sought == "":
		return usageErrorf(c, "--node needs a node's name, or a serial number")
	case c.NArg() > 0:
		return usageErrorf(c, "--node covers every recipe of the namespace, so leave out %q", c.Args().First())
	}
	now, err := readFleet(c, sought)
	if err != nil {
		return err
	}
	history := now.History(sought)
	if history != nil {
		return printAs(c, history, history.Text, export.WriteTrayHistoryHTML)
	}
	var names []string
	for _, tray := range now.Trays() {
		names = append(names, tray.Node)
	}
	names = text.NearestFirst(sought, names)
	return usageErrorf(c, "no tray in namespace %s has the name or serial %q; the nearest names are %s",
		now.Namespace, sought, strings.Join(names[:min(len(names), mostSuggested)], ", "))
}
