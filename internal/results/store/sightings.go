package store

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// UpdateSightings changes what a recipe remembers of its nodes. It calls change again if another run wrote first.
func (s *Store) UpdateSightings(ctx context.Context, recipe string, change func(results.Sightings)) error {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	if err := retry.OnError(retry.DefaultBackoff, lostRace, func() error { return s.changeSightings(ctx, recipe, change) }); err != nil {
		return fmt.Errorf("updating when nodes were last tested, in ConfigMap %s: %w", objectName(recipe, kindSightings), err)
	}
	return nil
}

func (s *Store) changeSightings(ctx context.Context, recipe string, change func(results.Sightings)) error {
	old, err := s.get(ctx, objectName(recipe, kindSightings))
	if apierrors.IsNotFound(err) {
		first := results.Sightings{}
		change(first)
		return s.create(ctx, sightingsObject(recipe, first))
	}
	if err != nil {
		return err
	}
	sightings, err := decode[results.Sightings](old)
	if err != nil {
		return err
	}
	change(*sightings)
	object := sightingsObject(recipe, *sightings)
	object.ResourceVersion = old.ResourceVersion
	return kube.Do(ctx, func(ctx context.Context) error {
		_, err := s.configMaps().Update(ctx, object, metav1.UpdateOptions{})
		return err
	})
}

// sightingsObject has no run's labels, since it belongs to none.
func sightingsObject(recipe string, sightings results.Sightings) *corev1.ConfigMap {
	object := newObject(results.ID{Recipe: recipe}, kindSightings, objectName(recipe, kindSightings), recordKey, encode(sightings))
	delete(object.Labels, plan.LabelRun)
	delete(object.Labels, plan.LabelRunUID)
	return object
}
