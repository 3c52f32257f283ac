package evidence

import (
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/seatrial/seatrial/internal/text"
)

// ClosingLine ends the output of a user's own check, and of the inventory's script.
const ClosingLine = "SEATRIAL_DONE"

// Read streams a saved log through p, in the pieces in which the agent would hand it over.
func Read(p Parser, r io.Reader) (Evidence, error) {
	r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	ended := true
	if err := text.EachLine(r, func(line []byte, whole bool) { p.Line(line); ended = whole }); err != nil {
		return Evidence{}, fmt.Errorf("reading the log: %w", err)
	}
	if open, ok := p.(OpenEnded); ok && !ended {
		open.Unended()
	}
	return p.Finish(), nil
}

const (
	isoTime = `\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?`
	cTime   = `(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d(?: \d{4})?`
)

// linePrefix matches one thing that a launcher or a log collector puts before a line. They stack.
var linePrefix = regexp.MustCompile(`^(?:` + strings.Join([]string{
	isoTime + `(?: std(?:out|err) [FP])?(?:\s|$)`,                 // kubectl --timestamps, a container runtime's file
	`\[(?:` + isoTime + `|` + cTime + `)\]|` + cTime,              // CI systems, ts, mpirun --timestamp-output
	`(?:\[[^\]\s]+,\d+\])?(?:\[[^\]\s]+:\d+\])?<std(?:out|err)>:`, // mpirun --tag-output
	`\[(?:rank|default)\d+\]:`,                                    // torchrun
	`\[pod/[^\]\s]+\]`,                                            // kubectl --prefix
	`(?:\d+:|\[\d+\])(?:\s|$)`,                                    // srun --label, MPICH
	`[a-z][a-z0-9.]*-[a-z.]*[-\d][-a-z0-9.]*:(?:\s|$)`,            // argo logs, with a pod's name
}, "|") + `)`)

// Texts yields what a tool wrote on a line, trimmed and without colours or prefixes.
// A carriage return separates texts, as when a progress bar is overwritten.
func Texts(line []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		// A log that was copied from a web page or a chat has no-break spaces.
		plain := strings.ReplaceAll(ansi.Strip(string(line)), "\u00a0", " ")
		for text := range strings.SplitSeq(plain, "\r") {
			if text = untag(text); text != "" && !yield(text) {
				return
			}
		}
	}
}

func untag(text string) string {
	for {
		text = strings.TrimSpace(text)
		tag := linePrefix.FindString(text)
		// nccl-tests puts its host before a failure, as argo logs does a pod's name.
		if tag == "" || strings.HasSuffix(tag, ": ") && !strings.ContainsAny(tag, "]>") && strings.HasPrefix(text[len(tag):], "Test ") {
			return text
		}
		text = text[len(tag):]
	}
}

// Measurement reads a finite number that is not negative.
func Measurement(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && Finite(value) && value >= 0
}

// StartsWithDigit is a cheap test for a row of numbers.
func StartsWithDigit(text string) bool {
	return text != "" && text[0] >= '0' && text[0] <= '9'
}

// Integer reads digits that a pattern has already matched and limited in length.
func Integer(digits string) int {
	value, _ := strconv.Atoi(digits)
	return value
}

// Unavailable recognises how NVIDIA's tools say that they have no value, which is not zero.
func Unavailable(value string) bool {
	switch strings.ToLower(strings.Trim(value, "[]<>")) {
	case "", "n/a", "not supported", "not_supported":
		return true
	}
	return false
}
