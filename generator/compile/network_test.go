package compile

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/plan"
)

func TestTheCheckOfEachNIC(t *testing.T) {
	checks := mustCompile(t, "gpu: gb300, defaults: {isolate: true}, checks: [{use: rdma-bandwidth}, {name: b, use: rdma-bandwidth, scope: node},"+
		" {name: c, use: rdma-bandwidth, scope: node, with: {minPercent: 95}}]").Checks
	for i, floor := range []string{"90", "80", "95"} {
		check := checks[i]
		assert.Equal(t, []string{"--min-percent", floor}, check.Workload.Command[2:4])
		assert.False(t, check.Clock.Isolate || check.Demands.SpeedIsOpen)
		assert.Nil(t, check.Workload.ComputeDomain)
		assert.NotNil(t, check.DetectNIC)
		assert.Equal(t, plan.RDMA{Used: plan.ReachAlways}, check.Demands.RDMA)
	}
	for site, reason := range map[string]string{
		"gpu: gb200, platform: aws":                             "EFA",
		"gpu: h100, platform: gcp":                              "TCPXO",
		"gpu: gb300, platform: onprem, defaults: {rdma: false}": "rdma is false",
		"gpu: gb300, platform: aws":                             "EFA",
		"gpu: gb300, platform: aws, fabric: roce":               "",
		"gpu: gb200, platform: gcp":                             "",
	} {
		recipe := source(site + ", checks: [{use: rdma-bandwidth}, {use: dcgm-diag}]")
		recipe.Data = bytes.Replace(recipe.Data, []byte("platform: onprem, "), nil, 1)
		compiled, err := Sources([]Source{recipe}, Options{})
		require.NoError(t, err)
		skip := compiled[0].Checks[0].Skip
		assert.Contains(t, skip, reason, site)
		assert.Equal(t, reason == "", skip == "", site)
	}
}
