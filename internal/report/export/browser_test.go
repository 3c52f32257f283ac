//go:build install

package export

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/certificate"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/test/browser"
	"github.com/seatrial/seatrial/internal/test/sample"
)

// argoPolicy is the Content-Security-Policy under which Argo's server gives out artifacts.
const argoPolicy = "sandbox; base-uri 'none'; default-src 'none'; img-src 'self'; style-src 'self' 'unsafe-inline'"

const wrongRow = "    16777216       4194304     float     sum      -1    151.2  110.96  218.84    512    150.9  111.18  219.27      0"

// flawedPage has one flaw of each kind, on a phone or on paper.
const flawedPage = `<!DOCTYPE html><p style="width:2000px">wide<p style="color:#aaa">faint<p style="font-size:6px">tiny
<p style="width:3ch;overflow-wrap:anywhere">the reason why it failed<p style="width:20px;overflow:hidden">overflowing<details><summary>folded</summary><p>away</details>`

// troubledNight has a tray with a bad link, a rack with wrong values, a rack that could not be tested and a slow one.
func troubledNight() *bundle.Bundle {
	saved := sample.BadLink(4, 18, 3)
	wrong, unpulled := sample.RackGang(saved.Run, 1), sample.RackGang(saved.Run, 4)
	wrong.Judge(cause.New(cause.WrongValues, "wrong values in 1 of 32 rows, first at 16777216 bytes (#wrong 512)"))
	unpulled.Judge(cause.New(cause.ImageNotPulled, "registry.example.com/platform/benchmarks/nccl-tests@sha256:%s: not found", strings.Repeat("5f", 32)))
	chatter := strings.Repeat("r001-tray01:71:71 [0] NCCL INFO comm 0x5f rank 0 nranks 72 cudaDev 0 busId 806000 - Destroy COMPLETE\n", 100)
	saved.Logs = append(saved.Logs, store.Log{AttemptID: saved.Run.Attempts[1].AttemptID, Source: wrong.Nodes[0], Text: []byte(
		"#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong\n" + chatter + wrongRow + "\n" + chatter,
	)}, store.Log{AttemptID: saved.Run.Attempts[7].AttemptID, Source: "(events)", Text: []byte(strings.Repeat("Warning Failed: ErrImagePull\n", 30))})
	return saved
}

func acceptedNight(night int) *results.Run {
	run := sample.Green(2, 2, night)
	sample.Witness(run)
	for i := range run.Attempts {
		run.Attempts[i].Terms = &plan.Terms{
			Image: "registry.example.com/platform/benchmarks/nccl-tests:2.17.6-cuda13.0", Command: "all_reduce_perf_mpi -b 8 -e 16G -f 2 -n 100", Floors: []string{"busBandwidthGBps >= 800 on 18 nodes"},
		}
	}
	for rack := 1; rack <= 2; rack++ {
		gang := sample.RackGang(run, rack)
		gang.Limits, gang.Images = []string{"busBandwidthGBps >= 800"}, results.Images{{ID: "sha256:" + strings.Repeat("5f", 32)}}
	}
	return run
}

func pagesOfEveryKind(t *testing.T) map[string]string {
	partial := acceptedNight(1)
	partial.Header.Parameters = results.Parameters{Checks: []string{sample.RackCheck}, Narrowing: fleet.Narrowing{Racks: []string{"r001", "r002"}}}
	partial.Survey.Unasked = &fleet.Unasked{Racks: []string{"r003", "r004"}}
	// A cloud's names are long, and differ only at their ends.
	cloud := strings.NewReplacer("r00", "gke-training-a4x-highgpu-4g-pool-7f3a9c1e-r00").Replace
	all := map[string]string{
		"report":  render(t, HTML, troubledNight()),
		"partial": render(t, HTML, &bundle.Bundle{Run: partial}),
		"large":   cloud(render(t, HTML, sample.Troubled(mostRacksOpen+1, 2, 0))),
	}
	add := func(name string, write func(io.Writer) error) {
		var page strings.Builder
		require.NoError(t, write(&page))
		all[name] = page.String()
	}

	failed := sample.BadLink(3, 2, 1).Run
	now := &report.Fleet{Namespace: "seatrial", At: failed.Ending.Finished, Records: &record.Records{}}
	earlier := sample.Green(3, 2, 1)
	sample.Witness(earlier)
	for _, run := range []*results.Run{earlier, failed} {
		now.Records.Fold(run, verdict.Decide(run), nil)
	}
	add("status", func(out io.Writer) error { return WriteStatusHTML(out, now.Status(report.Choice{})) })
	add("history", func(out io.Writer) error { return WriteTrayHistoryHTML(out, now.History("r003-tray02")) })
	for name, run := range map[string]*results.Run{"certificate": acceptedNight(1), "refusal": failed} {
		document, err := certificate.Of([]*results.Run{run}, nil)
		require.NoError(t, err)
		require.Equal(t, name == "certificate", document.Certified)
		add(name, func(out io.Writer) error { return WriteCertificate(out, HTML, document) })
	}
	return all
}

func TestInABrowser(t *testing.T) {
	all := pagesOfEveryKind(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", argoPolicy)
		page, known := all[r.URL.Path[1:]]
		if !known {
			page = flawedPage
		}
		_, _ = io.WriteString(w, page)
	}))
	t.Cleanup(server.Close)
	tab := browser.Start(t, browser.Phone)

	tab.Do(chromedp.Navigate(server.URL + "/flawed"))
	var kinds []string
	for _, screen := range []browser.Screen{browser.Phone, browser.Paper} {
		tab.View(screen, true)
		for _, flaw := range tab.Flaws() {
			kinds = append(kinds, flaw.Kind)
		}
	}
	require.Subset(t, kinds, []string{"too wide", "wrong scheme", "cut off", "faint", "tiny", "squeezed", "not printed"}, "the search for flaws finds them")

	for _, name := range slices.Sorted(maps.Keys(all)) {
		if *pages != "" {
			require.NoError(t, os.WriteFile(filepath.Join(*pages, name+".html"), []byte(all[name]), 0o644))
		}
		tab.Do(chromedp.Navigate(server.URL + "/" + name))
		tab.View(browser.Paper, true)
		assert.Empty(t, tab.Flaws(), "%s on paper", name)
		tab.Print(name)
		if name == "report" {
			assertCauseComesFirst(t, tab)
		}
		tab.Do(chromedp.Evaluate(`document.querySelectorAll('details').forEach(d => d.open = true)`, nil))
		for _, screen := range browser.Screens {
			for _, dark := range []bool{false, true} {
				tab.View(screen, dark)
				assert.Empty(t, tab.Flaws(), "%s on a %s, dark: %t", name, screen.Name, dark)
				tab.Screenshot(name)
			}
		}
	}
}

// assertCauseComesFirst goes by where each text is first seen, with nothing unfolded.
func assertCauseComesFirst(t *testing.T, tab *browser.Tab) {
	inOrder := []string{"3 link recoveries", "149, NETIR Fatal", "inspect the link", "argo submit", "#wrong 512", "busbw", wrongRow, "argo retry", "Racks and trays", "Under load", "Bus bandwidth in GB/s", "Measure"}
	for _, screen := range browser.Screens {
		tab.View(screen, false)
		var tops []float64
		for _, text := range inOrder {
			var top float64
			tab.Do(chromedp.Evaluate(fmt.Sprintf(`Math.min(1e9, ...[...document.querySelectorAll('h2, p, code, pre > *, figcaption, th')]
				.filter(e => e.checkVisibility() && e.textContent.includes(%q)).map(e => e.getBoundingClientRect().top))`, text), &top))
			require.Less(t, top, 1e9, "%q is not shown on a %s", text, screen.Name)
			tops = append(tops, top)
		}
		assert.IsIncreasing(t, tops, screen.Name)
		assert.Less(t, tops[1], float64(screen.Height), "the cause and its line are on the first screen of a %s", screen.Name)
	}
}
