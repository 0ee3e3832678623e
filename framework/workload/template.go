package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/app"
)

const (
	claimName   = "data"
	sidecarName = "rollcall-sidecar"
	// milliCPUPerPod is what each pod requests, which turns a quota in pods into one in CPU.
	milliCPUPerPod = 5
)

// keepOff asks the common autoscalers not to evict a case's pods, which would spoil the case.
var keepOff = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}

// writeTemplate puts the revision into the sample's pod template at path.
func (w *Workload) writeTemplate(object *unstructured.Unstructured, path target.Path, r revision, mountClaim bool) error {
	template := &corev1.PodTemplateSpec{}
	sample, _ := path.Get(object.Object).(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(sample, template); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if w.fill(&template.Spec, r, mountClaim); w.options.SharedNodes {
		template.Annotations = labels.Merge(keepOff, template.Annotations)
	}
	written, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	for _, edit := range r.edits {
		if err == nil {
			written, err = strategicpatch.StrategicMergeMapPatch(written, edit.Unstructured().Object, template)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return path.Set(object.Object, written)
}

func (w *Workload) ownApplication() bool { return len(w.Target.Workload.Images) > 0 }

// fill makes the pod's first container the application, and puts every container on the given revision.
func (w *Workload) fill(pod *corev1.PodSpec, r revision, mountClaim bool) {
	if len(pod.Containers) == 0 {
		pod.Containers = []corev1.Container{{Name: "app"}}
	}
	if w.first.Sidecar {
		pod.Containers = append(pod.Containers, w.sidecar(r))
	}
	container := &pod.Containers[0]
	container.Image = r.image
	if !w.ownApplication() {
		w.runScript(pod, container)
	} else if r.Fault.PerPod() {
		// Only Rollcall's application misbehaves on request.
		container.Image = w.options.Images[0]
		w.runScript(pod, container)
	}
	if w.Target.Queue != nil {
		requestOnePodsCPU(pod)
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := 0; i < len(containers) && !w.imageOnly(); i++ {
			setVar(&containers[i], app.RevisionVar, r.stamp)
		}
	}
	if mountClaim {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: claimName, MountPath: "/data"})
	}
	w.inject(pod, container, r)
}

// sidecar returns a container that only idles. It has the application's image, since that may be all that tells revisions apart.
func (w *Workload) sidecar(r revision) corev1.Container {
	sidecar := w.idler(sidecarName, app.Deaf)
	if !w.ownApplication() {
		sidecar.Image = r.image
	}
	return sidecar
}

// idler returns a container of Rollcall's own that serves nothing.
func (w *Workload) idler(name string, behavior app.Behavior) corev1.Container {
	container := corev1.Container{
		Name: name, Image: w.options.Images[0], ImagePullPolicy: corev1.PullIfNotPresent,
		Command: []string{"sh", "-c", app.Script}, SecurityContext: restricted(),
	}
	misbehave(&container, behavior, nil)
	return container
}

// stopSeconds returns how long a pod takes to stop. A queued workload that shrinks gets
// a moment, or whether its quota outlasts its pods would be left to a race.
func (w *Workload) stopSeconds() int {
	if w.Target.Queue != nil && w.Scenario.Shrinks() {
		return cmp.Or(w.first.StopSeconds, 2)
	}
	return w.first.StopSeconds
}

// runScript keeps the pod cheap, and within the restricted Pod Security level.
func (w *Workload) runScript(pod *corev1.PodSpec, container *corev1.Container) {
	container.Command, container.Args = []string{"sh", "-c", app.Script}, nil
	container.ImagePullPolicy = corev1.PullIfNotPresent
	container.LivenessProbe, container.ReadinessProbe, container.StartupProbe, container.Lifecycle = nil, nil, nil, nil
	container.Resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: *cpuOf(1)}}
	container.SecurityContext = restricted()
	pod.TerminationGracePeriodSeconds = new(int64(5 + w.stopSeconds()))
	if w.stopSeconds() > 0 {
		setVar(container, app.StopVar, fmt.Sprint(w.stopSeconds()))
	}
	pod.AutomountServiceAccountToken = new(pod.ServiceAccountName != "")
}

func restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		RunAsNonRoot: new(true), RunAsUser: new(int64(65534)), AllowPrivilegeEscalation: new(false),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

func (w *Workload) inject(pod *corev1.PodSpec, container *corev1.Container, r revision) {
	missing, _ := r.Fault.Missing()
	reference := corev1.LocalObjectReference{Name: missing.Name}
	switch r.Fault {
	case scenario.Unschedulable:
		request(container, corev1.ResourceMemory, "1Pi")
	case scenario.Oversized:
		request(container, w.ScarceResource(), "1")
	case scenario.UnmatchedSelector:
		pod.NodeSelector = map[string]string{"rollcall/no-such-node": "true"}
	case scenario.MissingSecret:
		container.EnvFrom = append(container.EnvFrom, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: reference}})
	case scenario.MissingConfigMap:
		container.EnvFrom = append(container.EnvFrom, corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: reference}})
	case scenario.MissingSecretVolume:
		mount(pod, container, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: missing.Name}})
	case scenario.MissingClaim:
		mount(pod, container, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: missing.Name}})
	case scenario.Crashloop:
		// Without a probe, a crashing container is Ready for a moment at each start.
		misbehave(container, app.Crash, r.Ordinals)
		probe(container)
	case scenario.CrashWithoutProbe:
		misbehave(container, app.CrashLate, r.Ordinals)
	case scenario.FailingReadiness:
		misbehave(container, app.Deaf, r.Ordinals)
		probe(container)
	case scenario.FailingInit:
		pod.InitContainers = append(pod.InitContainers, w.idler("rollcall-init", app.Crash))
	}
}

// ScarceResource is what an oversized pod requests. It belongs to this case
// alone, so running out of it starves no other case, whatever the node's size.
func (w *Workload) ScarceResource() corev1.ResourceName {
	return corev1.ResourceName("rollcall/" + w.Namespace)
}

// ScarceAmount is how much of ScarceResource leaves one replica without a place, when there are most.
func (w *Workload) ScarceAmount() int {
	most := 1
	for _, state := range w.Scenario.States() {
		if state.Revision.Fault == scenario.Oversized {
			most = max(most, state.Replicas)
		}
	}
	return w.PodsIn(most - 1)
}

func request(container *corev1.Container, name corev1.ResourceName, amount string) {
	for _, list := range []*corev1.ResourceList{&container.Resources.Requests, &container.Resources.Limits} {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = resource.MustParse(amount)
	}
}

func mount(pod *corev1.PodSpec, container *corev1.Container, source corev1.VolumeSource) {
	const name = "rollcall-fault"
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/" + name})
}

func misbehave(container *corev1.Container, behavior app.Behavior, ordinals []int) {
	setVar(container, app.BehaviorVar, string(behavior))
	if len(ordinals) > 0 {
		setVar(container, app.OrdinalsVar, strings.Trim(fmt.Sprint(ordinals), "[]"))
	}
}

func probe(container *corev1.Container) {
	container.ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(app.Port)}},
		PeriodSeconds: 1,
		// A busy node must not make a sound pod unready.
		TimeoutSeconds: 5, FailureThreshold: 30,
	}
}

func setVar(container *corev1.Container, name, value string) {
	container.Env = slices.DeleteFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name })
	container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: value})
}

func cpuOf(pods int) *resource.Quantity {
	return resource.NewMilliQuantity(int64(pods)*milliCPUPerPod, resource.DecimalSI)
}
