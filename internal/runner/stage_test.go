package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	restfake "k8s.io/client-go/rest/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

// A stage runs a recipe's steps, as they are, on client-go's fakes and a fake clock. It stands in for Argo by calling
// them in the workflow's order, and for the Job controller and the kubelet by making pods that end as act says.
// Its racks are r1 (n1, n2) and r2 (n3, n4). What Argo and the kubelet really do is tested on the lab.
type stage struct {
	t     *testing.T
	api   *fakeapi.Server
	store *store.Store
	plan  plan.Plan
	// act is how a pod ends. One for which it gives nil keeps running.
	act func(job job, node string) *agent.Result
	// halted is how a running pod ends once it is past its deadline. Without it, the pod keeps running.
	halted func(node string) *agent.Result
	// hold may keep a pod from starting, by giving it a status.
	hold func(pod *corev1.Pod) bool
	// said is the runners' own log.
	said syncLog
	// meanwhile is called once a step's pods have run for a second.
	meanwhile func(job job)
	// badTraysFile is set by a test that reads the verdict step's output.
	badTraysFile string
	// entrypoint is set by a test that picks another in Argo's menu.
	entrypoint string

	run       results.ID
	runs      int
	startedAt time.Time
	running   string // the step
	succeeded map[string]bool
	endings   map[string]ending
	logs      sync.Map
	interrupt context.CancelCauseFunc
	// remade has the running step's pod made again under the same number, as a controller does that is behind.
	remade  atomic.Bool
	dead    atomic.Bool
	stopped atomic.Bool
}

type syncLog struct {
	sync.Mutex
	lines []string
	times []time.Time
}

func (l *syncLog) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	l.lines, l.times = append(l.lines, string(line)), append(l.times, time.Now())
	return len(line), nil
}

// job is a workload as its pods see it.
type job struct {
	step    string
	attempt int
	nodes   []string
	pod     corev1.PodSpec
}

func (j job) env(name string) string {
	for _, variable := range j.pod.Containers[0].Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

func pass(job, string) *agent.Result { return &agent.Result{} }

// failIf crashes a pod, or passes it.
func failIf(fails bool, node string) *agent.Result {
	if !fails {
		return &agent.Result{}
	}
	return &agent.Result{Own: &agent.Fault{Cause: agent.Crashed, Node: node, Detail: "it broke", ExitCode: 1}}
}

// staged runs a test on a recipe's spec, which is written without indentation.
func staged(t *testing.T, spec string, test func(*stage)) {
	t.Helper()
	recipe := "apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: trial}\nspec:\n  defaults: {image: tools:1}" + strings.ReplaceAll(spec, "\n", "\n  ")
	compiled, err := generator.Compile(compile.Options{Platform: "onprem", GPU: "gb300"}, compile.Source{Name: "trial.yaml", Data: []byte(recipe)})
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		s := &stage{t: t, api: fakeapi.New(), plan: compiled.Recipes[0].Plan, act: pass}
		for i := range 4 {
			s.addNode(fmt.Sprint("n", i+1), fmt.Sprint("r", i/2+1))
		}
		s.api.Interface, s.store = withLogs{s.api.Interface, s}, store.New(s.api.Cluster)
		s.api.Typed.PrependReactor("create", "jobs", s.startPods)
		s.api.Typed.PrependReactor("patch", "pods", s.haltPod)
		s.api.Typed.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			return s.dead.Load(), nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("the runner is dead"))
		})
		test(s)
		time.Sleep(time.Hour) // for the runners' timers
	})
}

func (s *stage) addNode(name, rack string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{
		fleet.CliqueLabel: rack, "nvidia.com/gpu.product": "NVIDIA-GB300", corev1.LabelHostname: name,
	}}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.Allocatable = corev1.ResourceList{fleet.GPUResource: resource.MustParse("4"), "rdma/ib": resource.MustParse("4")}
	require.NoError(s.t, s.api.Typed.Tracker().Add(node))
}

func (s *stage) node(name string) *corev1.Node {
	node, err := s.api.CoreV1().Nodes().Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	return node
}

func (s *stage) changeNode(name string, change func(*corev1.Node)) {
	node := s.node(name)
	change(node)
	require.NoError(s.t, s.api.Typed.Tracker().Update(corev1.SchemeGroupVersion.WithResource("nodes"), node, ""))
}

func (s *stage) startPods(action clienttesting.Action) (bool, runtime.Object, error) {
	created := action.(clienttesting.CreateAction).GetObject().(*batchv1.Job)
	j := job{pod: created.Spec.Template.Spec}
	var spec agent.Spec
	assert.NoError(s.t, json.Unmarshal([]byte(j.env(agent.EnvSpec)), &spec))
	j.step, j.nodes = j.env("SEATRIAL_CHECK"), spec.Nodes
	j.attempt, _ = strconv.Atoi(j.env("SEATRIAL_ATTEMPT"))
	go func() {
		time.Sleep(time.Second)
		for i := range int(*created.Spec.Completions) {
			pod := &corev1.Pod{ObjectMeta: *created.Spec.Template.ObjectMeta.DeepCopy(), Spec: *j.pod.DeepCopy()}
			pod.Name, pod.Namespace, pod.Spec.NodeName = fmt.Sprintf("%s-%d", created.Name, i), fakeapi.Namespace, append(spec.Nodes, "n1")[i]
			pod.UID, pod.Annotations = types.UID(pod.Name), map[string]string{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(i)}
			if s.hold != nil && s.hold(pod) {
				assert.NoError(s.t, s.api.Typed.Tracker().Add(pod))
				continue
			}
			state, log := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, []string{fmt.Sprintf("%s, attempt %d, on %s", j.step, j.attempt, pod.Spec.NodeName)}
			if result := s.act(j, pod.Spec.NodeName); result != nil {
				if result.Witness != nil {
					log = append(log, agent.MarkerWitness+"before: "+pod.Spec.NodeName)
				}
				log, result.Lines = append(log, agent.MarkerEnd), int64(len(log)+1)
				state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: result.Encode(4096)}}
			}
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: state, ImageID: "tools@sha256:of-" + j.step}}
			s.logs.Store(pod.Name, "2000-01-01T00:00:00Z "+strings.Join(log, "\n2000-01-01T00:00:01Z ")+"\n")
			assert.NoError(s.t, s.api.Typed.Tracker().Add(pod))
		}
		if time.Sleep(time.Second); s.meanwhile != nil {
			s.meanwhile(j)
		}
	}()
	return false, nil, nil
}

func (s *stage) haltPod(action clienttesting.Action) (bool, runtime.Object, error) {
	if s.halted != nil {
		time.AfterFunc(2*time.Second, func() {
			found, err := s.api.Typed.Tracker().Get(action.GetResource(), fakeapi.Namespace, action.(clienttesting.PatchAction).GetName())
			if assert.NoError(s.t, err) {
				pod := found.(*corev1.Pod)
				result := s.halted(pod.Spec.NodeName)
				result.Own = &agent.Fault{Cause: agent.Stopped, Node: pod.Spec.NodeName}
				pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, "DeadlineExceeded"
				pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: result.Encode(4096)}}
				assert.NoError(s.t, s.api.Typed.Tracker().Update(action.GetResource(), pod, pod.Namespace))
			}
		})
	}
	return false, nil, nil
}

// withLogs gives pods the logs that the fake lacks.
type (
	withLogs struct {
		kubernetes.Interface
		*stage
	}
	coreWithLogs struct {
		typedcorev1.CoreV1Interface
		*stage
	}
	podsWithLogs struct {
		typedcorev1.PodInterface
		*stage
	}
)

func (w withLogs) CoreV1() typedcorev1.CoreV1Interface {
	return coreWithLogs{w.Interface.CoreV1(), w.stage}
}

func (c coreWithLogs) Pods(namespace string) typedcorev1.PodInterface {
	return podsWithLogs{c.CoreV1Interface.Pods(namespace), c.stage}
}

func (p podsWithLogs) GetLogs(name string, _ *corev1.PodLogOptions) *rest.Request {
	log, _ := p.logs.LoadOrStore(name, "")
	return (&restfake.RESTClient{Resp: &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(log.(string)))}}).Request()
}

// kill lets nothing more of the running step reach the cluster.
func (s *stage) kill() {
	s.dead.Store(true)
	s.interrupt(errors.New("killed"))
}

// stop is `argo stop`.
func (s *stage) stop() {
	s.stopped.Store(true)
	s.interrupt(cause.New(cause.Stopped, "the workflow was stopped"))
}

// submit starts a run. Its parameters are pairs of a variable and its value.
func (s *stage) submit(parameters ...string) *report.Report {
	s.runs++
	s.run, s.succeeded = results.ID{Name: fmt.Sprint("trial-", s.runs), UID: fmt.Sprint("run-", s.runs), Recipe: "trial"}, map[string]bool{}
	for _, name := range []string{plan.EnvChecks, plan.EnvNodes, plan.EnvRacks, plan.EnvKeepEnvironment, plan.EnvTeardownOnly} {
		s.t.Setenv(name, "")
	}
	for i := 0; i < len(parameters); i += 2 {
		s.t.Setenv(parameters[i], parameters[i+1])
	}
	return s.retry()
}

// retry runs the tasks that have not succeeded, and then the exit handler.
func (s *stage) retry() *report.Report {
	s.t.Helper()
	s.stopped.Store(false)
	s.endings, s.startedAt = map[string]ending{}, time.Now()
	s.putWorkflow(false)
	phase := func(green bool) string { return map[bool]string{true: results.PhaseSucceeded, false: "Failed"}[green] }
	s.t.Setenv(plan.EnvWorkflowStatus, phase(s.mainDAG(phase)))
	s.putWorkflow(false)
	s.t.Setenv(plan.EnvCaptureStatus, phase(s.pod(plan.RoleCapture, s.plan.FrameTask(plan.RoleCapture), "capture") == plan.ExitPassed))
	var teardowns []string
	for _, step := range s.plan.Teardown {
		teardowns = append(teardowns, phase(s.pod(plan.RoleTeardown, s.plan.StepTask(plan.RoleTeardown, step), step.Name) == plan.ExitPassed))
	}
	s.t.Setenv(plan.EnvTeardownStatus, strings.Join(teardowns, " "))
	code := s.pod(plan.RoleVerdict, s.plan.FrameTask(plan.RoleVerdict), "verdict")
	s.putWorkflow(true)

	judged := report.Of(s.stored())
	assert.Equal(s.t, judged.Green(), code == plan.ExitPassed, "Argo's phase and the report disagree")
	s.leavesNothing()
	return judged
}

func (s *stage) mainDAG(phase func(bool) string) bool {
	stages, opening := s.plan.Stages(), plan.Step{Clock: s.plan.Frame.Opening}
	if os.Getenv(plan.EnvTeardownOnly) != "" {
		return s.task(plan.RoleStart, opening, "")
	}
	green := !stages.Start || s.task(plan.RoleStart, opening, "")
	for _, step := range s.plan.Setup {
		green = green && s.task(plan.RoleSetup, step, "")
	}
	for _, step := range stages.Once {
		green = green && s.task(plan.RoleCheck, step, "")
	}
	if !green || !stages.Discover || !s.task(plan.RoleDiscover, opening, "") {
		return green && !stages.Discover
	}
	s.t.Setenv(plan.EnvRackStatus, "")
	for _, lane := range s.stored().Lanes {
		for _, step := range stages.Rack {
			green = s.task(plan.RoleCheck, step, lane.Name) && green
		}
	}
	s.t.Setenv(plan.EnvRackStatus, phase(green))
	if s.succeeded["racks"] {
		s.t.Setenv(plan.EnvRackStatus, "Running") // Retry reopens them until the fleet checks have ended
	}
	s.succeeded["racks"] = green
	for _, step := range stages.Fleet {
		green = s.task(plan.RoleCheck, step, "") && green
	}
	return green
}

// task is a step under its retryStrategy.
func (s *stage) task(role plan.Role, step plan.Step, lane string) bool {
	name, task := strings.TrimSpace(cmp.Or(step.Name, string(role))+" "+lane), s.plan.StepTask(role, step)
	if step.Name == "" {
		task = s.plan.FrameTask(role)
	}
	s.t.Setenv(plan.EnvLane, lane)
	for retry := 0; retry <= step.Clock.Retries && !s.succeeded[name] && !s.stopped.Load(); retry++ {
		s.t.Setenv(plan.EnvRetry, strconv.Itoa(retry))
		code := s.pod(role, task, name)
		if s.remade.Swap(false) {
			code = s.pod(role, task, name)
		}
		if s.succeeded[name] = code == plan.ExitPassed; code == plan.ExitFinal || (code == plan.ExitFailed && !step.RetryFailed) {
			break
		}
	}
	return s.succeeded[name]
}

func (s *stage) pod(role plan.Role, task plan.Task, name string) int {
	time.Sleep(time.Minute)
	ctx, interrupt := context.WithCancelCause(s.t.Context())
	defer interrupt(nil)
	s.interrupt, s.running = interrupt, name
	r := &runner{task: task, run: s.run, pod: name, home: s.api.Cluster, store: s.store, out: &s.said, finishing: s.t.Context(), lanesFile: filepath.Join(s.t.TempDir(), "lanes")}
	r.badTraysFile = s.badTraysFile
	step, err := r.stepFor(role)
	require.NoError(s.t, err)
	s.endings[name] = step(ctx)
	time.Sleep(2 * time.Second)
	synctest.Wait() // so that the test may read what its hooks wrote
	if s.dead.Swap(false) {
		time.Sleep(2 * time.Minute) // its Leases expire
		return 137
	}
	return s.endings[name].code
}

func (s *stage) putWorkflow(completed bool) {
	workflow := &unstructured.Unstructured{Object: map[string]any{"apiVersion": workflowAPI, "kind": "Workflow", "status": map[string]any{
		"startedAt": s.startedAt.Format(time.RFC3339), "storedWorkflowTemplateSpec": map[string]any{"entrypoint": s.entrypoint},
	}}}
	workflow.SetName(s.run.Name)
	workflow.SetNamespace(fakeapi.Namespace)
	workflow.SetUID(types.UID(s.run.UID))
	workflow.SetLabels(map[string]string{"workflows.argoproj.io/completed": strconv.FormatBool(completed)})
	if s.stopped.Load() {
		workflow.Object["spec"] = map[string]any{"shutdown": "Stop"}
	}
	_ = s.api.Untyped.Tracker().Delete(workflows, fakeapi.Namespace, s.run.Name) // there may be none yet
	require.NoError(s.t, s.api.Untyped.Tracker().Add(workflow))
}

func (s *stage) stored() *results.Run {
	run, err := s.store.Load(s.t.Context(), s.run.Name)
	require.NoError(s.t, err)
	return run
}

// output is all that is stored of the run's logs.
func (s *stage) output() string {
	logs, err := s.store.Logs(s.t.Context(), s.run.UID)
	require.NoError(s.t, err)
	var all strings.Builder
	for _, log := range logs {
		all.Write(log.Text)
	}
	return all.String()
}

func (s *stage) leavesNothing() {
	s.t.Helper()
	ctx, all := s.t.Context(), metav1.ListOptions{}
	jobs, jobsErr := s.api.BatchV1().Jobs(fakeapi.Namespace).List(ctx, all)
	pods, podsErr := s.api.CoreV1().Pods(fakeapi.Namespace).List(ctx, all)
	leases, leasesErr := s.api.Leases().List(ctx, all)
	require.NoError(s.t, errors.Join(jobsErr, podsErr, leasesErr))
	assert.Equal(s.t, [3]int{}, [3]int{len(jobs.Items), len(pods.Items), len(leases.Items)}, "the Jobs, pods and Leases that are left")
}

// is asserts a run's verdict, and that its report holds the phrases.
func (s *stage) is(r *report.Report, want results.RunVerdict, phrases ...string) {
	s.t.Helper()
	assert.Equal(s.t, want, r.Verdict, r.Text())
	for _, phrase := range phrases {
		assert.Contains(s.t, r.Text(), phrase)
	}
}

// tried lists the verdicts of each attempt's gangs.
func (s *stage) tried(step string) string {
	var attempts []string
	for _, attempt := range s.stored().Attempts {
		var gangs []string
		for _, gang := range attempt.Gangs {
			gangs = append(gangs, strings.TrimSpace(strings.Join(gang.Nodes, "")+" "+string(gang.Verdict)))
		}
		if attempt.Step == step {
			attempts = append(attempts, strings.Join(gangs, ", "))
		}
	}
	return strings.Join(attempts, "; ")
}
