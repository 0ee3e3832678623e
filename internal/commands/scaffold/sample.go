package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/internal/commands/crd"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

const sampleName = "app"

// addSample gives the draft the user's sample, or else the smallest object that the CRD would take.
func (a *api) addSample(d *draft) {
	paths := d.workload.Paths
	object := &unstructured.Unstructured{Object: map[string]any{}}
	object.SetGroupVersionKind(a.kind)
	if a.sample != nil {
		// Of the metadata, only this is the author's. A case gives the object its own namespace.
		given := &unstructured.Unstructured{Object: a.sample}
		object.SetName(cmp.Or(given.GetName(), sampleName))
		object.SetLabels(given.GetLabels())
		annotations := given.GetAnnotations()
		if delete(annotations, corev1.LastAppliedConfigAnnotation); len(annotations) > 0 {
			object.SetAnnotations(annotations)
		}
		object.Object["spec"] = runtime.DeepCopyJSONValue(a.sample["spec"])
		if len(a.others) > 0 {
			d.doubts["workload.object"] = fmt.Sprintf("this leaves out %q; if they are one workload, make the object a List of them all", a.others)
		}
	} else {
		object.SetName(sampleName)
		written := append([]fieldpath.Path{paths.Replicas, paths.Image, paths.ImageTag, paths.MaxUnavailable}, paths.Templates...)
		object.Object["spec"] = least("spec", a.schema.Properties["spec"], written)
		d.doubts["workload.object"] = "made up from what the CRD requires; a real sample is better"
		if selector := a.schema.Properties["spec"].Properties["selector"]; len(paths.Templates) == 1 && selector.Properties["matchLabels"].Type != "" {
			_ = fieldpath.Path("spec.selector").Set(object.Object, map[string]any{"matchLabels": map[string]any{"app": sampleName}})
			label := paths.Templates[0] + ".metadata.labels.app"
			if _, err := crd.At(a.schema, label); err == nil {
				_ = label.Set(object.Object, sampleName)
			}
		}
	}
	if len(paths.Templates) > 0 && (paths.Templates[0]+".spec.containers[0].name").Get(object.Object) == nil {
		d.doubts["workload.paths.templates"] = "if the operator merges this into a template of its own, name its container first in the sample"
	}
	if containers := paths.Pod["containers"]; containers != "" {
		d.doubts["workload.paths.pod.containers"] = "the first of these in the sample must have the name that the operator gives the application's container"
		if (containers + "[0].name").Get(object.Object) == nil {
			_ = containers.Set(object.Object, []any{map[string]any{"name": strings.ToLower(a.kind.Kind)}})
		}
	}
	d.workload.Object = object.Object
}

// least returns a value that has what the schema requires, also on the way to the fields that Rollcall writes.
func least(path fieldpath.Path, s crd.Schema, written []fieldpath.Path) any {
	if choices := crd.Choices(s); len(choices) > 0 {
		return choices[max(slices.Index(choices, "RollingUpdate"), 0)]
	}
	switch s.Type {
	case "string":
		return sampleName
	case "integer", "number":
		return max(int64(*cmp.Or(s.Minimum, new(1.0))), 1)
	case "boolean":
		return false
	case "array":
		return []any{least(path+"[0]", itemsOf(s), written)}
	}
	if s.XIntOrString {
		return int64(1)
	}
	object := map[string]any{}
	for name, property := range s.Properties {
		inner := path + "." + fieldpath.Path(name)
		required := slices.Contains(s.Required, name) && property.Default == nil
		onTheWay := slices.ContainsFunc(written, func(w fieldpath.Path) bool { return strings.HasPrefix(string(w), string(inner)+".") })
		if slices.Contains(written, inner) || !required && !onTheWay {
			continue
		}
		value := least(inner, property, written)
		if fields, isMapping := value.(map[string]any); required || !isMapping || len(fields) > 0 {
			object[name] = value
		}
	}
	return object
}
