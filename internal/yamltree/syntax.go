package yamltree

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// EachDocument parses YAML, and hands over the root of each document for as long as visit returns true.
// It returns the syntax error, if it meets one.
func EachDocument(file string, text []byte, visit func(root *yaml.Node) bool) *Message {
	input := bytes.NewReader(text)
	err := parse(input, visit)
	if err == nil {
		return nil
	}
	read := text[:len(text)-input.Len()]
	start := Position{file, 1, 1}
	if offset, cause := unreadable(text); offset >= 0 && offset < len(read) {
		return &Message{Position: start.After(text[:offset]), Text: cause}
	}
	lineStart := faultyLine(read, err)
	problem := parserPrefix.ReplaceAllString(err.Error(), "")
	suspects := []int{lineStart}
	if strings.Contains(problem, "mapping values are not allowed") {
		// A line that was taken for plain text shows as an error only in the next.
		suspects = append(suspects, bytes.LastIndexByte(bytes.TrimRight(text[:lineStart], " \r\n"), '\n')+1)
	}
	for _, from := range suspects {
		line, _, _ := bytes.Cut(text[from:], []byte("\n"))
		if offset, cause := strayCharacter(string(line), problem); offset >= 0 {
			return &Message{Position: start.After(text[:from+offset]), Text: "not valid YAML: " + cause}
		}
	}
	return &Message{Position: Position{File: file, Line: start.After(text[:lineStart]).Line}, Text: "not valid YAML: " + withRemedy(problem)}
}

func parse(input io.Reader, visit func(*yaml.Node) bool) error {
	for decoder := yaml.NewDecoder(input); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !visit(document.Content[0]) {
			return nil
		}
	}
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// searchedLines is how far back from where the parser stopped the fault is sought. It reads only a little ahead.
const searchedLines = 128

// faultyLine finds the first line with which the text gives the same error.
// The parser's own line is missing, or is about where the enclosing block began.
func faultyLine(text []byte, fault error) (start int) {
	starts := []int{len(text)}
	for end := len(text); end > 0 && len(starts) <= searchedLines; {
		end = bytes.LastIndexByte(text[:end-1], '\n') + 1
		starts = append(starts, end)
	}
	// From the end, the first line without which the error is gone.
	i := sort.Search(len(starts)-2, func(i int) bool {
		err := parse(bytes.NewReader(text[:starts[i+1]]), func(*yaml.Node) bool { return true })
		return err == nil || err.Error() != fault.Error()
	})
	return starts[i+1]
}

// remedies are by a part of the parser's message.
var remedies = []struct{ problem, remedy string }{
	{"cannot start any token", "quote text that starts with @, % or `"},
	{"mapping values are not allowed", `check the indentation, put a space after a key's colon, and quote text that holds ": "`},
	{"expected key", "check the indentation and the quotes"},
	{"expected '-' indicator", "line it up with the other items, or with the keys of its own"},
	{"expected ':'", "write key: value, with a space after the colon"},
	{"expected ',' or", "add the comma or the closing bracket, and quote text that holds any of , ? [ ] { }"},
	{"unknown escape", `between double quotes, write \ as \\`},
	{"unexpected end of stream", "close the quote"},
	{"unknown anchor", "define it further up, or quote text that starts with *"},
	{"expected alphabetic or numeric", "quote text that starts with * or &"},
	{"incompatible YAML document", "remove the %YAML line"},
}

// strayCharacter returns what in a line is the likely cause of a syntax error, and its offset or -1.
func strayCharacter(line, problem string) (offset int, cause string) {
	text := strings.TrimLeft(line, " \t-")
	if tab := strings.IndexByte(line[:len(line)-len(text)], '\t'); tab >= 0 && strings.Contains(problem, "character") {
		return tab, "a tab; indent with spaces"
	}
	if i := strings.IndexFunc(line, isFalseSpace); i >= 0 {
		char, _ := utf8.DecodeRuneInString(line[i:])
		return i, falseSpaceCause(char)
	}
	if i := strings.IndexFunc(line, isCurlyQuote); i >= 0 {
		return i, curlyQuoteCause
	}
	if strings.HasPrefix(text, "//") || strings.HasPrefix(text, "/*") {
		return len(line) - len(text), "a comment starts with #"
	}
	if strings.HasPrefix(line, "```") {
		return 0, "a Markdown fence; remove the line"
	}
	return -1, ""
}

func withRemedy(problem string) string {
	if strings.Contains(problem, "exceeded max depth") {
		return "values nest deeper than the limit of " + strconv.Itoa(MaxDepth) + " levels"
	}
	for _, known := range remedies {
		if strings.Contains(problem, known.problem) {
			return problem + "; " + known.remedy
		}
	}
	return problem
}
