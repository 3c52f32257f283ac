package yamltree

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"errors"

	"github.com/agnivade/levenshtein"
)

// Message is an error or a notice about one place in a document.
type Message struct {
	Position
	Path string
	Text string
}

func (m Message) String() string {
	if m.Path == "" {
		return fmt.Sprintf("%s: %s", m.Position, m.Text)
	}
	return fmt.Sprintf("%s: %s: %s", m.Position, m.Path, m.Text)
}

// Errors is everything that is wrong with an input, one message a line.
type Errors []Message

// shownErrors keeps a file that is not a recipe at all from flooding the terminal.
const shownErrors = 50

func (e Errors) Error() string {
	var lines []string
	for _, message := range e[:min(len(e), shownErrors)] {
		lines = append(lines, message.String())
	}
	if len(e) > shownErrors {
		lines = append(lines, fmt.Sprintf("and %d more errors", len(e)-shownErrors))
	}
	return strings.Join(lines, "\n")
}

// Messages gathers errors and notices, so that a user sees them all at once. Its zero value is ready.
type Messages struct {
	errors   []Message
	notices  []Message
	rejected map[Origin]bool
}

// Errorf records an error, unless the value could not even be decoded and has its message already.
func (m *Messages) Errorf(at *Node, format string, args ...any) {
	if !m.rejected[at.Origin] {
		m.errors = append(m.errors, Message{at.Position, at.Path, fmt.Sprintf(format, args...)})
	}
}

// KeyErrorf records an error about a key of a mapping.
func (m *Messages) KeyErrorf(at Field, format string, args ...any) {
	m.errors = append(m.errors, Message{at.KeyAt, at.Value.Path, fmt.Sprintf(format, args...)})
}

// Noticef records something that the user should know and need not change.
func (m *Messages) Noticef(at *Node, format string, args ...any) {
	m.notices = append(m.notices, Message{at.Position, at.Path, fmt.Sprintf(format, args...)})
}

// reject records the last error of a node: what follows from its zero value would only mislead.
func (m *Messages) reject(at *Node, format string, args ...any) {
	m.Errorf(at, format, args...)
	if m.rejected == nil {
		m.rejected = map[Origin]bool{}
	}
	m.rejected[at.Origin] = true
}

// Count is the number of errors so far.
func (m *Messages) Count() int { return len(m.errors) }

// Errors returns the errors in the order of the file, or nil.
func (m *Messages) Errors() Errors { return inOrder(m.errors) }

// Notices returns the notices in the order of the file.
func (m *Messages) Notices() []Message { return inOrder(m.notices) }

// inOrder also drops repeats: a mistake in a shared layer is found once for every check.
func inOrder(messages []Message) []Message {
	sorted := slices.Clone(messages)
	slices.SortFunc(sorted, func(a, b Message) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Path, b.Path), cmp.Compare(a.Text, b.Text))
	})
	return slices.Compact(sorted)
}

// Choose decodes one of a few words, in any case.
func Choose[T ~string](into *T, what, text string, choices []string) error {
	for _, choice := range choices {
		if strings.EqualFold(text, choice) {
			*into = T(choice)
			return nil
		}
	}
	return errors.New(Unknown(what, text, choices))
}

// mostChoices keeps a file of thousands of unknown names from comparing each with thousands more.
const mostChoices = 300

// Unknown words the message for a name that is not among the choices: the nearest one if any is near, else all.
func Unknown(what, name string, choices []string) string {
	start := fmt.Sprintf("unknown %s %.60q", what, name)
	if len(choices) == 0 {
		return start + "; there are none to choose from"
	}
	if len(choices) > mostChoices {
		return start
	}
	return start + cmp.Or(DidYouMean(name, choices), "; choose from "+strings.Join(choices, ", "))
}

// DidYouMean is the end of a sentence about an unknown name, or nothing if no choice is near it.
func DidYouMean(name string, choices []string) string {
	const longestName = 100
	if len(name) > longestName {
		return ""
	}
	hint, limit := "", min(max(len(name)/3, 1), 4)+1
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(choice)); distance < limit {
			hint, limit = fmt.Sprintf("; did you mean %q?", choice), distance
		}
	}
	return hint
}
