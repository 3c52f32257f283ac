// Package browser shows pages to tests in Chromium. With SCREENSHOTS=FOLDER, they leave their screenshots there.
package browser

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// Screen is the size of a window, in CSS pixels.
type Screen struct {
	Name          string
	Width, Height int64
}

// The screens that every page must fit.
var (
	Laptop  = Screen{"laptop", 1366, 768}
	Phone   = Screen{"phone", 360, 740}
	Screens = []Screen{Laptop, Phone}
)

const patience = 90 * time.Second

// Tab is the one tab of a browser that ends with the test.
type Tab struct {
	t      *testing.T
	ctx    context.Context
	screen Screen
}

// Start starts a browser.
func Start(t *testing.T, screen Screen) *Tab {
	t.Helper()
	allocator, stop := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WSURLReadTimeout(patience))...)
	t.Cleanup(stop)
	ctx, _ := chromedp.NewContext(allocator)
	require.NoError(t, chromedp.Run(ctx), "these tests need Chromium") // the browser lives as long as its first context
	tab := &Tab{t: t, ctx: ctx}
	tab.Resize(screen)
	return tab
}

// Resize moves the page to another screen.
func (tab *Tab) Resize(screen Screen) {
	tab.t.Helper()
	tab.screen = screen
	tab.Do(chromedp.EmulateViewport(screen.Width, screen.Height))
}

// Do fails the test if an action fails or does not end, and then shows what the page says.
func (tab *Tab) Do(actions ...chromedp.Action) {
	tab.t.Helper()
	if err := tab.try(actions...); err != nil {
		var text string
		_ = tab.try(chromedp.Evaluate("document.body.innerText", &text))
		require.NoError(tab.t, err, "the page says:\n%s", text)
	}
}

func (tab *Tab) try(actions ...chromedp.Action) error {
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, actions...)
}

// Screenshot saves what the window shows as NAME-SCREEN.png.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	folder := os.Getenv("SCREENSHOTS")
	if folder == "" {
		return
	}
	var png []byte
	tab.Do(chromedp.CaptureScreenshot(&png))
	require.NoError(tab.t, os.WriteFile(filepath.Join(folder, name+"-"+tab.screen.Name+".png"), png, 0o644))
}
