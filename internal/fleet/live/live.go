// Package live reads a fleet's nodes from a cluster.
package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/resource"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

const (
	pageSize      = 500
	parallelCalls = 16
	// fewNodes is the most for which asking node by node beats listing every node or pod of the cluster.
	fewNodes = 100
)

// List reads the nodes that carry the given labels, a page at a time. On success it is never nil, so that an empty cluster differs from none.
func List(ctx context.Context, cluster *kube.Cluster, selector map[string]string) ([]fleet.Node, error) {
	nodes := []fleet.Node{}
	options := metav1.ListOptions{LabelSelector: labels.SelectorFromSet(selector).String()}
	err := kube.Each(ctx, options, pageSize, cluster.CoreV1().Nodes().List, func(node *corev1.Node) error {
		nodes = append(nodes, fleet.NodeOf(node))
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	return nodes, nil
}

// Get reads some nodes by name, and leaves out those that do not exist.
func Get(ctx context.Context, cluster *kube.Cluster, names []string) ([]fleet.Node, error) {
	if len(names) > fewNodes {
		nodes, err := List(ctx, cluster, nil)
		wanted := sets.New(names...)
		return slices.DeleteFunc(nodes, func(n fleet.Node) bool { return !wanted.Has(n.Name) }), err
	}
	nodes := make([]fleet.Node, len(names))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(parallelCalls)
	for i, name := range names {
		calls.Go(func() error {
			node, err := kube.Call(ctx, func(ctx context.Context) (*corev1.Node, error) {
				return cluster.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
			})
			if err == nil {
				nodes[i] = fleet.NodeOf(node)
			} else if !apierrors.IsNotFound(err) {
				return fmt.Errorf("reading node %s: %w", name, err)
			}
			return nil
		})
	}
	if err := calls.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(nodes, func(n fleet.Node) bool { return n.Name == "" }), nil
}

// MarkBusy sets the Occupant of each node on which a pod holds GPUs.
// Seatrial's own pods in the given namespace do not count: Leases keep those apart.
func MarkBusy(ctx context.Context, cluster *kube.Cluster, nodes []fleet.Node, namespace string) error {
	const unfinished = "status.phase!=Succeeded,status.phase!=Failed"
	selectors := []string{unfinished}
	byName := fleet.ByName(nodes)
	if len(nodes) <= fewNodes {
		selectors = nil
		for name := range byName {
			selectors = append(selectors, unfinished+",spec.nodeName="+name)
		}
	}
	for _, selector := range selectors {
		err := kube.Each(ctx, metav1.ListOptions{FieldSelector: selector}, pageSize, cluster.CoreV1().Pods(metav1.NamespaceAll).List, func(pod *corev1.Pod) error {
			ours := pod.Namespace == namespace && pod.Labels[plan.LabelRunUID] != ""
			if node := byName[pod.Spec.NodeName]; node != nil && !ours && holdsGPUs(pod) {
				node.Occupant = pod.Namespace + "/" + pod.Name
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("listing pods for target.idleOnly or target.partners, which need the chart's value idleOnly=true: %w", err)
		}
	}
	return nil
}

// byDeviceClass begins the name of a resource for which the scheduler makes a DRA claim that the pod's spec does not list.
const byDeviceClass = "deviceclass.resource.kubernetes.io/"

// holdsGPUs counts any DRA claim too, since a claim does not say what it is for without more rights.
func holdsGPUs(pod *corev1.Pod) bool {
	for name, count := range resource.PodLimits(pod, resource.PodResourcesOptions{}) {
		if !count.IsZero() && (name == fleet.GPUResource || strings.HasPrefix(string(name), byDeviceClass)) {
			return true
		}
	}
	// The DRA driver's own daemon has a claim on every node of a ComputeDomain.
	owner := metav1.GetControllerOf(pod)
	return len(pod.Spec.ResourceClaims) > 0 && (owner == nil || owner.Kind != "DaemonSet")
}
