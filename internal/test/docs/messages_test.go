package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	markdown "github.com/yuin/goldmark/ast"
	tables "github.com/yuin/goldmark/extension/ast"
)

// People search the page for what they were told, so each piece of a quoted message must be in one of the product's strings.
func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	p, literals := readPage(t, "docs/reference/troubleshooting.md"), productStrings(t)
	quoted := 0
	for _, row := range nodesOf[*tables.TableRow](p.tree) {
		if heading := row.Parent().FirstChild().FirstChild(); p.words(heading) != "Message" {
			continue
		}
		messages := nodesOf[*markdown.CodeSpan](row.FirstChild())
		assert.NotEmpty(t, messages, "%q is not quoted as code", p.words(row.FirstChild()))
		for _, message := range messages {
			quoted++
			says := func(literal string) bool { return holdsInOrder(literal, strings.Split(p.words(message), "…")) }
			assert.True(t, slices.ContainsFunc(literals, says), "the product no longer says %q", p.words(message))
		}
	}
	require.NotZero(t, quoted)
}

func holdsInOrder(text string, pieces []string) bool {
	for _, piece := range pieces {
		var found bool
		if _, text, found = strings.Cut(text, piece); !found {
			return false
		}
	}
	return true
}

// productStrings lists the strings of the code that ships. Those that "+" joins are also given as one.
func productStrings(t *testing.T) []string {
	var literals []string
	err := filepath.WalkDir(filepath.Join(root, "internal"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "sample") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if text := stringOf(node); text != "" {
				literals = append(literals, text)
			}
		}
		return nil
	})
	require.NoError(t, err)
	return literals
}

func stringOf(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(node.Value) // empty for a number
		return text
	case *ast.BinaryExpr:
		return stringOf(node.X) + stringOf(node.Y)
	}
	return ""
}
