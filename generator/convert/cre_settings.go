package convert

import (
	"cmp"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// queue sets the scheduler, and the labels that choose its queue.
func (c *converter) queue(out *Settings, scheduler *yamltree.Node, metadata ...*yamltree.Node) {
	for _, each := range metadata {
		labels := given(read[struct {
			Labels *yamltree.Node `json:"labels"`
		}](c, each).Labels)
		c.note(labels, "these labels go on each Job and on its pods, as there is no TrainJob")
		out.Labels = merged(out.Labels, labels)
	}
	if scheduler == nil {
		return
	}
	gang := read[struct {
		SchedulerName *yamltree.Node `json:"schedulerName"`
		Queue         *yamltree.Node `json:"queue"`
		QueueLabelKey string         `json:"queueLabelKey"`
	}](c, scheduler)
	if out.SchedulerName = given(gang.SchedulerName); out.SchedulerName == nil {
		c.messages.Errorf(scheduler, "a schedulerName is required")
	}
	key, queue := cmp.Or(gang.QueueLabelKey, "kai.scheduler/queue"), cmp.Or(given(gang.Queue), text(scheduler, "default-queue"))
	if other := out.Labels.Get(key); other != nil && other.Text != queue.Text {
		c.messages.Errorf(other, "gangScheduler sets this label to %.60q; remove one of the two", queue.Text)
	}
	out.Labels = merged(out.Labels, mapping(scheduler).With(key, queue))
	c.messages.Noticef(scheduler, "time in the queue counts against startupTimeout, which is 10m unless the recipe raises it")
}

// scale sets the scope for a testScale other than diagnose, and a size of group.
func (c *converter) scale(out *check, scale, size *yamltree.Node) {
	switch name := cmp.Or(textOf(scale), "full-scale"); {
	case name == "intra-node", name == "full-scale" && textOf(size) == "1":
		out.Scope = string(plan.ScopeNode)
	case name == "intra-rack":
		out.Scope = string(plan.ScopeRack)
	case name == "full-scale":
		out.Scope, out.NodesPerJob = string(plan.ScopeFleet), size
		c.note(size, "nodes that are left over form a smaller job, and a single one joins the last, where CRE borrows tested nodes")
		return
	default:
		c.messages.Errorf(scale, "%s", yamltree.Unknown("testScale", name, []string{"full-scale", "intra-node", "intra-rack"}))
	}
	if textOf(size) != "1" || out.Scope != string(plan.ScopeNode) {
		c.note(size, "this has no effect under testScale %s, which sizes the jobs itself", textOf(scale))
	}
}

// placement accepts only what a run does anyway.
func (c *converter) placement(at *yamltree.Node) {
	switch placement := cmp.Or(read[string](c, at), "Pinned"); placement {
	case "Pinned":
	case "Unpinned":
		c.messages.Errorf(at, "jobs are always pinned, so that a result belongs to its nodes; remove this, and narrow the target instead")
	default:
		c.messages.Errorf(at, "%s", yamltree.Unknown("placement", placement, []string{"Pinned"}))
	}
}

// limit is nil for CRE's 0, which means none.
func (c *converter) limit(maxConcurrent *yamltree.Node) *yamltree.Node {
	if textOf(maxConcurrent) == "0" {
		return nil
	}
	c.note(maxConcurrent, "a job may wait 24h for its turn; set queueTimeout in the recipe to change that")
	return maxConcurrent
}

func (c *converter) nics(out *Settings, name, count *yamltree.Node) {
	out.NICResource, out.NICsPerNode = name, count
	gpu, platform := strings.ToLower(cmp.Or(c.flags.GPU, c.out.Spec.GPU)), strings.ToLower(cmp.Or(c.flags.Platform, string(recipe.OnPrem)))
	if model, _ := gpus.OfType(gpu); platform != string(recipe.OnPrem) || !model.CRENICs {
		c.note(name, "this is requested on any hardware, where CRE ignores it except on premises with %s", gpus.Named(func(m gpus.Model) bool { return m.CRENICs }))
	}
}

// claim says which PersistentVolumeClaim the user must make, since a run has no right to.
func (c *converter) claim(at *yamltree.Node, name string, size, class *yamltree.Node) {
	storageClass := "the default storage class"
	if class != nil {
		storageClass = "storage class " + class.Text
	}
	c.messages.Noticef(at, "a run makes no volumes: create the ReadWriteMany PersistentVolumeClaim %s in its namespace first, with %s of %s",
		name, cmp.Or(textOf(size), "10Ti"), storageClass)
}

func (c *converter) restarts(out *Settings, count *yamltree.Node) {
	out.Retries, out.RetryOn = count, []string{string(recipe.OutcomeError), string(recipe.OutcomeFailed)}
	c.messages.Noticef(count, "restarts become retries of any failure, a missed threshold too; a later pass is marked flaky, and failOnFlaky makes that red")
}
