package yamltree

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// What word processors and web pages put in the place of quotes and spaces. To YAML they are letters.
const (
	curlyQuotes = "“”„‘’"
	falseSpaces = "\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u2060\u3000\ufeff"
)

// lookalike finds one of them where YAML would give the real one a meaning. Inside a sentence they are plain text.
var lookalike = regexp.MustCompile(fmt.Sprintf(`(?s)^([%s])(?:.*[%[1]s]|[^%[1]s]*)$|(?:^-?|:)([%s])|([%[2]s])(?:#|$)`, curlyQuotes, falseSpaces))

// retype words the mistake of text that starts with a curly quote or a false space.
func retype(text string) string {
	char, _ := utf8.DecodeRuneInString(text)
	if strings.ContainsRune(curlyQuotes, char) {
		return "a curly quote, which YAML does not take for a quote; retype it as a straight one"
	}
	return fmt.Sprintf("a no-break or invisible space (%U), which YAML does not take for a space; retype it", char)
}

// Mistyped lists the keys and values that are probably not what their writer sees. They may still be meant, so they are no errors in themselves.
func Mistyped(documents ...*Node) []Message {
	var doubts []Message
	doubt := func(at Position, path, text string) {
		if match := lookalike.FindStringSubmatch(text); match != nil {
			doubts = append(doubts, Message{at, path, retype(cmp.Or(match[1:]...)) + ", or quote the whole text to keep it"})
		}
	}
	(&Node{Items: documents}).Walk(func(n *Node) {
		if doubts = append(doubts, n.clashes...); !n.Quoted {
			doubt(n.Position, n.Path, n.Text)
		}
		for _, field := range n.Fields {
			doubt(field.KeyAt, field.Value.Path, field.Key)
		}
	})
	return inOrder(doubts)
}

// Explained adds what is mistyped in the documents to their errors, in place of those at the same places, which only follow from it.
func (e Errors) Explained(documents ...*Node) Errors {
	if len(e) == 0 {
		return nil
	}
	doubts := Mistyped(documents...)
	if len(doubts) == 0 {
		return e
	}
	doubted := map[Position]bool{}
	for _, doubt := range doubts {
		doubted[doubt.Position] = true
	}
	others := slices.DeleteFunc(slices.Clone(e), func(m Message) bool { return doubted[m.Position] })
	return inOrder(append(doubts, others...))
}
