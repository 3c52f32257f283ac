//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/cli/doctor"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/kube/kueue"
	"github.com/seatrial/seatrial/internal/results"
)

const inQueue = "labels: {" + kueue.LabelQueue + ": trials}"

// startKueue only starts it again, since a test has no network to build it with.
func startKueue(t *testing.T, flags ...string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(os.Getenv("LAB_RUN"), "kueue.pid")); err != nil || testing.Short() {
		t.Skip("`make e2e-clusters` runs the scenarios that need Kueue")
	}
	lab(t, append([]string{"kueue"}, flags...)...)
}

// queue gives the namespace a LocalQueue, and a ClusterQueue of its own with so many GPUs in each rack.
// Its first flavor has no node, as when that is another pool's. Then comes one for each rack, unless one spans both.
func (s *scenario) queue(name string, gpus int, oneFlavor bool) {
	s.t.Helper()
	command(s.t, "kubectl", "label", "namespace", s.namespace, "lab.test/kueue=true")
	nodeLabels := []string{"lab.test/pool: other", "nvidia.com/gpu.clique: " + rack1, "nvidia.com/gpu.clique: " + rack2}
	if oneFlavor {
		nodeLabels = []string{nodeLabels[0], "nvidia.com/gpu.product: NVIDIA-GB200", "nvidia.com/gpu.product: NVIDIA-GB300"}
	}
	const header = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: %s\nmetadata: {name: %s, labels: {lab.test/for: %s}}\nspec:\n"
	objects, gpuFlavors := []string{fmt.Sprintf(header, "ResourceFlavor", s.namespace, s.namespace) + "  nodeLabels: {}"}, ""
	for i, label := range nodeLabels {
		flavor := fmt.Sprint(s.namespace, "-", i)
		objects = append(objects, fmt.Sprintf(header, "ResourceFlavor", flavor, s.namespace)+"  nodeLabels: {"+label+"}")
		gpuFlavors += fmt.Sprintf(`
        - name: %s
          resources: [{name: nvidia.com/gpu, nominalQuota: %d}, {name: rdma/rail0, nominalQuota: 8}, {name: rdma/rail1, nominalQuota: 8},
            {name: rdma/rail2, nominalQuota: 8}, {name: rdma/rail3, nominalQuota: 8}]`, flavor, gpus)
	}
	s.applyObjects(append(objects, fmt.Sprintf(header, "ClusterQueue", s.namespace, s.namespace)+fmt.Sprintf(`  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors: [{name: %[1]s, resources: [{name: cpu, nominalQuota: 100}, {name: memory, nominalQuota: 100Gi}]}]
    - coveredResources: [nvidia.com/gpu, rdma/rail0, rdma/rail1, rdma/rail2, rdma/rail3]
      flavors:%s`, s.namespace, gpuFlavors),
		fmt.Sprintf(header, "LocalQueue", name, s.namespace)+"  clusterQueue: "+s.namespace,
		strings.TrimSuffix(fmt.Sprintf(header, "WorkloadPriorityClass", s.namespace, s.namespace), "spec:\n")+"value: 1000")...)
	s.t.Cleanup(func() {
		command(s.t, "kubectl", "delete", "--wait=false", "clusterqueues,resourceflavors,workloadpriorityclasses", "--selector", "lab.test/for="+s.namespace)
	})
	command(s.t, "kubectl", "wait", "--namespace", s.namespace, "--for=condition=Active", "--timeout=2m", "localqueue/"+name)
}

// takeQuota starts urgent work that takes GPUs from the queue. No node takes its pod, so none looks busy.
func (s *scenario) takeQuota(rack string, gpus int) {
	s.t.Helper()
	s.applyObjects(fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: tenant, labels: {%s: trials, %s: %s}}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {nvidia.com/gpu.clique: %s}
      affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: lab.test/pool, operator: DoesNotExist}]}]}}}
      containers: [{name: train, image: "lab.test/pause:1", resources: {limits: {nvidia.com/gpu: %d}}}]`, kueue.LabelQueue, kueue.LabelPriority, s.namespace, rack, gpus))
	command(s.t, "kubectl", "wait", "--namespace", s.namespace, "--for=jsonpath={.spec.suspend}=false", "--timeout=2m", "job/tenant")
}

func (s *scenario) returnQuota() {
	s.t.Helper()
	command(s.t, "kubectl", "delete", "--namespace", s.namespace, "job/tenant")
}

// admitted counts the events by which Kueue started the Jobs whose names hold a word.
func (s *scenario) admitted(word string) (jobs int) {
	s.t.Helper()
	events, err := cluster.kube.CoreV1().Events(s.namespace).List(s.t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.kind=Job,reason=Started"})
	require.NoError(s.t, err)
	for _, event := range events.Items {
		if strings.Contains(event.InvolvedObject.Name, word) {
			jobs++
		}
	}
	return jobs
}

func (r *run) ended(step, node string, want results.Verdict, code cause.Code, phrases ...string) {
	r.t.Helper()
	assert.Equal(r.t, []cause.Code{code}, r.found(step, node, want, phrases...).Causes.Codes())
	assert.Empty(r.t, r.report.BadNodes)
}

func TestKueueAcceptance(t *testing.T) {
	startKueue(t)
	s := alone(t)
	s.queue("trials", 16, true)
	recipe := s.shipped(acceptance)
	text, err := os.ReadFile(recipe)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(recipe, []byte(strings.Replace(string(text), "defaults: {", "defaults: {"+inQueue+", ", 1)), 0o644))
	found := s.diagnosis(recipe)["queue"]
	assert.Equal(t, doctor.OK, found.State, found.Detail)
	s.applyGenerated(recipe)
	r := s.submitTemplate(acceptance).finish()

	r.is(results.RunPassed, ": 4 of 4 ")
	gangs := 0
	for _, attempt := range r.attempts() {
		assert.Equal(t, 1, attempt.Number, attempt.Step)
		gangs += len(attempt.Gangs)
	}
	assert.Equal(t, gangs, s.admitted("st-")-s.admitted("-pull-"), "the Jobs that Kueue started")
	assert.Len(t, r.found("cross-rack", "node3", results.Passed).Nodes, 4)
	s.leavesNothing()
}

func TestKueueQueues(t *testing.T) {
	startKueue(t)
	const onRack2 = "\ntarget: {nodes: [node3, node4]}"

	t.Run("waits its turn", func(t *testing.T) {
		s := shared(t)
		s.queue("trials", 8, false)
		s.takeQuota(rack2, 8)
		s.install(onRack2 + "\nchecks: [{use: nccl-all-reduce, startupTimeout: 90s, retries: 0, " + inQueue + "}]")
		r := s.submit()
		r.awaitSaid("queued in trials: couldn't assign flavors")
		s.returnQuota()
		r.finish().is(results.RunPassed, ": 2 of 2 ")
		r.tried("nccl-all-reduce", results.Passed)
		s.leavesNothing()
	})

	t.Run("preempted", func(t *testing.T) {
		s := shared(t)
		s.queue("trials", 8, false)
		s.install(onRack2 + "\nchecks: [{name: load, scope: rack, command: [act, wait], startupTimeout: 45s, " + inQueue + "}]")
		r := s.submit()
		r.awaitWaitingOn(2, "load")
		s.takeQuota(rack2, 8)
		r.finish().is(results.RunError)
		assert.Equal(t, []cause.Code{cause.NodeBusy}, r.attempts("load")[0].Gangs[0].Causes.Codes())
		assert.Contains(t, r.attempts("load")[0].Gangs[0].Reason, "Kueue preempted it")
		r.ended("load", "node3", results.Error, cause.NotAdmitted, "not admitted within its startupTimeout", "insufficient unused quota")
		r.kept("load", "load is waiting")
		s.returnQuota()
		s.leavesNothing()
	})

	t.Run("no such queue", func(t *testing.T) {
		s := shared(t)
		s.queue("other", 8, false)
		const spec = onOneNode + "\nchecks: [{name: load, scope: node, image: " + standinImage + ", command: [act, pass], " + inQueue + "}]"
		assert.Equal(t, "LocalQueue trials does not exist", s.diagnosis(s.recipeFile(spec))["queue"].Detail)
		s.install(spec)
		r := s.submit().finish()
		r.is(results.RunError)
		r.ended("load", "node1", results.Error, cause.QueueUnusable, "that LocalQueue does not exist")
		r.tried("load", results.Error)
		s.leavesNothing()
	})

	// Kueue then holds every pod and Job: the runners, the warden and the pulls too.
	t.Run("default queue", func(t *testing.T) {
		s := shared(t)
		s.queue("default", 8, false)
		image := serveHeldImage(t)
		image.release()
		const check = "\nchecks: [{name: load, scope: node, command: [" + agent.Binary + ", --version], image: %q}]"
		spec := "\ntarget: {nodes: [node4]}" + fmt.Sprintf(check, image.name)
		assert.Contains(t, s.diagnosis(s.recipeFile(spec))["queue"].Detail, "LocalQueue default leads to")
		s.install(spec)
		s.submit().finish().is(results.RunPassed)
		assert.Equal(t, []int{1, 1, 1}, []int{s.admitted("warden"), s.admitted("-pull-"), s.admitted("load")})
		s.leavesNothing()
	})
}

// Alone, because the nodes must be idle.
func TestKueueLeavesRoomForOtherWork(t *testing.T) {
	startKueue(t)
	s := alone(t)
	s.upgradeChart("--set", "idleOnly=true")
	s.queue("trials", 8, false)
	s.install(`
target: {idleOnly: true, minCoverage: 50%}
checks:
  - {name: first, scope: rack, command: [act, wait], ` + inQueue + `}
  - {name: second, scope: rack, command: [act, pass], startupTimeout: 30s, ` + inQueue + `}`)
	s.openOn("node1")
	s.openOn("node2")
	r := s.submit()
	await(t, patience, func() error {
		for _, pod := range s.pods(labelCheck + "=first") {
			if pod.Spec.NodeName == "node3" && strings.Contains(s.podLog(t.Context(), pod.Name, "check"), "first is waiting") {
				return nil
			}
		}
		return fmt.Errorf("the check has not started on node3 in %s", r.name)
	})
	s.takeQuota(rack2, 8)

	r.finish().is(results.RunPassed, ": 2 of 4 ")
	r.found("second", "node1", results.Passed)
	r.ended("first", "node3", results.LeftOut, cause.NodeBusy, "Kueue preempted it")
	r.ended("second", "node3", results.LeftOut, cause.NotAdmitted, "queued in trials")
	s.returnQuota()
	s.leavesNothing()
}

// The quota is just that of the whole gang, so each pair, and the gang that goes on, needs the one before it to be gone.
func TestKueueIsolatesABadTray(t *testing.T) {
	startKueue(t)
	s := alone(t)
	t.Cleanup(func() {
		lab(t, "move", "3", rack2)
		lab(t, "move", "4", rack2)
	})
	lab(t, "move", "3", rack1)
	lab(t, "move", "4", rack1)
	s.queue("trials", 4, false)
	s.install("\nchecks: [{use: nccl-all-reduce, gpusPerNode: 1, isolate: true, expect: [busBandwidthGBps >= 850], env: {STANDIN_FAULTS: lagging@node3}, " + inQueue + "}]")
	r := s.submit().finish()

	r.is(results.RunFailed, "node3 failed beside a proven partner")
	assert.Equal(t, []string{"node1", "node2", "node4"}, r.found("nccl-all-reduce", "node1", results.Passed).Nodes)
	assert.Equal(t, 6, s.admitted("nccl-all-reduce"), "the gang, two rounds of two pairs, and the rest")
	s.leavesNothing()
}

func TestKueueHoldsJobsThatNameNoQueue(t *testing.T) {
	startKueue(t, "all")
	s := alone(t)
	s.queue("trials", 8, false)
	const spec = onOneNode + "\nchecks: [{name: load, scope: node, image: " + standinImage + ", command: [act, pass], " + inQueue + "}]"
	found := s.diagnosis(s.recipeFile(spec))
	assert.Equal(t, doctor.Gap, found["Jobs with no queue"].State)

	s.install(spec + "\nrunner: {" + inQueue + "}")
	s.submit().finish().is(results.RunPassed)
	assert.Equal(t, []int{1, 1}, []int{s.admitted("warden"), s.admitted("load")})
	s.leavesNothing()
}
