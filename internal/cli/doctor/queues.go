package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube/kueue"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/text"
)

const subjectQueue = "queue"

var namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")

// queues looks at those of Kueue that the run's Jobs would wait in, whether or not the recipe names them.
func (p *Patient) queues(ctx context.Context) (diagnoses []Diagnosis) {
	steps := p.localSteps()
	if len(steps) == 0 {
		return nil
	}
	stepsIn := map[string][]plan.Step{}
	for _, step := range steps {
		queue := step.Workload.Labels[kueue.LabelQueue]
		stepsIn[queue] = append(stepsIn[queue], step)
	}
	unnamed := stepsIn[""]
	delete(stepsIn, "")
	served, err := p.serves(ctx, kueue.API.String(), kueue.LocalQueues.Resource)
	switch {
	case err != nil:
		return []Diagnosis{unknown(subjectQueue, err)}
	case !served && (len(stepsIn) > 0 || p.Recipe.Runner.Labels[kueue.LabelQueue] != ""):
		return []Diagnosis{warning(subjectQueue, "the recipe names a queue, and the cluster does not serve "+kueue.API.String(),
			"install Kueue 0.15 or later, or remove the label "+kueue.LabelQueue)}
	case !served:
		return nil
	}

	bare := steps[0]
	bare.Workload.Labels = maps.Clone(bare.Workload.Labels)
	delete(bare.Workload.Labels, kueue.LabelQueue)
	switch queue, managed, err := workload.RehearseQueue(ctx, p.Cluster, &bare, p.Recipe.Agent()); {
	case err != nil:
		diagnoses = append(diagnoses, unknown(subjectQueue, err))
	case queue != "":
		stepsIn[queue] = append(stepsIn[queue], unnamed...)
	case managed:
		diagnoses = append(diagnoses, gap("Jobs with no queue", "Kueue holds them in this namespace, so the run's own Jobs would never start",
			"create a LocalQueue named default, or set the label "+kueue.LabelQueue+" in runner.labels"))
	}
	for _, name := range sets.List(sets.KeySet(stepsIn)) {
		diagnoses = append(diagnoses, p.queue(ctx, name, stepsIn[name]))
	}
	return diagnoses
}

func (p *Patient) queue(ctx context.Context, name string, steps []plan.Step) Diagnosis {
	local, err := kueue.GetLocalQueue(ctx, p.Cluster, name)
	if apierrors.IsNotFound(err) {
		return gap(subjectQueue, "LocalQueue "+name+" does not exist", "create it, or name one of `kubectl -n "+p.Cluster.Namespace+" get localqueues`")
	} else if err != nil {
		return unknown(subjectQueue, err)
	}
	if len(local.Status.Conditions) == 0 {
		return gap(subjectQueue, "Kueue has not looked at LocalQueue "+name, "see that Kueue's controller runs")
	} else if why, inactive := local.Inactive(); inactive {
		return gap(subjectQueue, "LocalQueue "+name+" is not active: "+text.Line(why, 400), "see `kubectl describe clusterqueue "+local.Spec.ClusterQueue+"`")
	}
	diagnosis, err := p.clusterQueue(ctx, local.Spec.ClusterQueue, steps)
	if err != nil {
		return unknown(subjectQueue, err)
	}
	diagnosis.Detail = "LocalQueue " + name + " leads to ClusterQueue " + local.Spec.ClusterQueue + ", which " + diagnosis.Detail
	return diagnosis
}

func (p *Patient) clusterQueue(ctx context.Context, name string, steps []plan.Step) (Diagnosis, error) {
	queue, err := kueue.GetClusterQueue(ctx, p.Cluster, name)
	if err != nil {
		return Diagnosis{}, err
	}
	if admits, err := p.inSelector(ctx, queue.Spec.NamespaceSelector); err != nil || !admits {
		return gap(subjectQueue, "takes no work from this namespace", "change its namespaceSelector, or label the namespace to match"), err
	}
	flavors, err := kueue.Flavors(ctx, p.Cluster)
	if err != nil {
		return Diagnosis{}, err
	}
	onNodes := slices.DeleteFunc(slices.Clone(steps), func(step plan.Step) bool { return step.Scope == plan.ScopeOnce })
	uncovered := p.requested(steps)
	for _, group := range queue.Spec.ResourceGroups {
		uncovered.Delete(group.CoveredResources...)
		if !p.requested(onNodes).HasAny(group.CoveredResources...) {
			continue
		}
		if outside := p.outside(group, flavors); outside != nil {
			return gap(subjectQueue, fmt.Sprintf("has no flavor of %s for %s", text.Some(text.Strings(group.CoveredResources...), 3), text.Some(outside, 5)),
				"add a ResourceFlavor whose nodeLabels those nodes have, or narrow the target"), nil
		}
	}
	if len(uncovered) > 0 {
		return warning(subjectQueue, "has no quota for "+text.Some(text.Strings(sets.List(uncovered)...), 8),
			"add them to its coveredResources, unless Kueue's configuration excludes or transforms them"), nil
	}
	return ok(subjectQueue, "is active, and covers what the steps request"), nil
}

// inSelector reads the namespace only if its labels matter, which few users may do.
func (p *Patient) inSelector(ctx context.Context, namespaceSelector *metav1.LabelSelector) (bool, error) {
	selector, err := metav1.LabelSelectorAsSelector(namespaceSelector)
	if err != nil || namespaceSelector == nil || selector.Empty() {
		return namespaceSelector != nil, err
	}
	namespace, err := p.metadata(ctx, namespaces, "", p.Cluster.Namespace)
	return err == nil && selector.Matches(labels.Set(namespace.Labels)), err
}

func (p *Patient) requested(steps []plan.Step) sets.Set[corev1.ResourceName] {
	names := sets.New[corev1.ResourceName]()
	for _, step := range steps {
		resources := step.Workload.Resources
		names = names.Union(sets.KeySet(resources.Requests)).Union(sets.KeySet(resources.Limits)).Insert(p.nic(step).Resources()...)
	}
	return names
}

// nic is what discovery would choose for a step.
func (p *Patient) nic(step plan.Step) fleet.NIC {
	if p.Recipe.Survey == nil {
		return fleet.NIC{}
	}
	return p.Recipe.Survey.NICs[step.Name]
}

// outside names the targeted nodes that are of none of a group's flavors.
func (p *Patient) outside(group kueue.ResourceGroup, flavors []kueue.Flavor) (names []string) {
	offered := sets.New[string]()
	for _, flavor := range group.Flavors {
		offered.Insert(flavor.Name)
	}
	for _, node := range p.targeted() {
		if !slices.ContainsFunc(flavors, func(f kueue.Flavor) bool { return offered.Has(f.Metadata.Name) && f.Selects(node.Labels) }) {
			names = append(names, node.Name)
		}
	}
	return names
}
