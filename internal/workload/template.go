package workload

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/podfields"
)

const (
	sidecarName = "rollcall-sidecar"
	// milliCPUPerPod is what each pod requests, which turns a quota in pods into one in CPU.
	milliCPUPerPod = 5
)

// noEviction asks the common autoscalers not to evict a case's pods, which would invalidate the case.
var noEviction = map[string]string{
	"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
	"karpenter.sh/do-not-disrupt":                    "true",
}

// writeRevision puts the revision into the sample: into each pod template, or into the fields that the API has of one.
func (w *Workload) writeRevision(object map[string]any, r revision, mountClaim bool) error {
	paths := w.Target.Workload.Paths
	for _, path := range paths.Templates {
		sample, _ := path.Get(object).(map[string]any)
		template, err := w.template(sample, r, mountClaim)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := path.Set(object, template); err != nil {
			return err
		}
	}
	if len(paths.Templates) > 0 {
		return nil
	}
	// An operator that builds the template mounts the claim where it wants it.
	template, err := w.template(w.fields.Gather(object), r, false)
	if err == nil {
		err = w.fields.Scatter(template, object)
	}
	if err != nil || paths.ImageTag == "" {
		return err
	}
	repository, tag, _ := app.SplitTag(w.imageOf(r))
	return errors.Join(paths.Image.Set(object, repository), paths.ImageTag.Set(object, tag))
}

// template returns the sample's pod template, on the revision.
func (w *Workload) template(sample map[string]any, r revision, mountClaim bool) (map[string]any, error) {
	template := &corev1.PodTemplateSpec{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(sample, template); err != nil {
		return nil, err
	}
	w.fill(&template.Spec, r, mountClaim)
	if w.options.SharedNodes {
		template.Annotations = labels.Merge(noEviction, template.Annotations)
	}
	written, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	if err != nil {
		return nil, err
	}
	for _, edit := range r.edits {
		written, err = strategicpatch.StrategicMergeMapPatch(written, withAliases(edit), template)
		if err != nil {
			return nil, err
		}
	}
	return written, nil
}

// withAliases returns a copy of an edit that sets both names of the service account, if it sets either.
// The API server fills in each from the other, so a rollback that removed only one would change nothing.
func withAliases(edit scenario.Object) map[string]any {
	fields := edit.Unstructured().Object
	spec, _ := fields["spec"].(map[string]any)
	if account := cmp.Or(spec["serviceAccountName"], spec["serviceAccount"]); account != nil {
		spec["serviceAccountName"], spec["serviceAccount"] = account, account
	}
	return fields
}

func (w *Workload) ownApplication() bool { return len(w.Target.Workload.Images) > 0 }

// runsScript reports whether sound revisions run Rollcall's application.
func (w *Workload) runsScript() bool { return !w.ownApplication() && w.exposes(podfields.Command) }

// imageOf returns the image of the revision's application.
// Only Rollcall's can fail on request, so for such a fault it replaces the target's own.
func (w *Workload) imageOf(r revision) string {
	if w.ownApplication() && w.playsFault(r.Revision) {
		return w.options.Images[0]
	}
	return r.image
}

// fill makes the pod's first container the application, and puts every container on the given revision.
func (w *Workload) fill(pod *corev1.PodSpec, r revision, mountClaim bool) {
	if len(pod.Containers) == 0 {
		pod.Containers = []corev1.Container{{Name: "app"}}
	}
	if w.first.Sidecar {
		pod.Containers = append(pod.Containers, w.sidecar(r))
	}
	container := &pod.Containers[0]
	container.Image = w.imageOf(r)
	if w.runsScript() || w.playsFault(r.Revision) {
		w.runScript(pod, container)
	}
	if w.Target.Queue != nil {
		requestOnePodsCPU(pod)
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := 0; i < len(containers) && !w.imageOnly(); i++ {
			app.SetVar(&containers[i], app.RevisionVar, r.stamp)
		}
	}
	w.addPlacement(pod)
	if w.first.ReadinessProbe {
		(&app.Pod{Spec: pod}).FollowAnnotation()
	}
	if mountClaim {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: w.claimName(), MountPath: "/data"})
	}
	if injection, _ := w.injectionFor(r.Revision); injection.inject != nil {
		// The application knows its ordinal only by the number in its pod's name.
		var numbers []int
		for _, ordinal := range r.Ordinals {
			numbers = append(numbers, ordinal+w.Target.Workload.Pods.FirstOrdinal)
		}
		injection.inject(&app.Pod{
			Spec: pod, Ordinals: numbers,
			StockImage: w.options.Images[0], BadImage: r.image, ScarceResource: w.ScarceResource(),
		})
	}
}

// sidecar returns a container that only idles.
// It has the application's image, since that may be all that tells revisions apart.
func (w *Workload) sidecar(r revision) corev1.Container {
	sidecar := app.IdleContainer(sidecarName, w.options.Images[0], app.NeverListens)
	if !w.ownApplication() {
		sidecar.Image = r.image
	}
	return sidecar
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
	container.Command, container.Args = app.Command(), nil
	container.ImagePullPolicy = corev1.PullIfNotPresent
	container.LivenessProbe, container.ReadinessProbe, container.StartupProbe, container.Lifecycle = nil, nil, nil, nil
	container.Resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: *cpuOf(1)}}
	container.SecurityContext = app.Restricted()
	pod.TerminationGracePeriodSeconds = new(int64(5 + w.stopSeconds()))
	if w.stopSeconds() > 0 {
		app.SetVar(container, app.StopVar, fmt.Sprint(w.stopSeconds()))
	}
	pod.AutomountServiceAccountToken = new(pod.ServiceAccountName != "")
}

func cpuOf(pods int) *resource.Quantity {
	return resource.NewMilliQuantity(int64(pods)*milliCPUPerPod, resource.DecimalSI)
}
