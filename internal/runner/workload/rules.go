package workload

import (
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// judgeRules judges the rules that name only the witness's metrics, and leaves the others to the tool's evidence.
func (s *observation) judgeRules(t *testimony) {
	t.metrics = s.witnessMetrics()
	format, _ := formats.Describe(s.step.Parser)
	for _, source := range s.expect {
		rule, err := expect.Compile(source, witness.With(format))
		if err != nil {
			t.gaps = append(t.gaps, cause.New(cause.CannotApply, "expect %q: %v", source, err))
			continue
		}
		ours := slices.DeleteFunc(rule.Metrics(), func(name string) bool { return !s.isWitnesses(name) })
		unread := slices.IndexFunc(ours, func(name string) bool { _, read := t.metrics[name]; return !read })
		switch violation := rule.Violation(t.metrics, len(s.nodes)); {
		case unread >= 0:
			t.gaps = append(t.gaps, cause.New(cause.Unwitnessed, "%s was not measured on every node, and expect has %s", ours[unread], source))
		case len(ours) < len(rule.Metrics()):
			t.toolRules = append(t.toolRules, rule)
		case violation != "":
			t.broken = append(t.broken, s.on(s.onlyBreaker(rule), cause.ExpectationUnmet, violation))
		}
	}
	if required := s.step.Witness != nil && s.step.Witness.Required; required || len(t.gaps) > 0 {
		t.gaps = t.gaps.With(s.unwitnessed()...)
	}
}

// isWitnesses reports whether a metric is the witness's. A tool that reports the same name keeps it.
func (s *observation) isWitnesses(name string) bool {
	ofTool := func(pod podState) bool {
		if pod.result == nil || pod.result.Evidence == nil {
			return false
		}
		_, reported := pod.result.Evidence.Metrics[name]
		return reported
	}
	return s.step.Witness != nil && slices.ContainsFunc(witness.Metrics, func(m evidence.Metric) bool { return m.Name == name }) && !slices.ContainsFunc(s.pods, ofTool)
}

// witnessMetrics holds those that every pod measured.
func (s *observation) witnessMetrics() (metrics map[string]float64) {
	for i, pod := range s.pods {
		switch record := pod.record(); {
		case record == nil:
			return nil
		case i == 0:
			metrics = record.Metrics
		default:
			metrics = witness.Total(metrics, record.Metrics)
		}
	}
	return metrics
}

// onlyBreaker names the node that breaks a rule by itself, if just one does.
func (s *observation) onlyBreaker(rule *expect.Rule) string {
	breakers := slices.DeleteFunc(slices.Clone(s.pods), func(pod podState) bool { return rule.Violation(pod.record().Metrics, len(s.nodes)) == "" })
	if len(breakers) != 1 {
		return ""
	}
	return breakers[0].node
}

// unwitnessed has a cause for each of the two main sources that some pod did not read.
func (s *observation) unwitnessed() (gaps cause.List) {
	for _, pod := range s.pods {
		record := pod.record()
		if record == nil {
			return cause.List{cause.New(cause.Unwitnessed, "the witness left no record on %s", pod.source())}
		}
		for _, unread := range record.Unread {
			if unread.Source == witness.KernelLog || unread.Source == witness.GPUState {
				gaps = gaps.With(cause.New(cause.Unwitnessed, "%s went unread: %s", unread.Source, unread.Why))
			}
		}
	}
	return gaps[:min(len(gaps), evidence.MaxCauses)]
}
