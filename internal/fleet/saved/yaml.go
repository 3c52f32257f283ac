package saved

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"runtime"
	"strconv"

	"gopkg.in/yaml.v3"

	"github.com/seatrial/seatrial/internal/doc"
)

// mostParsers bounds the memory of the pieces that are parsed side by side.
const mostParsers = 4

// parsed is what a piece holds, up to its first mistake.
type parsed struct {
	piece
	entries []entry
	err     error
}

// entry is an item of a list, or a document without its items.
type entry struct {
	object
	at                   doc.Position
	isDocument, hasItems bool
}

func readYAML(input io.Reader, found *collection) error {
	var queue []chan *parsed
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
				return oversizeNode(done.position(1, 0))
			}
		}
		return nil
	}
	for next, unread := range pieces(input) {
		if unread != nil {
			return cmp.Or(drain(0), unread)
		}
		result := make(chan *parsed, 1)
		go func() { result <- parseLeanly(next) }()
		queue = append(queue, result)
		if err := drain(min(runtime.GOMAXPROCS(0), mostParsers-1)); err != nil {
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

// parseLeanly leaves out a large file's bulk, unless an alias could refer to it. A mistake is always sought in the full text.
func parseLeanly(whole piece) *parsed {
	if !whole.ofMany {
		return parse(whole)
	}
	lean := whole
	if lean.text = withoutBulk(whole.text); !bytes.Contains(lean.text, []byte("*")) {
		if result := parse(lean); result.err == nil {
			result.piece = whole
			return result
		}
	}
	return parse(whole)
}

func parse(text piece) *parsed {
	p := &parsed{piece: text}
	if bytes.Count(p.text, []byte(",")) > MaxValues { // so many would take a gigabyte to parse
		p.err = tooManyValues(p.position(1, 0))
		return p
	}
	values := 0
	unparsed := doc.EachDocument("", p.text, func(root *yaml.Node) bool {
		if p.err = p.admit(root, 0, &values); p.err == nil {
			p.err = p.readDocument(root)
		}
		return p.err == nil
	})
	if unparsed != nil {
		p.err = mistakef(p.position(unparsed.Line, unparsed.Column), "%s", unparsed.Text)
	}
	return p
}

func tooManyValues(at doc.Position) error {
	return mistakef(at, "with its aliases expanded, this part of the file has more values than the limit of %d", MaxValues)
}

// admit refuses what the library's decoder would take minutes over.
func (p *parsed) admit(node *yaml.Node, depth int, values *int) error {
	at := p.position(node.Line, node.Column)
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch *values++; {
	case depth > doc.MaxDepth:
		return mistakef(at, "values nest deeper than the limit of %d levels", doc.MaxDepth)
	case *values > MaxValues:
		return tooManyValues(at)
	case node.Kind == yaml.MappingNode:
		if err := p.admitKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := p.admit(child, depth+1, values); err != nil {
			return err
		}
	}
	return nil
}

func (p *parsed) admitKeys(mapping *yaml.Node) error {
	if len(mapping.Content) > 2*doc.MaxKeys {
		return mistakef(p.position(mapping.Line, mapping.Column), "a mapping has more keys than the limit of %d", doc.MaxKeys)
	}
	lines := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if first, repeated := lines[key.Value]; repeated {
			return mistakef(p.position(key.Line, key.Column), "%.60q: %s", key.Value, doc.DuplicateKey(key.Value, p.linesBefore+first))
		}
		lines[key.Value] = key.Line
	}
	return nil
}

func (p *parsed) readDocument(root *yaml.Node) error {
	at := p.position(root.Line, 0)
	switch {
	case root.ShortTag() == "!!null":
		return nil
	case root.Kind == yaml.SequenceNode:
		return p.readItems(root.Content)
	case root.Kind != yaml.MappingNode:
		return mistakef(at, "expected a List or a Node in JSON or YAML")
	}
	var document struct {
		Object object    `yaml:",inline"`
		Items  yaml.Node `yaml:"items"`
	}
	if err := root.Decode(&document); err != nil {
		return p.misfit(err, at)
	}
	items := cmp.Or(document.Items.Alias, &document.Items)
	if items.Kind != yaml.SequenceNode && items.ShortTag() != "!!null" {
		return mistakef(p.position(items.Line, items.Column), "items is not a list")
	}
	if err := p.readItems(items.Content); err != nil {
		return err
	}
	p.entries = append(p.entries, entry{document.Object, at, true, !items.IsZero()})
	return nil
}

func (p *parsed) readItems(items []*yaml.Node) error {
	for _, item := range items {
		read := entry{at: p.position(item.Line, item.Column)}
		if err := item.Decode(&read.object); err != nil {
			return p.misfit(err, read.at)
		}
		if p.entries = append(p.entries, read); read.Metadata.Name == "" {
			break // a mistake, and a piece could hold a million more
		}
	}
	return nil
}

// typeError leaves out the Go type that a value did not fit.
var typeError = regexp.MustCompile(`(?m)line (\d+): (.*?)( into .*)?$`)

func (p *parsed) misfit(err error, within doc.Position) error {
	match := typeError.FindStringSubmatch(err.Error())
	if match == nil {
		return mistakef(within, "not a node list: %v", err)
	}
	line, _ := strconv.Atoi(match[1]) // digits
	return mistakef(p.position(line, 0), "not a node list: %s", match[2])
}
