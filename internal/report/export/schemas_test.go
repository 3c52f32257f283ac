//go:build install

package export

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/test/sample"
)

// publicSchema is one that `make test-schemas` has fetched.
func publicSchema(name string) string { return filepath.Join(os.Getenv("SCHEMA_DIR"), name) }

func runsOfEveryKind() map[string]*bundle.Bundle {
	// XML 1.0 has no way to write some of these, and JSON none for the last.
	const hostile = sample.Hostile + "\"'&\r\x0b\ufffe\uffff\U0001F600\xff"
	green := func(change func(*results.Run)) *bundle.Bundle {
		run := sample.Green(3, 2, 1)
		change(run)
		return &bundle.Bundle{Run: run}
	}
	quoting := sample.Troubled(3, 2, 1)
	sample.RackGang(quoting.Run, 3).Reason = hostile
	quoting.Run.Survey.LeftOut = append(quoting.Run.Survey.LeftOut, fleet.Exclusion{Node: hostile, Reason: hostile})
	for i := range quoting.Logs {
		quoting.Logs[i].Text = []byte(hostile)
	}
	return map[string]*bundle.Bundle{
		"green":        green(func(*results.Run) {}),
		"red":          sample.BadLink(3, 18, 2),
		"error":        green(func(run *results.Run) { run.Attempts = run.Attempts[1:]; run.Ending.Attempts-- }),
		"partial":      green(func(run *results.Run) { run.Header.Parameters.Racks = []string{"r001"} }),
		"hostile":      quoting,
		"unfinished":   green(func(run *results.Run) { run.Attempts, run.Ending = run.Attempts[:1], nil }),
		"barely begun": green(func(run *results.Run) { run.Survey, run.Lanes, run.Attempts, run.Ending = nil, nil, nil, nil }),
	}
}

func TestJUnitByItsPublicSchema(t *testing.T) {
	validate := func(report string) (string, error) {
		xmllint := exec.CommandContext(t.Context(), "xmllint", "--noout", "--nonet", "--schema", publicSchema("jenkins-junit.xsd"), "-")
		xmllint.Stdin = strings.NewReader(report)
		said, err := xmllint.CombinedOutput()
		return string(said), err
	}
	for name, saved := range runsOfEveryKind() {
		report := render(t, JUnit, saved)
		said, err := validate(report)
		assert.NoError(t, err, "%s: %s", name, said)
		said, _ = validate(strings.Replace(report, "<testcase ", `<testcase rack="r001" `, 1))
		assert.Contains(t, said, "'rack' is not allowed", name)
	}
}

func TestCTRFByItsPublicSchema(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(publicSchema("ctrf-schema-0.0.json"))
	require.NoError(t, err)
	validate := func(report string) error {
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(report))
		require.NoError(t, err)
		return schema.Validate(document)
	}
	for name, saved := range runsOfEveryKind() {
		report := render(t, CTRF, saved)
		assert.NoError(t, validate(report), name)
		assert.ErrorContains(t, validate(strings.Replace(report, `"rawStatus"`, `"rack"`, 1)), "'rack' not allowed", name)
	}
}
