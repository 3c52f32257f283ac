package webhook

import (
	"fmt"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	mostListed   = 50
	mostInText   = 10
	longestCause = 500
)

// Summary is the body of the POST. Its fields are those of the JSON report, with each list cut to its first 50.
type Summary struct {
	Format int `json:"format"`
	// Text is what chat services show. They read mentions and links in it, so it holds nothing from a log.
	Text      string             `json:"text"`
	Run       string             `json:"run"`
	Recipe    string             `json:"recipe"`
	Namespace string             `json:"namespace"`
	Verdict   results.RunVerdict `json:"verdict"`
	Headline  string             `json:"headline"`
	Partial   bool               `json:"partial,omitempty"`
	Started   time.Time          `json:"started,omitzero"`
	Finished  time.Time          `json:"finished,omitzero"`
	Coverage  verdict.Coverage   `json:"coverage,omitzero"`
	BadNodes  []verdict.BadNode  `json:"badNodes,omitempty"`
	Outliers  []results.Outlier  `json:"outliers,omitempty"`
	Problems  []string           `json:"problems,omitempty"`
	Commands  []report.Command   `json:"commands,omitempty"`
}

// Summarize shortens a report.
func Summarize(r *report.Report) Summary {
	var bad, suspects, slow []string
	for _, node := range r.BadNodes {
		if node.Suspect {
			suspects = append(suspects, node.Node)
		} else {
			bad = append(bad, node.Node)
		}
	}
	for _, outlier := range r.Outliers {
		slow = append(slow, fmt.Sprintf("%s in %s (%.0f%% below its %s)", history.Name(outlier.Subject, outlier.GangNodes), outlier.Check, outlier.Shortfall(), outlier.Against))
	}
	lines := []string{r.Title()}
	add := func(heading string, names []string) {
		if len(names) > 0 {
			lines = append(lines, heading+": "+text.Some(names, mostInText))
		}
	}
	add("Bad nodes", bad)
	add("Suspects", suspects)
	add("Outliers", slow)
	lines = append(lines, fmt.Sprintf("Details: seatrial report -n %s %s", r.Namespace, r.Run))
	return Summary{
		Format: report.Format, Text: strings.Join(lines, "\n"), Run: r.Run, Recipe: r.Recipe, Namespace: r.Namespace,
		Verdict: r.Verdict, Headline: text.Line(r.Headline(), longestCause), Partial: r.Partial, Started: r.Started, Finished: r.Finished,
		Coverage: r.Coverage, BadNodes: first(r.BadNodes), Outliers: first(r.Outliers), Problems: first(r.Problems), Commands: r.Commands,
	}
}

// Unjudged is the summary of a run whose results could not be read or stored.
func Unjudged(run results.ID, namespace string, cause error) Summary {
	return Summary{
		Format: report.Format, Text: fmt.Sprintf("ERROR: run %s of recipe %s could not be judged; see the log of its verdict step", run.Name, run.Recipe),
		Run: run.Name, Recipe: run.Recipe, Namespace: namespace, Verdict: results.RunError, Headline: text.Line("error: "+cause.Error(), longestCause),
	}
}

func first[T any](list []T) []T { return list[:min(len(list), mostListed)] }
