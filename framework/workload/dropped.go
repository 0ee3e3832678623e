package workload

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
)

// Dropped says which value the API failed to keep, or returns "". A server
// drops a field whose gate is off, and prunes one that a CRD lacks, without a word.
func (w *Workload) Dropped(state scenario.State, stored *unstructured.Unstructured) string {
	paths := w.Target.Workload.Paths
	for _, setting := range w.settings(state) {
		got := setting.path.Get(stored.Object)
		if setting.path == "" || got == nil && (setting.value == setting.preset || setting.value == int64(0)) {
			continue
		}
		if fmt.Sprint(got) != fmt.Sprint(setting.value) {
			return dropped(string(setting.path), setting.value, got)
		}
	}
	if state.Storage && paths.Claims.Get(stored.Object) == nil {
		return dropped(string(paths.Claims), "a claim template", nil)
	}
	if image := w.revision(state.Revision.ID()).image; paths.Image != "" && paths.Image.Get(stored.Object) != image {
		return dropped(string(paths.Image), image, paths.Image.Get(stored.Object))
	}
	for _, path := range paths.Templates {
		if path.Get(stored.Object) == nil {
			return dropped(string(path), "a pod template", nil)
		}
	}
	// What the scenario sets takes the place of what the mode does.
	mode := w.Target.Modes[w.Mode].Set.Unstructured().Object
	for _, path := range []target.Path{paths.MaxUnavailable, paths.MaxSurge, paths.Partition, paths.WhenScaled} {
		overridden := slices.ContainsFunc(w.settings(state), func(s setting) bool { return s.path == path }) || state.BareStrategy && path != paths.MaxSurge
		if overridden && path.Get(mode) != nil {
			_ = path.Set(mode, nil)
		}
	}
	return missingFrom(stored.Object, mode, "")
}

func missingFrom(stored, wanted map[string]any, prefix string) string {
	var faults []string
	for key, value := range wanted {
		switch value := value.(type) {
		case map[string]any:
			inner, _ := stored[key].(map[string]any)
			faults = append(faults, missingFrom(inner, value, prefix+key+"."))
		case string, int64, bool:
			// An API may leave out a zero that it has kept.
			isZero := value == "" || value == int64(0) || value == false
			if stored[key] != value && (stored[key] != nil || !isZero) {
				faults = append(faults, dropped(prefix+key, value, stored[key]))
			}
		}
	}
	slices.Sort(faults)
	return cmp.Or(faults...)
}

func dropped(path string, wrote, got any) string {
	if got == nil {
		return fmt.Sprintf("The API dropped %s, which was set to %v.", path, wrote)
	}
	return fmt.Sprintf("The API changed %s from %v to %v.", path, wrote, got)
}
