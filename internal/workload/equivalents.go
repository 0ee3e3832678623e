package workload

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/podfields"
)

// keepsApplication reports whether a client or the controller needs the real application, so that Rollcall's should not stand in for it.
func (w *Workload) keepsApplication() bool { return w.ownApplication() && w.Target.NeedsRealPods() }

// equivalentOf returns the first way to give the real application a revision's fault that the target's API can express.
func (w *Workload) equivalentOf(r scenario.Revision) (app.Equivalent, bool) {
	if !w.keepsApplication() {
		return app.Equivalent{}, false
	}
	for _, equivalent := range r.Fault.Equivalents() {
		hasImage := equivalent.Inject != nil || len(w.Target.Workload.CrashingImages) > 0
		if hasImage && equivalent.ForOrdinals == (len(r.Ordinals) > 0) && len(w.immutable(fieldsChangedBy(equivalent.Inject))) == 0 {
			return equivalent, true
		}
	}
	return app.Equivalent{}, false
}

// crashesByImage reports whether a revision's fault is that it has one of the target's crashing images.
func (w *Workload) crashesByImage(r scenario.Revision) bool {
	equivalent, found := w.equivalentOf(r)
	return found && equivalent.Inject == nil
}

// playsFault reports whether Rollcall's application has to run, in order to show the revision's fault.
func (w *Workload) playsFault(r scenario.Revision) bool {
	_, hasEquivalent := w.equivalentOf(r)
	return r.Fault.PerPod() && !hasEquivalent
}

func fieldsChangedBy(inject app.Injection) []podfields.Field {
	if inject == nil {
		return nil
	}
	template := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}
	inject(&app.Pod{Spec: &template.Spec, StockImage: app.Images()[0]})
	// A pod template always converts.
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	return podfields.Of(fields)
}
