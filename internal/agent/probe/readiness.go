package probe

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/text"
)

func checkReadiness(ctx context.Context, c *cluster, s settings, progress io.Writer) []result {
	return poller{steadyFor: s.steadyFor, progress: progress}.run(ctx, readinessItems(c, s))
}

func readinessItems(c *cluster, s settings) []item {
	var items []item
	add := func(name string, look func(context.Context) (state, error)) {
		items = append(items, item{name: name, look: look})
	}
	for _, probe := range s.probes {
		switch probe {
		case param.ProbeOperator:
			add("GPU Operator", func(ctx context.Context) (state, error) {
				operators, err := c.operators(ctx, s.operatorNamespace)
				return healthOfAll(operators, noOperator), err
			})
			add("ClusterPolicy", c.judging(param.Resource{APIVersion: "nvidia.com/v1", Kind: "ClusterPolicy"}, metav1.ListOptions{},
				func(policies []unstructured.Unstructured) state { return healthOfAll(policies, "there is none") }))
		case param.ProbeDRA:
			add("DRA kubelet plugin", c.judging(param.Resource{APIVersion: "apps/v1", Kind: "DaemonSet", Namespace: s.draNamespace}, metav1.ListOptions{},
				func(sets []unstructured.Unstructured) state { return draHealth(sets, s.draNamespace != "") }))
		case param.ProbeTuning:
			add("node tuning", c.tuningHealth)
		case param.ProbeRDMA:
			add("RDMA resource", func(ctx context.Context) (state, error) {
				nodes, err := c.nodes(ctx, s.nodeSelector)
				return rdmaHealth(nodes, corev1.ResourceName(s.rdmaResource), s.rdmaPerNode), err
			})
		default:
			add(probe, func(context.Context) (state, error) { return state{}, errors.New("this runner has no such probe") })
		}
	}
	return items
}

// draHealth does not let another vendor's plugin stand in, unless the user chose the namespace.
func draHealth(sets []unstructured.Unstructured, anyVendor bool) state {
	plugins := slices.DeleteFunc(sets, func(set unstructured.Unstructured) bool {
		return !strings.HasSuffix(set.GetName(), "-kubelet-plugin") || !anyVendor && !strings.Contains(set.GetName(), "nvidia")
	})
	return healthOfAll(plugins, "NVIDIA's *-kubelet-plugin DaemonSet was not found; set draNamespace, or leave "+param.ProbeDRA+" out of probes")
}

// tuningHealth falls back on Skyhook, which is NodeWright's former name.
func (c *cluster) tuningHealth(ctx context.Context) (state, error) {
	var found []unstructured.Unstructured
	for _, kind := range []param.Resource{
		{APIVersion: "nodewright.nvidia.com/v1alpha1", Kind: "NodeWright"},
		{APIVersion: "skyhook.nvidia.com/v1alpha1", Kind: "Skyhook"},
	} {
		var err error
		if found, err = c.find(ctx, kind, metav1.ListOptions{}); err != nil && !errors.Is(err, errNotServed) {
			return state{}, err
		}
		if len(found) > 0 {
			break
		}
	}
	return healthOfAll(found, "there is no NodeWright or Skyhook; if this site uses neither, leave "+param.ProbeTuning+" out of probes"), nil
}

// rdmaHealth wants every node that takes work to offer the resource, or if none is named, each one that some node offers.
func rdmaHealth(nodes []*fleet.Node, resource corev1.ResourceName, perNode int) state {
	if len(nodes) == 0 {
		return unhealthy(noNodes)
	}
	open := slices.DeleteFunc(slices.Clone(nodes), func(n *fleet.Node) bool { return n.Cordoned })
	resources := []corev1.ResourceName{resource}
	if resource == "" {
		resources = fleet.RDMAResources(open)
	}
	switch {
	case len(open) == 0:
		return unhealthy("every node is cordoned")
	case len(resources) == 0:
		return unhealthy("no node offers rdma/* or nvidia.com/mlnxnics; set rdmaResource, or leave %s out of probes", param.ProbeRDMA)
	}
	var shortfalls []string
	for _, name := range resources {
		if shortfall := fleet.Shortfall(open, name, perNode, shownNames); shortfall != "" {
			shortfalls = append(shortfalls, shortfall)
		}
	}
	if len(shortfalls) > 0 {
		return unhealthy("%s", strings.Join(shortfalls, "; "))
	}
	return healthy("%s allocatable on %s; %d cordoned", resources, text.Count(len(open), "node"), len(nodes)-len(open))
}
