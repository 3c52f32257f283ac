package fleet

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/resource"

	"github.com/seatrial/seatrial/internal/plan"
)

// demand is what a pod asks of a node.
type demand struct {
	tolerations []corev1.Toleration
	requests    corev1.ResourceList
	names       []corev1.ResourceName // of the requests, in order
}

// demandOf counts as the scheduler does.
func demandOf(workload plan.Workload) demand {
	spec := corev1.PodSpec{Containers: []corev1.Container{{Resources: withRequests(workload.Resources)}}}
	for _, container := range workload.InitContainers {
		container.Resources = withRequests(container.Resources)
		spec.InitContainers = append(spec.InitContainers, container)
	}
	requests := resource.PodRequests(&corev1.Pod{Spec: spec}, resource.PodResourcesOptions{})
	return demand{workload.Tolerations, requests, slices.Sorted(maps.Keys(requests))}
}

// withRequests takes a limit for the request where there is none, as the API server does.
func withRequests(resources corev1.ResourceRequirements) corev1.ResourceRequirements {
	requests := corev1.ResourceList{}
	maps.Copy(requests, resources.Limits)
	maps.Copy(requests, resources.Requests)
	return corev1.ResourceRequirements{Requests: requests}
}

var keepsOff = regexp.MustCompile(`(?i)^node\.(cloudprovider\.)?kubernetes\.io/|sentinel|quarantin|cordon|drain|repair|mainten|broken|\bfault|fail|error|` +
	`health|degrad|\bbad\b|\brma\b|xid|not-?ready|unready|unreach|unschedul|out-?of-?service|decommission|delet|disrupt|terminat|evict`)

// KeepsOff guesses from a taint's words that its node is broken, not ready or on its way out. It chooses advice, and never a verdict.
func KeepsOff(taint corev1.Taint) bool { return keepsOff.MatchString(taint.Key + "=" + taint.Value) }

type obstacle struct{ what, remedy string }

// obstacles leaves cordons to policy, which either leaves the node out or has the runner tolerate them.
func (d demand) obstacles(node *Node) []obstacle {
	var found []obstacle
	for _, taint := range node.Taints {
		tolerated := slices.ContainsFunc(d.tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(&taint) })
		if !tolerated && taint.Effect != corev1.TaintEffectPreferNoSchedule && taint.Key != corev1.TaintNodeUnschedulable {
			remedy := "if it only marks the nodes, add it to tolerations"
			if KeepsOff(taint) {
				remedy = "it says to keep off, so remove it once the nodes are fit to test"
			}
			found = append(found, obstacle{"the taint " + taint.ToString() + " is not tolerated", remedy})
		}
	}
	for _, name := range d.names {
		if request := d.requests[name]; request.Cmp(node.Allocatable[name]) > 0 {
			found = append(found, obstacle{fmt.Sprintf("the request for %s of %s is above allocatable", &request, name), "lower it, or see why the nodes offer less"})
		}
	}
	return found
}

// nowhere says why no node can take a pod that is tied to none, or nothing if one can.
func nowhere(nodes []Node, selector labels.Selector, d demand) string {
	why := "no node is Ready and uncordoned"
	if !selector.Empty() {
		why = "no node that is Ready and uncordoned matches " + selector.String()
	}
	for i := range nodes {
		if node := &nodes[i]; node.Ready && !node.Cordoned && selector.Matches(labels.Set(node.Labels)) {
			obstacles := d.obstacles(node)
			if len(obstacles) == 0 {
				return ""
			}
			why = fmt.Sprintf("on %s, for one, %s", node.Name, obstacles[0].what)
		}
	}
	return why
}
