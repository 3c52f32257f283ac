// Package saved reads the output of `kubectl get nodes -o json`, `-o yaml` or `-o kyaml`, without ever holding a large file whole.
package saved

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// Limits on a node list, beside doc's on depth and keys.
const (
	MaxFileBytes = 2 << 30
	MaxNodes     = 100_000
	// MaxNodeBytes bounds the text from one node to the next, and so what is held at once.
	MaxNodeBytes = 8 << 20
	// MaxEmptyDocuments bounds the documents from one node to the next.
	MaxEmptyDocuments = 10_000
	// MaxValues bounds a piece of YAML as it is written, and MaxAliasedValues what all aliases of a file stand for.
	MaxValues        = 1_000_000
	MaxAliasedValues = 10_000_000
	// MaxAnchorBytes bounds the memory of the anchored values that are kept for later pieces.
	MaxAnchorBytes = 64 << 20
)

const remedy = "save the nodes with `kubectl get nodes -o json`"

// mistake is an error at a position, or in the file as a whole if that is zero.
type mistake struct {
	at   yamltree.Position
	text string
}

func (m mistake) Error() string { return m.text }

func mistakef(at yamltree.Position, format string, args ...any) error {
	return mistake{at, fmt.Sprintf(format, args...)}
}

var errFileSize = mistake{text: fmt.Sprintf("the file is larger than the limit of %d GiB", MaxFileBytes>>30)}

func oversizeNode(start yamltree.Position) error {
	return mistakef(start, "no node ends within the limit of %d MiB from here, or the list is not laid out as kubectl writes it", MaxNodeBytes>>20)
}

// Read returns the nodes in a file of lists or bare Nodes. A mistake in it comes back as doc.Errors.
func Read(name string, input io.Reader) ([]fleet.Node, error) {
	found := &collection{names: map[string]bool{}}
	err := read(input, found)
	if err == nil && len(found.nodes) == 0 {
		err = mistake{text: "the file holds no node"}
	}
	if wrong, ok := errors.AsType[mistake](err); ok {
		wrong.at.File = name
		return nil, yamltree.Errors{{Position: wrong.at, Text: wrong.text + "; " + remedy}}
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return found.nodes, nil
}

const bufferBytes = 64 << 10

// forPeople is the start of kubectl's table, of -o name, and of describe.
var forPeople = regexp.MustCompile(`^(NAME[ \t]|node/\S+\s|Name:[ \t]+\S+\s+Roles:|[^\s:]+[ \t]+(Not)?Ready\b)`)

// unquotedKey tells YAML in flow style from JSON.
var unquotedKey = regexp.MustCompile(`^\{\s*\w+:\s`)

func read(input io.Reader, found *collection) error {
	if file, ok := input.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxFileBytes {
			return errFileSize
		}
	}
	decoded := bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), bufferBytes)
	text := bufio.NewReaderSize(&plainText{input: decoded}, bufferBytes)
	head, err := text.Peek(bufferBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch head = bytes.TrimSpace(head); {
	case bytes.HasPrefix(head, []byte("{")) && !unquotedKey.Match(head) || bytes.HasPrefix(head, []byte("[")):
		return readJSON(text, found)
	case !bytes.HasPrefix(head, []byte("#")) && forPeople.Match(head):
		return mistakef(yamltree.Position{Line: 1}, "this is kubectl's output for people, which leaves out most of a Node")
	}
	return readYAML(text, found)
}

// plainText stops at MaxFileBytes, and drops the byte-order marks that `cat` leaves at the start of each later file.
type plainText struct {
	input *bufio.Reader
	line  []byte
	total int64
	err   error
}

func (t *plainText) Read(buffer []byte) (int, error) {
	filled := 0
	for filled < len(buffer) {
		if len(t.line) == 0 {
			if t.err != nil {
				return filled, t.err
			}
			t.nextLine()
		}
		n := copy(buffer[filled:], t.line)
		filled, t.line = filled+n, t.line[n:]
	}
	return filled, nil
}

func (t *plainText) nextLine() {
	line, err := t.input.ReadSlice('\n')
	t.line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if t.total += int64(len(line)); t.total > MaxFileBytes {
		t.err = errFileSize
	} else if !errors.Is(err, bufio.ErrBufferFull) {
		t.err = err
	}
}

type collection struct {
	nodes []fleet.Node
	names map[string]bool
	empty int // documents since the last node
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
	c.names[node.Name], c.nodes, c.empty = true, append(c.nodes, node), 0
	return nil
}

// addDocument takes what is left of a document once its items have been added.
func (c *collection) addDocument(document *object, hasItems bool) error {
	switch isList := document.Kind == "List" || document.Kind == "NodeList"; {
	case document.Metadata.Continue != "":
		return errors.New("this is one page of a longer list")
	case isList || hasItems && document.Kind == "":
		if c.empty++; c.empty > MaxEmptyDocuments {
			return fmt.Errorf("more documents in a row hold no node than the limit of %d", MaxEmptyDocuments)
		}
		return nil
	}
	return c.add(document)
}
