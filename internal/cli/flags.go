package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/compile"
	"github.com/seatrial/seatrial/internal/convert"
	"github.com/seatrial/seatrial/internal/doc"
	"github.com/seatrial/seatrial/internal/recipe"
)

// flagsFirst moves a command's flags ahead of its operands, because the flag package stops at the first operand.
func flagsFirst(app *cli.App, args []string) []string {
	if len(args) < 2 || app.Command(args[1]) == nil {
		return args
	}
	command, rest := app.Command(args[1]), args[2:]
	var flags, operands []string
	for len(rest) > 0 {
		arg := rest[0]
		rest = rest[1:]
		switch {
		case arg == "--":
			operands, rest = append(operands, rest...), nil
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			operands = append(operands, arg)
		case arg == "-h" || arg == "--help":
			return []string{args[0], args[1], arg}
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case len(rest) == 0:
			return slices.Concat(args[:2], flags, []string{arg}) // for the parser to say that its value is missing
		default:
			flags, rest = append(flags, arg, rest[0]), rest[1:]
		}
	}
	return slices.Concat(args[:2], flags, []string{"--"}, operands)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}

// recipeFlags are the flags that beat what a recipe says.
func recipeFlags() []cli.Flag {
	return []cli.Flag{
		oneOf("platform", "`NAME` of the platform", recipe.Platforms()),
		oneOf("gpu", "`TYPE` of GPU", recipe.GPUs()),
		&cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: "`NAMESPACE` of the generated objects"},
		&cli.StringFlag{Name: "runner-image", Usage: "`IMAGE` of seatrial-runner"},
		catalogFlag(),
		&cli.StringFlag{Name: "validator-service-account", Usage: "`NAME` of the account that runs AICR's own validators, which need wide rights"},
		&cli.BoolFlag{Name: "skip-unknown", Usage: "go on without the checks of a CRE or AICR file that have no counterpart"},
	}
}

func recipeOptions(c *cli.Context) (compile.Options, error) {
	options := compile.Options{
		Platform: c.String("platform"), GPU: c.String("gpu"), Namespace: c.String("namespace"), RunnerImage: c.String("runner-image"),
		Conversion: convert.Options{ValidatorServiceAccount: c.String("validator-service-account"), SkipUnknown: c.Bool("skip-unknown")},
	}
	if err := options.Validate(); err != nil {
		return options, usageErrorf(c, "%w", err)
	}
	catalog, err := readCatalog(c)
	options.Catalog = catalog
	return options, err
}

// choiceFlag keeps its values for the shells to complete.
type choiceFlag struct {
	*cli.StringFlag
	choices []string
}

func oneOf(name, usage string, choices []string) choiceFlag {
	return choiceFlag{&cli.StringFlag{Name: name, Usage: usage + ": " + strings.Join(choices, ", ")}, choices}
}

// formatFlag offers output formats, of which the first is the default.
func formatFlag(formats ...string) cli.Flag {
	flag := oneOf("format", "`FORMAT` of the output", formats)
	flag.Value = formats[0]
	flag.Action = func(c *cli.Context, format string) error {
		if !slices.Contains(formats, format) {
			return usageErrorf(c, "%s", doc.Unknown("format", format, formats))
		}
		return nil
	}
	return flag
}
