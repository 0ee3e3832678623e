package workload

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/text/suggest"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/podfields"
)

// injection is one way to put a fault into a pod, and what that takes.
type injection struct {
	inject app.Injection
	fields []podfields.Field
	reads  []app.Reference
}

// injections finds out what each injection takes by trying it on an empty pod,
// so that a fault's definition need not say.
var injections = sync.OnceValue(func() map[scenario.Fault][]injection {
	all := map[scenario.Fault][]injection{}
	for _, fault := range scenario.Faults() {
		for _, inject := range fault.Injections() {
			template := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}
			pod := &app.Pod{Spec: &template.Spec, StockImage: app.Images()[0], BadImage: app.BadImage, ScarceResource: "scarce"}
			inject(pod)
			if fault.PerPod() {
				pod.Container().Command = app.Command()
			}
			// A pod template always converts.
			fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
			all[fault] = append(all[fault], injection{
				inject: inject, fields: podfields.Of(fields), reads: app.EnvReferences(pod.Container()),
			})
		}
	}
	return all
})

func breaksImage(fault scenario.Fault) bool {
	return slices.ContainsFunc(injections()[fault], func(i injection) bool {
		return slices.Contains(i.fields, podfields.Image)
	})
}

// exposes reports whether the target's API has the field.
func (w *Workload) exposes(field podfields.Field) bool {
	return len(w.Target.Workload.Paths.Templates) > 0 || w.fields.Path(field) != ""
}

// changes reports whether revisions can differ in the field.
func (w *Workload) changes(field podfields.Field) bool {
	mutableInAPod := slices.Contains([]podfields.Field{podfields.Image, podfields.Annotations, podfields.Labels}, field)
	return w.exposes(field) && (mutableInAPod || !w.Target.Modes[w.Mode].InPlace)
}

// immutable returns those of the fields in which revisions cannot differ.
func (w *Workload) immutable(fields []podfields.Field) []podfields.Field {
	return slices.DeleteFunc(slices.Clone(fields), w.changes)
}

// injectionOf returns the first injection of the fault that the target's API can express.
func (w *Workload) injectionOf(fault scenario.Fault) (injection, bool) {
	for _, injection := range injections()[fault] {
		if len(w.immutable(injection.fields)) == 0 {
			return injection, true
		}
	}
	return injection{}, false
}

// injectionFor is injectionOf, unless the real application gets an equivalent of the revision's fault.
func (w *Workload) injectionFor(r scenario.Revision) (injection, bool) {
	if equivalent, found := w.equivalentOf(r); found {
		return injection{inject: equivalent.Inject, fields: fieldsChangedBy(equivalent.Inject)}, true
	}
	return w.injectionOf(r.Fault)
}

// fieldsOf returns the fields that make a revision what it is.
func (w *Workload) fieldsOf(r revision) []podfields.Field {
	chosen, _ := w.injectionFor(r.Revision)
	fields := slices.Concat([]podfields.Field{podfields.Image}, chosen.fields, podfields.Of(r.Only), w.placementFields())
	if !w.imageOnly() {
		fields = append(fields, podfields.Env)
	}
	return fields
}

// lacksFields says why the target's API cannot express the revision, or returns "".
func (w *Workload) lacksFields(r scenario.Revision) string {
	var what string
	var choices []string
	if fields := w.immutable(podfields.Of(r.Only)); len(fields) > 0 {
		what, choices = "revision "+r.Name, []string{suggest.Join(fields)}
	} else if _, found := w.injectionFor(r); r.Fault != "" && !found {
		what = "fault " + string(r.Fault)
		for _, injection := range injections()[r.Fault] {
			choices = append(choices, suggest.Join(w.immutable(injection.fields)))
		}
	}
	switch {
	case what == "" && w.keepsApplication() && w.playsFault(r) && len(r.Ordinals) > 0:
		return fmt.Sprintf("Only Rollcall's application can limit the fault %s to some pods here, and the others must run the real one.", r.Fault)
	case what == "":
		return ""
	case w.Target.Modes[w.Mode].InPlace:
		return fmt.Sprintf("Only the image, labels and annotations can change here, and the %s needs more.", what)
	}
	return fmt.Sprintf("The target has no path for what the %s changes: %s.",
		what, strings.Join(slices.Compact(choices), "; or "))
}

// supplyKeys adds to an object that cures a fault any key which this target's pods read from it.
// A scenario cannot know of those.
func (w *Workload) supplyKeys(object *unstructured.Unstructured) {
	for fault := range injections() {
		if missing, _ := fault.Missing(); missing != scenario.Object(object.Object).Name() {
			continue
		}
		chosen, _ := w.injectionOf(fault)
		for _, read := range chosen.reads {
			if read.Key != "" {
				// The API server is the one to refuse an object whose data is no mapping.
				_ = unstructured.SetNestedField(object.Object, "", "data", read.Key)
			}
		}
	}
}

// ScarceResource is what an oversized pod requests. It belongs to this case
// alone, so running out of it starves no other case, whatever the node's size.
func (w *Workload) ScarceResource() corev1.ResourceName {
	return corev1.ResourceName("rollcall/" + w.Namespace)
}

// ScarceAmount is how much of ScarceResource leaves one replica unschedulable, at the largest scale.
func (w *Workload) ScarceAmount() int {
	most := 1
	for _, state := range w.Scenario.States() {
		if state.Revision.Fault.FillsNode() {
			most = max(most, state.Replicas)
		}
	}
	return w.PodsIn(most - 1)
}
