package cli

import (
	"bytes"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator/compile"
)

func convertCommand() *cli.Command {
	return &cli.Command{
		Name:      "convert",
		Usage:     "Print the recipe for a CRE Certification or WorkloadRun, or an AICR recipe",
		ArgsUsage: "FILE",
		Description: `generate and plan take such files directly; convert one to edit it. Notices say what differs. "-" is standard input.

   seatrial convert certification.yaml > recipe.yaml
   aicr recipe --service eks --accelerator h100 | seatrial convert - --validator-service-account aicr-validator`,
		Flags:  recipeFlags(),
		Action: convertFile,
	}
}

func convertFile(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageErrorf(c, "convert needs one file, or - for standard input")
	}
	options, err := recipeOptions(c)
	if err != nil {
		return err
	}
	sources, err := readSources(c, c.Args().Slice())
	if err != nil {
		return err
	}
	recipes, err := compile.Convert(sources, options)
	if err != nil {
		return err
	}
	var texts [][]byte
	for _, converted := range recipes {
		for _, notice := range converted.Notices {
			printNotice(c, notice.String())
		}
		texts = append(texts, converted.Text)
	}
	_, err = c.App.Writer.Write(bytes.Join(texts, []byte("---\n")))
	return err
}
