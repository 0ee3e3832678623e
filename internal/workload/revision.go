package workload

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/podfields"
)

// revision is a scenario's template, and the image that it has on this target.
type revision struct {
	scenario.Revision
	image string
	// stamp is the value of app.RevisionVar in its containers, and edits are merged into the template afterwards.
	// A revision that changes only chosen fields has the stamp of the one that it is made from.
	stamp string
	edits []scenario.Object
}

// imageOnly reports whether revisions are told apart by their image,
// because they cannot be given a variable that names them.
func (w *Workload) imageOnly() bool { return !w.changes(podfields.Env) }

func (w *Workload) soundImages() []string {
	if own := w.Target.Workload.Images; len(own) > 0 {
		return own
	}
	return w.options.Images
}

// badImage returns the image for a scenario's nth revision that cannot be pulled.
func (w *Workload) badImage(n int) string {
	if own := w.Target.Workload.BadImages; len(own) > 0 {
		return own[n%len(own)]
	}
	return app.BadImage + strings.Repeat("-again", n)
}

func (w *Workload) assignImages() {
	sound, bad, crashing := 0, 0, 0
	for _, wanted := range w.Scenario.Revisions() {
		r, base := revision{Revision: wanted, stamp: wanted.ID()}, w.revision(wanted.Base)
		switch {
		case r.Only != nil:
			r.image, r.stamp = base.image, base.stamp
			r.edits = append(slices.Clone(base.edits), r.Only)
		case r.SameImage:
			r.image = otherName(base.image)
		case breaksImage(r.Fault):
			r.image = w.badImage(bad)
			bad++
		case w.crashesByImage(wanted):
			images := w.Target.Workload.CrashingImages
			r.image = images[crashing%len(images)]
			crashing++
		default:
			r.image = w.soundImages()[sound%len(w.soundImages())]
			sound++
		}
		w.revisions = append(w.revisions, r)
	}
}

// otherName spells an image of Docker Hub in full or in short, whichever it is not. Any other image has just one name.
func otherName(image string) string {
	if full := app.FullImageName(image); full != image {
		return full
	}
	return strings.TrimPrefix(strings.TrimPrefix(image, "docker.io/"), "library/")
}

func (w *Workload) revision(id string) revision {
	if i := slices.IndexFunc(w.revisions, func(r revision) bool { return r.ID() == id }); i >= 0 {
		return w.revisions[i]
	}
	return revision{}
}

// identify finds the application's container, which an injected sidecar may have displaced, and its revision.
func (w *Workload) identify(pod *corev1.Pod) (*corev1.Container, revision) {
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		if r, known := w.revisionOf(container); known {
			return container, w.derivedRevision(pod, r)
		}
	}
	first := &pod.Spec.Containers[0]
	return first, revision{Revision: scenario.Revision{Name: first.Image}}
}

// revisionOf reads one container. An image's own spelling counts first, since two revisions may name one image.
func (w *Workload) revisionOf(container *corev1.Container) (revision, bool) {
	stamp := app.Var(container, app.RevisionVar)
	i := slices.IndexFunc(w.revisions, func(r revision) bool {
		return stamp == r.stamp || w.imageOnly() && container.Image == r.image
	})
	if i < 0 && w.imageOnly() {
		i = slices.IndexFunc(w.revisions, func(r revision) bool { return sameImage(container.Image, r.image) })
	}
	if i < 0 {
		return revision{}, false
	}
	return w.revisions[i], true
}

// derivedRevision returns the last revision made from r whose chosen fields the pod has, or else r.
func (w *Workload) derivedRevision(pod *corev1.Pod, r revision) revision {
	for _, candidate := range slices.Backward(w.revisions) {
		if candidate.Only == nil || candidate.stamp != r.stamp {
			continue
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
		if err == nil && Includes(fields, map[string]any(candidate.Only)) {
			return candidate
		}
	}
	return r
}

// Includes reports whether a value includes all of another.
// The items of a list may be anywhere in it, since admission adds its own.
func Includes(value, wanted any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, _ := value.(map[string]any)
		for key, field := range wanted {
			if !Includes(fields[key], field) {
				return false
			}
		}
		return true
	case []any:
		items, _ := value.([]any)
		return !slices.ContainsFunc(wanted, func(item any) bool {
			return !slices.ContainsFunc(items, func(candidate any) bool { return Includes(candidate, item) })
		})
	}
	return value == wanted
}

// isRevisioned reports whether a revision sets this container, besides the application's.
func (w *Workload) isRevisioned(container *corev1.Container) bool {
	return container.Name == sidecarName || app.Var(container, app.RevisionVar) != ""
}

// staleContainer names a container of the template that is not on the application's revision, or returns "".
func (w *Workload) staleContainer(pod *corev1.Pod, r revision) string {
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, container := range containers {
		if own, _ := w.revisionOf(&container); w.isRevisioned(&container) && own.stamp != r.stamp {
			return container.Name + " on " + own.stamp
		}
	}
	if w.first.Sidecar && !slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Name == sidecarName }) {
		return "no " + sidecarName
	}
	return ""
}

func sameImage(a, b string) bool { return a == b || app.FullImageName(a) == app.FullImageName(b) }

// runsOldImage reports whether a container has yet to follow a change of its image.
func (w *Workload) runsOldImage(pod *corev1.Pod, application *corev1.Container) bool {
	for _, container := range pod.Spec.Containers {
		if container.Name != application.Name && !w.isRevisioned(&container) {
			continue
		}
		for _, status := range pod.Status.ContainerStatuses {
			if status.Name == container.Name && !sameImage(status.Image, container.Image) {
				return true
			}
		}
	}
	return false
}
