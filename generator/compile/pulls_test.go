package compile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/plan"
)

func withPulls(t *testing.T, spec string) *Result {
	t.Helper()
	results, err := Sources([]Source{{Name: "r.yaml", Data: []byte("{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: r}, spec: {gpu: gb300, " + spec + "}}")}}, Options{})
	require.NoError(t, err)
	return results[0]
}

func TestChecksThatMeasureTheHostAreQuiet(t *testing.T) {
	quiet := map[string]bool{}
	for _, check := range withPulls(t, `checks: [{use: disk}, {use: host-memory}, {use: gpu-burn},
		{name: own, scope: node, image: fio, command: [fio], parser: fio}, {name: asked, use: gpu-burn, pullAhead: false}]`).Checks {
		quiet[check.Name] = check.Quiet
	}
	assert.Equal(t, map[string]bool{"disk": true, "host-memory": true, "gpu-burn": false, "own": true, "asked": true}, quiet)
}

func TestTheDefaultPullTimeoutFitsMaxDuration(t *testing.T) {
	const checks = "checks: [{use: gpu-inventory}, {use: dcgm-diag, pullTimeout: 1h}]"
	bare := withPulls(t, checks).Budget.Total() - 2*defaultPull
	for room, want := range map[plan.Seconds]plan.Seconds{0: 0, 11 * 60: 5 * 60, 3600: defaultPull} {
		limited := withPulls(t, checks+", maxDuration: "+(bare+room).String())
		assert.Equal(t, []plan.Seconds{want, 3600}, []plan.Seconds{limited.Checks[0].Clock.Pull, limited.Checks[1].Clock.Pull})
	}
}
