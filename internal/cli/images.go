package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/text"
)

func imagesCommand() *cli.Command {
	return &cli.Command{
		Name:      "images",
		Usage:     "List every image and outside URL that recipes use, for mirroring",
		ArgsUsage: "RECIPE...",
		Description: `Prints an image a line. With --image-registry or the recipe's imageRegistry, its place in the mirror follows it. URLs come last.

   seatrial images acceptance.yaml --image-registry mirror.example.com/gpu | grep -v :// | while read from to; do crane copy "$from" "$to"; done`,
		Flags:  append(compileFlags(), formatFlag("text", "json")),
		Action: listImages,
	}
}

type imagesDocument struct {
	Images []compile.Image `json:"images"`
	URLs   []string        `json:"urls,omitempty"`
}

func listImages(c *cli.Context) error {
	if !c.Args().Present() {
		return usageErrorf(c, "images needs a recipe file, or - for standard input")
	}
	compiled, _, err := compileRecipes(c)
	if err != nil {
		return err
	}
	var all imagesDocument
	for _, result := range compiled.Recipes {
		all.Images, all.URLs = text.Distinct(append(all.Images, result.Images...)), text.Distinct(append(all.URLs, result.URLs...))
	}
	if c.String("format") == "json" {
		return export.WriteJSON(c.App.Writer, all)
	}
	var lines []string
	for _, image := range all.Images {
		lines = append(lines, strings.TrimSpace(image.Source+" "+image.Mirror))
	}
	_, err = fmt.Fprintln(c.App.Writer, strings.Join(append(lines, all.URLs...), "\n"))
	return err
}
