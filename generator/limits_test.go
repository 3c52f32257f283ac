package generator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet/saved"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/yamltree"
)

func TestTheManualStatesTheLimits(t *testing.T) {
	page := strings.ReplaceAll(string(read(t, "../docs/files.md").Data), ",", "")
	for _, row := range []string{
		fmt.Sprintf("| Size | %d MiB | %d GiB |", yamltree.MaxFileBytes>>20, saved.MaxFileBytes>>30),
		fmt.Sprintf("| Nesting | %d levels | %[1]d levels in YAML", yamltree.MaxDepth),
		fmt.Sprintf("| Keys of one mapping | %d | %[1]d in YAML |", yamltree.MaxKeys),
		fmt.Sprintf("| Values | %d and %d MiB with aliases expanded | %d in one part of YAML and %d that aliases stand for |",
			yamltree.MaxValues, yamltree.MaxExpandedBytes>>20, saved.MaxValues, saved.MaxAliasedValues),
		fmt.Sprintf("| Anchors that hold beyond their part | | The first %d MiB", saved.MaxAnchorBytes>>20),
		fmt.Sprintf("| Nodes | | %d |", saved.MaxNodes),
		fmt.Sprintf("| From one node to the next | | %d MiB and %d documents |", saved.MaxNodeBytes>>20, saved.MaxEmptyDocuments),
		fmt.Sprintf("| Checks setup and teardown steps | %d |", compile.MaxSteps),
		fmt.Sprintf("| Settings of one step | %d KiB |", plan.MaxTaskBytes>>10),
		fmt.Sprintf("| Settings of all steps | %d KiB |", compile.MaxRecipeTaskBytes>>10),
		fmt.Sprintf("| Nodes of one gang | %d |", workload.MaxGang),
		fmt.Sprintf("| %d lower-case letters", compile.MaxNameLength),
	} {
		require.Contains(t, page, row)
	}
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format+",", i)
	}
	return text.String()
}

func TestARecipePastALimitGetsOneMessage(t *testing.T) {
	const check = "{name: c%d, scope: once, image: busybox, command: [run]}"
	fullChecks := "checks: [" + numbered(check, compile.MaxSteps) + "]"
	for want, spec := range map[string]string{
		"101 checks and steps are more than the limit of 100": fullChecks + ", setup: [{name: s}]",
		"far above the limit of 320 KiB":                      fullChecks + ", defaults: {env: {" + numbered("VARIABLE_%d: x", yamltree.MaxKeys) + "}}",
		"c0 are far above the limit of 96 KiB":                "checks: [" + numbered(check, 1) + "], defaults: {securityContext: {capabilities: {add: [" + numbered("C%d", 30_000) + "]}}}",
		"more checks than the limit of 100":                   "checks: [{name: c, scope: once, image: busybox, command: [run], needs: [" + numbered("n%d", 5000) + "]}]",
	} {
		_, err := generateText("apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: r}\nspec: {" + spec + "}")
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "\n")
	}
}
