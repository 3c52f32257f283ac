package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator/schema"
)

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name:  "schema",
		Usage: "Print the recipe's JSON Schema, for editors",
		Description: `Save it beside your recipes, and start each with the line "# yaml-language-server: $schema=recipe.schema.json".

   seatrial schema > recipe.schema.json`,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return usageErrorf(c, "schema takes no argument; to check a recipe, give it to generate or plan")
			}
			_, err := c.App.Writer.Write(schema.JSON())
			return err
		},
	}
}
