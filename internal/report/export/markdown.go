package export

import (
	"fmt"
	"io"
	"strings"

	"github.com/seatrial/seatrial/internal/text"
)

// mostFailuresInMarkdown keeps the logs within what a ticket takes.
const mostFailuresInMarkdown = 10

// writeMarkdown puts all text that is not its own into code blocks, where no renderer finds markup, links or mentions.
func writeMarkdown(out io.Writer, d Document) error {
	var wording strings.Builder
	block := func(heading, content string) {
		fence := "```"
		for strings.Contains(content, fence) {
			fence += "`"
		}
		fmt.Fprintf(&wording, "%s\n\n%stext\n%s\n%s\n\n", heading, fence, strings.TrimSuffix(text.Printable(content), "\n"), fence)
	}
	block("# Seatrial: "+string(d.Verdict), d.Title())
	for _, section := range d.Sections() {
		block("## "+section.Heading, strings.Join(section.Lines, "\n"))
	}
	for _, command := range d.Commands {
		block("## To "+command.Purpose, command.Line)
	}
	shown := 0
	for i := range d.Findings {
		if excerpts := d.Excerpts.Of(i); len(excerpts) > 0 && shown < mostFailuresInMarkdown {
			shown++
			block(fmt.Sprint("## Log ", shown), "==> "+excerpts[0].Title+" <==\n"+excerpts[0].Text)
		}
	}
	_, err := io.WriteString(out, strings.TrimSuffix(wording.String(), "\n"))
	return err
}
