package docs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/cli"
)

// The page holds the whole of --help, so TestExamples runs the help's examples by running the page's.
func TestCommandReference(t *testing.T) {
	reference, err := cli.Describe()
	require.NoError(t, err)

	index := [][]string{{"Command", "Does"}}
	var sections strings.Builder
	for _, command := range reference.Commands {
		assert.Regexp(t, `(?m)^   .*seatrial `+command.Name, command.Description, "the help of %s has no example", command.Name)
		index = append(index, []string{fmt.Sprintf("[`%s`](#%[1]s)", command.Name), command.Summary})
		synopsis := strings.TrimSpace("seatrial " + command.Name + " " + command.Operands)
		fmt.Fprintf(&sections, "\n## %s\n\n`%s`\n\n%s. %s\n", command.Name, synopsis, command.Summary, helpAsMarkdown(command.Description))
		if len(command.Flags) > 0 {
			sections.WriteString("\n" + flagTable(command, reference.Commands[0]))
		}
	}
	keep(t, "docs/reference/commands.md", "commands", helpAsMarkdown(reference.Overview)+"\n\n"+table(index)+sections.String())
}

// helpAsMarkdown turns the indented paragraphs into code blocks.
func helpAsMarkdown(help string) string {
	const indent = "   "
	paragraphs := strings.Split(help, "\n\n")
	for i, paragraph := range paragraphs {
		example, indented := strings.CutPrefix(paragraph, indent)
		if !indented {
			paragraphs[i] = strings.ReplaceAll(paragraph, "\n", " ")
			continue
		}
		language := "sh"
		if strings.HasPrefix(example, "apiVersion:") {
			language = "yaml"
		}
		paragraphs[i] = "```" + language + "\n" + strings.ReplaceAll(example, "\n"+indent, "\n") + "\n```"
	}
	return strings.Join(paragraphs, "\n\n")
}

// flagTable gives the flags that a command shares with the first one a single row, since they are many.
func flagTable(command, first cli.Command) string {
	rows := [][]string{{"Flag", "Meaning"}}
	var shared []string
	for _, flag := range command.Flags {
		same := func(other cli.Flag) bool { return other.Name == flag.Name && other.Usage == flag.Usage }
		if command.Name != first.Name && slices.ContainsFunc(first.Flags, same) {
			shared = append(shared, "--"+flag.Name)
			continue
		}
		spelling, meaning := ticked(strings.TrimSpace("--"+flag.Name+" "+flag.Placeholder)), flag.Usage
		if flag.Short != "" {
			spelling += ", " + ticked("-"+flag.Short)
		}
		if flag.Default != "" {
			meaning += " (default: " + flag.Default + ")"
		}
		if flag.Repeats {
			meaning += " (may be repeated)"
		}
		rows = append(rows, []string{spelling, meaning})
	}
	if shared != nil {
		rows = append(rows, []string{ticked(shared...), fmt.Sprintf("as for [`%s`](#%[1]s)", first.Name)})
	}
	return table(rows)
}
