package node

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollcall/rollcall/internal/workload/app"
)

// backoff is a kubelet's pause before its next try: 10 seconds, doubled each time, up to 5 minutes.
func backoff(failures int) time.Duration {
	return min(10*time.Second<<min(max(failures-1, 0), 5), 5*time.Minute)
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func (s *simulation) terminated(reason string, code int32) corev1.ContainerState {
	return corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{Reason: reason, ExitCode: code, FinishedAt: s.stamp()},
	}
}

func (s *simulation) enter(status *corev1.ContainerStatus, state corev1.ContainerState) {
	if status.State.Terminated != nil {
		status.LastTerminationState = status.State
	}
	status.State, status.Ready, status.Started = state, false, new(state.Running != nil)
	s.memory.entered[status.Name] = s.now
}

// runContainer takes one container one step on. An init container is meant to exit.
func (s *simulation) runContainer(container *corev1.Container, status *corev1.ContainerStatus, exits bool) {
	since, state := s.memory.entered[status.Name], status.State
	behavior := app.BehaviorOf(s.pod.Name, container)
	switch {
	case state.Running != nil && cmp.Or(s.memory.images[status.Name], container.Image) != container.Image:
		s.enter(status, s.terminated("Completed", 0))
	case state.Running != nil:
		s.whileRunning(container, status, behavior, exits)
	case state.Terminated != nil && exits && state.Terminated.ExitCode == 0:
	case state.Terminated != nil && state.Terminated.ExitCode != 0 && status.RestartCount > 0:
		if s.waited(since, 10*stepTime) {
			s.enter(status, waiting("CrashLoopBackOff",
				fmt.Sprintf("back-off %s restarting failed container", backoff(int(status.RestartCount)))))
		}
	case state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff":
		if s.waited(since, backoff(int(status.RestartCount))) {
			s.start(container, status, exits)
		}
	case state.Waiting != nil && state.Waiting.Reason == "ErrImagePull" && !app.Pullable(container.Image):
		if s.waited(since, backoff(1)) {
			s.enter(status, waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", container.Image)))
		}
	case state.Waiting != nil && state.Waiting.Reason == "ImagePullBackOff" && !app.Pullable(container.Image):
		if s.waited(since, backoff(s.memory.pulls)) {
			s.start(container, status, exits)
		}
	case s.waited(since, stepTime):
		s.start(container, status, exits)
	}
}

func (s *simulation) start(container *corev1.Container, status *corev1.ContainerStatus, exits bool) {
	if status.ContainerID == "" {
		status.Image = container.Image
	}
	if !app.Pullable(container.Image) {
		s.memory.pulls++
		s.enter(status, waiting("ErrImagePull", fmt.Sprintf("failed to pull image %q: connection refused", container.Image)))
		return
	}
	if absent := s.absent(app.EnvReferences(container)); absent != "" {
		status.State = waiting("CreateContainerConfigError", absent)
		return
	}
	if status.ContainerID != "" {
		status.RestartCount++
	}
	s.enter(status, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: s.stamp()}})
	status.Image, s.memory.images[status.Name] = app.FullImageName(container.Image), container.Image
	status.ImageID = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(status.Image)))
	status.ContainerID = fmt.Sprintf("simulated://%s-%s-%d", s.pod.UID, status.Name, status.RestartCount)
	status.Ready = container.ReadinessProbe == nil && !exits
}

func (s *simulation) whileRunning(container *corev1.Container, status *corev1.ContainerStatus, behavior app.Behavior, exits bool) {
	since := s.memory.entered[status.Name]
	after, crashes := behavior.Crashes()
	switch {
	case crashes && s.waited(since, max(after, stepTime)):
		s.enter(status, s.terminated("Error", 1))
	case behavior == "" && exits:
		if s.waited(since, stepTime) {
			s.enter(status, s.terminated("Completed", 0))
			status.Ready = true
		}
	case container.ReadinessProbe != nil && app.TurnedUnready(s.pod):
		status.Ready, s.warning = false, warning{"Unhealthy", "Readiness probe failed: "}
	case container.ReadinessProbe == nil, status.Ready, !s.waited(since, stepTime):
	case behavior == "":
		status.Ready = true
	case !crashes:
		s.warning = warning{"Unhealthy", "Readiness probe failed: connection refused"}
	}
}

func (s *simulation) stopContainer(status *corev1.ContainerStatus) {
	switch last := status.LastTerminationState; {
	case status.State.Terminated != nil:
	case status.State.Running != nil && (last.Terminated == nil || last.Terminated.ExitCode == 0):
		s.enter(status, s.terminated("Completed", 0))
	case last.Terminated != nil:
		s.enter(status, last)
	default:
		s.enter(status, s.terminated("ContainerStatusUnknown", 137))
	}
}
