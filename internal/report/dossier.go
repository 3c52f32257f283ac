package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// Dossier gathers one node's evidence for its vendor, and nothing of any other node.
func (r *Report) Dossier(name string, logs []store.Log) (*bundle.Dossier, bool) {
	node, found := r.node(name)
	if !found {
		return nil, false
	}
	hide := r.hider(name)
	d := &bundle.Dossier{Run: r.Run, Started: r.Started, Node: name, Rack: node.Rack, Verdict: node.Verdict, Tray: node.Tray}
	var lead Lead
	if at := slices.IndexFunc(r.BadNodes, func(bad verdict.BadNode) bool { return bad.Node == name }); at >= 0 {
		bad := r.BadNodes[at]
		lead, d.Causes, d.Facts = r.leadOf(bad), hideIn(r.located(node, bad.Causes), hide), bad.Facts
	}
	for _, attempt := range r.run.Attempts {
		for _, gang := range attempt.Gangs {
			if slices.Contains(gang.Nodes, name) {
				d.Trials = append(d.Trials, trialOf(attempt, gang, name, hide))
			}
		}
	}
	slices.SortStableFunc(d.Trials, func(a, b bundle.Trial) int { return a.Started.Compare(b.Started) })
	for _, log := range logs {
		if log.Node() == name {
			log.Source, log.Text = hide(log.Source), []byte(hide(string(log.Text)))
			d.Logs = append(d.Logs, log)
		}
	}
	d.Summary = hide(r.ticket(d, node, lead))
	return d, true
}

// trialOf takes a gang's figures only if the node ran alone, since otherwise they are its rack-mates' too.
func trialOf(attempt results.Attempt, gang results.Gang, node string, hide func(string) string) bundle.Trial {
	trial := bundle.Trial{
		Check: attempt.Step, Attempt: attempt.Number, Started: attempt.Started, Finished: attempt.Finished,
		Nodes: len(gang.Nodes), Verdict: gang.Verdict, Victim: slices.Contains(gang.Victims, node), Causes: hideIn(gang.Causes.About(node), hide),
	}
	if len(gang.Nodes) == 1 {
		trial.Causes, trial.Metrics = hideIn(gang.Causes, hide), gang.Metrics
	}
	trial.Blamed = gang.Verdict == results.Failed && !trial.Victim && (len(gang.Nodes) == 1 || trial.Causes != nil || slices.Contains(gang.Culprits, node))
	for _, seen := range gang.Witnessed {
		if seen.Node == node {
			trial.Series, trial.Unread = seen.Series, seen.Unread
		}
	}
	return trial
}

// ticket is the summary to paste into a vendor's form.
func (r *Report) ticket(d *bundle.Dossier, node verdict.Node, lead Lead) string {
	blocks := []string{block(strings.Join(present(oneLine(node.Name), place(node)), "   "), []string{
		fmt.Sprintf("%s in run %s of recipe %s, started %s", strings.ToUpper(string(node.Verdict)), r.Run, r.Recipe, moment(r.Started)),
	})}
	add := func(heading string, lines ...string) {
		if lines = present(lines...); len(lines) > 0 {
			blocks = append(blocks, block(heading, lines))
		}
	}
	seen := Lead{Signs: lead.Signs, Victims: lead.Victims}.Lines()
	if !lead.Bad {
		seen = []string{"The run does not hold this " + r.Noun() + " to be at fault."}
	}
	add("What was seen", seen...)
	add("When, and how often", r.trialLines(node, d.Trials)...)
	add("Place and parts", append(TrayLines(d.Tray), oneLine(strings.Join(text.Pairs(d.Facts), ", ")))...)
	add("Action", lead.Do...)
	add("Before any reset or reboot", "Run nvidia-bug-report.sh on the node and attach its output, since a reset clears the counters. It can hang on a faulty GPU.")
	if !slices.ContainsFunc(d.Logs, isWitnessLog) {
		add("Not in this archive", "Kernel lines and readings: the run stored none for this "+r.Noun()+".")
	}
	return strings.Join(blocks, "\n")
}

func (r *Report) trialLines(node verdict.Node, trials []bundle.Trial) []string {
	var lines []string
	blamed := 0
	for _, trial := range trials {
		outcome := string(trial.Verdict)
		switch {
		case trial.Blamed:
			blamed++
		case trial.Victim:
			outcome += ", as the victim of a fault elsewhere"
		case trial.Verdict == results.Failed:
			outcome += ", with no evidence against this one"
		}
		when := moment(trial.Started)
		if !trial.Finished.IsZero() {
			when += " to " + moment(trial.Finished)
		}
		lines = append(lines, fmt.Sprintf("%s: %s, attempt %d, on %s: %s", when, trial.Check, trial.Attempt, text.Count(trial.Nodes, r.Noun()), outcome))
		for _, c := range r.located(node, trial.Causes) {
			lines = append(lines, indent+oneLine(fmt.Sprintf("%s (%s)", strings.Join(present(partName(c.Part), c.Detail), ": "), c.Code)))
		}
		for _, unread := range trial.Unread {
			lines = append(lines, indent+oneLine(unread.Source+" went unread: "+unread.Why))
		}
	}
	if lines == nil {
		return []string{"No check ran on it."}
	}
	return append(lines, fmt.Sprintf("Evidence against it came in %d of %s.", blamed, text.Count(len(trials), "attempt")))
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }

// word matches a whole host name, serial or UUID.
var word = regexp.MustCompile(`[[:alnum:]]+(?:[.-]+[[:alnum:]]+)*`)

// hider takes other nodes' names, serials and UUIDs out of a text. The log of a gang's first node lists every rank.
func (r *Report) hider(own string) func(string) string {
	marks := map[string][]string{}
	for _, node := range r.Nodes {
		host, _, _ := strings.Cut(node.Name, ".")
		marks[node.Name] = []string{node.Name, node.Machine}
		// The first number of an IP address is not a host's short name.
		if strings.Trim(host, "0123456789") != "" {
			marks[node.Name] = append(marks[node.Name], host)
		}
		for _, gpu := range node.Tray.GPUs {
			marks[node.Name] = append(marks[node.Name], gpu.Serial, gpu.UUID)
		}
	}
	for _, f := range r.Findings {
		if f.Ran != nil && len(f.Ran.Nodes) == 1 {
			marks[f.Nodes[0]] = append(marks[f.Nodes[0]], strings.Split(f.Facts[evidence.FactGPUSerials], ",")...)
		}
	}
	foreign := sets.New[string]()
	for _, each := range marks {
		foreign.Insert(each...)
	}
	// A GPU without a serial may give 0.
	foreign.Delete(marks[own]...).Delete("0")
	return func(content string) string {
		return word.ReplaceAllStringFunc(content, func(found string) string {
			if host, _, _ := strings.Cut(found, "."); foreign.HasAny(found, host) {
				return "[another node]"
			}
			return found
		})
	}
}

func hideIn(causes cause.List, hide func(string) string) cause.List {
	causes = slices.Clone(causes)
	for i := range causes {
		causes[i].Detail = hide(causes[i].Detail)
	}
	return causes
}
