package browser

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

//go:embed flaws.js
var findFlaws string

// Paper is what A4 has room for between its margins.
var Paper = Screen{"paper", 688, 1017}

// Flaw is a piece of text that is hard to read, and why.
type Flaw struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// View moves the page to a screen, or to Paper, of a user who prefers a dark or a light scheme.
func (tab *Tab) View(screen Screen, dark bool) {
	tab.t.Helper()
	media, scheme := "screen", "light"
	if screen == Paper {
		media = "print"
	}
	if dark {
		scheme, screen.Name = "dark", screen.Name+"-dark"
	}
	tab.Resize(screen)
	tab.Do(emulation.SetEmulatedMedia().WithMedia(media).WithFeatures([]*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}))
}

// Flaws lists the first few of the page as it is shown now. Only what is in an element of class appendix may go unprinted.
func (tab *Tab) Flaws() (flaws []Flaw) {
	tab.t.Helper()
	tab.Do(chromedp.Evaluate(findFlaws, &flaws))
	return flaws
}

// Print saves the page as NAME.pdf among the screenshots.
func (tab *Tab) Print(name string) {
	tab.t.Helper()
	folder := os.Getenv("SCREENSHOTS")
	if folder == "" {
		return
	}
	var pdf []byte
	tab.Do(chromedp.ActionFunc(func(ctx context.Context) (err error) {
		pdf, _, err = page.PrintToPDF().WithPaperWidth(8.27).WithPaperHeight(11.69).Do(ctx)
		return err
	}))
	require.NoError(tab.t, os.WriteFile(filepath.Join(folder, name+".pdf"), pdf, 0o644))
}
