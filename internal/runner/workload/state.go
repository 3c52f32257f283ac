package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// podState is what a verdict needs to know of a pod.
type podState struct {
	name, node string
	// host is what the pod calls itself.
	host  string
	index int
	// started and ended concern the check's container. ended also holds if it never will start.
	started, ended bool
	gone           bool
	// busy holds while any of its containers runs, a sidecar included.
	busy bool
	// unready is how the node controller marks the pods of a node that has gone silent.
	unready     bool
	oomKilled   bool
	memoryLimit string
	// disruption says how something other than the check ended the pod.
	disruption string
	// failedInit names an init container that failed.
	failedInit string
	// waiting is what the status says of a pod that has not started.
	waiting obstacle
	// gated says that a queue has yet to release the pod to the scheduler.
	gated bool
	// tolerations and nodeSelector are kept only while the pod is unschedulable.
	unschedulable bool
	tolerations   []corev1.Toleration
	nodeSelector  map[string]string
	// rejected says that the node's kubelet or runtime would not run the check, as when it has lost a GPU.
	rejected bool
	// mounted says that some container has run, so that the volumes are there.
	mounted bool
	// pullsAlways says that the pod asks the registry even for an image that its node has.
	pullsAlways bool
	// evicted says that a controller ended the pod, and preempted that this was to give its GPUs to other work.
	evicted, preempted bool
	// halted says that a runner ended it, having been interrupted.
	halted bool
	result *agent.Result
	// logged is the witness's latest record in the log, which outlives a pod that is killed or stuck in the driver.
	logged *witness.Record
}

func stateOf(pod *corev1.Pod) podState {
	state := podState{name: pod.Name, node: pod.Spec.NodeName, host: cmp.Or(pod.Spec.Hostname, pod.Name)}
	for _, container := range pod.Spec.Containers {
		if limit, limited := container.Resources.Limits[corev1.ResourceMemory]; limited && container.Name == Container {
			state.memoryLimit = limit.String()
		}
	}
	state.pullsAlways = slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		return c.ImagePullPolicy == corev1.PullAlways
	})
	state.halted = ptr.Deref(pod.Spec.ActiveDeadlineSeconds, 0) == haltDeadline
	state.index, _ = strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		state.readContainer(status, pod)
	}
	// An agent that ended by itself has the last word, whatever became of its pod afterwards.
	spokeFreely := state.result != nil && (state.result.Own == nil || state.result.Own.Cause != agent.Stopped)
	for _, condition := range pod.Status.Conditions {
		switch {
		case condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse:
			state.waiting = obstacleOf(condition.Reason, condition.Message, pod.Labels[labelGang])
			state.gated, state.unschedulable = condition.Reason == corev1.PodReasonSchedulingGated, condition.Reason == corev1.PodReasonUnschedulable
			state.tolerations, state.nodeSelector = pod.Spec.Tolerations, pod.Spec.NodeSelector
		case condition.Type == corev1.PodReady:
			state.unready = condition.Status != corev1.ConditionTrue && state.started && !state.ended
		case condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue && !spokeFreely:
			state.disruption = "its pod was evicted: " + because(condition.Reason, condition.Message)
			state.evicted, state.preempted = true, condition.Reason == corev1.PodReasonPreemptionByScheduler
		}
	}
	switch {
	case spokeFreely:
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		state.disruption = "the kubelet ended its pod: " + because(pod.Status.Reason, pod.Status.Message)
		state.rejected = !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.ContainerID != "" })
	case pod.DeletionTimestamp != nil && !state.evicted:
		state.disruption = podDeleted
	}
	state.ended = state.ended || pod.Status.Phase == corev1.PodFailed
	state.busy = state.busy && pod.Status.Phase != corev1.PodFailed
	return state
}

const podDeleted = "its pod was deleted"

func (s *podState) readContainer(status corev1.ContainerStatus, pod *corev1.Pod) {
	waiting, ended := status.State.Waiting, status.State.Terminated
	s.busy = s.busy || status.State.Running != nil
	s.mounted = s.mounted || s.busy || ended != nil
	switch {
	case waiting != nil && waiting.Message != "":
		s.waiting = cmp.Or(s.waiting, obstacleOf(waiting.Reason, waiting.Message, pod.Labels[labelGang]))
	case status.Name != Container:
		if ended != nil && ended.ExitCode != 0 && status.Name != kernelReader && pod.Status.Phase == corev1.PodFailed && s.failedInit == "" {
			s.failedInit, s.rejected = status.Name, true
			s.disruption = fmt.Sprintf("init container %s ended with exit code %d (%s)", status.Name, ended.ExitCode, ended.Reason)
		} else if status.State.Running != nil && !status.Ready && status.Name != installer && status.Name != kernelReader {
			s.waiting = obstacle{words: "init container " + status.Name + " is still running"}
		}
	case ended != nil:
		s.started, s.ended = true, true
		s.oomKilled = ended.Reason == "OOMKilled"
		if s.result = agent.DecodeResult(ended.Message); s.result != nil {
			// A sidecar that is killed after the check has ended is no fault.
			s.failedInit, s.disruption, s.rejected = "", "", false
		} else if !s.oomKilled && s.disruption == "" {
			s.disruption = fmt.Sprintf("its container ended with exit code %d and no report: %s", ended.ExitCode, because(ended.Reason, ended.Message))
			s.rejected = ended.Reason == "StartError" || ended.Reason == "ContainerCannotRun"
		}
	case status.State.Running != nil:
		s.started = true
	}
}

func (s podState) vanished() podState {
	if !s.ended {
		s.disruption = cmp.Or(s.disruption, podDeleted)
	}
	s.ended, s.gone, s.busy = true, true, false
	return s
}

// troubled reports whether the pod already rules out a pass.
func (s podState) troubled() bool {
	return s.disruption != "" || s.oomKilled || (s.result != nil && (s.result.First != nil || s.result.Own != nil)) ||
		(s.logged != nil && len(s.logged.Causes)+len(s.logged.Effects) > 0)
}

// record is what the pod's witness saw, or nil. A termination message may have had no room for the tray and the series.
func (s podState) record() *witness.Record {
	if s.result == nil || s.result.Witness == nil {
		return s.logged
	}
	record := *s.result.Witness
	if record.Tray.IsZero() && s.logged != nil {
		record.Observed = s.logged.Observed
		record.Unread = s.result.Witness.Unread
	}
	return &record
}

// source names the pod's log.
func (s podState) source() string { return cmp.Or(s.node, s.name) }

func because(reason, message string) string {
	if message == "" {
		return reason
	}
	return reason + ": " + message
}
