package parse

import (
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/seatrial/seatrial/internal/logs"
)

// closingLine ends the output of a user's own check, and of InventoryScript.
const closingLine = "SEATRIAL_DONE"

// Read streams a saved log through p, in the pieces in which the agent would hand it over.
func Read(p Parser, r io.Reader) (Evidence, error) {
	if err := logs.EachLine(r, func(line []byte, _ bool) { p.Line(line) }); err != nil {
		return Evidence{}, fmt.Errorf("reading the log: %w", err)
	}
	return p.Finish(), nil
}

// launcherTag matches what mpirun --tag-output and torchrun put before a line.
var launcherTag = pattern(`^\[(?:[^\]\s]+,\d+\]<std(?:out|err)>|(?:rank|default)\d+\]):`)

// texts yields what a tool wrote on a line, trimmed and without colours or launcher tags.
// A carriage return separates texts, as when a progress bar is overwritten.
func texts(line []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text := range strings.SplitSeq(ansi.Strip(string(line)), "\r") {
			if text = untag(text); text != "" && !yield(text) {
				return
			}
		}
	}
}

func untag(text string) string {
	for {
		text = strings.TrimSpace(text)
		if !strings.HasPrefix(text, "[") {
			return text
		}
		tag := launcherTag().FindString(text)
		if tag == "" {
			return text
		}
		text = text[len(tag):]
	}
}

// measurement reads a finite number that is not negative.
func measurement(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && finite(value) && value >= 0
}

func startsWithDigit(text string) bool {
	return text != "" && text[0] >= '0' && text[0] <= '9'
}

// integer reads digits that a pattern has already matched and limited in length.
func integer(digits string) int {
	value, _ := strconv.Atoi(digits)
	return value
}
