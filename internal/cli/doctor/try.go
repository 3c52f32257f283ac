package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/kube/kueue"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
	"github.com/seatrial/seatrial/internal/runner/lease"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	subjectImage  = "image"
	subjectGPUPod = "GPU pod"
	removalTime   = time.Minute
	// leaseExpiry outlasts the Lease of a runner that is dead.
	leaseExpiry = 100 * time.Second
)

// trial starts pods as a run would, one at a time.
type trial struct {
	*Patient
	run results.ID
	say func(format string, args ...any)
	// nodes are those that could take a pod if they are idle, the best first.
	nodes []fleet.Node
	// chosen is the one that was held last.
	chosen string
	// unpulled holds the images that are not known to be there.
	unpulled sets.Set[string]
	// leftBehind holds why something could not be removed.
	leftBehind error
}

// Try pulls each of the recipe's images, and starts a pod with GPUs, on one idle node. It removes what it made, even if the context has ended.
func (p *Patient) Try(ctx context.Context, say func(format string, args ...any)) []Diagnosis {
	uid := string(uuid.NewUUID())
	t := &trial{Patient: p, say: say, unpulled: sets.New[string](), run: results.ID{Name: "doctor-" + text.Hash(uid)[:5], UID: uid, Recipe: p.Recipe.Outline.Recipe}}
	t.nodes = t.candidates()
	diagnoses := t.images(ctx)
	diagnoses = append(diagnoses, t.gpuPod(ctx)...)
	if t.leftBehind != nil {
		diagnoses = append(diagnoses, gap("clean-up", text.Line(t.leftBehind.Error(), 400),
			fmt.Sprintf("kubectl -n %s delete jobs,leases --selector %s=%s", p.Cluster.Namespace, plan.LabelRun, t.run.Name)))
	}
	return diagnoses
}

// candidates puts first the nodes that lack the most images, since only those put the registry to the test.
func (t *trial) candidates() []fleet.Node {
	nodes := slices.DeleteFunc(t.copiesOfTargeted(), func(node fleet.Node) bool {
		return !node.Ready || node.Quarantined() || node.Unavailable(t.Recipe.Outline.Target.IncludeCordoned) != nil || node.GPUTrouble(t.Recipe.Outline.GPUsPerNode()) != nil
	})
	lacks := map[string]int{}
	for _, node := range nodes {
		for _, image := range t.Recipe.Images {
			if node.LacksImage(cmp.Or(image.Mirror, image.Source)) {
				lacks[node.Name]++
			}
		}
	}
	slices.SortStableFunc(nodes, func(a, b fleet.Node) int { return lacks[b.Name] - lacks[a.Name] })
	return nodes
}

// holdIdleNode takes the Lease of a node on which no pod holds GPUs, so that a run that is between two checks keeps its rack.
func (t *trial) holdIdleNode(ctx context.Context) (name string, release func(), err error) {
	idle := slices.Clone(t.nodes)
	if err := cmp.Or(t.NodesErr, live.MarkBusy(ctx, t.Cluster, idle, "")); err != nil {
		return "", nil, err
	}
	// The node that has pulled the images comes first.
	idle = slices.DeleteFunc(idle, func(node fleet.Node) bool { return node.Occupant != "" })
	if at := slices.IndexFunc(idle, func(node fleet.Node) bool { return node.Name == t.chosen }); at > 0 {
		idle[0], idle[at] = idle[at], idle[0]
	}
	asked := sets.New[string]()
	for _, node := range idle {
		if subject := subjectOf(node); !asked.Has(subject) {
			asked.Insert(subject)
			if release, err = t.hold(ctx, node, 0); release != nil || err != nil {
				return node.Name, release, err
			}
		}
	}
	if len(idle) > 0 {
		if release, err = t.hold(ctx, idle[0], leaseExpiry); release != nil || err != nil {
			return idle[0].Name, release, err
		}
	}
	return "", nil, cause.New(cause.NodeBusy, "no targeted node is Ready, idle and free of a run")
}

func subjectOf(node fleet.Node) string {
	return lease.Subject(node.Labels[fleet.CliqueLabel], node.Name)
}

// hold returns neither a release nor an error if a run keeps the Lease for longer than its patience, or if the node is no longer idle.
func (t *trial) hold(ctx context.Context, node fleet.Node, patience time.Duration) (release func(), err error) {
	asking, giveUp := context.WithCancel(ctx)
	defer giveUp()
	hold, err := lease.Holder{
		Cluster: t.Cluster, Identity: t.run.UID,
		Labels: labels.Set{plan.LabelRecipe: t.run.Recipe, plan.LabelRun: t.run.Name, plan.LabelRunUID: t.run.UID},
		Waiting: func(subject, run string) {
			t.say("%s is held by run %s", subject, run)
			time.AfterFunc(patience, giveUp)
		},
	}.Acquire(asking, []string{subjectOf(node)}, func(error) {})
	release = func() { t.remove(ctx, hold.Release) }
	now := []fleet.Node{node}
	if err == nil {
		err = live.MarkBusy(ctx, t.Cluster, now, "")
	} else if asking.Err() != nil {
		release()
		return nil, ctx.Err()
	}
	if err != nil || now[0].Occupant != "" {
		release()
		return nil, err
	}
	t.chosen = node.Name
	return release, nil
}

func (t *trial) remove(ctx context.Context, remove func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTime)
	defer cancel()
	t.leftBehind = errors.Join(t.leftBehind, remove(ctx))
}

// attempt gives up the step's priority if that is above the default, so that its pods push no other work aside.
func (t *trial) attempt(ctx context.Context, step plan.Step) *workload.Attempt {
	w := &step.Workload
	w.Labels = maps.Clone(w.Labels)
	delete(w.Labels, kueue.LabelPriority)
	if w.PriorityClassName != "" {
		class, err := kube.Call(ctx, func(ctx context.Context) (*schedulingv1.PriorityClass, error) {
			return t.Cluster.SchedulingV1().PriorityClasses().Get(ctx, w.PriorityClassName, metav1.GetOptions{})
		})
		if err != nil || class.Value > 0 {
			w.PriorityClassName = ""
		}
	}
	return &workload.Attempt{
		Cluster: t.Cluster, Run: t.run, ID: results.AttemptID{Step: step.Name, Number: 1}, Step: &step, Agent: t.Recipe.Agent(),
		Nodes: fleet.ByName(t.nodes), NIC: t.nic(step), IncludeCordoned: t.Recipe.Outline.Target.IncludeCordoned,
		Logs: logs.NewCollector(io.Discard, 1), Say: t.say,
	}
}

// fetch is an image as one step gets it. That of a step which may run anywhere is not pulled on a tray, whose architecture may differ.
type fetch struct {
	plan.Pull
	step plan.Step
}

func (f fetch) anywhere() bool { return f.step.Scope == plan.ScopeOnce }

// fetches begins each place with the runner's image, without which no other is reached.
func (t *trial) fetches() (fetches []fetch) {
	for _, step := range t.localSteps() {
		runner := plan.Pull{Image: t.Recipe.RunnerImage, Secrets: step.Workload.ImagePullSecrets, Account: step.Workload.ServiceAccountName, Checks: []string{step.Name}}
		for _, pull := range append([]plan.Pull{runner}, step.Images()...) {
			next := fetch{pull, step}
			if !slices.ContainsFunc(fetches, func(f fetch) bool {
				sameWay := pull.Image == t.Recipe.RunnerImage || (f.Account == pull.Account && slices.Equal(f.Secrets, pull.Secrets))
				return f.Image == pull.Image && f.anywhere() == next.anywhere() && sameWay
			}) {
				fetches = append(fetches, next)
			}
		}
	}
	return fetches
}

// images holds no Lease while it pulls, which may take long. A run that comes meanwhile stops the pull.
func (t *trial) images(ctx context.Context) (diagnoses []Diagnosis) {
	fetches, node := t.fetches(), ""
	if slices.ContainsFunc(fetches, func(f fetch) bool { return !f.anywhere() }) {
		name, release, err := t.holdIdleNode(ctx)
		if err == nil {
			node = name
			release()
		} else {
			diagnoses = append(diagnoses, trouble(ctx, subjectImage, "none was pulled on a GPU node", err, ""))
			fetches = slices.DeleteFunc(fetches, func(f fetch) bool { return !f.anywhere() })
		}
	}
	for _, f := range fetches {
		on := node
		if f.anywhere() {
			on = ""
		}
		place := f.Image + " on " + cmp.Or(on, "any node")
		t.say("pulling %s", place)
		err := t.pull(ctx, f, on)
		if err == nil {
			diagnoses = append(diagnoses, ok(subjectImage, place))
			continue
		}
		diagnoses = append(diagnoses, trouble(ctx, subjectImage, place, err, "correct what keeps the pod from starting"))
		if t.unpulled.Insert(f.Image); ctx.Err() != nil || f.Image == t.Recipe.RunnerImage {
			break
		}
	}
	return diagnoses
}

func (t *trial) pull(ctx context.Context, f fetch, node string) error {
	attempt, limit := t.attempt(ctx, f.step), f.step.Clock.Pull+f.step.Clock.Startup
	ctx, cancel := context.WithTimeoutCause(ctx, limit.Duration(), cause.New(cause.ImageNotPulled, "not pulled within %s", limit))
	defer cancel()
	defer t.remove(ctx, func(ctx context.Context) error { return attempt.RemovePull(ctx, f.Pull) })
	if err := attempt.Watch(ctx); err != nil {
		return err
	}
	return attempt.Pull(ctx, f.Pull, []string{node})
}

// gpuPod is the pod of the check that asks the most of a node, with nvidia-smi for its command.
func (t *trial) gpuPod(ctx context.Context) []Diagnosis {
	steps := slices.DeleteFunc(t.steps(), func(step plan.Step) bool { return !holdsGPUs(step) })
	if len(steps) == 0 {
		return nil
	}
	if secret := t.Recipe.Outline.Target.KubeconfigSecret; secret != "" {
		return []Diagnosis{{subjectGPUPod, Unknown, "the checks run in the cluster that the Secret " + secret + " names", "try a recipe without it against that cluster"}}
	}
	step := slices.MaxFunc(steps, func(a, b plan.Step) int { return t.devices(a) - t.devices(b) })
	if t.unpulled.HasAny(step.Workload.Image, t.Recipe.RunnerImage) {
		return []Diagnosis{{subjectGPUPod, Unknown, "not tried without its images", "run this again once they pull"}}
	}
	node, release, err := t.holdIdleNode(ctx)
	if err != nil {
		return []Diagnosis{trouble(ctx, subjectGPUPod, "not tried", err, "")}
	}
	defer release()
	place := "the pod of " + step.Name + " on " + node
	t.say("starting %s", place)
	if err := t.listGPUs(ctx, step, node); err != nil {
		return []Diagnosis{trouble(ctx, subjectGPUPod, place, err,
			"see that the node's device plugin and DRA driver run, and that its runtime gives pods nvidia-smi, which may take runtimeClassName: nvidia")}
	}
	return []Diagnosis{ok(subjectGPUPod, place+" started, and nvidia-smi ran in it")}
}

// devices ranks a ComputeDomain above NICs, since it has more ways to fail.
func (t *trial) devices(step plan.Step) (rank int) {
	if step.Workload.ComputeDomain != nil {
		rank += 2
	}
	if t.nic(step).Requested() {
		rank++
	}
	return rank
}

// listGPUs runs none of the step's own commands.
func (t *trial) listGPUs(ctx context.Context, model plan.Step, node string) error {
	step := plan.Step{Summary: plan.Summary{Name: model.Name, Scope: plan.ScopeNode, GPUsPerNode: model.GPUsPerNode}, Clock: model.Clock, Workload: model.Workload}
	step.Clock.Timeout = plan.SMIPatience
	w := &step.Workload
	w.Command, w.Launcher = []string{"nvidia-smi", "--query-gpu=index,name", "--format=csv"}, plan.LauncherExec
	w.Verify, w.InitContainers, w.Contract, w.WorkingDir = nil, nil, "", ""
	attempt := t.attempt(ctx, step)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer t.remove(ctx, attempt.Remove)
	if err := attempt.Watch(ctx); err != nil {
		return err
	}
	if gang := attempt.RunGang(ctx, workload.Round{Nodes: []string{node}, StartBy: time.Now().Add(step.Clock.Startup.Duration())}); gang.Verdict != results.Passed {
		return gang.Causes[0]
	}
	return nil
}

// trouble tells what the cluster lacks from what only kept the doctor from finding out.
func trouble(ctx context.Context, subject, what string, err error, remedy string) Diagnosis {
	found, typed := errors.AsType[cause.Cause](err)
	switch {
	case ctx.Err() != nil:
		return Diagnosis{subject, Unknown, what + ": interrupted", "run this again"}
	case !typed || found.Code == cause.ClusterError:
		return unknown(subject, fmt.Errorf("%s: %w", what, err))
	}
	detail := what + ": " + text.Line(found.Detail, 600)
	switch found.Code {
	case cause.NodeBusy, cause.NotAdmitted:
		return Diagnosis{subject, Unknown, detail, "run this again when the cluster has room"}
	case cause.ImageNotPulled, cause.ObjectMissing, cause.QueueUnusable, cause.NodeTainted:
		remedy = found.Code.Row().Remedy
	case cause.PodRefused:
		remedy = "change the step's pod settings, or exempt the namespace from the policy"
	}
	return gap(subject, detail, remedy)
}
