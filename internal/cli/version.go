package cli

import "github.com/urfave/cli/v2"

func versionCommand() *cli.Command {
	return &cli.Command{
		Name:  "version",
		Usage: "Print the version, which is also the tag of the runner image",
		Description: `Both of these print the same.

   seatrial version
   seatrial --version`,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return usageErrorf(c, "version takes no argument")
			}
			cli.ShowVersion(c)
			return nil
		},
	}
}
