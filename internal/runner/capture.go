package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/runner/lease"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	// stepCapture is where the exit handler's own evidence is filed. No step can have this name.
	stepCapture = "(capture)"
	sourceNodes = "(nodes)"
	// dyingRunners is how long stopped runners get to store their own results.
	dyingRunners   = 40 * time.Second
	runnerLogLines = 2000
	runnerLogTime  = 10 * time.Second
	captureSources = 32
)

// capturer gathers evidence before teardown can destroy it. It goes on past every failure.
type capturer struct {
	*runner
	stored *results.Run
	logs   *logs.Collector
	found  results.Capture
}

func (r *runner) capture(ctx context.Context) ending {
	header, err := r.headerOrNew(ctx)
	if err == nil {
		err = r.store.PutHeader(ctx, header)
	}
	c := &capturer{runner: r}
	if c.note(err); header == nil {
		header = &results.Header{ID: r.run, Outline: *r.task.Outline}
	}
	succeeded := os.Getenv(plan.EnvWorkflowStatus) == results.PhaseSucceeded
	c.readWorkflow(ctx)
	if succeeded {
		c.found.Interruption = "" // it came too late to cut anything short
	} else {
		c.awaitRunners(ctx)
	}
	c.stored, err = r.store.LoadRun(ctx, header)
	c.note(err)
	id := results.AttemptID{Step: stepCapture, Number: len(c.stored.Attempts)}
	c.logs = r.newCollector(header, id, "", captureSources)

	c.clear(ctx, r.home)
	c.readRunners(ctx)
	c.inspectTarget(ctx)
	passing := map[string]bool{workload.SourcePods: succeeded, workload.SourceEvents: succeeded, sourceNodes: succeeded}
	c.note(r.keepLogs(r.finishing, header, id, "capture", c.logs, passing))
	c.note(r.store.PutCapture(r.finishing, r.run, &c.found))
	if len(c.found.Problems) > 0 {
		return ending{code: plan.ExitError, message: "capture is incomplete: " + strings.Join(c.found.Problems, "; ")}
	}
	return passed("captured the run's evidence")
}

func (c *capturer) note(err error) {
	if err != nil {
		c.found.Problems = append(c.found.Problems, text.Line(err.Error(), 500))
	}
}

func (c *capturer) readWorkflow(ctx context.Context) {
	workflow, err := c.workflow(ctx)
	if c.note(err); err == nil {
		c.found.Interruption, c.found.Memoized = workflow.interruption().String(), workflow.memoized()
	}
}

// awaitRunners matters after a stop or a deadline, when Argo starts the exit handler while steps are still dying.
func (c *capturer) awaitRunners(ctx context.Context) {
	_ = wait.PollUntilContextTimeout(ctx, time.Second, dyingRunners, true, func(ctx context.Context) (bool, error) {
		alive := false
		err := workload.EachPod(ctx, c.home, labelWorkflow+"="+c.run.Name+","+labelOnExit+"!=true", func(pod *corev1.Pod) {
			alive = alive || (pod.Name != c.pod && mainState(pod).Running != nil)
		})
		return !alive, err
	})
}

// clear leaves nothing of the run in a cluster, and keeps its events.
func (c *capturer) clear(ctx context.Context, cluster *kube.Cluster) {
	sweeping, cancel := context.WithTimeout(ctx, (c.task.Deadline-c.task.Margin).Duration()/2)
	defer cancel()
	c.note(c.sweep(sweeping, c.stored, cluster, plan.LabelRunUID+"="+c.run.UID))
	c.note(workload.RemovePulls(sweeping, cluster, plan.LabelRunUID+"="+c.run.UID))
	c.note(lease.ReleaseRun(ctx, cluster.Leases(), c.run.UID))
	events, err := workload.Events(ctx, cluster, "", func(event *corev1.Event) bool {
		name := event.InvolvedObject.Name
		ours := name == c.run.Name || strings.HasPrefix(name, c.run.Name+"-") || strings.HasPrefix(name, workload.NamePrefix(c.run.UID))
		// What happens to every pod would bury the rest, and fill the memory on a large fleet.
		routine := (event.Source.Component == "kubelet" && event.Reason != "Killing") || slices.Contains([]string{"SuccessfulCreate", "Scheduled", "Completed"}, event.Reason)
		return ours && (event.Type == corev1.EventTypeWarning || !routine)
	})
	c.note(err)
	for i := range events {
		c.logs.Text(workload.SourceEvents, workload.DescribeEvent(&events[i]))
	}
}

// readRunners keeps the state of every runner pod, and the log of each that ended without storing its own account.
func (c *capturer) readRunners(ctx context.Context) {
	var unaccounted []string
	c.note(workload.EachPod(ctx, c.home, labelWorkflow+"="+c.run.Name, func(pod *corev1.Pod) {
		if pod.Name == c.pod {
			return
		}
		c.logs.Text(workload.SourcePods, workload.DescribePod(pod))
		state := mainState(pod)
		clean := state.Terminated != nil && state.Terminated.ExitCode == 0
		accounted := slices.ContainsFunc(c.stored.Attempts, func(a results.Attempt) bool { return a.Pod == pod.Name && !a.Finished.IsZero() })
		if (state.Running != nil || state.Terminated != nil) && !clean && !accounted {
			unaccounted = append(unaccounted, pod.Name)
		}
	}))
	for _, pod := range unaccounted[:min(len(unaccounted), captureSources)] {
		source := "(runner " + pod + ")"
		// The log of a pod on a dead node is gone, which is no fault of the capture.
		if err := c.readRunnerLog(ctx, pod, source); err != nil {
			c.logs.Text(source, "[seatrial] this log could not be read: "+err.Error())
		}
	}
}

func (c *capturer) readRunnerLog(ctx context.Context, pod, source string) error {
	ctx, cancel := context.WithTimeout(ctx, runnerLogTime)
	defer cancel()
	options := &corev1.PodLogOptions{Container: mainContainer, TailLines: ptr.To[int64](runnerLogLines)}
	body, err := c.home.CoreV1().Pods(c.home.Namespace).GetLogs(pod, options).Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	return text.EachLine(body, func(line []byte, _ bool) { c.logs.Line(source, line) })
}

// inspectTarget leaves alone a cluster that the run never reached or has already torn down.
func (c *capturer) inspectTarget(ctx context.Context) {
	header := &c.stored.Header
	if header.Environment.Gone() {
		if c.stored.Capture != nil {
			c.found.Changed, c.found.Failed = c.stored.Capture.Changed, c.stored.Capture.Failed
		}
		return
	}
	reached := c.stored.Survey != nil || slices.ContainsFunc(c.stored.Attempts, func(a results.Attempt) bool {
		_, isCheck := header.Outline.Check(a.Step)
		return isCheck
	})
	if !reached {
		return
	}
	cluster, err := c.target(header)
	if c.note(err); err != nil {
		return
	}
	if cluster != c.home {
		c.clear(ctx, cluster)
	}
	if c.stored.Survey != nil {
		c.note(c.readNodes(ctx, cluster))
		// Teardown may take long.
		sofar := *c.stored
		sofar.Capture = &c.found
		c.quarantineEarly(ctx, &sofar, cluster, verdict.OncePeersPass)
	}
}

// readNodes keeps the conditions of the run's nodes, and finds those that have changed or broken since they were tested.
func (c *capturer) readNodes(ctx context.Context, cluster *kube.Cluster) error {
	involved := map[string]bool{}
	for _, rack := range c.stored.Racks() {
		for _, node := range rack.Nodes {
			involved[node.Name] = true
		}
	}
	for _, node := range slices.Concat(c.stored.Survey.Failed, c.stored.Survey.LeftOut) {
		involved[node.Node] = true
	}
	var described []string
	restarting := func(node fleet.Node) bool { return pluginIsDown(node, c.stored.Header.Outline.GPUsPerNode()) }
	nodes, err := steady(ctx, pluginRestart, restarting, func() (nodes []fleet.Node, err error) {
		described = nil
		err = kube.Each(ctx, metav1.ListOptions{}, 250, cluster.CoreV1().Nodes().List, func(node *corev1.Node) error {
			if involved[node.Name] {
				nodes, described = append(nodes, fleet.NodeOf(node)), append(described, describeNode(node))
			}
			return nil
		})
		return nodes, err
	})
	for _, line := range described {
		c.logs.Text(sourceNodes, line)
	}
	if err != nil {
		return errors.Join(errors.New("could not confirm that the nodes are the ones that were tested"), err)
	}
	now := fleet.ByName(nodes)
	c.found.Failed = brokenNodes(c.stored, now)
	for _, rack := range c.stored.Racks() {
		for _, node := range rack.Nodes {
			if change := fleet.ChangeSince(node, now[node.Name]); change != nil {
				c.found.Changed = append(c.found.Changed, fleet.Exclude(node.Name, rack.Name, change))
			}
		}
	}
	return nil
}

// describeNode spells out only the conditions that are not as they should be.
func describeNode(node *corev1.Node) string {
	line := "node " + node.Name + ":"
	for _, condition := range node.Status.Conditions {
		line += fmt.Sprintf(" %s=%s", condition.Type, condition.Status)
		healthy := corev1.ConditionFalse
		if condition.Type == corev1.NodeReady {
			healthy = corev1.ConditionTrue
		}
		if condition.Status != healthy {
			line += fmt.Sprintf(" (%s: %s)", condition.Reason, text.Line(condition.Message, 300))
		}
	}
	return line
}
