package yamltree

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"fmt"

	"gopkg.in/yaml.v3"
)

// parseYAML hands over the root of each document for as long as visit returns true.
func parseYAML(text []byte, visit func(root *yaml.Node) bool) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || !visit(document.Content[0]) {
			return err
		}
	}
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// explain blames the first line with which the text gives the same error, since the parser's own is where the enclosing block began.
func explain(file string, text []byte, fault error) Message {
	lines := bytes.SplitAfter(text, []byte("\n"))
	i := sort.Search(len(lines)-1, func(i int) bool {
		err := parseYAML(bytes.Join(lines[:i+1], nil), func(*yaml.Node) bool { return true })
		return err != nil && err.Error() == fault.Error()
	})
	at, problem := Position{file, i + 1, 0}, parserPrefix.ReplaceAllString(fault.Error(), "")
	if tab := bytes.IndexByte(lines[i], '\t'); tab >= 0 && strings.Contains(problem, "character") && len(bytes.Trim(lines[i][:tab], " -")) == 0 {
		return Message{Position: Position{file, i + 1, tab + 1}, Text: "not valid YAML: a tab; indent with spaces"}
	}
	if i > 0 && strings.Contains(problem, "mapping values") && bytes.ContainsAny(lines[i-1], falseSpaces) {
		i-- // a line that was taken for plain text shows as an error only in the next
	}
	if stray := bytes.IndexAny(lines[i], curlyQuotes+falseSpaces); stray >= 0 {
		return Message{Position: Position{file, i + 1, 1}.after(lines[i][:stray]), Text: "not valid YAML: " + retype(string(lines[i][stray:]))}
	}
	for _, known := range remedies {
		if strings.Contains(problem, known.problem) {
			return Message{Position: at, Text: "not valid YAML: " + problem + "; " + known.remedy}
		}
	}
	return Message{Position: at, Text: "not valid YAML: " + problem}
}

// remedies are by a part of the parser's message.
var remedies = []struct{ problem, remedy string }{
	{"cannot start any token", "quote text that starts with @, % or `, and remove any Markdown fence"},
	{"mapping values are not allowed", `check the indentation, put a space after a key's colon, start a comment with #, and quote text that holds ": "`},
	{"expected key", "check the indentation and the quotes"},
	{"expected '-' indicator", "line it up with the other items, or with the keys of its own"},
	{"expected ':'", "write key: value, with a space after the colon"},
	{"expected ',' or", "add the comma or the closing bracket, and quote text that holds any of , ? [ ] { }"},
	{"unknown escape", `between double quotes, write \ as \\`},
	{"unexpected end of stream", "close the quote"},
	{"unknown anchor", "define it further up, or quote text that starts with *"},
	{"expected alphabetic or numeric", "quote text that starts with * or &"},
	{"exceeded max depth", fmt.Sprintf("nest values within the limit of %d levels", MaxDepth)},
	{"incompatible YAML document", "remove the %YAML line"},
}
