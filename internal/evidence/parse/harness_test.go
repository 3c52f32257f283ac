package parse

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// logCase is a log and its answer. With no problem or cause given, the log must pass.
type logCase struct {
	name     string
	log      string
	want     Want
	problem  string
	untested bool
	// causes is every cause, as its code, node and part. Nil is not checked.
	causes  []string
	note    string
	metrics map[string]float64
	absent  []string
	facts   map[string]string
}

func runCases(t *testing.T, parser string, cases []logCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			e := judge(t, parser, c.want, c.log)
			assertSound(t, parser, e)
			if c.problem == "" && c.causes == nil {
				assert.Empty(t, e.Causes)
			}
			assert.Contains(t, strings.Join(e.Causes.Details(), "\n"), c.problem)
			assert.Contains(t, strings.Join(e.Notes, "\n"), c.note)
			assert.Equal(t, c.untested, len(e.Causes) > 0 && len(e.Causes.Faults()) == 0, "the verdict is error: %+v", e.Causes)
			if c.causes != nil {
				assert.Equal(t, c.causes, places(e.Causes), e.Causes.String())
			}
			assert.Subset(t, e.Metrics, c.metrics)
			assert.Subset(t, e.Facts, c.facts)
			for _, name := range c.absent {
				assert.NotContains(t, e.Metrics, name)
			}
		})
	}
}

func places(causes cause.List) []string {
	var all []string
	for _, c := range causes {
		all = append(all, strings.Join(strings.Fields(string(c.Code)+" "+c.Node+" "+string(c.Part.Kind)+" "+c.Part.ID), " "))
	}
	return slices.Compact(all)
}

func judge(t testing.TB, parser string, want Want, log string) Evidence {
	t.Helper()
	p, err := New(parser, want)
	require.NoError(t, err)
	e, err := Read(p, strings.NewReader(log))
	require.NoError(t, err)
	return e
}

// assertSound checks what holds of any Evidence, whatever the log.
func assertSound(t *testing.T, parser string, e Evidence) {
	t.Helper()
	_, err := json.Marshal(e)
	require.NoError(t, err, "a NaN or an infinity cannot be stored")
	if len(e.Causes) == 0 {
		assert.True(t, e.Seen && e.Complete && len(e.Metrics) > 0, "a pass without evidence: %+v", e)
	}
	assert.LessOrEqual(t, len(e.Causes), maxProblems)
	for _, problem := range e.Causes.Details() {
		assert.True(t, utf8.ValidString(problem) && len(problem) <= maxSentenceBytes && !strings.ContainsAny(problem, "\n\x1b"), "%q", problem)
	}
	format, _ := Describe(parser)
	var described []string
	for _, metric := range format.Metrics {
		described = append(described, metric.Name)
	}
	for name := range e.Metrics {
		if !format.Open {
			assert.Contains(t, described, name)
		}
	}
}

// assertNoCutPasses cuts a passing log at every byte before the end of the last occurrence of closing.
func assertNoCutPasses(t *testing.T, parser string, want Want, log, closing string) {
	t.Helper()
	require.Contains(t, log, closing)
	end := strings.LastIndex(log, closing) + len(closing)
	require.Empty(t, judge(t, parser, want, log[:end]).Causes)
	for cut := range end {
		require.NotEmpty(t, judge(t, parser, want, log[:cut]).Causes, "passed when cut after %q", log[max(cut-60, 0):cut])
	}
}

func fuzzParser(f *testing.F, parser string, cases []logCase) {
	for _, c := range cases {
		f.Add(c.log, uint8(c.want.Nodes), uint8(c.want.GPUsPerNode), strings.Join(c.want.Command, " "))
	}
	f.Fuzz(func(t *testing.T, log string, nodes, gpus uint8, command string) {
		want := Want{Nodes: int(nodes), GPUsPerNode: int(gpus), Command: strings.Fields(command)}
		assertSound(t, parser, judge(t, parser, want, log))
	})
}

// swap replaces the first occurrence of each old text, given as old, new pairs.
// It panics on a miss, so that a case cannot silently test the unchanged log.
func swap(log string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(log, pairs[i]) {
			panic("the log does not contain " + pairs[i])
		}
		log = strings.Replace(log, pairs[i], pairs[i+1], 1)
	}
	return log
}

func prefixed(prefix, log string) string {
	return prefix + strings.ReplaceAll(log, "\n", "\n"+prefix)
}

func running(command string) Want { return Want{Command: strings.Fields(command)} }
