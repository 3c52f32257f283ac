package saved

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// anchors let an alias reach into an earlier piece.
type anchors struct {
	byName map[string]*yaml.Node
	// bytes is about the memory of all that was ever anchored, and aliased counts the values that aliases have stood for.
	bytes, aliased int
}

func newAnchors() *anchors { return &anchors{byName: map[string]*yaml.Node{}} }

// valueBytes is about the size of a yaml.Node.
const valueBytes = 160

var (
	anchorMark = regexp.MustCompile(`&[\w-]+`)
	aliasMark  = regexp.MustCompile(`\*[\w-]+`)
)

// marked returns the name of every anchor or alias in a text, along with what only looks like one.
func marked(text []byte, mark *regexp.Regexp) map[string]bool {
	names := map[string]bool{}
	for _, at := range mark.FindAllIndex(text, -1) {
		if before := rune(text[max(at[0]-1, 0)]); before > unicode.MaxASCII || !unicode.IsLetter(before) && !unicode.IsDigit(before) {
			names[string(text[at[0]+1:at[1]])] = true
		}
	}
	return names
}

// concern reports whether a text may define an anchor or refer to a known one.
func (a *anchors) concern(text []byte) bool {
	return len(marked(text, anchorMark)) > 0 || a.standIns(text) != ""
}

// standIns is a document that defines the known anchors to which a text may refer, or nothing.
// The parser has no other way to be told of them, and keeps them from one document to the next.
func (a *anchors) standIns(text []byte) string {
	var document strings.Builder
	for name := range marked(text, aliasMark) {
		if a.byName[name] != nil {
			fmt.Fprintf(&document, "- &%s\n", name)
		}
	}
	if document.Len() > 0 {
		document.WriteString("---\n")
	}
	return document.String()
}

// fill gives the parsed stand-ins their values.
func (a *anchors) fill(standIns *yaml.Node) {
	for _, standIn := range standIns.Content {
		*standIn = *a.byName[standIn.Anchor]
	}
}

// forgotten takes the place of a value that there was no room for.
var forgotten = &yaml.Node{}

// keep notes the anchors of a tree. Past the limit, one holds only within its own piece, which is all that most need.
func (a *anchors) keep(node *yaml.Node, anchored bool) {
	if node.Anchor != "" {
		if anchored = true; a.bytes <= MaxAnchorBytes {
			a.byName[node.Anchor] = node
		} else if len(a.byName) < MaxValues || a.byName[node.Anchor] != nil {
			a.byName[node.Anchor] = forgotten
		}
	}
	if anchored {
		a.bytes += valueBytes + len(node.Value)
	}
	for _, child := range node.Content {
		a.keep(child, anchored)
	}
}
