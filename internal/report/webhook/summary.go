package webhook

import (
	"cmp"
	"fmt"
	"regexp"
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
	// roomForLeads keeps the text within the 4,000 characters that chat services show whole.
	roomForLeads = 2500
	mostSigns    = 3
	longestSign  = 240
)

// Summary is the body of the POST. Its fields are those of the JSON report, with each list cut to its first 50.
type Summary struct {
	Format int `json:"format"`
	// Text is what chat services show. They read mentions and links in it, so it quotes no tool's text that could be one.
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
	KnownBad  []results.KnownBad `json:"knownBad,omitempty"`
	Outliers  []results.Outlier  `json:"outliers,omitempty"`
	Problems  []string           `json:"problems,omitempty"`
	Commands  []report.Command   `json:"commands,omitempty"`

	Quarantine *results.Quarantine `json:"quarantine,omitempty"`
}

// Summarize shortens a report.
func Summarize(r *report.Report) Summary {
	return Summary{
		Format: report.Format, Text: chatText(r), Run: r.Run, Recipe: r.Recipe, Namespace: r.Namespace,
		Verdict: r.Verdict, Headline: text.Line(r.Headline(), longestCause), Partial: r.Partial, Started: r.Started, Finished: r.Finished,
		Coverage: r.Coverage, BadNodes: first(r.BadNodes), KnownBad: first(r.KnownBad), Outliers: first(r.Outliers), Problems: first(r.Problems), Commands: r.Commands,
		Quarantine: shortened(r.Quarantine),
	}
}

func shortened(done *results.Quarantine) *results.Quarantine {
	if done == nil {
		return nil
	}
	short := *done
	short.Held, short.Lifted, short.Waiting, short.Withheld = first(done.Held), first(done.Lifted), first(done.Waiting), first(done.Withheld)
	return &short
}

// chatText gives the first leads whole, and only the names of the rest.
func chatText(r *report.Report) string {
	content := r.Title() + "\n\n"
	leads, more := r.Leads()
	var others, slow []string
	for _, lead := range leads {
		if block := forChat(lead).Text() + "\n"; others == nil && len(content)+len(block) <= roomForLeads {
			content += block
		} else {
			others = append(others, lead.Name)
		}
	}
	for _, outlier := range r.Outliers {
		slow = append(slow, fmt.Sprintf("%s in %s (%s its %s)", history.Name(outlier.Subject, outlier.GangNodes), outlier.Check, outlier.Distance(0), outlier.Against))
	}
	add := func(heading string, names []string) {
		if len(names) > 0 {
			content += text.Line(heading+": "+text.Some(names, mostInText), longestCause) + "\n"
		}
	}
	add("Also", append(others, more...))
	add("Outliers", slow)
	if done := r.Quarantine; done != nil {
		add("Quarantined", done.Held)
		add("No longer quarantined", done.Lifted)
		add("NOT quarantined, past results.quarantineLimit", done.Withheld)
		if done.Failures != nil {
			content += "Quarantine failed; see the report\n"
		}
	}
	return content + fmt.Sprintf("Details: seatrial report -n %s %s", r.Namespace, r.Run)
}

// live matches what a chat service could take for a mention, a link or markup.
var live = regexp.MustCompile(`<[^ =]|[@&\x60]|\]\(|://|\w\.[[:alpha:]]{2}`)

// forChat shortens a lead, and puts the meaning of its codes in place of evidence that is live.
func forChat(lead report.Lead) report.Lead {
	lead.Signs, lead.Facts = lead.Signs[:min(len(lead.Signs), mostSigns)], ""
	for i := range lead.Signs {
		sign := &lead.Signs[i]
		if live.MatchString(sign.Detail) {
			var meanings []string
			for _, code := range sign.Codes {
				meanings = append(meanings, code.Row().Meaning)
			}
			sign.Detail = cmp.Or(strings.Join(meanings, " "), "see the report")
		}
		if live.MatchString(sign.Part) {
			sign.Part = ""
		}
		sign.Detail = text.Line(sign.Detail, longestSign)
	}
	// An order may end with the names of parts, and a place has what nvidia-smi printed.
	for i, order := range lead.Do {
		if end := strings.Index(order, " ("); end >= 0 && live.MatchString(order[end:]) {
			lead.Do[i] = order[:end]
		}
	}
	lead.Place = strings.NewReplacer("<", "", "@", "", "://", "", "](", "").Replace(lead.Place)
	if len(strings.Join(lead.Then, "")) > longestCause {
		lead.Then = nil
	}
	return lead
}

// Unjudged is the summary of a run whose results could not be read or stored.
func Unjudged(run results.ID, namespace string, cause error) Summary {
	return Summary{
		Format: report.Format, Text: fmt.Sprintf("ERROR: run %s of recipe %s could not be judged; see the log of its verdict step", run.Name, run.Recipe),
		Run: run.Name, Recipe: run.Recipe, Namespace: namespace, Verdict: results.RunError, Headline: text.Line("error: "+cause.Error(), longestCause),
	}
}

func first[T any](list []T) []T { return list[:min(len(list), mostListed)] }
