package export

import (
	"fmt"
	"io"
	"strings"

	"github.com/seatrial/seatrial/internal/report"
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
	block("# Seatrial: "+string(d.Verdict), d.Opening())
	shown := 0
	for i := range d.Distinct() {
		if excerpts := report.Telling(d.Excerpts.Of(i)); len(excerpts) > 0 && shown < mostFailuresInMarkdown {
			shown++
			var content strings.Builder
			for _, excerpt := range excerpts {
				content.WriteString(logText(excerpt))
			}
			block(fmt.Sprint("## Log ", shown), content.String())
		}
	}
	for _, section := range d.Sections() {
		block("## "+strings.TrimSuffix(section.Heading, ":"), strings.Join(section.Lines, "\n"))
	}
	_, err := io.WriteString(out, strings.TrimSuffix(wording.String(), "\n"))
	return err
}
