package docs

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark/ast"
)

func TestLinksResolve(t *testing.T) {
	for _, p := range allPages(t) {
		assert.NoError(t, p.checkLinks())
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	pages := allPages(t)
	var linked []string
	for _, link := range nodesOf[*ast.Link](pages[0].tree) {
		linked = append(linked, string(link.Destination))
	}
	for _, p := range pages[1:] {
		assert.Contains(t, linked, p.name, "README.md has no link to this page")
	}
}

func TestBrokenLinksAreCaught(t *testing.T) {
	const heading = "## A `b`, c\n\n"
	require.NoError(t, parsePage("docs/x.md", []byte(heading+"[a](#a-b-c) [b](../README.md#limits) [c](../charts)")).checkLinks())
	for _, link := range []string{"[a](#a-b)", "[a](absent.md)", "![a](absent.png)", "[a](../README.md#absent)", "| a |\n|---|\n| [a](absent.md) |"} {
		assert.ErrorContains(t, parsePage("docs/x.md", []byte(heading+link)).checkLinks(), "docs/x.md:", link)
	}
}

func (p page) checkLinks() error {
	var mistakes []error
	for _, link := range nodesOf[*ast.Link](p.tree) {
		mistakes = append(mistakes, p.mistake(link, p.resolve(string(link.Destination))))
	}
	for _, image := range nodesOf[*ast.Image](p.tree) {
		mistakes = append(mistakes, p.mistake(image, p.resolve(string(image.Destination))))
	}
	return errors.Join(mistakes...)
}

func (p page) resolve(destination string) error {
	link, err := url.Parse(destination)
	if err != nil || link.IsAbs() {
		return err
	}
	target := p
	if link.Path != "" {
		name := path.Join(path.Dir(p.name), link.Path)
		if _, err := os.Stat(filepath.Join(root, name)); err != nil || link.Fragment == "" {
			return err
		}
		source, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return err
		}
		target = parsePage(name, source)
	}
	if !slices.Contains(target.anchors(), link.Fragment) {
		return fmt.Errorf("%s has no heading for #%s", target.name, link.Fragment)
	}
	return nil
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// anchors follows the rule of the usual code hosts, but for the numbers that they add to a repeated heading.
func (p page) anchors() []string {
	var anchors []string
	for _, heading := range nodesOf[*ast.Heading](p.tree) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(p.words(heading)), ""), " ", "-"))
	}
	return anchors
}
