package fleet_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/plan"
)

func outline() plan.Outline {
	return plan.Outline{
		Hardware: plan.Hardware{Platform: "onprem", GPU: "gb300"},
		Target:   plan.Target{RackLabel: sample.RackLabel},
		Checks:   []plan.Summary{{Name: "c", Scope: plan.ScopeRack, GPUsPerNode: 4, MinNodes: 2}},
	}
}

func nodesOf(t *testing.T, name string) []fleet.Node {
	t.Helper()
	nodes, err := sample.Fleet(name)
	require.NoError(t, err)
	return nodes
}

func take(t *testing.T, nodes []fleet.Node, o plan.Outline) *fleet.Survey {
	t.Helper()
	survey, err := fleet.Take(nodes, o, fleet.Narrowing{})
	require.NoError(t, err)
	return survey
}

func TestEveryTargetedNodeIsAccountedFor(t *testing.T) {
	o := outline()
	o.Target.ExpectNodes = 54
	survey := take(t, nodesOf(t, "nvl72-degraded"), o)

	require.Equal(t, 54, survey.Targeted)
	require.Equal(t, []string{"the target has 53 nodes, and target.expectNodes is 54: 1 vanished or never joined"}, survey.Problems)
	reasons := func(nodes []fleet.Exclusion) (lines []string) {
		for _, node := range nodes {
			lines = append(lines, node.Node+": "+node.Reason)
		}
		return lines
	}
	require.Equal(t, []string{"r001-tray02: cordoned", "r001-tray03: not Ready", "r001-tray05: its GPU is gb200, not gb300"}, reasons(survey.LeftOut))
	require.Len(t, survey.Failed, 3)
	require.Equal(t, "r001-tray04: short of GPUs: 3 allocatable, 4 needed", reasons(survey.Failed)[0])
	require.Contains(t, survey.Failed[1].Reason, "has not joined an NVLink fabric")
	require.Contains(t, survey.Failed[2].Reason, "disagrees with rack r002")
	require.Len(t, survey.Racks[0].Nodes, 13)
}

func TestDetectedFactsMustHoldAndSetOnesStand(t *testing.T) {
	nodes, o := nodesOf(t, "aws-h100"), outline()
	o.Target.RackLabel = ""
	_, err := fleet.Take(nodes, o, fleet.Narrowing{})
	require.ErrorContains(t, err, "its platform is aws, not onprem")
	o.Hardware.PlatformIsSet = true
	_, err = fleet.Take(nodes, o, fleet.Narrowing{})
	require.ErrorContains(t, err, "most GPUs are h100")
	o.Hardware.GPUIsSet = true
	survey := take(t, nodes, o)
	require.Empty(t, survey.LeftOut)
	require.Contains(t, survey.Notices[0], "the nodes labelled h100 are tested")
}

func TestASetGPUPicksItsNodesFromAMixedFleet(t *testing.T) {
	o := outline()
	o.Hardware.GPU, o.Hardware.GPUIsSet = "gb200", true
	survey := take(t, nodesOf(t, "nvl72-degraded"), o)
	require.Len(t, survey.Racks, 1)
	require.Equal(t, []string{"r001-tray05"}, survey.Racks[0].NodeNames())
}

func TestBusyNodesMatterOnlyWithIdleOnly(t *testing.T) {
	nodes, o := nodesOf(t, "nvl72-1rack"), outline()
	nodes[0].Occupant = "team/train"
	require.Empty(t, take(t, nodes, o).LeftOut)
	o.Target.IdleOnly = true
	require.Equal(t, "busy with pod team/train", take(t, nodes, o).LeftOut[0].Reason)
}

func TestNarrowingByRackName(t *testing.T) {
	nodes := nodesOf(t, "nvl72-8racks")
	survey, err := fleet.Take(nodes, outline(), fleet.Narrowing{Racks: []string{"r002"}, Nodes: []string{"r005-tray01"}})
	require.NoError(t, err)
	require.Equal(t, 19, survey.Targeted)
	_, err = fleet.Take(nodes, outline(), fleet.Narrowing{Racks: []string{"r9"}})
	require.ErrorContains(t, err, "no rack r9; the nearest to r9: r001")
}

func TestLanesHoldEveryRack(t *testing.T) {
	survey := take(t, nodesOf(t, "nvl72-10000"), outline())
	lanes := fleet.Lanes(survey.Racks, 128)
	require.LessOrEqual(t, len(lanes), 128)
	var racks []fleet.Rack
	for _, lane := range lanes {
		racks = append(racks, lane.Racks...)
	}
	require.Equal(t, survey.Racks, racks)
}

func TestOnlyChecksOnNodesTolerateQuarantine(t *testing.T) {
	nodes, o := nodesOf(t, "nvl72-1rack"), outline()
	for i := range nodes {
		nodes[i].Taints = []corev1.Taint{{Key: fleet.QuarantineTaint, Effect: corev1.TaintEffectNoSchedule}}
	}
	warnings := fleet.Warnings(nodes, take(t, nodes, o), plan.Plan{Checks: []plan.Step{{Summary: o.Checks[0]}}})
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0], "runner pods: no place for them")
}

func TestWarnings(t *testing.T) {
	anyTaint := []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	cpus := func(count string) corev1.ResourceRequirements {
		return corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(count)}}
	}
	for want, change := range map[string]func(*plan.Step, *plan.Runner){
		"": func(*plan.Step, *plan.Runner) {},
		"c: pods would stay Pending on r001-tray01, r001-tray02, r001-tray03, r001-tray04, r001-tray05 and 13 more: the taint kubernetes.io/arch=arm64:NoSchedule": func(s *plan.Step, _ *plan.Runner) {
			s.Workload.Tolerations = nil
		},
		"the request for 220 of cpu is above allocatable": func(s *plan.Step, _ *plan.Runner) {
			s.Workload.Resources = cpus("100")
			s.Workload.InitContainers = []corev1.Container{
				{Resources: cpus("100"), RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}, {Resources: cpus("120")},
			}
		},
		"cannot run in short rack r001 (18)": func(s *plan.Step, _ *plan.Runner) { s.MinNodes = 19 },
		"c: no place for its pod": func(s *plan.Step, _ *plan.Runner) {
			s.Scope, s.Workload.Resources = plan.ScopeOnce, cpus("999")
		},
		"runner pods: no place for them: on r001-tray18, for one, the taint": func(_ *plan.Step, p *plan.Runner) {
			p.NodeSelector = map[string]string{sample.RackLabel: "r001"}
		},
	} {
		nodes, o := nodesOf(t, "nvl72-1rack"), outline()
		step, runner := plan.Step{Summary: o.Checks[0], Workload: plan.Workload{Tolerations: anyTaint}}, plan.Runner{}
		change(&step, &runner)
		warnings := fleet.Warnings(nodes, take(t, nodes, o), plan.Plan{Checks: []plan.Step{step}, Runner: runner})
		require.Equal(t, want == "", warnings == nil, warnings)
		require.Contains(t, strings.Join(warnings, "\n"), want)
	}
}
