package cli

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlanCountsNoPartnerTowardCoverage(t *testing.T) {
	// In the sample, r001-tray02 is cordoned.
	const repair = `{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: repair}, spec: {
		target: {nodes: [r001-tray01, r001-tray02], partners: 3}, checks: [{use: nccl-all-reduce}]}}`
	var stdout, stderr bytes.Buffer
	code := Main([]string{"seatrial", "plan", "-", "--nodes", "sample:nvl72-degraded"}, strings.NewReader(repair), &stdout, &stderr)
	require.Equal(t, exitOK, code, stderr.String())
	assert.Contains(t, stdout.String(), "1 of 2 to test")
	assert.Contains(t, stdout.String(), "no run can be green: it would cover 1 of 2 nodes")
}
