package node

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollcall/rollcall/internal/workload/app"
)

const (
	// stepTime is how long starting or stopping a container takes. It is
	// short for speed, and long enough for a hasty controller to be caught.
	stepTime = 100 * time.Millisecond
	// retryTime is how often an absent Secret or ConfigMap is looked for.
	retryTime = 500 * time.Millisecond
	// hostAddress is the node's. It is reserved like those of the pods, and outside their range.
	hostAddress = "248.0.0.1"
)

// memory is what the node knows of a pod that its status does not hold.
type memory struct {
	// entered is when each container entered its state.
	entered map[string]time.Time
	// images is each container's image as the spec spelt it at its last start.
	// A kubelet restarts it if even the spelling changes.
	images map[string]string
	pulls  int
	// bound is when the node first saw the pod.
	bound    time.Time
	stopping time.Time
	warned   warning
	// superseded is a version of the pod that the node has itself replaced.
	superseded string
}

type warning struct{ reason, message string }

// step is what happens to a pod next.
type step struct {
	status  corev1.PodStatus
	memory  memory
	warning warning
	remove  bool
	// again is how long until the following step, or 0 if only a change to the pod can bring one.
	again time.Duration
}

// simulation works out one step.
type simulation struct {
	step
	pod   *corev1.Pod
	lacks func(namespace string, ref app.Reference) bool
	now   time.Time
}

// advance returns the pod's next step. It is pure, so tests can hold it to a real kubelet's traces.
func advance(pod *corev1.Pod, remembered memory, lacks func(string, app.Reference) bool, now time.Time) step {
	s := &simulation{step: step{status: *pod.Status.DeepCopy(), memory: remembered}, pod: pod, lacks: lacks, now: now}
	s.memory.entered, s.memory.images = map[string]time.Time{}, map[string]string{}
	maps.Copy(s.memory.entered, remembered.entered)
	maps.Copy(s.memory.images, remembered.images)
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	switch {
	case app.HasForbiddenSysctl(&pod.Spec):
		s.reject()
		return s.step
	case len(pod.Status.ContainerStatuses) == 0:
		s.admit()
	case ended && pod.DeletionTimestamp != nil && !slices.ContainsFunc(pod.Status.ContainerStatuses, isRunning):
		s.remove = s.mayRemove()
		return s.step
	case ended || pod.DeletionTimestamp != nil:
		s.stop(ended)
	default:
		s.run()
	}
	s.setConditions()
	return s.step
}

// advanceCoalesced is advance with a pod's first two steps in one, since each costs the cluster a write.
func advanceCoalesced(pod *corev1.Pod, remembered memory, lacks func(string, app.Reference) bool, now time.Time) step {
	if len(pod.Status.ContainerStatuses) > 0 || pod.Status.Phase == corev1.PodFailed && app.HasForbiddenSysctl(&pod.Spec) {
		return advance(pod, remembered, lacks, now)
	}
	if remembered.bound.IsZero() {
		remembered.bound = now
	}
	if left := stepTime - now.Sub(remembered.bound); left > 0 {
		return step{status: pod.Status, memory: remembered, again: left}
	}
	first, admitted := advance(pod, remembered, lacks, remembered.bound), *pod
	if first.status.Phase == corev1.PodFailed {
		return first
	}
	admitted.Status = first.status
	return advance(&admitted, first.memory, lacks, now)
}

func isRunning(status corev1.ContainerStatus) bool { return status.State.Running != nil }

// waited reports whether span has passed since, and otherwise asks to be called when it has.
func (s *simulation) waited(since time.Time, span time.Duration) bool {
	left := span - s.now.Sub(since)
	if left > 0 && (s.again == 0 || left < s.again) {
		s.again = left
	}
	return left <= 0
}

// reject ends a pod before it has had any container.
func (s *simulation) reject() {
	if s.pod.Status.Phase == corev1.PodFailed {
		s.remove = s.mayRemove()
		return
	}
	s.warning = warning{app.SysctlForbidden, fmt.Sprintf("forbidden sysctl: %q not allowlisted", app.ForbiddenSysctl)}
	s.status.Phase, s.status.Reason, s.status.Message = corev1.PodFailed, s.warning.reason, "Pod was rejected: "+s.warning.message
}

// mayRemove reports whether the kubelet takes the last step of the removal of a pod that has ended.
// With no grace left, either a finalizer holds the pod, or a webhook refused that step.
func (s *simulation) mayRemove() bool {
	return s.pod.DeletionTimestamp != nil && (*s.pod.DeletionGracePeriodSeconds > 0 || len(s.pod.Finalizers) == 0)
}

func (s *simulation) admit() {
	reason := "ContainerCreating"
	if len(s.pod.Spec.InitContainers) > 0 {
		reason = "PodInitializing"
	}
	statuses := func(containers []corev1.Container) (all []corev1.ContainerStatus) {
		for _, container := range containers {
			status := corev1.ContainerStatus{Name: container.Name, Image: container.Image}
			s.enter(&status, waiting(reason, ""))
			all = append(all, status)
		}
		return all
	}
	s.status.InitContainerStatuses, s.status.ContainerStatuses = statuses(s.pod.Spec.InitContainers), statuses(s.pod.Spec.Containers)
	s.status.StartTime = new(s.stamp())
	s.status.HostIP, s.status.HostIPs = hostAddress, []corev1.HostIP{{IP: hostAddress}}
	s.makeSandbox()
}

// makeSandbox gives the pod its address, which a kubelet does once the volumes are mounted. It returns what keeps them from that.
func (s *simulation) makeSandbox() (absent string) {
	absent = s.absent(app.VolumeReferences(&s.pod.Spec))
	if absent == "" {
		s.status.PodIP = address(s.pod)
		s.status.PodIPs = []corev1.PodIP{{IP: s.status.PodIP}}
	}
	return absent
}

// address is in a reserved range, since a controller on the host may try it and must not reach a real machine. Loopback
// would not do: it leads to the user's own servers, and EndpointSlices refuse it. With 27 bits, pods hardly ever share one.
func address(pod *corev1.Pod) string {
	if pod.Spec.HostNetwork {
		return hostAddress
	}
	sum := sha256.Sum256([]byte(pod.UID))
	return netip.AddrFrom4([4]byte{240 | sum[0]&7, sum[1], sum[2], sum[3]}).String()
}

func (s *simulation) run() {
	if s.status.Phase == corev1.PodPending {
		if absent := s.makeSandbox(); absent != "" {
			s.warning = warning{"FailedMount", "MountVolume.SetUp failed: " + absent}
			return
		}
	}
	for i := range s.pod.Spec.InitContainers {
		container, status := &s.pod.Spec.InitContainers[i], &s.status.InitContainerStatuses[i]
		sidecar := container.RestartPolicy != nil
		s.runContainer(container, status, !sidecar)
		if !status.Ready {
			return
		}
	}
	started := true
	for i := range s.pod.Spec.Containers {
		status := &s.status.ContainerStatuses[i]
		s.runContainer(&s.pod.Spec.Containers[i], status, false)
		started = started && status.ContainerID != ""
	}
	if started {
		s.status.Phase = corev1.PodRunning
	}
}

// absent names the first reference that does not exist, as a kubelet would.
func (s *simulation) absent(references []app.Reference) string {
	for _, ref := range references {
		if s.lacks(s.pod.Namespace, ref) {
			s.waited(s.now, retryTime)
			if ref.Key != "" {
				return fmt.Sprintf("couldn't find key %s in %s %s/%s", ref.Key, ref.Kind, s.pod.Namespace, ref.Name)
			}
			return fmt.Sprintf("%s %q not found", strings.ToLower(ref.Kind), ref.Name)
		}
	}
	return ""
}

// stop ends every container. The pod reaches a terminal phase before it can be removed.
func (s *simulation) stop(keepPhase bool) {
	if s.memory.stopping.IsZero() {
		s.memory.stopping = s.now
	}
	if !s.waited(s.memory.stopping, stepTime+s.stopTime()) {
		return
	}
	phase := corev1.PodSucceeded
	for i := range s.status.InitContainerStatuses {
		s.stopContainer(&s.status.InitContainerStatuses[i])
	}
	for i := range s.status.ContainerStatuses {
		status := &s.status.ContainerStatuses[i]
		if status.State.Waiting == nil || status.State.Waiting.Reason != "PodInitializing" {
			s.stopContainer(status)
		}
		if status.State.Terminated == nil || status.State.Terminated.ExitCode != 0 {
			phase = corev1.PodFailed
		}
	}
	if !keepPhase {
		s.status.Phase = phase
	}
}

// stopTime is how long the slowest running container takes to exit. It is killed when the grace period ends.
func (s *simulation) stopTime() (span time.Duration) {
	for i, status := range s.status.ContainerStatuses {
		if isRunning(status) {
			span = max(span, preStopTime(&s.pod.Spec.Containers[i])+app.StopTime(&s.pod.Spec.Containers[i]))
		}
	}
	if grace := s.pod.DeletionGracePeriodSeconds; grace != nil {
		span = min(span, time.Duration(*grace)*time.Second)
	}
	return span
}

// preStopTime is how long a kubelet sleeps before it tells the container to stop.
func preStopTime(container *corev1.Container) time.Duration {
	hooks := container.Lifecycle
	if hooks == nil || hooks.PreStop == nil || hooks.PreStop.Sleep == nil {
		return 0
	}
	return time.Duration(hooks.PreStop.Sleep.Seconds) * time.Second
}

func (s *simulation) setConditions() {
	unready := func(status corev1.ContainerStatus) bool { return !status.Ready }
	containersReady := s.status.Phase == corev1.PodRunning && !slices.ContainsFunc(s.status.ContainerStatuses, unready)
	ready := containersReady
	for _, gate := range s.pod.Spec.ReadinessGates {
		ready = ready && slices.ContainsFunc(s.status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		})
	}
	ended := s.status.Phase == corev1.PodSucceeded || s.status.Phase == corev1.PodFailed
	initialized := s.status.Phase != corev1.PodPending || !slices.ContainsFunc(s.status.InitContainerStatuses, unready)
	s.setCondition(corev1.PodReadyToStartContainers, s.status.PodIP != "" && !ended)
	s.setCondition(corev1.PodInitialized, initialized)
	s.setCondition(corev1.ContainersReady, containersReady)
	s.setCondition(corev1.PodReady, ready)
}

func (s *simulation) setCondition(kind corev1.PodConditionType, holds bool) {
	wanted := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: s.stamp()}
	if holds {
		wanted.Status = corev1.ConditionTrue
	}
	switch i := slices.IndexFunc(s.status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); {
	case i < 0:
		s.status.Conditions = append(s.status.Conditions, wanted)
	case s.status.Conditions[i].Status != wanted.Status:
		s.status.Conditions[i] = wanted
	}
}

func (s *simulation) stamp() metav1.Time { return metav1.NewTime(s.now.Truncate(time.Second)) }
