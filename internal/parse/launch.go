package parse

import "github.com/seatrial/seatrial/internal/cause"

// launchWatch explains a log in which the tool's own format never appears.
type launchWatch struct {
	watch
	reason string
}

func (w *launchWatch) explainSilence(f *findings, missing string) {
	f.gap("the log has no %s", missing)
	if w.reason != "" {
		w.add(launchError, cause.New(cause.NotStarted, "%s", w.reason))
	}
	w.explain(f)
}
