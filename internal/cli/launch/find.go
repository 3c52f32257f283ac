package launch

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

// Named returns a Workflow, or nil if there is none.
func Named(ctx context.Context, cluster *kube.Cluster, name string) (metav1.Object, error) {
	workflow, err := find(ctx, cluster, kube.Workflows, name)
	if workflow == nil {
		return nil, err
	}
	return workflow, nil
}

// Newest returns the latest Workflow of a recipe, or of any if that is empty. It is nil if there is none.
func Newest(ctx context.Context, cluster *kube.Cluster, recipe string) (metav1.Object, error) {
	generated, err := list(ctx, cluster, templates, plan.LabelRecipe)
	if err != nil {
		return nil, err
	}
	workflows, err := list(ctx, cluster, kube.Workflows, "")
	return newestOf(workflows, generated, recipe), err
}

func list(ctx context.Context, cluster *kube.Cluster, resource schema.GroupVersionResource, selector string) (objects []metav1.ObjectMeta, _ error) {
	pages := cluster.Metadata.Resource(resource).Namespace(cluster.Namespace).List
	err := kube.Each(ctx, metav1.ListOptions{LabelSelector: selector}, 100, pages, func(object *metav1.PartialObjectMetadata) error {
		object.ManagedFields = nil
		objects = append(objects, object.ObjectMeta)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", resource.Resource, err)
	}
	return objects, nil
}

// newestOf goes by the template too. A run gets its recipe's label only when it starts, and until then the one before it would pass for it.
func newestOf(workflows, generated []metav1.ObjectMeta, recipe string) (newest metav1.Object) {
	recipes := sets.New[string]()
	for _, template := range generated {
		recipes.Insert(template.Name)
	}
	for i, workflow := range workflows {
		own := workflow.Labels[plan.LabelRecipe]
		if from := cmp.Or(workflow.Labels[labelTemplate], workflow.Labels[labelSchedule]); own == "" && recipes.Has(from) {
			own = from
		}
		wanted := own != "" && (recipe == "" || own == recipe)
		if wanted && (newest == nil || workflow.CreationTimestamp.After(newest.GetCreationTimestamp().Time)) {
			newest = &workflows[i]
		}
	}
	return newest
}
