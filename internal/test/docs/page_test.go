package docs

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// page is a parsed Markdown file, named by its path from the root.
type page struct {
	name   string
	source []byte
	tree   ast.Node
}

func parsePage(name string, source []byte) page {
	return page{name, source, goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))}
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(root, name))
	require.NoError(t, err)
	return parsePage(name, source)
}

func allPages(t *testing.T) []page {
	t.Helper()
	pages := []page{readPage(t, "README.md"), readPage(t, "CHANGELOG.md"), readPage(t, "CONTRIBUTING.md")}
	require.NoError(t, fs.WalkDir(os.DirFS(root), "docs", func(name string, _ fs.DirEntry, err error) error {
		if filepath.Ext(name) == ".md" {
			pages = append(pages, readPage(t, name))
		}
		return err
	}))
	return pages
}

// nodesOf lists the nodes of one type below another, in the order written.
func nodesOf[T ast.Node](parent ast.Node) []T {
	var found []T
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		if node, ok := child.(T); ok {
			found = append(found, node)
		}
		found = append(found, nodesOf[T](child)...)
	}
	return found
}

// words gives the text of a heading, a cell or a code span, without its markup.
func (p page) words(node ast.Node) string {
	var all strings.Builder
	for _, part := range nodesOf[*ast.Text](node) {
		all.Write(part.Value(p.source))
	}
	return all.String()
}

// mistake places an error at the line of a node.
func (p page) mistake(node ast.Node, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", p.name, 1+bytes.Count(p.source[:max(0, node.Pos())], []byte("\n")), err)
}
