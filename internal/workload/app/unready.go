package app

import (
	corev1 "k8s.io/api/core/v1"
)

// A running pod is turned unready through an annotation, which the kubelet writes to a file that the pod's probe reads.

const (
	// UnreadyAnnotation makes a pod with FollowAnnotation's probe fail it.
	UnreadyAnnotation = "rollcall.test/unready"
	readinessVolume   = "rollcall-readiness"
)

// FollowAnnotation makes the application Ready only while its pod lacks UnreadyAnnotation.
func (p *Pod) FollowAnnotation() {
	file := corev1.DownwardAPIVolumeFile{
		Path:     "unready",
		FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.annotations['" + UnreadyAnnotation + "']"},
	}
	source := corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{file}}}
	p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: readinessVolume, VolumeSource: source})
	container := p.Container()
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: readinessVolume, MountPath: "/" + readinessVolume})
	container.ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", "! test -s /" + readinessVolume + "/" + file.Path}}},
		PeriodSeconds: 1,
		// A busy node must not make a sound pod unready.
		TimeoutSeconds: 30, FailureThreshold: 2,
	}
}

// TurnedUnready reports whether the pod has been told to fail its probe.
func TurnedUnready(pod *corev1.Pod) bool { return pod.Annotations[UnreadyAnnotation] != "" }
