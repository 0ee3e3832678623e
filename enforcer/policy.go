// Package enforcer is a controller that works beside the stock StatefulSet
// controller. It deletes the broken, outdated pod that a rollout is stuck on.
package enforcer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations by which a StatefulSet opts in.
const (
	PolicyAnnotation     = "enforcer.rollcall/policy"
	UnreadyForAnnotation = "enforcer.rollcall/unready-for"
)

// Policy says which outdated pods may be deleted.
type Policy string

// The policies.
const (
	// NeverStarted allows only a Pending pod none of whose containers has ever run.
	NeverStarted Policy = "never-started"
	// Enforced also allows a pod that has started and has stayed unready.
	Enforced Policy = "enforced"
)

// Policies lists the policies.
func Policies() []Policy { return []Policy{NeverStarted, Enforced} }

// settings are one set's annotations.
type settings struct {
	policy     Policy
	unreadyFor time.Duration
}

func settingsOf(set *appsv1.StatefulSet, unreadyFor time.Duration) (settings, error) {
	s := settings{Policy(set.Annotations[PolicyAnnotation]), unreadyFor}
	if !slices.Contains(Policies(), s.policy) {
		return s, fmt.Errorf("%s is %q; it must be %s or %s", PolicyAnnotation, s.policy, NeverStarted, Enforced)
	}
	if text, given := set.Annotations[UnreadyForAnnotation]; given {
		var err error
		if s.unreadyFor, err = time.ParseDuration(text); err != nil || s.unreadyFor <= 0 {
			return s, fmt.Errorf("%s is %q; it must be a duration such as 5m", UnreadyForAnnotation, text)
		}
	}
	return s, nil
}

// decision is what to do about a set: delete one pod, look again later, or neither.
type decision struct {
	pod   *corev1.Pod
	why   string
	again time.Duration
}

// decide is the whole of the enforcer's judgement. It has no client and no clock.
func decide(set *appsv1.StatefulSet, all []corev1.Pod, s settings, now time.Time) decision {
	rolling := set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType
	if !rolling || set.DeletionTimestamp != nil || set.Status.ObservedGeneration != set.Generation || set.Status.UpdateRevision == "" {
		return decision{}
	}
	replicas := replicasOf(set, all)
	// One at a time: the last deletion must have played out, and have helped.
	if slices.ContainsFunc(replicas, func(r replica) bool { return r.DeletionTimestamp != nil }) {
		return decision{}
	}
	ordered := set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	wanted := slices.DeleteFunc(slices.Clone(replicas), func(r replica) bool { return r.index >= replicaCount(set) })
	unproven := slices.ContainsFunc(wanted, func(r replica) bool { return !r.outdated(set) && r.availableIn(set, now) != 0 })
	if unproven || !ordered && len(wanted) < replicaCount(set) {
		return decision{again: soonest(wanted, set, now)}
	}
	if !ordered {
		slices.Reverse(replicas)
	}
	var again time.Duration
	for position, r := range replicas {
		wait := r.availableIn(set, now)
		if ordered && r.index != position && position < replicaCount(set) {
			// The stock controller has a lower pod to create first.
			return decision{}
		}
		if wait == 0 {
			continue
		}
		d := r.judge(set, s, now)
		if wait > 0 {
			d = decision{again: wait}
		}
		// An ordered set is blocked by its lowest unavailable pod. One above it would not be recreated.
		if ordered || d.pod != nil {
			return d
		}
		again = cmp.Or(min(again, d.again), again, d.again)
	}
	return decision{again: again}
}

// replica is a pod of the set, and its ordinal less the start ordinal.
type replica struct {
	*corev1.Pod
	index int
}

func replicaCount(set *appsv1.StatefulSet) int { return int(*cmp.Or(set.Spec.Replicas, new(int32(1)))) }

// replicasOf returns the pods that the set controls, lowest first.
func replicasOf(set *appsv1.StatefulSet, pods []corev1.Pod) (replicas []replica) {
	start := 0
	if set.Spec.Ordinals != nil {
		start = int(set.Spec.Ordinals.Start)
	}
	for i := range pods {
		ordinal, err := strconv.Atoi(strings.TrimPrefix(pods[i].Name, set.Name+"-"))
		if err == nil && ordinal >= start && metav1.IsControlledBy(&pods[i], set) {
			replicas = append(replicas, replica{&pods[i], ordinal - start})
		}
	}
	slices.SortFunc(replicas, func(a, b replica) int { return a.index - b.index })
	return replicas
}

func soonest(replicas []replica, set *appsv1.StatefulSet, now time.Time) (wait time.Duration) {
	for _, r := range replicas {
		if next := r.availableIn(set, now); next > 0 && (wait == 0 || next < wait) {
			wait = next
		}
	}
	return wait
}

func (r replica) revision() string { return r.Labels[appsv1.ControllerRevisionHashLabelKey] }

func (r replica) outdated(set *appsv1.StatefulSet) bool {
	return r.revision() != "" && r.revision() != set.Status.UpdateRevision
}

func (r replica) ready() corev1.PodCondition {
	for _, condition := range r.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition
		}
	}
	return corev1.PodCondition{LastTransitionTime: r.CreationTimestamp}
}

// availableIn is 0 for an available pod, positive while minReadySeconds runs, and negative for an unready one.
func (r replica) availableIn(set *appsv1.StatefulSet, now time.Time) time.Duration {
	if r.ready().Status != corev1.ConditionTrue {
		return -1
	}
	if set.Spec.MinReadySeconds == 0 {
		return 0
	}
	return max(r.ready().LastTransitionTime.Add(time.Duration(set.Spec.MinReadySeconds)*time.Second).Sub(now), 0)
}

// judge decides about one unready pod.
func (r replica) judge(set *appsv1.StatefulSet, s settings, now time.Time) decision {
	if !r.outdated(set) || r.protected(set) {
		return decision{}
	}
	if r.neverStarted() {
		return decision{pod: r.Pod, why: "it is outdated and has never started"}
	}
	if s.policy != Enforced {
		return decision{}
	}
	// The stamp is cut to whole seconds, so the pod may have been unready for a second less than it shows.
	if left := r.ready().LastTransitionTime.Add(s.unreadyFor + time.Second).Sub(now); left > 0 {
		return decision{again: left}
	}
	return decision{pod: r.Pod, why: fmt.Sprintf("it is outdated and has been unready for %s", s.unreadyFor)}
}

// protected reports whether the pod is below the partition, or would come back as it is.
func (r replica) protected(set *appsv1.StatefulSet) bool {
	if update := set.Spec.UpdateStrategy.RollingUpdate; update != nil {
		return update.Partition != nil && r.index < int(*update.Partition)
	}
	// Without rollingUpdate, the stock controller gives the current revision to as many
	// of the lowest ordinals as it counts pods on it. A pod that it has deleted is not counted.
	current := int(set.Status.CurrentReplicas)
	if r.revision() == set.Status.CurrentRevision {
		current--
	}
	return r.index < current && r.revision() == set.Status.CurrentRevision
}

func (r replica) neverStarted() bool {
	hasRun := func(status corev1.ContainerStatus) bool {
		return status.State.Running != nil || status.State.Terminated != nil || status.LastTerminationState.Terminated != nil ||
			status.RestartCount > 0 || status.ContainerID != ""
	}
	return r.Status.Phase == corev1.PodPending &&
		!slices.ContainsFunc(slices.Concat(r.Status.InitContainerStatuses, r.Status.ContainerStatuses), hasRun)
}
