package probe

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps":
		return rolloutHealth(object)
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

// rolloutHealth judges how far a workload's pods have come. A StatefulSet's partition and OnDelete keep old pods on purpose.
func rolloutHealth(object *unstructured.Unstructured) state {
	count := func(field string) int64 {
		n, _, _ := unstructured.NestedInt64(object.Object, "status", field) // Kubernetes leaves out a 0
		return n
	}
	wanted, isSet, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	if !isSet {
		wanted = 1
	}
	ready, updated, old := count("readyReplicas"), wanted, int64(0)
	switch object.GetKind() {
	case "Deployment":
		ready, updated, old = count("availableReplicas"), count("updatedReplicas"), count("replicas")-count("updatedReplicas")
	case "DaemonSet":
		wanted, ready, updated = count("desiredNumberScheduled"), count("numberReady"), count("updatedNumberScheduled")
	}
	switch strategy, _, _ := unstructured.NestedString(object.Object, "spec", "updateStrategy", "type"); {
	case count("observedGeneration") < object.GetGeneration():
		return unhealthy(notObserved)
	case wanted == 0:
		return unhealthy("0 of 0 pods are ready, so nothing runs")
	case ready < wanted:
		return unhealthy("%d of %d pods are ready", ready, wanted)
	case updated < wanted && strategy != "OnDelete":
		return unhealthy("%d of %d pods are up to date", updated, wanted)
	case old > 0: // the available pods may all be old ones, kept because their replacements crash
		return unhealthy("its rollout is unfinished: %d of %d pods are old", old, count("replicas"))
	}
	return healthy("%d of %d pods are ready", ready, wanted)
}
