package workload

import (
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// obstacle is why a pod has not started.
type obstacle struct {
	// words are Kubernetes' own.
	words string
	// code is set if it is a matter of set-up, and lasting if waiting does not cure it.
	code    cause.Code
	lasting bool
}

// Kubernetes passes on only the words of the kubelet, the runtime and the registry.
var (
	missingObject = regexp.MustCompile(`(secret|configmap|serviceaccount|persistentvolumeclaim) "[^"]+" not found|couldn't find key \S+ in (Secret|ConfigMap)|references non-existent (secret|config) key`)
	pullRefused   = regexp.MustCompile(`(?i): not found|(manifest|name) unknown|no such host|no match for platform|no matching manifest|no image found in|access denied|: denied|: unauthorized|401 Unauthorized|403 Forbidden`)
	// pullBrokeOff overrules pullRefused: a link to a layer expires, and containerd loses a layer to its own collector.
	pullBrokeOff = regexp.MustCompile(`(?i)toomanyrequests|too many requests|i/o timeout|deadline exceeded|failed to (copy|extract|prepare|commit)|content digest`)
)

const pullBackOff = "ImagePullBackOff"

// obstacleOf reads the reason and message of a container, a condition or an event. What bears the gang's name is made just after its Job.
func obstacleOf(reason, message, gang string) obstacle {
	found := obstacle{words: because(reason, message)}
	switch {
	case reason == "InvalidImageName", reason == "ErrImageNeverPull":
		found.code, found.lasting = cause.ImageNotPulled, true
	case reason == "ErrImagePull", reason == pullBackOff:
		found.code, found.lasting = cause.ImageNotPulled, pullRefused.MatchString(message) && !pullBrokeOff.MatchString(message)
	case missingObject.MatchString(message) && !strings.Contains(missingObject.FindString(message), `"`+gang):
		found.code, found.lasting = cause.ObjectMissing, true
	case reason == "CreateContainerConfigError":
		found.code, found.lasting = cause.NotStarted, strings.Contains(message, "runAsNonRoot")
	}
	return found
}

// obstacleIn reads the events, oldest first, of a pod whose status gives no reason.
func obstacleIn(events []corev1.Event, gang string) obstacle {
	var latest, mount obstacle
	mounted := false
	for _, event := range events {
		switch event.Reason {
		case "Scheduled", "FailedScheduling":
			continue
		case "Pulling", "Pulled", "FailedCreatePodSandBox", "FailedPrepareDynamicResources":
			mounted = true // a failed mount's event outlives its cure
		case "FailedMount":
			if found := obstacleOf(event.Reason, event.Message, gang); found.lasting {
				mount = found
			}
		}
		if event.Type == corev1.EventTypeWarning || event.Reason == "Pulling" {
			latest = obstacle{words: because(event.Reason, event.Message)}
		}
	}
	if mount.lasting && !mounted {
		return mount
	}
	return latest
}

// pullsAgain reports a pull that is under way. Until it ends, the pod's status shows the failure of the one before.
func pullsAgain(events []corev1.Event) bool {
	last := map[string]time.Time{}
	for i := range events {
		last[events[i].Reason] = eventTime(&events[i])
	}
	return last["Pulling"].After(last["Failed"])
}
