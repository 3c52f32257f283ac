package generator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/yamltree"
)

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
		"above the limit of 96 KiB":                           "checks: [" + numbered(check, 1) + "], defaults: {securityContext: {capabilities: {add: [" + numbered("C%d", 30_000) + "]}}}",
		"more checks than the limit of 100":                   "checks: [{name: c, scope: once, image: busybox, command: [run], needs: [" + numbered("n%d", 5000) + "]}]",
	} {
		_, err := generateText("apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: r}\nspec: {" + spec + "}")
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "\n")
	}
}
