// Package saved reads the output of `kubectl get nodes -o json`, `-o yaml` or `-o kyaml`.
package saved

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// Limits on a node list. JSON is read a node at a time, and YAML whole.
const (
	MaxNodes     = 100_000
	MaxNodeBytes = 8 << 20
	MaxYAMLBytes = 256 << 20
)

const remedy = "save the nodes with `kubectl get nodes -o json`"

var (
	// startOfJSON leaves out YAML in flow style, whose keys have no quotes.
	startOfJSON = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*["}]|\])`)
	// forPeople is the start of kubectl's table, of -o name, and of describe.
	forPeople = regexp.MustCompile(`^\s*(NAME[ \t]|node/\S+\s|Name:[ \t]+\S+\s+Roles:|[^\s:#]+[ \t]+(Not)?Ready\b)`)
)

// Read returns the nodes in a file of lists or bare Nodes. A mistake in it comes back as yamltree.Errors.
func Read(name string, input io.Reader) ([]fleet.Node, error) {
	text := bufio.NewReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	head, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	found := &collection{names: map[string]bool{}}
	var line int
	switch {
	case forPeople.Match(head):
		line, err = 1, errors.New("this is kubectl's output for people, which leaves out most of a Node")
	case startOfJSON.Match(head):
		line, err = readJSON(text, found)
	default:
		line, err = readYAML(text, found)
	}
	if err == nil && len(found.nodes) == 0 {
		err = errors.New("the file holds no node")
	}
	if err != nil {
		return nil, yamltree.Errors{{Position: yamltree.Position{File: name, Line: line}, Text: err.Error() + "; " + remedy}}
	}
	return found.nodes, nil
}

type collection struct {
	nodes     []fleet.Node
	names     map[string]bool
	sinceNode int // bytes of JSON
}

func (c *collection) add(item *object) error {
	node, err := item.node()
	switch {
	case err != nil:
		return err
	case c.names[node.Name]:
		return fmt.Errorf("node %s is listed twice", node.Name)
	case len(c.nodes) == MaxNodes:
		return fmt.Errorf("there are more nodes than the limit of %d", MaxNodes)
	}
	c.names[node.Name], c.nodes, c.sinceNode = true, append(c.nodes, node), 0
	return nil
}

// addDocument takes what is left of a document once its items have been added.
func (c *collection) addDocument(document *object, hasItems bool) error {
	switch {
	case document.Metadata.Continue != "":
		return errors.New("this is one page of a longer list")
	case document.Kind == "List" || document.Kind == "NodeList" || hasItems && document.Kind == "":
		return nil
	}
	return c.add(document)
}
