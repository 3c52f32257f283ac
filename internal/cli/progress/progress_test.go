package progress

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/argo"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
	"github.com/seatrial/seatrial/internal/test/sample"
)

// scene is a run of the sample's two checks, which a test takes step by step.
type scene struct {
	t        *testing.T
	compiled *compile.Result
	workflow wfv1.Workflow
	// whole is the run as it would end, and run what it has stored so far.
	whole, run *results.Run
	earlier    []results.Attempt
	start      time.Time
}

func compileWith(t *testing.T, settings string) *compile.Result {
	t.Helper()
	recipe := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: nvl72-nightly}, spec: {platform: onprem, gpu: gb300, " +
		"checks: [{use: nvbandwidth}, {use: nccl-all-reduce, " + settings + "}]}}"
	compiled, err := generator.Compile(compile.Options{}, compile.Source{Name: "recipe.yaml", Data: []byte(recipe)})
	require.NoError(t, err)
	return compiled.Recipes[0]
}

func newScene(t *testing.T, racks int, settings string) *scene {
	s := &scene{t: t, compiled: compileWith(t, settings), whole: sample.Green(racks, 2, 1), start: time.Now().Truncate(time.Second)}
	s.run = &results.Run{Header: s.whole.Header, Survey: s.whole.Survey, Lanes: s.whole.Lanes}
	s.workflow = wfv1.Workflow{
		TypeMeta:   metav1.TypeMeta{APIVersion: "argoproj.io/v1alpha1", Kind: "Workflow"},
		ObjectMeta: metav1.ObjectMeta{Name: "night", Namespace: fakeapi.Namespace, UID: "uid-1"},
		Status:     wfv1.WorkflowStatus{Phase: wfv1.WorkflowRunning, StartedAt: metav1.NewTime(s.start), StoredWorkflowSpec: &argo.WorkflowTemplate(s.compiled.Plan).Spec},
	}
	return s
}

func (s *scene) minute(n int) time.Time { return s.start.Add(time.Duration(n) * time.Minute) }

// attempt stores one of a check in a rack, both counted from 1. One that ends at minute 0 is running.
func (s *scene) attempt(rack, check, from, to int) *results.Attempt {
	attempt := s.whole.Attempts[2*(rack-1)+check-1]
	attempt.Started, attempt.Finished, attempt.Gangs = s.minute(from), s.minute(to), slices.Clone(attempt.Gangs)
	if to == 0 {
		attempt.Finished = time.Time{}
		for i := range attempt.Gangs {
			attempt.Gangs[i].Judge(cause.New(cause.RunnerLost, "the runner ended before it could store a result"))
		}
	}
	s.run.Attempts = append(s.run.Attempts, attempt)
	return &s.run.Attempts[len(s.run.Attempts)-1]
}

func fail(attempt *results.Attempt) {
	attempt.Gangs[0].Judge(cause.New(cause.TooSlow, "too \x1b[31mslow").On(attempt.Gangs[0].Nodes[0]))
}

func (s *scene) json() []byte {
	data, err := json.Marshal(s.workflow)
	require.NoError(s.t, err)
	return data
}

func (s *scene) at(minute int) Progress {
	workflow, err := ReadWorkflow(s.json())
	require.NoError(s.t, err)
	return Of(Snapshot{Workflow: workflow, Run: s.run, Findings: FindingsOf(s.run), Earlier: s.earlier}, s.minute(minute))
}

func TestEachRackHasABar(t *testing.T) {
	s := newScene(t, 5, "")
	s.attempt(1, 1, 1, 5)
	s.attempt(1, 2, 6, 9)
	fail(s.attempt(2, 1, 1, 5))
	s.attempt(2, 2, 6, 0)
	s.attempt(3, 1, 1, 5)
	s.attempt(4, 1, 1, 0) // its runner was lost
	s.attempt(4, 2, 8, 0).Number = 2
	assert.Equal(t, `  r001 [============] 2/2  done
  r002 [=====>------] 1/2  FAILED nvbandwidth; nccl-all-reduce 4m
  r003 [=====>------] 1/2  next: nccl-all-reduce
  r004 [=====>------] 1/2  INCOMPLETE nvbandwidth; nccl-all-reduce 2m, attempt 2
  r005 [------------] 0/2  not started
`, s.at(10).body(100, 20))

	s.run.Header.Parameters.Checks = []string{sample.RackCheck}
	assert.Contains(t, s.at(10).body(100, 20), "r003 [------------] 0/1  not started")
}

func TestALargeFleetFitsTheWindow(t *testing.T) {
	s := newScene(t, 500, "")
	for rack := 1; rack <= 500; rack++ {
		if first := s.attempt(rack, 1, 1, 5*min(1, rack%5)); rack == 77 {
			fail(first)
		}
	}
	p := s.at(6)
	assert.Equal(t, `  r077      [=====>------] 1/2  FAILED nvbandwidth; next: nccl-all-reduce
  100 racks [------------] 0/2  nvbandwidth (r005, r010 and 98 more)
  399 racks [=====>------] 1/2  next: nccl-all-reduce (r001, r002 and 397 more)
`, p.body(100, 20))
	assert.Contains(t, p.body(100, 2), "499 more racks")
	for line := range strings.Lines(p.body(30, 20)) {
		assert.LessOrEqual(t, ansi.StringWidth(line), 30)
	}

	var out strings.Builder
	NewDisplay(&out).Show(p)
	assert.Equal(t, 3, strings.Count(out.String(), "\n"), out.String())
	assert.Contains(t, out.String(), "racks 1/2: nvbandwidth has ended in 400 of 500 racks, and did not pass in 1\n")
}

func TestPlainLinesComeOnlyWithAChange(t *testing.T) {
	s := newScene(t, 1, "")
	var out strings.Builder
	display := NewDisplay(&out)
	lines := func(minute int) (lines []string) {
		out.Reset()
		display.Show(s.at(minute))
		for line := range strings.Lines(out.String()) {
			_, words, _ := strings.Cut(line, "] ")
			lines = append(lines, strings.TrimSpace(words))
		}
		return lines
	}
	running := s.attempt(1, 1, 1, 0)
	assert.Equal(t, []string{"night: testing", "r001 1/2: nvbandwidth started"}, lines(2))
	assert.Empty(t, lines(3))
	fail(running)
	assert.Equal(t, []string{"nvbandwidth failed on rack r001 (r001-tray01): too slow"}, lines(4), "a failure does not wait for the other trays")
	running.Finished, running.Gangs[1] = s.minute(5), *sample.NodeGang(s.whole, 1, 2)
	s.attempt(1, 2, 5, 6)
	s.run.Capture = &results.Capture{}
	assert.Equal(t, []string{"r001 1/2: nvbandwidth failed", "r001 2/2: nccl-all-reduce passed", "night: finishing"}, lines(7))
}

func TestAFaultOfEveryRackIsToldAFewTimes(t *testing.T) {
	s := newScene(t, 40, "")
	for rack := 1; rack <= 40; rack++ {
		fail(s.attempt(rack, 1, 1, 5))
	}
	assert.Len(t, new(said).news(s.at(6).Faults), mostOnTopic)
}

func TestTimeLeft(t *testing.T) {
	s := newScene(t, 2, "")
	s.attempt(1, 1, 1, 5)
	s.attempt(2, 1, 3, 0)
	p := s.at(6)
	assert.Equal(t, s.compiled.Budget.Total().Duration()-6*time.Minute, p.Bound, "the total that plan prints")
	assert.Regexp(t, `^6m, at most \w+ left$`, p.times(), "the all-reduce has never been timed")

	s.earlier = s.whole.Attempts[1:2] // of 9 minutes
	assert.Equal(t, (1+9)*time.Minute+4*changeover, s.at(6).Estimate, "the slower rack's")
	assert.Regexp(t, `^6m, about 11m left, at most \w+$`, s.at(6).times())
	assert.Zero(t, s.at(20).Estimate, "a check that is far behind its pace")

	s.workflow.Spec.Shutdown = wfv1.ShutdownStrategyStop
	assert.Equal(t, s.compiled.Budget.ExitHandler.Duration(), s.at(6).Bound)
}

func TestABurnInTakesItsDuration(t *testing.T) {
	s := newScene(t, 1, "duration: 10h")
	s.attempt(1, 1, 1, 5)
	s.attempt(1, 2, 5, 0)
	s.attempt(1, 2, 65, 0).Number = 2
	assert.Equal(t, 8*time.Hour+3*changeover, s.at(125).Estimate)
}

func TestARetryHasItsFailuresAhead(t *testing.T) {
	s := newScene(t, 1, "")
	s.attempt(1, 1, -20, -15)
	fail(s.attempt(1, 2, -15, -10))
	s.run.Capture, s.run.Ending = &results.Capture{}, &results.Ending{Finished: s.minute(-9), Attempts: 2}
	p := s.at(1)
	assert.Equal(t, Testing, p.Stage)
	assert.Equal(t, "next: nccl-all-reduce", p.Racks[0].status())
}

func pending(template, message string) wfv1.NodeStatus {
	return wfv1.NodeStatus{Type: wfv1.NodeTypePod, Phase: wfv1.NodePending, TemplateName: template, Message: message}
}

func TestWaitsAreReadFromPackedNodesToo(t *testing.T) {
	s := newScene(t, 2, "")
	const full = "Unschedulable: 0/4 nodes are available: 4 Insufficient cpu."
	turn := pending("check-nccl-all-reduce", "Waiting for test/Mutex/uid-1-r001 lock. Lock status: 0/1")
	turn.SynchronizationStatus = &wfv1.NodeSynchronizationStatus{Waiting: "test/Mutex/uid-1-r001"}
	nodes := wfv1.Nodes{"a": pending("check-nvbandwidth", full), "b": pending("check-nvbandwidth", full), "c": pending("capture", "PodInitializing"), "d": turn}
	want := []Note{{Topic: "wait nvbandwidth", Key: "Unschedulable", Text: "the step nvbandwidth waits for its pod: " + full}}

	s.workflow.Status.Nodes = nodes
	assert.Equal(t, want, s.at(1).Waits)

	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	require.NoError(t, json.NewEncoder(zipper).Encode(nodes))
	require.NoError(t, zipper.Close())
	s.workflow.Status.Nodes, s.workflow.Status.CompressedNodes = nil, base64.StdEncoding.EncodeToString(packed.Bytes())
	assert.Equal(t, want, s.at(1).Waits)

	s.workflow.Status.CompressedNodes, s.workflow.Status.OffloadNodeStatusVersion = "", "fnv:1"
	s.attempt(1, 1, 1, 0)
	assert.Equal(t, "nvbandwidth 1m", s.at(2).Racks[0].status())
}
