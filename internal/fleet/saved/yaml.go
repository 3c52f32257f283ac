package saved

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// mostParsers bounds the memory of the pieces that are parsed side by side.
const mostParsers = 4

// parsed is what a piece holds, up to its first mistake.
type parsed struct {
	piece
	anchors *anchors
	values  int
	entries []entry
	err     error
}

// entry is an item of a list, or a document without its items.
type entry struct {
	object
	at                   yamltree.Position
	isDocument, hasItems bool
}

func readYAML(input io.Reader, found *collection) error {
	var queue []chan *parsed
	known := newAnchors()
	barrenBytes := 0
	// drain keeps to the order of the file, so that the mistake reported is always the first.
	drain := func(leave int) error {
		for ; len(queue) > leave; queue = queue[1:] {
			done, before := <-queue[0], len(found.nodes)
			if err := done.addTo(found); err != nil {
				return err
			}
			if barrenBytes += len(done.text); len(found.nodes) > before {
				barrenBytes = 0
			} else if barrenBytes > MaxNodeBytes {
				return oversizeNode(done.start())
			}
		}
		return nil
	}
	for next, unread := range pieces(input) {
		if unread != nil {
			return cmp.Or(drain(0), unread)
		}
		result := make(chan *parsed, 1)
		ahead := min(runtime.GOMAXPROCS(0), mostParsers-1)
		if known.concern(next.text) {
			ahead = 0 // each such piece builds on the last, which must be sound
			result <- parse(next, known)
		} else {
			go func() { result <- parseLeanly(next) }()
		}
		queue = append(queue, result)
		if err := drain(ahead); err != nil {
			return err
		}
	}
	return drain(0)
}

func (p *parsed) addTo(found *collection) error {
	for i := range p.entries {
		var err error
		each := &p.entries[i]
		if each.isDocument {
			err = found.addDocument(&each.object, each.hasItems)
		} else {
			err = found.add(&each.object)
		}
		if err != nil {
			return mistakef(each.at, "%v", err)
		}
	}
	return p.err
}

// parseLeanly leaves out the bulk of a large file's piece that has no anchor. A mistake is always sought in the full text.
func parseLeanly(whole piece) *parsed {
	if lean := whole; whole.ofMany {
		lean.text = withoutBulk(whole.text)
		if result := parse(lean, newAnchors()); result.err == nil {
			result.piece = whole
			return result
		}
	}
	return parse(whole, newAnchors())
}

func parse(text piece, known *anchors) *parsed {
	p := &parsed{piece: text, anchors: known}
	if bytes.Count(p.text, []byte(",")) > MaxValues { // so many would take a gigabyte to parse
		p.err = tooManyValues(p.start())
		return p
	}
	source, standIns := p.text, known.standIns(p.text)
	if standIns != "" {
		source = append([]byte(standIns), source...)
	}
	shift := p.linesBefore - strings.Count(standIns, "\n")
	unparsed := yamltree.EachDocument("", source, func(root *yaml.Node) bool {
		if standIns != "" {
			known.fill(root)
			standIns = ""
			return true
		}
		shiftLines(root, shift)
		known.keep(root, false)
		if p.err = p.admit(root, 0); p.err == nil {
			p.err = p.readDocument(root)
		}
		return p.err == nil
	})
	if unparsed != nil {
		unparsed.Line += shift
		p.err = mistake{unparsed.Position, unparsed.Text}
	}
	return p
}

// shiftLines makes a piece's lines those of the file.
func shiftLines(node *yaml.Node, by int) {
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}

func positionOf(node *yaml.Node) yamltree.Position {
	return yamltree.Position{Line: node.Line, Column: node.Column}
}

func (p *parsed) readDocument(root *yaml.Node) error {
	at := yamltree.Position{Line: root.Line}
	switch {
	case root.ShortTag() == "!!null" || root.Kind == yaml.SequenceNode:
		p.entries = append(p.entries, entry{at: at, isDocument: true, hasItems: true})
		return p.readItems(root.Content)
	case root.Kind != yaml.MappingNode:
		return mistakef(at, "expected a List or a Node in JSON or YAML")
	}
	var document struct {
		Object object    `yaml:",inline"`
		Items  yaml.Node `yaml:"items"`
	}
	if err := root.Decode(&document); err != nil {
		return misfit(err, at)
	}
	items := cmp.Or(document.Items.Alias, &document.Items)
	if items.Kind != yaml.SequenceNode && items.ShortTag() != "!!null" {
		return mistakef(positionOf(items), "items is not a list")
	}
	if err := p.readItems(items.Content); err != nil {
		return err
	}
	p.entries = append(p.entries, entry{document.Object, at, true, !items.IsZero()})
	return nil
}

func (p *parsed) readItems(items []*yaml.Node) error {
	for _, item := range items {
		read := entry{at: positionOf(item)}
		if err := item.Decode(&read.object); err != nil {
			return misfit(err, read.at)
		}
		if p.entries = append(p.entries, read); read.Metadata.Name == "" {
			break // a mistake, and a piece could hold a million more
		}
	}
	return nil
}

// typeError leaves out the Go type that a value did not fit.
var typeError = regexp.MustCompile(`(?m)line (\d+): (.*?)( into .*)?$`)

func misfit(err error, within yamltree.Position) error {
	match := typeError.FindStringSubmatch(err.Error())
	if match == nil {
		return mistakef(within, "not a node list: %v", err)
	}
	line, _ := strconv.Atoi(match[1]) // digits
	return mistakef(yamltree.Position{Line: line}, "not a node list: %s", match[2])
}
