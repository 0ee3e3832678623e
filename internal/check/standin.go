package check

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/app"
)

// standIns turns a pod template into one that a throwaway cluster can run. It copies only the
// fields that bear on a rollout, so no literal variable, argument or annotation, any of which may be secret, gets past it.
type standIns struct {
	objects []runtime.Object
	// said lists, for the user, all that was stood in for.
	said []string
}

func (s *standIns) say(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.said, text) {
		s.said = append(s.said, text)
	}
}

func (s *standIns) pod(original *corev1.PodSpec, claimTemplates []corev1.PersistentVolumeClaim) corev1.PodSpec {
	pod := corev1.PodSpec{ServiceAccountName: original.ServiceAccountName}
	if pod.ServiceAccountName == "" {
		pod.ServiceAccountName = original.DeprecatedServiceAccount
	}
	if name := pod.ServiceAccountName; name != "" && name != "default" {
		s.add("ServiceAccount", &corev1.ServiceAccount{}, name)
	}
	for _, volume := range original.Volumes {
		if !slices.ContainsFunc(claimTemplates, func(claim corev1.PersistentVolumeClaim) bool { return claim.Name == volume.Name }) {
			pod.Volumes = append(pod.Volumes, s.volume(volume))
		}
	}
	references := app.VolumeReferences(&pod)
	copyAll := func(containers []corev1.Container) (copies []corev1.Container) {
		for i := range containers {
			copies = append(copies, s.container(&containers[i]))
			references = append(references, app.EnvReferences(&copies[i])...)
		}
		return copies
	}
	pod.InitContainers, pod.Containers = copyAll(original.InitContainers), copyAll(original.Containers)
	s.provide(references)

	for _, constraint := range []struct {
		set  bool
		what string
	}{
		{len(original.NodeSelector) > 0 || original.NodeName != "", "the node labels of its nodeSelector"},
		{original.Affinity != nil, "nodes that meet its affinity"},
		{len(original.TopologySpreadConstraints) > 0, "nodes that meet its topology spread"},
		{original.PriorityClassName != "", "PriorityClass " + original.PriorityClassName},
		{original.RuntimeClassName != nil, "its RuntimeClass"},
		{original.SchedulerName != "" && original.SchedulerName != corev1.DefaultSchedulerName, "its scheduler"},
		{len(original.ReadinessGates)+len(original.SchedulingGates) > 0, "the controllers that lift its gates"},
	} {
		if constraint.set {
			s.say("%s", constraint.what)
		}
	}
	return pod
}

func (s *standIns) container(original *corev1.Container) corev1.Container {
	container := corev1.Container{Name: original.Name, Image: original.Image, RestartPolicy: original.RestartPolicy}
	for _, source := range original.EnvFrom {
		if s.canProvide(app.EnvReferences(&corev1.Container{EnvFrom: []corev1.EnvFromSource{source}})) {
			container.EnvFrom = append(container.EnvFrom, source)
		}
	}
	for _, variable := range original.Env {
		if s.canProvide(app.EnvReferences(&corev1.Container{Env: []corev1.EnvVar{variable}})) {
			container.Env = append(container.Env, corev1.EnvVar{Name: variable.Name, ValueFrom: variable.ValueFrom})
		}
	}
	for _, mount := range original.VolumeMounts {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: mount.Name, MountPath: mount.MountPath})
	}
	if original.ReadinessProbe != nil {
		container.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}}
	}
	return container
}

func (s *standIns) volume(original corev1.Volume) corev1.Volume {
	const claimKind = "PersistentVolumeClaim"
	switch claim := original.PersistentVolumeClaim; {
	case claim != nil && s.canProvide([]app.Reference{{Kind: claimKind, Name: claim.ClaimName}}):
		s.add(claimKind, new(s.claim(corev1.PersistentVolumeClaim{})), claim.ClaimName)
	case !s.canProvide(app.VolumeReferences(&corev1.PodSpec{Volumes: []corev1.Volume{original}})):
		original.VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	}
	return original
}

// canProvide reports whether there is anything to stand in for. An object whose absence is a fault must stay absent, so the pod does without it.
func (s *standIns) canProvide(references []app.Reference) bool {
	for _, reference := range references {
		for _, fault := range scenario.Faults() {
			if missing, _ := fault.Missing(); missing == (scenario.ObjectName{Kind: reference.Kind, Name: reference.Name}) {
				s.say("%s %s", reference.Kind, reference.Name)
				return false
			}
		}
	}
	return len(references) > 0
}

// claim keeps the name, and leaves the storage to the cluster's own class.
func (s *standIns) claim(original corev1.PersistentVolumeClaim) corev1.PersistentVolumeClaim {
	if class := original.Spec.StorageClassName; class != nil && *class != "" {
		s.say("StorageClass %s", *class)
	}
	return corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: original.Name}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
}

// provide makes each Secret and ConfigMap, with the keys that are asked for and empty values.
func (s *standIns) provide(references []app.Reference) {
	data := map[app.Reference]map[string]string{}
	for _, reference := range references {
		object := app.Reference{Kind: reference.Kind, Name: reference.Name}
		if data[object] == nil {
			if data[object] = map[string]string{}; object.Kind == "Secret" {
				s.add(object.Kind, &corev1.Secret{StringData: data[object]}, object.Name)
			} else {
				s.add(object.Kind, &corev1.ConfigMap{Data: data[object]}, object.Name)
			}
		}
		if reference.Key != "" {
			data[object][reference.Key] = ""
		}
	}
}

type object interface {
	runtime.Object
	SetName(string)
}

func (s *standIns) add(kind string, o object, name string) {
	o.SetName(name)
	o.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	s.objects = append(s.objects, o)
	s.say("%s %s", kind, name)
}
