package workload

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

// A workload is one object, or a List of several. Its parts are the objects that the cluster has: the items, or the object itself.

// Name returns the name of the workload's first part.
func (w *Workload) Name() string { return w.PartNames()[0].Name }

// PartNames returns the names of the workload's parts.
func (w *Workload) PartNames() (names []scenario.ObjectName) {
	for _, part := range w.Target.Workload.Object.Items() {
		name := part.Name()
		names = append(names, scenario.ObjectName{Kind: name.Kind, Name: w.expand(name.Name)})
	}
	return names
}

// HasPart reports whether an object of the case's namespace is the workload, or one of its parts.
func (w *Workload) HasPart(name scenario.ObjectName) bool {
	return slices.Contains(w.PartNames(), name)
}

// Parts returns a copy of each part of a workload, in the case's namespace.
func (w *Workload) Parts(whole *unstructured.Unstructured) (parts []*unstructured.Unstructured) {
	for _, item := range scenario.Object(whole.Object).Items() {
		part := item.Unstructured()
		part.SetNamespace(w.Namespace)
		parts = append(parts, part)
	}
	return parts
}

// Join is the reverse of Parts. A List gets the sum of its items' generations, and the latest of their versions.
func (w *Workload) Join(parts []*unstructured.Unstructured) *unstructured.Unstructured {
	if !w.Target.Workload.Object.IsList() {
		return parts[0]
	}
	var items []any
	var generation int64
	var latest uint64
	for _, part := range parts {
		items = append(items, part.Object)
		generation += part.GetGeneration()
		latest = max(latest, version(part))
	}
	list := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "List", "items": items}}
	list.SetGeneration(generation)
	list.SetResourceVersion(strconv.FormatUint(latest, 10))
	return list
}

// count reads a number from the workload. A path into every item of a List gives their sum.
func count(path fieldpath.Path, whole *unstructured.Unstructured) (sum int64) {
	inItem, inEach := strings.CutPrefix(string(path), "items"+fieldpath.Every+".")
	if !inEach {
		return number(path.Get(whole.Object))
	}
	for _, item := range scenario.Object(whole.Object).Items() {
		sum += number(fieldpath.Path(inItem).Get(item))
	}
	return sum
}
