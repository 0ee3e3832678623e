package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
	"github.com/rollcall/rollcall/internal/workload/podfields"
)

// Paths say where the sample keeps what scenarios change. A scenario that needs a missing one is unsupported.
type Paths struct {
	Replicas fieldpath.Path `json:"replicas,omitempty"`
	// Templates are the pod templates. Every revision changes them all.
	Templates []fieldpath.Path `json:"templates,omitempty"`
	// Image stands in for Templates in an API that exposes no pod template. With ImageTag, it is the repository alone.
	Image    fieldpath.Path `json:"image,omitempty"`
	ImageTag fieldpath.Path `json:"imageTag,omitempty"`
	// Pod says where such an API keeps fields of a pod's spec, by their names in Kubernetes, and its annotations and labels.
	Pod map[string]fieldpath.Path `json:"pod,omitempty"`
	// Container says where it keeps fields of the application's container.
	Container map[string]fieldpath.Path `json:"container,omitempty"`

	MaxUnavailable  fieldpath.Path `json:"maxUnavailable,omitempty"`
	Partition       fieldpath.Path `json:"partition,omitempty"`
	MinReadySeconds fieldpath.Path `json:"minReadySeconds,omitempty"`
	StartOrdinal    fieldpath.Path `json:"startOrdinal,omitempty"`
	// Claims is the list of volume claim templates.
	Claims fieldpath.Path `json:"claims,omitempty"`
	// Claim stands in for Claims in an API that takes one template, and mounts it by itself.
	Claim    fieldpath.Path `json:"claim,omitempty"`
	MaxSurge fieldpath.Path `json:"maxSurge,omitempty"`
	// WhenScaled is the policy, Retain or Delete, on the claim of a pod that is scaled away.
	WhenScaled fieldpath.Path `json:"whenScaled,omitempty"`
	// ProgressDeadlineSeconds is the time without progress after which the condition Progressing turns False.
	ProgressDeadlineSeconds fieldpath.Path `json:"progressDeadlineSeconds,omitempty"`
}

// validate returns the first fault, and the path of the key that has it from the workload down.
func (p Paths) validate(sample scenario.Object) (string, error) {
	whole := len(p.Templates) > 0
	switch {
	case whole == (p.Image != "" || p.Pod["containers"] != ""):
		return "paths", errors.New("set either workload.paths.templates or, if the API has no pod template, workload.paths.image or workload.paths.pod.containers")
	case whole && len(p.Pod)+len(p.Container) > 0:
		return "paths", errors.New("pod and container are for an API that has no pod template; leave them out, or leave out templates")
	case p.ImageTag != "" && p.Image == "":
		return "paths.imageTag", errors.New("imageTag needs workload.paths.image, where the image's repository goes")
	case p.Claim != "" && p.Claims != "":
		return "paths.claim", errors.New("set either claims, for a list of claim templates, or claim, for a single one")
	}
	for i, path := range p.Templates {
		err := checkTemplate(path, sample)
		if within(p.Replicas, path) {
			err = fmt.Errorf("%s is not a pod template, since it holds %s", path, p.Replicas)
		}
		if err != nil {
			return fmt.Sprintf("paths.templates.%d", i), fmt.Errorf("%w. A template has metadata and spec. For an API that has only some of their "+
				"fields, leave out templates and map each field, as in `pod: {containers: %[2]s.containers, volumes: %[2]s.volumes}`", err, path)
		}
	}
	if key, err := checkPaths(sample, p.byKey()); err != nil {
		return key, err
	}
	return p.validateFields(sample)
}

// byKey returns each path but the templates, by its key from the workload down.
func (p Paths) byKey() map[string]fieldpath.Path {
	all := map[string]fieldpath.Path{
		"paths.replicas": p.Replicas, "paths.image": p.Image, "paths.imageTag": p.ImageTag, "paths.maxUnavailable": p.MaxUnavailable,
		"paths.partition": p.Partition, "paths.minReadySeconds": p.MinReadySeconds, "paths.startOrdinal": p.StartOrdinal,
		"paths.claims": p.Claims, "paths.claim": p.Claim, "paths.maxSurge": p.MaxSurge, "paths.whenScaled": p.WhenScaled,
		"paths.progressDeadlineSeconds": p.ProgressDeadlineSeconds,
	}
	for field, path := range podfields.NewMap(p.Pod, p.Container) {
		all["paths."+string(field)] = path
	}
	return all
}

// within reports whether one path is another, or leads through it.
func within(inner, outer fieldpath.Path) bool {
	rest, found := strings.CutPrefix(string(inner), string(outer))
	return found && outer != "" && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func (p Paths) validateFields(sample scenario.Object) (string, error) {
	fields, all := podfields.NewMap(p.Pod, p.Container), p.byKey()
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		key, path := "paths."+string(field), fields[field]
		if err := cmp.Or(field.Validate(), path.Validate()); err != nil {
			return key, err
		}
		if err := fields.Check(field, sample); err != nil {
			return key, fmt.Errorf("in the sample, %s does not have the form that Kubernetes gives %s: %w", path, field, err)
		}
		for _, other := range slices.Sorted(maps.Keys(all)) {
			if other != key && (within(all[other], path) || within(path, all[other])) {
				return key, fmt.Errorf("%s overlaps workload.%s, which is %s, so one would overwrite the other", path, other, all[other])
			}
		}
	}
	if containers := fields[podfields.Containers]; containers != "" && (containers+"[0].name").Get(sample) == nil {
		return "paths.pod.containers", fmt.Errorf("the sample must name the application's container first in %s, as in [{name: app}]", containers)
	}
	if p.ImageTag != "" && (within(p.ImageTag, p.Image) || within(p.Image, p.ImageTag)) {
		return "paths.imageTag", errors.New("imageTag and image must be two different fields")
	}
	return "", nil
}

// validateImages checks the target's own images against the API that is to take them.
func (w *Workload) validateImages() (string, error) {
	for i, image := range w.BadImages {
		if _, err := name.ParseReference(image); err != nil || app.Pullable(image) {
			return fmt.Sprintf("badImages.%d", i), fmt.Errorf("a bad image is any name and tag at %[1]s, where no node finds a registry, as in %[1]s/postgresql:17.2", app.DeadRegistry)
		}
	}
	for i, image := range w.CrashingImages {
		err := checkImage(image)
		if len(w.Images) == 0 || slices.Contains(w.Images, image) {
			err = errors.New("a crashing image is a broken build of the application, whose sound ones are in workload.images")
		}
		if err != nil {
			return fmt.Sprintf("crashingImages.%d", i), err
		}
	}
	for _, list := range []struct {
		key    string
		images []string
	}{{"images", w.Images}, {"badImages", w.BadImages}, {"crashingImages", w.CrashingImages}} {
		for i, image := range list.images {
			if _, _, tagged := app.SplitTag(image); !tagged && w.Paths.ImageTag != "" {
				return fmt.Sprintf("%s.%d", list.key, i), errors.New("with paths.imageTag, an image needs a tag and cannot have a digest")
			}
		}
	}
	return "", nil
}

func checkTemplate(path fieldpath.Path, sample scenario.Object) error {
	if err := cmp.Or(path.Validate(), path.Set(sample.Unstructured().Object, nil)); err != nil {
		return err
	}
	value := path.Get(sample)
	template, isMapping := value.(map[string]any)
	if value != nil && !isMapping {
		return fmt.Errorf("%s is not a pod template in the sample", path)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(template, &corev1.PodTemplateSpec{}, true); err != nil {
		return fmt.Errorf("%s is not a pod template in the sample: %w", path, err)
	}
	return nil
}
