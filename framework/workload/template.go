package workload

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/app"
)

const (
	claimName = "data"
	// milliCPUPerPod is what each pod requests, which turns a quota in pods into one in CPU.
	milliCPUPerPod = 5
)

// revision is a scenario's template, and the image that it has on this target.
type revision struct {
	scenario.Revision
	image string
}

// imageOnly reports whether revisions can differ in nothing but their image.
func (w *Workload) imageOnly() bool {
	return w.Target.Workload.Paths.Image != "" || w.Target.Modes[w.Mode].InPlace
}

func (w *Workload) soundImages() []string {
	if own := w.Target.Workload.Images; len(own) > 0 {
		return own
	}
	return w.options.Images
}

func (w *Workload) assignImages() {
	sound, bad := 0, 0
	for _, r := range w.Scenario.Revisions() {
		var image string
		if r.Fault == scenario.BadImage {
			image = app.BadImage + strings.Repeat("-again", bad)
			bad++
		} else {
			image = w.soundImages()[sound%len(w.soundImages())]
			sound++
		}
		w.revisions = append(w.revisions, revision{r, image})
	}
}

func (w *Workload) revision(id string) revision {
	if i := slices.IndexFunc(w.revisions, func(r revision) bool { return r.ID() == id }); i >= 0 {
		return w.revisions[i]
	}
	return revision{}
}

func editTemplate(object *unstructured.Unstructured, path target.Path, edit func(*corev1.PodSpec)) error {
	template := &corev1.PodTemplateSpec{}
	sample, _ := path.Get(object.Object).(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(sample, template); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	edit(&template.Spec)
	edited, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	if err != nil {
		return err
	}
	return path.Set(object.Object, edited)
}

// fill makes the pod's first container the application, at the given revision.
func (w *Workload) fill(pod *corev1.PodSpec, r revision, mountClaim bool) {
	if len(pod.Containers) == 0 {
		pod.Containers = []corev1.Container{{Name: "app"}}
	}
	container := &pod.Containers[0]
	container.Image = r.image
	if ownApplication := len(w.Target.Workload.Images) > 0; !ownApplication {
		runScript(pod, container)
	} else if r.Fault.PerPod() {
		// Only Rollcall's application misbehaves on request.
		container.Image = w.options.Images[0]
		runScript(pod, container)
	}
	if w.Target.Queue != nil {
		requestOnePodsCPU(pod)
	}
	if !w.imageOnly() {
		setVar(container, app.RevisionVar, r.ID())
	}
	if mountClaim {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: claimName, MountPath: "/data"})
	}
	w.inject(pod, container, r)
}

// runScript keeps the pod cheap, and within the restricted Pod Security level.
func runScript(pod *corev1.PodSpec, container *corev1.Container) {
	container.Command, container.Args = []string{"sh", "-c", app.Script}, nil
	container.ImagePullPolicy = corev1.PullIfNotPresent
	container.LivenessProbe, container.ReadinessProbe, container.StartupProbe, container.Lifecycle = nil, nil, nil, nil
	container.Resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: *cpuOf(1)}}
	container.SecurityContext = restricted()
	pod.TerminationGracePeriodSeconds = new(int64(5))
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
		init := corev1.Container{
			Name: "rollcall-init", Image: w.options.Images[0], ImagePullPolicy: corev1.PullIfNotPresent,
			Command: []string{"sh", "-c", app.Script}, SecurityContext: restricted(),
		}
		misbehave(&init, app.Crash, nil)
		pod.InitContainers = append(pod.InitContainers, init)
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
