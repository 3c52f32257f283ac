package yamltree

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// What word processors and web pages put in the place of quotes and spaces. To YAML they are letters.
const (
	curlyQuotes = "“”„‘’"
	falseSpaces = "\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u2060\u3000\ufeff"
)

func isFalseSpace(char rune) bool {
	return char > unicode.MaxASCII && strings.ContainsRune(falseSpaces, char)
}
func isCurlyQuote(char rune) bool {
	return char > unicode.MaxASCII && strings.ContainsRune(curlyQuotes, char)
}

func falseSpaceCause(char rune) string {
	return fmt.Sprintf("a no-break or invisible space (%U), which YAML does not take for a space; retype it", char)
}

const curlyQuoteCause = `a curly quote, which YAML does not take for a quote; retype it as a straight one`

// mistyped says why unquoted text cannot be what it looks like, or nothing. Inside a sentence, those characters are plain text.
func mistyped(text string) string {
	const orKeep = ", or quote the whole text to keep it"
	first, size := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	if isCurlyQuote(first) && (isCurlyQuote(last) || !strings.ContainsAny(text[size:], curlyQuotes)) {
		return curlyQuoteCause + orKeep
	}
	for i, char := range text {
		if !isFalseSpace(char) {
			continue
		}
		before, after := text[:i], text[i+utf8.RuneLen(char):]
		if before == "" || before == "-" || strings.HasSuffix(before, ":") || after == "" || after[0] == '#' {
			return falseSpaceCause(char) + orKeep
		}
	}
	return ""
}

// Mistyped lists the keys and values that are probably not what their writer sees. They may still be meant, so they are no errors in themselves.
func Mistyped(documents ...*Node) []Message {
	var doubts []Message
	for _, document := range documents {
		document.Walk(func(n *Node) {
			doubts = append(doubts, n.clashes...)
			if cause := mistyped(n.Text); cause != "" && !n.Quoted {
				doubts = append(doubts, Message{n.Position, n.Path, cause})
			}
			for _, field := range n.Fields {
				if cause := mistyped(field.Key); cause != "" {
					doubts = append(doubts, Message{field.KeyAt, field.Value.Path, cause})
				}
			}
		})
	}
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
