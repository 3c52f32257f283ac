package probe

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

const notObserved = "its controller has not seen its latest change"

// healthOf judges an object by its kind. One of a kind that it does not know need only exist.
func healthOf(object *unstructured.Unstructured) state {
	if object.GetDeletionTimestamp() != nil {
		return unhealthy("it is being deleted")
	}
	switch object.GroupVersionKind().GroupKind().String() {
	case "Namespace":
		return statusIs(object, "phase", "Active")
	case "Deployment.apps":
		return as(object, deploymentHealth)
	case "StatefulSet.apps":
		return as(object, statefulSetHealth)
	case "DaemonSet.apps":
		return as(object, daemonSetHealth)
	case "ClusterPolicy.nvidia.com":
		return statusIs(object, "state", "ready")
	case "NodeWright.nodewright.nvidia.com", "Skyhook.skyhook.nvidia.com":
		if seen, has, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); has && seen < object.GetGeneration() {
			return unhealthy(notObserved)
		}
		return statusIs(object, "status", "complete")
	}
	return healthy("it exists")
}

// healthOfAll needs at least one object, and every one healthy.
func healthOfAll(objects []unstructured.Unstructured, ifNone string) state {
	if len(objects) == 0 {
		return unhealthy("%s", ifNone)
	}
	var all, faults []string
	for i := range objects {
		found := healthOf(&objects[i])
		detail := nameOf(&objects[i]) + ": " + found.detail
		all = append(all, detail)
		if !found.healthy {
			faults = append(faults, detail)
		}
	}
	if len(faults) > 0 {
		return unhealthy("%s", strings.Join(faults, "; "))
	}
	return healthy("%s", strings.Join(all, "; "))
}

func nameOf(object *unstructured.Unstructured) string {
	return strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}

func statusIs(object *unstructured.Unstructured, field, wanted string) state {
	if value, _, _ := unstructured.NestedString(object.Object, "status", field); value != wanted {
		return unhealthy("status.%s is %q, expected %s", field, value, wanted)
	}
	return healthy("%s", wanted)
}

func as[T any](object *unstructured.Unstructured, judge func(*T) state) state {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return unhealthy("it is unreadable: %v", err)
	}
	return judge(typed)
}

// rollout is how far a workload's pods have come.
type rollout struct {
	observed               bool
	wanted, ready, updated int32
}

func (r rollout) health() state {
	switch {
	case !r.observed:
		return unhealthy(notObserved)
	case r.wanted == 0:
		return unhealthy("0 of 0 pods are ready, so nothing runs")
	case r.ready < r.wanted:
		return unhealthy("%d of %d pods are ready", r.ready, r.wanted)
	case r.updated < r.wanted:
		return unhealthy("%d of %d pods are up to date", r.updated, r.wanted)
	}
	return healthy("%d of %d pods are ready", r.ready, r.wanted)
}

func deploymentHealth(d *appsv1.Deployment) state {
	r := rollout{d.Status.ObservedGeneration >= d.Generation, ptr.Deref(d.Spec.Replicas, 1), d.Status.AvailableReplicas, d.Status.UpdatedReplicas}
	found := r.health()
	// The available pods may all be old ones, kept because their replacements crash.
	if old := d.Status.Replicas - d.Status.UpdatedReplicas; found.healthy && old > 0 {
		return unhealthy("its rollout is unfinished: %d of %d pods are old", old, d.Status.Replicas)
	}
	return found
}

func statefulSetHealth(s *appsv1.StatefulSet) state {
	wanted := ptr.Deref(s.Spec.Replicas, 1)
	// A partition keeps old pods on purpose, so updates are not counted.
	return rollout{s.Status.ObservedGeneration >= s.Generation, wanted, s.Status.ReadyReplicas, wanted}.health()
}

func daemonSetHealth(d *appsv1.DaemonSet) state {
	r := rollout{d.Status.ObservedGeneration >= d.Generation, d.Status.DesiredNumberScheduled, d.Status.NumberReady, d.Status.UpdatedNumberScheduled}
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		r.updated = r.wanted // old pods stay on purpose
	}
	return r.health()
}
