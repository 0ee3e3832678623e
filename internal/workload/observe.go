package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/workload/app"
)

var trailingNumber = regexp.MustCompile(`(?:^|-)(\d+)$`)

// Owns reports whether a pod of the case's namespace belongs to the workload.
func (w *Workload) Owns(pod *corev1.Pod) bool { return w.selector.Matches(labels.Set(pod.Labels)) }

// ReadPod reads what can be told of a pod without its workload. origin is the timeline's start by the cluster's clock.
func ReadPod(pod *corev1.Pod, origin time.Time) timeline.Pod {
	p := timeline.Pod{
		Name: pod.Name, UID: string(pod.UID), Version: version(pod), Replica: pod.Name,
		Scheduled:       pod.Spec.NodeName != "",
		Deleting:        pod.DeletionTimestamp != nil,
		Finalizers:      pod.Finalizers,
		Terminal:        pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
		ContainersReady: condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue,
		Evicted:         condition(pod, corev1.DisruptionTarget).Reason == evictionReason,
		Disruption:      disruption(pod),
	}
	p.State, p.Message = describe(pod)
	if own, given := pod.Spec.TerminationGracePeriodSeconds, pod.DeletionGracePeriodSeconds; own != nil && given != nil {
		p.Grace, p.DeletionGrace = *own, *given
	}
	if ready := condition(pod, corev1.PodReady); ready.Status == corev1.ConditionTrue {
		p.Ready = true
		p.ReadySince = timeline.Span(ready.LastTransitionTime.Sub(origin))
	}
	for _, gate := range pod.Spec.SchedulingGates {
		p.SchedulingGates = append(p.SchedulingGates, gate.Name)
	}
	for _, gate := range pod.Spec.ReadinessGates {
		if condition(pod, gate.ConditionType).Status != corev1.ConditionTrue {
			p.ReadinessGates = append(p.ReadinessGates, string(gate.ConditionType))
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			p.Claims = append(p.Claims, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return p
}

// SetReplica sets the pod's replica, ordinal and set.
func SetReplica(p *timeline.Pod, labels map[string]string, api target.Pods) error {
	if api.ReplicaLabel != "" {
		p.Replica = labels[api.ReplicaLabel]
	}
	if !api.HasNumbers() {
		return nil
	}
	match := trailingNumber.FindStringSubmatch(p.Replica)
	if match == nil {
		return fmt.Errorf("the pod %s has no ordinal at the end of its replica's name, %q. "+
			"Set workload.pods.unnumbered, replicaLabel or selector in the target", p.Name, p.Replica)
	}
	number, _ := strconv.Atoi(match[1])
	if number < api.FirstOrdinal {
		return fmt.Errorf("the pod %s has the number %d, and the target's workload.pods.firstOrdinal is %d",
			p.Name, number, api.FirstOrdinal)
	}
	p.Ordinal = number - api.FirstOrdinal
	if api.Sets > 1 && api.HasOrdinals() {
		p.Set = strings.TrimSuffix(p.Replica, match[0])
		if p.Set == "" {
			return fmt.Errorf("the name of the pod %s's replica, %q, does not say which set it is in. "+
				"Correct workload.pods.replicaLabel or sets in the target", p.Name, p.Replica)
		}
	}
	return nil
}

// Pod reads one of the workload's pods. origin is the timeline's start by the cluster's clock.
func (w *Workload) Pod(pod *corev1.Pod, origin time.Time) (timeline.Pod, error) {
	api, p := w.Target.Workload.Pods, ReadPod(pod, origin)
	container, r := w.identify(pod)
	p.Revision = r.ID()
	p.Template = pod.Labels[api.RevisionLabel]
	p.GoesLast = w.goesLast.Matches(labels.Set(pod.Labels))
	p.Running = w.running(pod)
	p.OldImage = w.Target.Modes[w.Mode].InPlace && w.runsOldImage(pod, container)
	if stale := w.staleContainer(pod, r); stale != "" && r.stamp != "" {
		p.Revision += " with " + stale
	}
	for _, owner := range pod.OwnerReferences {
		p.Owners = append(p.Owners, timeline.Owner{Kind: owner.Kind, Name: owner.Name, UID: string(owner.UID), IsWorkload: w.is(owner)})
	}
	if pod.DeletionGracePeriodSeconds != nil && w.writesTemplate() {
		// A controller must not get round the grace period by making pods with a shorter one than the template has.
		p.Grace = max(p.Grace, int64(w.stopSeconds()))
	}
	if owner := metav1.GetControllerOf(pod); owner != nil {
		p.Indirect = !w.is(*owner)
		if api.Size > 1 {
			p.Owner = string(owner.UID)
		}
	}
	if api.RevisionLabel != "" && p.Template == "" {
		return p, fmt.Errorf("the pod %s has no label %s. Correct workload.pods.revisionLabel or selector in the target",
			pod.Name, api.RevisionLabel)
	}
	if err := SetReplica(&p, pod.Labels, api); err != nil {
		return p, err
	}
	if w.usesNodePool() {
		p.Node = pod.Spec.NodeName
	}
	if api.PerNode {
		p.Replica = cmp.Or(nodeOf(pod), p.Replica)
	}
	if len(r.Ordinals) == 0 || slices.Contains(r.Ordinals, p.Ordinal) {
		w.readFault(&p, pod, r)
	}
	if p.Fault == "" && app.TurnedUnready(pod) {
		p.Fault, p.Symptom = scenario.TurnedUnready, !p.Ready
	}
	return p, nil
}

// JobPod reads a pod of the case's namespace that is not the workload's. It reports whether a Job has made it.
func (w *Workload) JobPod(pod *corev1.Pod, origin time.Time) (timeline.Pod, bool) {
	if owner := metav1.GetControllerOf(pod); owner == nil || owner.Kind != "Job" {
		return timeline.Pod{}, false
	}
	p := ReadPod(pod, origin)
	_, r := w.identify(pod)
	p.Revision = r.ID()
	if len(r.Ordinals) == 0 {
		w.readFault(&p, pod, r)
	}
	return p, true
}

func (w *Workload) readFault(p *timeline.Pod, pod *corev1.Pod, r revision) {
	symptom := r.Fault.Symptom()
	if equivalent, found := w.equivalentOf(r.Revision); found {
		symptom = equivalent.Symptom
	}
	if r.Fault != "" && !symptom.Spares(pod) {
		p.Fault, p.Symptom, p.SymptomEvent = r.Fault, symptom.ShownBy(pod), symptom.Event
	}
	if p.Symptom && p.Disruption == app.SysctlForbidden {
		// The kubelet's rejection is the fault itself, and no interference.
		p.Disruption, p.Rejected = "", true
	}
}

func (w *Workload) is(owner metav1.OwnerReference) bool {
	return w.HasPart(scenario.ObjectName{Kind: owner.Kind, Name: owner.Name})
}

// writesTemplate reports whether the pods' template, and so their grace period, is Rollcall's own.
func (w *Workload) writesTemplate() bool {
	return !w.ownApplication() && len(w.Target.Workload.Paths.Templates) > 0
}

// running leaves out a pod whose own template asks to be killed at once.
func (w *Workload) running(pod *corev1.Pod) bool {
	grace := pod.Spec.TerminationGracePeriodSeconds
	waived := grace != nil && *grace == 0 && !w.writesTemplate()
	return !waived && slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(status corev1.ContainerStatus) bool { return status.State.Running != nil })
}

// describe returns a word for the pod's state, much as kubectl does, and the cluster's explanation of it.
func describe(pod *corev1.Pod) (state, message string) {
	scheduled := condition(pod, corev1.PodScheduled)
	if scheduled.Status == corev1.ConditionFalse && pod.Status.Phase == corev1.PodPending {
		return scheduled.Reason, scheduled.Message
	}
	for _, status := range pod.Status.InitContainerStatuses {
		state, message := containerState(status)
		if state != "" && state != "Completed" && state != "PodInitializing" {
			return "Init:" + state, message
		}
	}
	for _, status := range pod.Status.ContainerStatuses {
		if state, message := containerState(status); state != "" {
			return state, message
		}
	}
	if pod.Status.Phase == corev1.PodRunning && condition(pod, corev1.PodReady).Status != corev1.ConditionTrue {
		return "NotReady", ""
	}
	return cmp.Or(pod.Status.Reason, string(pod.Status.Phase), string(corev1.PodPending)), pod.Status.Message
}

// containerState says why a container is not running, if it is not.
func containerState(status corev1.ContainerStatus) (state, message string) {
	switch {
	case status.State.Waiting != nil:
		return status.State.Waiting.Reason, status.State.Waiting.Message
	case status.State.Terminated != nil:
		return status.State.Terminated.Reason, status.State.Terminated.Message
	}
	return "", ""
}

const evictionReason = "EvictionByEvictionAPI"

// disruption leaves out evictions through the API, which are one way for a controller to roll.
func disruption(pod *corev1.Pod) string {
	target := condition(pod, corev1.DisruptionTarget)
	if target.Status == corev1.ConditionTrue && target.Reason != evictionReason {
		return target.Reason
	}
	if pod.Status.Phase == corev1.PodFailed {
		return pod.Status.Reason
	}
	return ""
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func version(object metav1.Object) uint64 {
	number, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return number
}
