package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Workflows is Argo's resource.
var Workflows = schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "workflows"}

// RunningWorkflows says by UID of each Workflow that matches a field selector whether it is still running.
func (c *Cluster) RunningWorkflows(ctx context.Context, fields string) (map[string]bool, error) {
	uids := map[string]bool{}
	list := c.Metadata.Resource(Workflows).Namespace(c.Namespace).List
	err := Each(ctx, metav1.ListOptions{FieldSelector: fields}, 100, list, func(object *metav1.PartialObjectMetadata) error {
		uids[string(object.UID)] = object.Labels["workflows.argoproj.io/completed"] != "true"
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing Workflows: %w", err)
	}
	return uids, nil
}
