//go:build e2e && scale

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/argoproj/argo-workflows/v3/workflow/packer"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/test/fullsize"
)

const (
	scaleNodes = 10_000
	labelScale = "lab.test/scale"
)

func TestScaleDiscovery(t *testing.T) {
	s := alone(t)
	nodes := cluster.kube.CoreV1().Nodes()
	t.Cleanup(func() {
		// One call deletes node by node, and would outlast the server's limit on a request.
		assert.NoError(t, inParallel(scaleNodes, func(i int) error {
			return kube.Delete(context.Background(), func(ctx context.Context) error { return nodes.Delete(ctx, sample.Tray(i).Name, metav1.DeleteOptions{}) })
		}))
	})
	require.NoError(t, inParallel(scaleNodes, func(i int) error {
		node := fullsize.Tray(i)
		node.UID, node.Labels[labelScale] = "", "true"
		// No pod may land on a node without a kubelet.
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: labelScale, Effect: corev1.TaintEffectNoSchedule})
		_, err := nodes.Create(t.Context(), node, metav1.CreateOptions{})
		return err
	}))
	// The check becomes a pause, since a hundred runners would swamp the lab.
	s.install("\ntarget: {nodeSelector: {"+labelScale+`: "true"}, rackLabel: `+sample.RackLabel+"}"+onePassingCheck,
		inRole(plan.RoleCheck, func(template *wfv1.Template) {
			*template = wfv1.Template{Name: template.Name, Inputs: template.Inputs, Suspend: &wfv1.SuspendTemplate{}}
		}))
	r := s.submit()

	var end *corev1.ContainerStateTerminated
	await(t, patience, func() error {
		for _, pod := range r.runners(plan.RoleDiscover) {
			for _, container := range pod.Status.ContainerStatuses {
				if end = container.State.Terminated; container.Name == "main" && end != nil {
					return nil
				}
			}
		}
		return fmt.Errorf("discovery of %s has not ended", r.name)
	})
	took := end.FinishedAt.Sub(end.StartedAt.Time)
	t.Logf("discovery took %s: %s", took, end.Message)
	require.Zero(t, end.ExitCode, end.Reason)
	assert.LessOrEqual(t, took, 15*time.Second)
	stored, err := s.store.Load(t.Context(), r.name)
	require.NoError(t, err)
	assert.Equal(t, scaleNodes, stored.Survey.Targeted)
}

// TestScaleSizes runs ten checks on one rack, and repeats what that left behind for every rack of a large fleet.
func TestScaleSizes(t *testing.T) {
	s := alone(t)
	checks := "\nchecks:"
	for i := range 10 {
		checks += fmt.Sprintf("\n  - {name: collective-%d, use: %s, gpusPerNode: 2}",
			i, []string{"nccl-loopback", "nccl-all-reduce"}[i%2])
	}
	s.install(onOneRack + checks)
	r := s.submit().finish()
	r.is(results.RunPassed)

	var nodes []fleet.Node
	for i := range scaleNodes {
		nodes = append(nodes, fleet.NodeOf(fullsize.Tray(i)))
	}
	header := r.stored.Header
	header.Name, header.UID, header.Outline.Target = "large", "large", plan.Target{MinCoverage: 100}
	survey, err := fleet.Take(nodes, header.Outline, fleet.Narrowing{})
	require.NoError(t, err)
	lanes := fleet.Lanes(survey.Racks, header.Outline.MaxLanes)
	header.LogBytes = store.LogShare(header.Outline.Steps(len(lanes)))

	workflow := withLanes(t, r.workflow, lanes)
	count := len(workflow.Status.Nodes)
	require.Greater(t, count, 2*10*len(lanes), "each check has a retry node and a pod in each lane")
	require.NoError(t, packer.CompressWorkflowIfNeeded(workflow))
	packed, err := json.Marshal(workflow)
	require.NoError(t, err)
	t.Logf("the Workflow has %d nodes in %d lanes, and takes %d KiB", count, len(lanes), len(packed)>>10)
	assert.Less(t, len(packed), 1<<20)

	require.NoError(t, s.store.PutHeader(t.Context(), &header))
	require.NoError(t, s.store.PutSurvey(t.Context(), header.ID, survey, lanes))
	require.NoError(t, inParallel(len(lanes), func(i int) error { return r.storeLane(&header, lanes[i]) }))
	require.NoError(t, s.store.PutCapture(t.Context(), header.ID, r.stored.Capture))
	ending := *r.stored.Ending
	ending.Attempts = len(lanes) * len(r.stored.Attempts)
	require.NoError(t, s.store.PutEnding(t.Context(), header.ID, &ending))
	total, largest := 0, 0
	for _, object := range s.configMaps(plan.LabelRunUID + "=" + header.UID) {
		total, largest = total+object.Size(), max(largest, object.Size())
	}
	t.Logf("stored results take %d KiB, and the largest ConfigMap %d KiB", total>>10, largest>>10)
	assert.LessOrEqual(t, total, store.MaxRunBytes)
	large, err := s.store.LoadRun(t.Context(), &header)
	require.NoError(t, err)
	assert.Equal(t, results.Passed, report.Of(large).Verdict)
}

// withLanes copies the status of the run's one lane for each of many, with the IDs that Argo would give them.
func withLanes(t *testing.T, workflow *wfv1.Workflow, lanes []fleet.Lane) *wfv1.Workflow {
	t.Helper()
	extended := workflow.DeepCopy()
	require.NoError(t, packer.DecompressWorkflow(extended))
	const item = "(0:" + rack1 + ")"
	lane := maps.Clone(extended.Status.Nodes)
	maps.DeleteFunc(lane, func(_ string, node wfv1.NodeStatus) bool { return !strings.Contains(node.Name, item) })
	text, err := json.Marshal(lane)
	require.NoError(t, err)
	times := regexp.MustCompile(`T\d\d:\d\d:\d\dZ`)
	for i, each := range lanes {
		ownItem := fmt.Sprintf("(%d:%s)", i, each.Name)
		renames := []string{item, ownItem, rack1, each.Name}
		for id, node := range lane {
			hash := fnv.New32a()
			hash.Write([]byte(strings.ReplaceAll(node.Name, item, ownItem)))
			renames = append(renames, id, fmt.Sprint(workflow.Name, "-", hash.Sum32()))
		}
		// Equal times would compress better than real ones.
		copied := times.ReplaceAllStringFunc(strings.NewReplacer(renames...).Replace(string(text)), func(string) string {
			return fmt.Sprintf("T%02d:%02d:%02dZ", rand.N(24), rand.N(60), rand.N(60))
		})
		var nodes wfv1.Nodes
		require.NoError(t, json.Unmarshal([]byte(copied), &nodes))
		for id, node := range nodes {
			extended.Status.Nodes[id] = node
			if node.Type == wfv1.NodeTypePod && extended.Status.TaskResultsCompletionStatus != nil {
				extended.Status.TaskResultsCompletionStatus[id] = true
			}
		}
	}
	return extended
}

// storeLane stores each of the run's attempts again, for the nodes of another lane.
func (r *run) storeLane(header *results.Header, lane fleet.Lane) error {
	for _, attempt := range r.stored.Attempts {
		check, _ := header.Outline.Check(attempt.Step)
		model, text := attempt.Gangs[0], r.output(attempt.Step, "node1")
		attempt.Lane, attempt.Gangs = lane.Name, nil
		var outputs []store.Output
		for _, rack := range lane.Racks {
			size := 0
			if check.Scope == plan.ScopeNode {
				size = 1
			}
			for _, nodes := range fleet.Chunks(rack.NodeNames(), size, 1) {
				attempt.Gangs = append(attempt.Gangs, measuredAgain(model, rack.Name, nodes))
			}
			for _, node := range rack.NodeNames() {
				clip := logs.NewClip(1 << 20)
				_, _ = clip.Write([]byte(text)) // a clip takes everything
				outputs = append(outputs, store.Output{Source: node, Clip: clip, Passed: true})
			}
		}
		if err := r.store.PutAttempt(r.t.Context(), header, attempt); err != nil {
			return err
		}
		if err := r.store.PutLogs(r.t.Context(), header, attempt.AttemptID, attempt.Pod, outputs); err != nil {
			return err
		}
	}
	return nil
}

// measuredAgain varies the figures, since equal ones would compress to nothing.
func measuredAgain(gang results.Gang, rack string, nodes []string) results.Gang {
	vary := func(value float64) float64 { return math.Round(value*(95+5*rand.Float64())) / 100 }
	gang.Rack, gang.Nodes, gang.Metrics, gang.Curve = rack, nodes, maps.Clone(gang.Metrics), slices.Clone(gang.Curve)
	for name, value := range gang.Metrics {
		gang.Metrics[name] = vary(value)
	}
	for i := range gang.Curve {
		gang.Curve[i].GBps = vary(gang.Curve[i].GBps)
	}
	return gang
}
