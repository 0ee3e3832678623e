// Package podfields serves an API that has no pod template, only some of a template's fields, each at a path of its own.
// It gathers those into a template that can be edited like any other, and scatters the result back.
package podfields

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/internal/text/suggest"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

// Field is a field of a pod template, spelt as a target's paths spell it:
// pod.volumes, or container.env for the application's container.
type Field string

// The fields that Rollcall asks for by name.
const (
	Containers Field = "pod.containers"
	Image      Field = "container.image"
	Command    Field = "container.command"
	Env        Field = "container.env"

	Annotations    Field = "pod.annotations"
	Labels         Field = "pod.labels"
	Volumes        Field = "pod.volumes"
	VolumeMounts   Field = "container.volumeMounts"
	ReadinessProbe Field = "container.readinessProbe"

	NodeSelector Field = "pod.nodeSelector"
	Tolerations  Field = "pod.tolerations"
	Affinity     Field = "pod.affinity"
	Spread       Field = "pod.topologySpreadConstraints"
)

const (
	ofPod       = "pod."
	ofContainer = "container."
)

var metadataNames = jsonNames[metav1.ObjectMeta]()

// Validate reports whether a target may give the field a path of its own.
func (f Field) Validate() error {
	switch {
	case f == Image:
		return errors.New("the image's path goes in workload.paths.image")
	case f.inContainer():
		names := slices.DeleteFunc(jsonNames[corev1.Container](), func(name string) bool { return name == "name" })
		return suggest.Check("field of a container", f.name(), names)
	case slices.Contains(jsonNames[corev1.Container](), f.name()) && !slices.Contains(jsonNames[corev1.PodSpec](), f.name()):
		return fmt.Errorf("%s is a field of a container, so it goes under workload.paths.container", f.name())
	case f == "pod.resources":
		return errors.New("Rollcall sets the resources of the application's container, so their path goes under workload.paths.container")
	}
	return suggest.Check("field of a pod", f.name(), append(jsonNames[corev1.PodSpec](), "annotations", "labels"))
}

func (f Field) inContainer() bool { return strings.HasPrefix(string(f), ofContainer) }

func (f Field) name() string {
	_, name, _ := strings.Cut(string(f), ".")
	return name
}

func jsonNames[T any]() (names []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

// holders returns the mappings of a template that may have the field, and its name there. The application's container comes first.
func (f Field) holders(template map[string]any) (holders []map[string]any, name string) {
	name, values := f.name(), []any{template["spec"]}
	if f.inContainer() {
		values, _ = fieldpath.Path("spec.containers").Get(template).([]any)
	} else if slices.Contains(metadataNames, name) {
		values = []any{template["metadata"]}
	}
	for _, value := range values {
		if holder, is := value.(map[string]any); is {
			holders = append(holders, holder)
		}
	}
	return holders, name
}

// In reports whether the template sets the field. Any container will do, since admission may have put its own first.
func (f Field) In(template map[string]any) bool {
	holders, name := f.holders(template)
	return slices.ContainsFunc(holders, func(holder map[string]any) bool { return !empty(holder[name]) })
}

func empty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil || value == ""
}

// Of lists the fields that a template, or part of one, sets. A container with no name stands for the application's.
func Of(template map[string]any) (fields []Field) {
	add := func(prefix string, value any) {
		holder, _ := value.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(holder)) {
			if !empty(holder[name]) {
				fields = append(fields, Field(prefix+name))
			}
		}
	}
	add(ofPod, template["metadata"])
	add(ofPod, template["spec"])
	containers, _ := fieldpath.Path("spec.containers").Get(template).([]any)
	if len(containers) == 1 && empty(fieldpath.Path("spec.containers[0].name").Get(template)) {
		fields = slices.DeleteFunc(fields, func(f Field) bool { return f == Containers })
		add(ofContainer, containers[0])
	}
	return fields
}

// Map says where an API keeps each field that it has.
type Map map[Field]fieldpath.Path

// NewMap joins the paths of a pod's fields and of its application's.
func NewMap(pod, container map[string]fieldpath.Path) Map {
	m := Map{}
	for name, path := range pod {
		m[Field(ofPod+name)] = path
	}
	for name, path := range container {
		m[Field(ofContainer+name)] = path
	}
	return m
}

// Path returns where the API keeps the field, alone or in the list of containers. It is empty if the API lacks it.
func (m Map) Path(f Field) fieldpath.Path {
	if m[f] == "" && f.inContainer() {
		return m[Containers]
	}
	return m[f]
}

// fields lists the container's fields before the pod's, which may hold that container.
func (m Map) fields() []Field { return slices.Sorted(maps.Keys(m)) }

// Gather returns a pod template with a copy of what the object has in each field.
func (m Map) Gather(object map[string]any) map[string]any {
	spec := map[string]any{"containers": []any{map[string]any{"name": "app"}}}
	template := map[string]any{"metadata": map[string]any{}, "spec": spec}
	for _, field := range slices.Backward(m.fields()) {
		if holders, name := field.holders(template); len(holders) > 0 && m[field].Get(object) != nil {
			holders[0][name] = runtime.DeepCopyJSONValue(m[field].Get(object))
		}
	}
	return template
}

// Scatter moves each field that the API has out of the template, and into the object.
func (m Map) Scatter(template, object map[string]any) error {
	for _, field := range m.fields() {
		var value any
		if holders, name := field.holders(template); len(holders) > 0 && !empty(holders[0][name]) {
			value = holders[0][name]
			delete(holders[0], name)
		}
		if value == nil && empty(m[field].Get(object)) {
			continue
		}
		if err := m[field].Set(object, value); err != nil {
			return err
		}
	}
	return nil
}

// Check reports whether what the object has in one field is of the type that Kubernetes gives that field.
func (m Map) Check(f Field, object map[string]any) error {
	template := Map{f: m[f]}.Gather(object)
	return runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(template, &corev1.PodTemplateSpec{}, true)
}
