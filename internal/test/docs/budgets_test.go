package docs

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/cli"
	"github.com/seatrial/seatrial/internal/plan"
)

const budgetsPage = "docs/reference/time-limits.md"

func TestWorkedBudget(t *testing.T) {
	const recipe = "workflows/nvl72-nightly.yaml"
	var out strings.Builder
	require.Zero(t, cli.Main([]string{"seatrial", "plan", filepath.Join(root, recipe), "--full"}, nil, &out, &out), out.String())
	_, budget, found := strings.Cut(out.String(), "\nSTEP ")
	require.True(t, found, out.String())
	keep(t, budgetsPage, "example", "```console\n$ seatrial plan "+recipe+" --full\n...\nSTEP "+budget+"```")
}

func TestClocks(t *testing.T) {
	headroom := plan.DefaultHeadroom
	further := plan.Clock{Repeat: 2, Headroom: headroom}.Deadline() - plan.Clock{Repeat: 1, Headroom: headroom}.Deadline()
	keep(t, budgetsPage, "constants", table([][]string{
		{"Constant", "Value", "Is for"},
		{"Headroom", headroom.Total().String(), fmt.Sprintf("the runner's pod to start (%s), a workload to end once told to (%s), and a margin to store the result and clean up (%s)",
			headroom.RunnerStart, headroom.Grace, headroom.Margin)},
		{"Changeover", further.String(), "ending one round's workload and removing it"},
		{"Argo's delay", plan.ControllerDelay.String(), "Argo to notice that a pod has ended"},
		{"Isolation", fmt.Sprint(plan.IsolationRounds, " rounds"), "the [search for the nodes at fault](runs.md#isolation)"},
		{"Going on", "1 round", "a check to [go on without a tray](runs.md#going-on-without-a-tray)"},
	}))

	compiled, err := compile.Sources([]compile.Source{{Name: "defaults.yaml", Data: []byte(`
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: defaults}
spec:
  gpu: gb300
  setup: [{name: a, image: a, command: [a]}]
  checks: [{name: b, scope: node, image: b, command: [b]}]
  teardown: [{name: c, image: c, command: [c]}]`)}}, compile.Options{})
	require.NoError(t, err)
	rows := [][]string{{"Step", "`pullTimeout`", "`startupTimeout`", "`timeout`", "`retries`", "`backoff`", "Pod deadline", "Worst case"}}
	for _, term := range append(compiled[0].Budget.Main, compiled[0].Budget.Exit...) {
		clock := term.Clock
		rows = append(rows, []string{
			string(term.Role), clock.Pull.String(), clock.Startup.String(), clock.Timeout.String(), fmt.Sprint(clock.Retries), clock.Backoff.String(),
			term.Deadline.String(), term.Worst.String(),
		})
	}
	keep(t, budgetsPage, "defaults", table(rows))
}
