// Package parsertest is the harness of every format's tests.
package parsertest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// Case is a log and its answer. With no problem or cause given, the log must pass.
type Case struct {
	Name     string
	Log      string
	Want     evidence.Want
	Problem  string
	Untested bool
	// Causes is every cause, as its code, node and part. Nil is not checked.
	Causes  []string
	Note    string
	Metrics map[string]float64
	Absent  []string
	Facts   map[string]string
}

// RunCases judges each log in a test of its own.
func RunCases(t *testing.T, parser evidence.Format, cases []Case) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			e := Judge(t, parser, c.Want, c.Log)
			assertSound(t, parser, e)
			if e.Causes.Blames(cause.Hardware) {
				assert.NotEmpty(t, Quote(parser, c.Log, e.Causes).Marks, "a report would show no line for: %s", e.Causes)
			}
			if c.Problem == "" && c.Causes == nil {
				assert.Empty(t, e.Causes)
			}
			assert.Contains(t, strings.Join(e.Causes.Details(), "\n"), c.Problem)
			assert.Contains(t, strings.Join(e.Notes, "\n"), c.Note)
			assert.Equal(t, c.Untested, len(e.Causes) > 0 && len(e.Causes.Faults()) == 0, "the verdict is error: %+v", e.Causes)
			if c.Causes != nil {
				assert.Equal(t, c.Causes, Places(e.Causes), e.Causes.String())
			}
			assert.Subset(t, e.Metrics, c.Metrics)
			assert.Subset(t, e.Facts, c.Facts)
			for _, name := range c.Absent {
				assert.NotContains(t, e.Metrics, name)
			}
		})
	}
}

// Places gives each cause as its code, node and part.
func Places(causes cause.List) []string {
	var all []string
	for _, c := range causes {
		all = append(all, strings.Join(strings.Fields(string(c.Code)+" "+c.Node+" "+string(c.Part.Kind)+" "+c.Part.ID), " "))
	}
	return slices.Compact(all)
}

// Judge reads a whole log.
func Judge(t testing.TB, parser evidence.Format, want evidence.Want, log string) evidence.Evidence {
	t.Helper()
	e, err := evidence.Read(parser.New(want), strings.NewReader(log))
	require.NoError(t, err)
	return e
}

// assertSound checks what holds of any Evidence, whatever the log.
func assertSound(t *testing.T, parser evidence.Format, e evidence.Evidence) {
	t.Helper()
	_, err := json.Marshal(e)
	require.NoError(t, err, "a NaN or an infinity cannot be stored")
	if len(e.Causes) == 0 {
		assert.True(t, e.Seen && e.Complete && len(e.Metrics)+len(e.Parts) > 0, "a pass without evidence: %+v", e)
	}
	assert.LessOrEqual(t, len(e.Causes), evidence.MaxCauses)
	for _, problem := range e.Causes.Details() {
		assert.True(t, utf8.ValidString(problem) && len(problem) <= evidence.MaxSentenceBytes && !strings.ContainsAny(problem, "\n\x1b"), "%q", problem)
	}
	var described []string
	for _, metric := range parser.Metrics {
		described = append(described, metric.Name)
	}
	for name := range e.Metrics {
		if !parser.Open {
			assert.Contains(t, described, name)
		}
	}
}

// AssertNoCutPasses cuts a passing log at every byte before the end of the last occurrence of closing.
func AssertNoCutPasses(t *testing.T, parser evidence.Format, want evidence.Want, log, closing string) {
	t.Helper()
	require.Contains(t, log, closing)
	end := strings.LastIndex(log, closing) + len(closing)
	require.Empty(t, Judge(t, parser, want, log[:end]).Causes)
	for cut := range end {
		require.NotEmpty(t, Judge(t, parser, want, log[:cut]).Causes, "passed when cut after %q", log[max(cut-60, 0):cut])
	}
}

// Fuzz starts from the cases, and checks what holds of any evidence.
func Fuzz(f *testing.F, parser evidence.Format, cases []Case) {
	for _, c := range cases {
		f.Add(c.Log, uint8(c.Want.Nodes), uint8(c.Want.GPUsPerNode), strings.Join(c.Want.Command, " "))
	}
	f.Fuzz(func(t *testing.T, log string, nodes, gpus uint8, command string) {
		want := evidence.Want{Nodes: int(nodes), GPUsPerNode: int(gpus), Command: strings.Fields(command)}
		e := Judge(t, parser, want, log)
		assertSound(t, parser, e)
		Quote(parser, log, e.Causes.With(cause.New(cause.TooSlow, "")))
	})
}

// Quote finds the lines of a log that some causes rest on.
func Quote(parser evidence.Format, log string, causes cause.List) *evidence.Quotation {
	q := evidence.NewQuotation([]byte(log), causes, nil)
	parser.Cite(q)
	q.CiteSigns()
	return q
}

// Swap replaces the first occurrence of each old text, given as old, new pairs.
// It panics on a miss, so that a case cannot silently test the unchanged log.
func Swap(log string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(log, pairs[i]) {
			panic("the log does not contain " + pairs[i])
		}
		log = strings.Replace(log, pairs[i], pairs[i+1], 1)
	}
	return log
}

// Prefixed puts text before every line.
func Prefixed(prefix, log string) string {
	return prefix + strings.ReplaceAll(log, "\n", "\n"+prefix)
}

// Running is the Want of a command line.
func Running(command string) evidence.Want { return evidence.Want{Command: strings.Fields(command)} }

// CodesIn lists the codes of the causes, once each.
func CodesIn(e evidence.Evidence) (codes []cause.Code) {
	for _, c := range e.Causes {
		if !slices.Contains(codes, c.Code) {
			codes = append(codes, c.Code)
		}
	}
	return codes
}
