package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/cli/starter"
	"github.com/seatrial/seatrial/internal/fleet/sample"
)

// Reference describes the command line, for the shells' completion and for the manual.
type Reference struct {
	Overview string
	Commands []Command
}

// Command describes a subcommand. In its Description, as in the Overview, the indented paragraphs are examples.
type Command struct {
	Name, Operands, Summary, Description string
	Flags                                []Flag
	Takes                                Values
}

// Flag describes a flag. One with no Placeholder takes no value.
type Flag struct {
	Name, Short, Placeholder, Usage, Default string
	Repeats                                  bool
	Takes                                    Values
}

// Values are what can be offered for an operand or a flag.
type Values struct {
	Words          []string
	Files, Folders bool
}

// Describe returns the reference of the commands as they are.
func Describe() (Reference, error) {
	catalog, err := compile.Library(nil)
	if err != nil {
		return Reference{}, err
	}
	operands := map[string]Values{
		"init":       {Words: starter.Purposes()},
		"catalog":    {Words: catalog.Names()},
		"report":     {Words: []string{latestRun}, Files: true},
		"certify":    {Words: []string{latestRun}, Files: true},
		"baseline":   {Words: []string{latestRun}},
		"history":    {},
		"watch":      {Words: []string{latestRun}},
		"completion": {Words: shells},
	}
	reference := Reference{Overview: overview}
	for _, command := range commands() {
		takes, special := operands[command.Name]
		if !special {
			takes.Files = command.ArgsUsage != ""
		}
		described := Command{Name: command.Name, Operands: command.ArgsUsage, Summary: command.Usage, Description: command.Description, Takes: takes}
		for _, flag := range command.Flags {
			described.Flags = append(described.Flags, describeFlag(flag.(cli.DocGenerationFlag)))
		}
		reference.Commands = append(reference.Commands, described)
	}
	return reference, nil
}

func describeFlag(flag cli.DocGenerationFlag) Flag {
	// The library takes the word between backquotes in a flag's usage for its placeholder.
	_, quoted, _ := strings.Cut(flag.GetUsage(), "`")
	placeholder, _, _ := strings.Cut(quoted, "`")
	described := Flag{Name: flag.Names()[0], Usage: strings.ReplaceAll(flag.GetUsage(), "`", "")}
	if i := slices.IndexFunc(flag.Names(), func(name string) bool { return len(name) == 1 }); i >= 0 {
		described.Short = flag.Names()[i]
	}
	if flag.TakesValue() {
		described.Placeholder, described.Default = cmp.Or(placeholder, "VALUE"), strings.Trim(flag.GetDefaultText(), `"`)
	}
	_, described.Repeats = flag.(*cli.StringSliceFlag)
	described.Takes = Values{Files: described.Placeholder == "FILE", Folders: described.Placeholder == "DIR"}
	if choice, ok := flag.(choiceFlag); ok {
		described.Takes.Words = choice.choices
	}
	if described.Name == "nodes" && described.Takes.Files {
		for _, name := range sample.Names() {
			described.Takes.Words = append(described.Takes.Words, samplePrefix+name)
		}
	}
	return described
}
