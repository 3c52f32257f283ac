package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

// item is a stored object without its content.
type item struct {
	name, runUID string
	run, recipe  string
	kind         kind
	passed       bool
	baseline     bool
	bytes        int
	created      time.Time
}

// inventory lists metadata only: the content of a recipe's runs would not fit a runner's memory.
func (s *Store) inventory(ctx context.Context, having labels.Set) ([]item, error) {
	return s.itemsWhere(ctx, having.String()+","+labelKind)
}

func (s *Store) itemsWhere(ctx context.Context, selector string) ([]item, error) {
	list := s.cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(s.cluster.Namespace).List
	var items []item
	options := metav1.ListOptions{LabelSelector: selector}
	err := kube.Each(ctx, options, 500, list, func(object *metav1.PartialObjectMetadata) error {
		size, _ := strconv.Atoi(object.Annotations[annotationBytes])
		items = append(items, item{
			name: object.Name, runUID: object.Labels[plan.LabelRunUID], kind: kind(object.Labels[labelKind]),
			run: object.Labels[plan.LabelRun], recipe: object.Labels[plan.LabelRecipe],
			passed: object.Labels[labelPassed] == "true", baseline: object.Labels[labelBaseline] == "true",
			bytes: max(size, objectOverhead), created: object.CreationTimestamp.Time,
		})
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing stored results: %w", err)
	}
	return items, nil
}

func (s *Store) remove(ctx context.Context, having labels.Set) error {
	items, err := s.inventory(ctx, having)
	if err != nil {
		return err
	}
	return s.removeItems(ctx, items)
}

func (s *Store) removeItems(ctx context.Context, items []item) error {
	for _, it := range items {
		err := kube.Delete(ctx, func(ctx context.Context) error { return s.configMaps().Delete(ctx, it.name, metav1.DeleteOptions{}) })
		if err != nil {
			return fmt.Errorf("removing stored results: %w", err)
		}
	}
	return nil
}
