// Package workload translates between a scenario and one target's API:
// it builds the objects that a case applies, and reads pods and status back.
package workload

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
	"github.com/rollcall/rollcall/internal/workload/podfields"
)

const namespaceVariable = "${NAMESPACE}"

// Options are what depends on the cluster.
type Options struct {
	// Images replace the stock busybox images.
	Images []string
	// StorageClass is set on claims. Without it, the cluster's default applies.
	StorageClass string
	// SharedNodes says that an autoscaler may manage the nodes, so pods ask not to be evicted.
	SharedNodes bool
	// ZonalClass takes the place of StorageClass in a case that has nodes of its own.
	ZonalClass string
	// AnyNode has a workload with a pod on each node use the cluster's own, as a canary does.
	AnyNode bool
}

// Workload is one scenario's workload, in one mode of one target.
type Workload struct {
	Target    *target.Target
	Scenario  *scenario.Scenario
	Mode      scenario.Mode
	Namespace string

	options   Options
	revisions []revision
	// first is the state that the workload is created in, which has the settings that never change.
	first    scenario.State
	selector labels.Selector
	// goesLast selects the pods that an update leaves until last.
	goesLast labels.Selector
	// fields says where an API with no pod template keeps the parts of one.
	fields podfields.Map
}

// New returns the workload of a case that will run in namespace.
func New(t *target.Target, s *scenario.Scenario, mode scenario.Mode, namespace string, options Options) *Workload {
	if len(options.Images) == 0 {
		options.Images = app.Images()
	}
	w := &Workload{Target: t, Scenario: s, Mode: mode, Namespace: namespace, options: options}
	w.selector, w.goesLast = labels.Everything(), labels.Nothing()
	paths := t.Workload.Paths
	w.fields = podfields.NewMap(paths.Pod, paths.Container)
	if paths.Image != "" {
		w.fields[podfields.Image] = paths.Image
	}
	if selector, err := labels.Parse(t.Workload.Pods.Selector); err == nil {
		w.selector = selector
	}
	if last, err := labels.Parse(t.Workload.Pods.Last); err == nil && !last.Empty() {
		w.goesLast = last
	}
	for _, state := range slices.Backward(s.States()) {
		if state.Revision.Name != "" {
			w.first = state
		}
	}
	w.assignImages()
	return w
}

// In returns the same workload in another namespace, of a cluster that lacks Rollcall's storage class.
func (w *Workload) In(namespace string) *Workload {
	options := w.options
	options.ZonalClass = ""
	return New(w.Target, w.Scenario, w.Mode, namespace, options)
}

// Token returns the text in a pod's spec that shows it to be on the revision of state.
func (w *Workload) Token(state scenario.State) string {
	if w.imageOnly() {
		return w.revision(state.Revision.ID()).image
	}
	return w.revision(state.Revision.ID()).stamp
}

// setting is a number that a scenario can set, and where the API keeps it.
type setting struct {
	name                string
	path                fieldpath.Path
	value, defaultValue any
}

func (w *Workload) settings(state scenario.State) []setting {
	paths := w.Target.Workload.Paths
	settings := []setting{
		{"minReadySeconds", paths.MinReadySeconds, int64(state.MinReadySeconds), int64(0)},
		{"startOrdinal", paths.StartOrdinal, int64(state.StartOrdinal), int64(0)},
	}
	if !w.perNode() {
		settings = slices.Insert(settings, 0, setting{"replicas", paths.Replicas, int64(state.Replicas), nil})
	}
	if state.WhenScaled != "" {
		settings = append(settings, setting{"whenScaled", paths.WhenScaled, string(state.WhenScaled), nil})
	}
	if seconds := state.ProgressDeadlineSeconds; seconds > 0 {
		settings = append(settings, setting{"progressDeadlineSeconds", paths.ProgressDeadlineSeconds, int64(seconds), nil})
	}
	if state.MaxSurge != nil && w.Target.Standard(w.Mode).Rolls() {
		settings = append(settings, setting{"maxSurge", paths.MaxSurge, amount(*state.MaxSurge), nil})
	}
	if w.Target.Standard(w.Mode).Rolls() && !state.BareStrategy {
		settings = append(settings,
			setting{"maxUnavailable", paths.MaxUnavailable, amount(state.MaxUnavailable), int64(1)},
			setting{"partition", paths.Partition, int64(state.Partition), int64(0)})
	}
	return settings
}

func amount(value intstr.IntOrString) any {
	if value.Type == intstr.Int {
		return int64(value.IntVal)
	}
	return value.StrVal
}

// Object returns the workload that state asks for.
func (w *Workload) Object(state scenario.State) (*unstructured.Unstructured, error) {
	object, err := w.sample()
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, wanted := range w.settings(state) {
		// An API's own default for the budget may not be 1. Zeros are written only to undo something.
		needed := wanted.name == "maxUnavailable" || w.everSets(wanted.name)
		if wanted.path != "" && (needed || wanted.path.Get(object.Object) != nil) {
			errs = append(errs, wanted.path.Set(object.Object, wanted.value))
		}
	}
	paths, revision := w.Target.Workload.Paths, w.revision(state.Revision.ID())
	for _, path := range []fieldpath.Path{paths.MaxUnavailable, paths.Partition} {
		if state.BareStrategy && path.Get(object.Object) != nil {
			errs = append(errs, path.Set(object.Object, nil))
		}
	}
	mountClaim, err := w.addClaim(object.Object, state)
	errs = append(errs, err, w.writeRevision(object.Object, revision, mountClaim))
	return object, errors.Join(errs...)
}

// everSets reports whether some step gives a setting another value than its default.
func (w *Workload) everSets(name string) bool {
	isSet := func(s setting) bool { return s.name == name && s.value != s.defaultValue }
	return slices.ContainsFunc(w.Scenario.States(), func(state scenario.State) bool {
		return slices.ContainsFunc(w.settings(state), isSet)
	})
}

func (w *Workload) expand(text string) string {
	return strings.ReplaceAll(text, namespaceVariable, w.Namespace)
}

// Patch returns the JSON merge patch that turns one of the workload's objects into another.
func Patch(from, to *unstructured.Unstructured) ([]byte, error) {
	before, err := from.MarshalJSON()
	if err != nil {
		return nil, err
	}
	after, err := to.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(before, after)
}

// sample returns the target's sample in this case's mode and namespace.
func (w *Workload) sample() (*unstructured.Unstructured, error) {
	data, err := json.Marshal(w.Target.Workload.Object)
	if err != nil {
		return nil, err
	}
	if set := w.Target.Modes[w.Mode].Set; set != nil {
		patch, err := json.Marshal(set)
		if err != nil {
			return nil, err
		}
		if data, err = jsonpatch.MergePatch(data, patch); err != nil {
			return nil, err
		}
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(data); err != nil {
		return nil, err
	}
	return w.InNamespace(object.Object), nil
}

// InNamespace returns a copy of one of the target's or the scenario's objects, placed in the case's namespace.
func (w *Workload) InNamespace(object scenario.Object) *unstructured.Unstructured {
	placed := object.Unstructured()
	w.substitute(placed.Object)
	placed.SetNamespace(w.Namespace)
	const class fieldpath.Path = "spec.storageClassName"
	if placed.GetKind() == "PersistentVolumeClaim" && w.storageClass() != "" && class.Get(placed.Object) == nil {
		_ = class.Set(placed.Object, w.storageClass())
	}
	w.supplyKeys(placed)
	return placed
}

func (w *Workload) substitute(value any) any {
	switch value := value.(type) {
	case string:
		return w.expand(value)
	case map[string]any:
		for key := range value {
			value[key] = w.substitute(value[key])
		}
	case []any:
		for i := range value {
			value[i] = w.substitute(value[i])
		}
	}
	return value
}
