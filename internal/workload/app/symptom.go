package app

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Symptom is how a pod shows a fault: in its status, or else by an event.
type Symptom struct {
	// Status reports whether the pod's status shows the fault.
	Status func(*corev1.Pod) bool
	// Event is the reason of the event that shows a fault which the status does not.
	Event string

	spared func(*corev1.Pod) bool
}

// ShownBy reports whether the pod's status shows the fault.
func (s Symptom) ShownBy(pod *corev1.Pod) bool { return s.Status != nil && s.Status(pod) }

// Spares reports whether the pod has escaped the fault that its template has.
func (s Symptom) Spares(pod *corev1.Pod) bool { return s.spared != nil && s.spared(pod) }

// Unless returns the symptom of a fault that some pods escape.
func (s Symptom) Unless(spared func(*corev1.Pod) bool) Symptom {
	s.spared = spared
	return s
}

// Waits is the symptom of a container that cannot start, for one of these reasons.
func Waits(reasons ...string) Symptom {
	return Symptom{Status: func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
			return status.State.Waiting != nil && slices.Contains(reasons, status.State.Waiting.Reason)
		})
	}}
}

// FitsNoNode is the symptom of a pod that the scheduler has turned down.
func FitsNoNode() Symptom {
	return Symptom{Status: func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
			return condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable
		})
	}}
}

// Rejected is the symptom of a pod that its kubelet has turned away, for this reason.
func Rejected(reason string) Symptom {
	return Symptom{Status: func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed && pod.Status.Reason == reason }}
}

// Exits is the symptom of a container whose latest exit had this code.
func Exits(code int32) Symptom {
	return Symptom{Status: func(pod *corev1.Pod) bool { return exited(pod.Status.ContainerStatuses, code) }}
}

// InitExits is Exits, for an init container.
func InitExits(code int32) Symptom {
	return Symptom{Status: func(pod *corev1.Pod) bool { return exited(pod.Status.InitContainerStatuses, code) }}
}

func exited(statuses []corev1.ContainerStatus, code int32) bool {
	return slices.ContainsFunc(statuses, func(status corev1.ContainerStatus) bool {
		ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		return ended != nil && ended.ExitCode == code
	})
}
