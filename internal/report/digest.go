package report

import (
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/text"
)

// These keep a digest within its ConfigMap when a whole fleet is at fault.
const (
	mostOffences   = 1000
	longestOffence = 160
)

// Digest is what is remembered of the run.
func (r *Report) Digest() *results.Digest {
	digest := &results.Digest{
		ID: results.ID{Name: r.Run, UID: r.UID, Recipe: r.Recipe}, Started: r.Started, Verdict: r.Verdict, Partial: r.Partial,
		Tested: r.Coverage.Tested, Targeted: r.Coverage.Targeted, Racks: r.RackVerdicts(), Offences: r.offences(),
	}
	history.Record(digest, r.Measures)
	return digest
}

// offences holds one thing for each node or rack that the run found at fault, slow or flaky.
func (r *Report) offences() []results.Offence {
	var offences []results.Offence
	subjects := map[string]results.Subject{}
	for _, node := range r.Nodes {
		subjects[node.Name] = results.Subject{Rack: node.Rack, Node: node.Name, Hardware: history.Hardware(node.Identity), GPUSet: history.GPUSet(node.Tray)}
	}
	seen := map[results.Subject]bool{}
	offend := func(subject results.Subject, what string) {
		if !seen[subject] && len(seen) < mostOffences {
			seen[subject] = true
			offences = append(offences, results.Offence{Subject: subject, What: text.Line(what, longestOffence)})
		}
	}
	for _, node := range r.BadNodes {
		if node.Suspect {
			offend(subjects[node.Node], "suspect in "+node.Reasons[0])
		} else {
			offend(subjects[node.Node], "failed "+node.Reasons[0])
		}
	}
	for _, o := range r.Outliers {
		if o.PartKind != "" && !o.Shared {
			offend(subjects[o.Node], "slow in "+o.Check+": "+history.PartName(o.Part))
		}
	}
	for _, f := range r.Findings {
		subject := results.Subject{Rack: f.Rack}
		if len(f.Members()) == 1 && !f.Blameless() {
			subject = subjects[f.Nodes[0]]
		}
		switch {
		case subject == results.Subject{}, f.Common:
		case f.Verdict == results.Failed && !f.Explained:
			offend(subject, "failed "+f.Step+": "+f.Reason)
		case f.Slow:
			offend(subject, "slow in "+f.Step)
		case f.Flaky && len(f.Answered) > 0:
			offend(subject, "failed, then passed "+f.Step+": "+f.Earlier)
		case f.Flaky:
			offend(subject, "flaky in "+f.Step+": "+f.Earlier)
		}
	}
	return offences
}
