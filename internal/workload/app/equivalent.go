package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Equivalent gives a real application a fault that Script would otherwise have to play.
type Equivalent struct {
	// Inject is nil if the fault is in the image: one of the target's own, which crashes.
	Inject  Injection
	Symptom Symptom
	// ForOrdinals says that it is the way to limit the fault to some pods.
	ForOrdinals bool
}

// CrashAtStart keeps the application of some pods from starting, with an init container that crashes only there.
func (p *Pod) CrashAtStart() {
	const script = `case " $ROLLCALL_ORDINALS " in *" ${HOSTNAME##*-} "*) exit 1 ;; esac`
	p.Spec.InitContainers = append(p.Spec.InitContainers, corev1.Container{
		Name: "rollcall-crash", Image: p.StockImage, ImagePullPolicy: corev1.PullIfNotPresent,
		Command: []string{"sh", "-c", script}, SecurityContext: Restricted(),
		Env: []corev1.EnvVar{{Name: OrdinalsVar, Value: strings.Trim(fmt.Sprint(p.Ordinals), "[]")}},
	})
}

// ProbeWrongPort has the readiness probe try a port on which no application listens.
func (p *Pod) ProbeWrongPort() {
	p.Container().ReadinessProbe = &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(1)}}, PeriodSeconds: 1,
	}
}

// Fails is the symptom of a container whose latest exit was an error of any kind.
func Fails() Symptom {
	failed := func(status corev1.ContainerStatus) bool {
		ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		return ended != nil && ended.ExitCode != 0
	}
	return Symptom{Status: func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), failed)
	}}
}
