package target

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/text/names"
	"github.com/rollcall/rollcall/internal/text/suggest"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

var (
	gateName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)
	modeName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,29}$`)
)

// CheckGate reports whether name has the form of a feature gate's.
func CheckGate(name string) error {
	if !gateName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a feature gate", name)
	}
	return nil
}

// validate returns the first fault and the path of the key that has it.
// Inherited gaps may name modes that this target has dropped.
func (t *Target) validate(checkSpelling func(string) error, ownGaps bool) (string, error) {
	if err := names.Validate(t.Name); err != nil {
		return "name", err
	}
	for _, gate := range slices.Sorted(maps.Keys(t.FeatureGates)) {
		if err := CheckGate(gate); err != nil {
			return "featureGates." + gate, err
		}
	}
	if t.Controller != nil {
		if key, err := t.Controller.validate(); err != nil {
			return "controller." + key, err
		}
	}
	if key, err := t.validateUpgrade(); err != nil {
		return "upgradeFrom." + key, err
	}
	if key, err := t.Workload.validate(); err != nil {
		return "workload." + key, err
	}
	for i, image := range t.Images {
		if key, err := image.validate(); err != nil {
			return fmt.Sprintf("images.%d.%s", i, key), err
		}
	}
	if t.Client != nil {
		if key, err := t.Client.validate(&t.Workload); err != nil {
			return "client." + key, err
		}
	}
	if key, err := t.validateModes(); err != nil {
		return "modes." + key, err
	}
	if t.Queue != nil {
		if key, err := t.Queue.validate(); err != nil {
			return "queue." + key, err
		}
	}
	for i, feature := range t.Features {
		if err := suggest.Check("feature", feature, scenario.Features()); err != nil {
			return fmt.Sprintf("features.%d", i), err
		}
	}
	if t.Deadline != nil && (t.Deadline.Seconds() < 1 || t.Deadline.Hours() > 24) {
		return "deadline", errors.New("deadline must be between 1s and 24h")
	}
	if t.Quiet != nil && t.Quiet.Seconds() < 1 {
		return "quiet", errors.New("quiet must be at least 1s")
	}
	for i, gap := range t.KnownGaps {
		if key, err := gap.validate(t.ModeNames(), checkSpelling); err != nil && ownGaps {
			return fmt.Sprintf("knownGaps.%d.%s", i, key), err
		}
	}
	for i, gap := range t.MoreKnownGaps {
		if key, err := gap.validate(t.ModeNames(), checkSpelling); err != nil {
			return fmt.Sprintf("moreKnownGaps.%d.%s", i, key), err
		}
	}
	return "", nil
}

func (t *Target) validateModes() (string, error) {
	if len(t.Modes) == 0 {
		return "", fmt.Errorf("modes is required: list some of %s", suggest.Join(scenario.StandardModes()))
	}
	for _, name := range t.ModeNames() {
		if key, err := t.validatePromises(name); err != nil {
			return string(name) + "." + key, err
		}
		like := t.Modes[name].Like
		switch {
		case !modeName.MatchString(string(name)):
			return string(name), errors.New("a mode's name is a few lower-case letters, digits and dashes")
		case like != "":
			if err := suggest.Check("mode", like, scenario.StandardModes()); err != nil {
				return string(name) + ".like", err
			}
		case !slices.Contains(scenario.StandardModes(), name):
			return string(name), fmt.Errorf("%w. A mode of your own needs `like`", suggest.Unknown("mode", name, scenario.StandardModes()))
		}
	}
	return "", nil
}

func (w *Workload) validate() (string, error) {
	if w.Object == nil {
		return "object", errors.New("workload.object is required: give a sample of the workload, or extend a target that has one")
	}
	if key, err := w.validateImages(); err != nil {
		return key, err
	}
	if key, err := w.validateObject(); err != nil {
		return key, err
	}
	if w.Replicas.Min < 0 || !w.Replicas.Has(w.Replicas.Min) {
		return "replicas", errors.New("replicas.min is 0 or more, and at most replicas.max")
	}
	for i, object := range w.Objects {
		if err := checkObject(object); err != nil {
			return fmt.Sprintf("objects.%d", i), err
		}
	}
	if w.ClaimName != "" && len(content.IsDNS1123Label(w.ClaimName)) > 0 {
		return "claimName", fmt.Errorf("%q is not a name that a volume can have", w.ClaimName)
	}
	if w.DeletesScaledAwayClaims && w.Paths.WhenScaled != "" {
		return "deletesScaledAwayClaims", errors.New("with paths.whenScaled, that setting says what becomes of the claims")
	}
	if w.Pods.KeepsSurge && w.Paths.MaxSurge == "" {
		return "pods.keepsSurge", errors.New("keepsSurge needs paths.maxSurge, which says how many replicas may stay")
	}
	if key, err := w.Pods.validate(); err != nil {
		return "pods." + key, err
	}
	if w.Paths.Replicas == "" && !w.Pods.PerNode {
		return "paths", errors.New("workload.paths.replicas is required, unless workload.pods.perNode is set")
	}
	if key, err := w.Paths.validate(w.Object); err != nil {
		return key, err
	}
	for i, path := range w.Paths.Templates {
		if slices.Contains(path.Segments(), fieldpath.Every) {
			return fmt.Sprintf("paths.templates.%d", i), errors.New("list the templates one by one, or each would get the first one's content")
		}
	}
	if w.Promote != nil {
		if key, err := w.Promote.validate(); err != nil {
			return "promote." + key, err
		}
	}
	key, err := w.Status.validate(w.Object)
	return "status." + key, err
}

func (q *Queue) validate() (string, error) {
	for i, object := range q.Objects {
		if err := checkObject(object); err != nil {
			return fmt.Sprintf("objects.%d", i), err
		}
	}
	holder := slices.IndexFunc(q.Objects, func(object scenario.Object) bool { return object.Name().Kind == q.Quota.Kind })
	if holder < 0 {
		return "quota.kind", errors.New("quota.kind must be the kind of one of the queue's objects")
	}
	if err := errors.Join(q.Quota.Limit.Validate(), q.Quota.Used.Validate()); err != nil {
		return "quota", err
	}
	return checkPaths(q.Objects[holder], map[string]fieldpath.Path{"quota.limit": q.Quota.Limit})
}

func checkObject(object scenario.Object) error {
	if name := object.Name(); name.Kind == "" || name.Name == "" || object.Unstructured().GetAPIVersion() == "" {
		return errors.New("the object needs apiVersion, kind and metadata.name")
	}
	return nil
}

// checkPaths makes sure that each path that is set could be written to the sample.
func checkPaths(sample scenario.Object, paths map[string]fieldpath.Path) (string, error) {
	for _, key := range slices.Sorted(maps.Keys(paths)) {
		if path := paths[key]; path != "" {
			if err := path.Validate(); err != nil {
				return key, err
			}
			if err := path.Set(sample.Unstructured().Object, nil); err != nil {
				return key, err
			}
		}
	}
	return "", nil
}
