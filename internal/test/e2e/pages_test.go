//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os/exec"
	"path"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/browser"
)

const (
	pagesAddress = "127.0.0.1:2747"
	confirmRetry = `//div[contains(@class, "white-box")]//button[normalize-space()="Retry"]`
)

func TestArgoPages(t *testing.T) {
	s := shared(t)
	s.addArtifactRepository()
	s.install(`
results: {artifacts: true}
checks:
  - {name: quick, scope: node, command: [act, pass]}
  - {name: loopback, use: nccl-loopback}
  - {name: held, scope: node, command: [act, wait], needs: [loopback]}
  - {name: cross-rack, scope: fleet, command: [act, pass]}`)
	s.openOn("node4")
	s.setFaults("loopback", "wrong@node3")
	p := s.openPages()

	red := p.submitForm("", "loopback, held", "node3, node4")
	p.Resize(browser.Phone)
	mistaken := p.submitForm("check-quick", "", "")
	partial := s.submit("-p", "checks=quick", "-p", "nodes=node1")
	p.rest()
	red.finish().is(results.RunFailed)
	mistaken.finish().is(results.RunError, "put quick in the field checks")
	partial.finish().is(results.RunPassed)
	assert.NotContains(t, mistaken.summary(), "memoized")

	// The manual's screenshot is wide enough for whole outcomes.
	p.Resize(browser.Screen{Name: "wide", Width: 1920, Height: 460})
	p.visit("/workflows/" + s.namespace)
	p.rowSays(partial, "partial")
	p.Screenshot("argo-list")

	for _, screen := range browser.Screens {
		p.Resize(screen)
		p.visit("/workflows/" + s.namespace)
		p.rowSays(red, "1 bad tray: node3", "wrong values")
		p.rowSays(partial, "partial: passed on 1 tray")
		p.rowSays(mistaken, "could not test", "put quick in the field checks")
		p.Screenshot("argo-list")

		p.visitRun(red)
		p.Do(chromedp.WaitReady(circle("check-quick", "Skipped")), chromedp.WaitReady(circle("check-cross-rack", "Skipped")))
		for _, name := range []string{"1: rack of node3", "check-loopback"} {
			p.clickCircle(name, "Failed")
			p.shows("wrong values")
		}
		p.Screenshot("argo-reason")

		p.visitRun(red)
		p.clickCircle("report.html", "Artifact")
		if screen == browser.Screens[0] {
			p.click(`//*[(self::a or self::button) and normalize-space()="Continue"]`) // Argo explains the panel once
		}
		var report string
		p.Do(chromedp.AttributeValue("iframe", "src", &report, nil, chromedp.ByQuery))
		p.Do(chromedp.Poll(`performance.getEntriesByName(document.querySelector("iframe").src).length > 0`, nil, chromedp.WithPollingTimeout(0)))
		p.Screenshot("argo-artifact")
		p.visit(report)
		p.shows("1 bad tray")
		var width int64
		p.Do(chromedp.Evaluate("document.documentElement.scrollWidth", &width))
		assert.LessOrEqual(t, width, screen.Width, "the report's width, as Argo serves it")
		p.Screenshot("argo-report")

		p.visitRun(red)
		p.click(`//button[normalize-space()="RETRY"]`)
		p.slidesIn(confirmRetry)
		p.Screenshot("argo-retry")
	}

	s.setFaults("loopback", "")
	p.click(confirmRetry)
	p.Do(chromedp.WaitReady(circle("check-held", "Running")))
	p.visit("/workflows/" + s.namespace)
	p.rowSays(red, plan.NoVerdictYet)
	s.open()
	red.finish().is(results.RunPassed)
	p.rowSays(red, "partial: passed on 2 trays")
	assert.Len(t, red.attempts("loopback"), 2)
}

// pages is Argo's web UI for a scenario's namespace, in a browser.
type pages struct {
	*scenario
	*browser.Tab
}

func (s *scenario) openPages() pages {
	s.t.Helper()
	server := exec.CommandContext(s.t.Context(), "lab/lab", "pages", s.namespace)
	require.NoError(s.t, server.Start())
	s.t.Cleanup(func() { _ = server.Wait() }) // the test's end has killed it
	await(s.t, patience, func() error {
		connection, err := net.Dial("tcp", pagesAddress)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	return pages{s, browser.Start(s.t.(*testing.T), browser.Laptop)}
}

func (p pages) visit(address string) {
	p.t.Helper()
	p.Do(chromedp.Navigate("http://" + pagesAddress + address))
}

func (p pages) visitRun(r *run) { p.visit("/workflows/" + p.namespace + "/" + r.name) }

// rest leaves a page that would take a core to animate.
func (p pages) rest() { p.Do(chromedp.Navigate("about:blank")) }

func (p pages) click(xpath string) {
	p.t.Helper()
	p.Do(chromedp.WaitVisible(xpath), chromedp.Evaluate(fmt.Sprintf(
		`document.evaluate(%q, document).iterateNext().dispatchEvent(new MouseEvent("click", {bubbles: true}))`, xpath), nil))
}

// slidesIn waits until a panel has brought the whole of an element into the window.
func (p pages) slidesIn(xpath string) {
	p.t.Helper()
	p.Do(chromedp.WaitVisible(xpath), chromedp.Poll(fmt.Sprintf(
		`document.evaluate(%q, document).iterateNext().getBoundingClientRect().right <= innerWidth`, xpath), nil, chromedp.WithPollingTimeout(0)))
}

func (p pages) shows(words string) {
	p.t.Helper()
	p.Do(chromedp.Poll(fmt.Sprintf("document.body.innerText.includes(%q)", words), nil, chromedp.WithPollingTimeout(0), chromedp.WithPollingMutation()))
}

// submitForm fills in the Submit form of the recipe's template.
func (p pages) submitForm(entrypoint, checks, nodes string) *run {
	p.t.Helper()
	p.visit("/workflow-templates/" + p.namespace + "/" + recipeName)
	p.click(`//button[normalize-space()="Submit"]`)
	if entrypoint != "" {
		p.click(`//div[@title="Entrypoint"]//div[contains(@class, "select__value")]`)
		p.click(fmt.Sprintf(`//div[@title="Entrypoint"]//div[contains(@class, "select__option") and normalize-space()=%q]`, entrypoint))
	}
	for field, value := range map[string]string{"checks": checks, "nodes": nodes} {
		p.Do(chromedp.SendKeys(fmt.Sprintf(`//label[.=%q]/following-sibling::textarea`, field), value))
	}
	p.Screenshot("argo-submit")
	p.click(`//div[contains(@class, "white-box")]//button[normalize-space()="Submit"]`)
	var address string
	p.Do(chromedp.WaitReady(".workflow-details", chromedp.ByQuery), chromedp.Evaluate("location.pathname", &address))
	return &run{scenario: p.scenario, name: path.Base(address)}
}

func (p pages) rowSays(r *run, phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		p.Do(chromedp.WaitVisible(fmt.Sprintf(`//div[contains(@class, "workflows-list__row-container") and contains(., %q) and contains(., %q)]`, r.name, phrase)))
	}
}

// circle finds a node of the graph by its name, and its phase or kind.
func circle(name, class string) string {
	return fmt.Sprintf(`//*[name()="title" and contains(., "(%s)")]/following-sibling::*[contains(@class, "node %s")]`, name, class)
}

func (p pages) clickCircle(name, class string) {
	p.t.Helper()
	p.click(circle(name, class))
}
