package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/generator/convert"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// flagsFirst moves a command's flags ahead of its operands, because the flag package stops at the first operand.
// It refuses a flag in the place of a value, as an unset shell variable leaves it, which that package would take for the value.
func flagsFirst(app *cli.App, args []string) ([]string, error) {
	if len(args) < 2 || app.Command(args[1]) == nil {
		return args, nil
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
			return []string{args[0], args[1], arg}, nil
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case len(rest) == 0:
			return slices.Concat(args[:2], flags, []string{arg}), nil // for the parser to say that its value is missing
		case isFlagOf(command, rest[0]):
			return nil, exitError{exitUsage, fmt.Errorf("%s needs a value, but %s follows it; if that is the value, write %[1]s=%[2]s (see `%s %s --help`)",
				arg, rest[0], app.HelpName, command.Name)}
		default:
			flags, rest = append(flags, arg, rest[0]), rest[1:]
		}
	}
	return slices.Concat(args[:2], flags, []string{"--"}, operands), nil
}

func isFlagOf(command *cli.Command, arg string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	named := func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) }
	return arg == "--" || strings.HasPrefix(arg, "-") && (named(cli.HelpFlag) || slices.ContainsFunc(command.Flags, named))
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}

// fieldFlags each stand for a field of a recipe.
func fieldFlags() []cli.Flag {
	return []cli.Flag{
		oneOf("platform", "`NAME` of the platform", recipe.Platforms()),
		oneOf("gpu", "`TYPE` of GPU", gpus.Types()),
		&cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: "`NAMESPACE` of the generated objects"},
		&cli.StringFlag{Name: "runner-image", Usage: "`IMAGE` of seatrial-runner"},
		&cli.StringFlag{Name: "image-registry", Usage: "pull every image from the mirror `REGISTRY`, as in mirror.example.com/gpu"},
	}
}

// recipeFlags are the flags that beat what a recipe says.
func recipeFlags() []cli.Flag {
	return append(fieldFlags(),
		catalogFlag(),
		&cli.StringFlag{Name: "validator-service-account", Usage: "`NAME` of the account that runs AICR's own validators, which need wide rights"},
		&cli.BoolFlag{Name: "skip-unknown", Usage: "go on without the checks of a CRE or AICR file that have no counterpart"},
	)
}

func recipeOptions(c *cli.Context) (compile.Options, error) {
	options := compile.Options{
		Platform: c.String("platform"), GPU: c.String("gpu"), Namespace: c.String("namespace"),
		RunnerImage: c.String("runner-image"), ImageRegistry: c.String("image-registry"),
		Conversion: convert.Options{ValidatorServiceAccount: c.String("validator-service-account"), SkipUnknown: c.Bool("skip-unknown")},
	}
	if err := options.Validate(); err != nil {
		return options, usageErrorf(c, "%w", err)
	}
	if c.IsSet("runner-image") && options.RunnerImage == "" {
		printNotice(c, "--runner-image is empty, so the recipe's runnerImage or the default image is used")
	}
	if c.IsSet("image-registry") && options.ImageRegistry == "" {
		printNotice(c, "--image-registry is empty, so the recipe's imageRegistry or each image's own registry is used")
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
			return usageErrorf(c, "%s", yamltree.Unknown("format", format, formats))
		}
		return nil
	}
	return flag
}
