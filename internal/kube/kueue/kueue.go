// Package kueue reads the little that Seatrial needs of Kueue's objects.
package kueue

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial/seatrial/internal/kube"
)

// Labels that users put on a Job, and the one by which Kueue ties a Workload to its Job.
const (
	LabelQueue    = "kueue.x-k8s.io/queue-name"
	LabelPriority = "kueue.x-k8s.io/priority-class"
	LabelJob      = "kueue.x-k8s.io/job-uid"
)

// API is served since Kueue 0.15.
var API = schema.GroupVersion{Group: "kueue.x-k8s.io", Version: "v1beta2"}

// Kueue's resources.
var (
	Workloads       = API.WithResource("workloads")
	ResourceFlavors = API.WithResource("resourceflavors")
	LocalQueues     = API.WithResource("localqueues")
	ClusterQueues   = API.WithResource("clusterqueues")
)

func get[T any](ctx context.Context, cluster *kube.Cluster, resource schema.GroupVersionResource, namespace, name string) (object T, _ error) {
	found, err := kube.Call(ctx, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return cluster.Dynamic.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &object)
	}
	return object, err
}

func list[T any](ctx context.Context, cluster *kube.Cluster, resource schema.GroupVersionResource, namespace, selector string) ([]T, error) {
	found, err := kube.Call(ctx, func(ctx context.Context) (*unstructured.UnstructuredList, error) {
		return cluster.Dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	})
	if err != nil {
		return nil, fmt.Errorf("listing Kueue's %s: %w", resource.Resource, err)
	}
	objects := make([]T, len(found.Items))
	for i, item := range found.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &objects[i]); err != nil {
			return nil, fmt.Errorf("reading Kueue's %s: %w", resource.Resource, err)
		}
	}
	return objects, nil
}
