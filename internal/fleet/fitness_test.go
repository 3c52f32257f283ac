package fleet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial/seatrial/internal/fleet"
)

func TestWhichNodesHaveFailedAndWhichAreLeftOut(t *testing.T) {
	gpus := func(count string) func(*fleet.Node) {
		return func(n *fleet.Node) { n.Allocatable[fleet.GPUResource] = resource.MustParse(count) }
	}
	unready := func(since time.Duration) func(*fleet.Node) {
		return func(n *fleet.Node) { n.Ready, n.NotReadyFor = false, since }
	}
	cordon := func(n *fleet.Node) { n.Cordoned = true }
	noPlugin := func(n *fleet.Node) { delete(n.Allocatable, fleet.GPUResource) }
	type changes = []func(*fleet.Node)
	for want, test := range map[string]struct {
		trays   int
		changes changes
	}{
		"1 failed gpu-missing: 3 allocatable, 4 needed": {1, changes{gpus("3")}},
		"1 failed gpu-missing: short":                   {1, changes{gpus("3"), func(n *fleet.Node) { n.Occupant = "team/job" }}},
		"1 failed gpus-not-offered: 0 allocatable":      {1, changes{noPlugin}},
		"1 failed gpus-not-offered: short":              {1, changes{gpus("0"), func(n *fleet.Node) { n.GPU = "" }}},
		"1 failed node-not-ready: for 10m":              {1, changes{unready(10 * time.Minute)}},
		"1 left node-recently-unready: not Ready":       {1, changes{unready(9 * time.Minute)}},
		"1 left node-recently-unready: Ready":           {1, changes{unready(time.Hour), cordon}},
		"1 left node-recently-unready: not": {1, changes{unready(time.Hour), func(n *fleet.Node) {
			n.Taints = []corev1.Taint{{Key: fleet.QuarantineTaint, Effect: corev1.TaintEffectNoSchedule}}
		}}},
		"1 left node-cordoned: cordoned":                {1, changes{gpus("3"), cordon}},
		"18 left gpus-not-as-asked: check gpusPerNode":  {18, changes{gpus("2")}},
		"18 left gpus-not-as-asked: set gpuClass":       {18, changes{noPlugin}},
		"1 left gpus-not-as-asked: its GPUs are shared": {1, changes{gpus("12"), func(n *fleet.Node) { n.Labels["nvidia.com/gpu.replicas"] = "3" }}},
		"18 left gpus-not-as-asked: MIG holds the others": {18, changes{gpus("2"), func(n *fleet.Node) {
			n.Allocatable[corev1.ResourceName("nvidia.com/mig-3g.40gb")] = resource.MustParse("4")
		}}},
	} {
		nodes, o := nodesOf(t, "nvl72-1rack"), outline()
		o.Target.IdleOnly = true
		for i := range test.trays {
			for _, change := range test.changes {
				change(&nodes[i])
			}
		}
		survey := take(t, nodes, o)
		excluded, as := survey.LeftOut, "left"
		if len(survey.Failed) > 0 {
			excluded, as = survey.Failed, "failed"
		}
		if kind, phrase, _ := strings.Cut(want, ": "); assert.NotEmpty(t, excluded, want) {
			assert.Equal(t, kind, fmt.Sprint(len(excluded), " ", as, " ", excluded[0].Causes[0].Code))
			assert.Contains(t, excluded[0].Reason, phrase)
		}
	}
}
