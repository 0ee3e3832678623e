package target

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/framework/scenario"
)

// Paths say where the sample keeps what scenarios change. A scenario that needs a missing one is unsupported.
type Paths struct {
	Replicas Path `json:"replicas,omitempty"`
	// Templates are the pod templates. Every revision changes them all.
	Templates []Path `json:"templates,omitempty"`
	// Image stands in for Templates in an API that exposes no pod template.
	Image           Path `json:"image,omitempty"`
	MaxUnavailable  Path `json:"maxUnavailable,omitempty"`
	Partition       Path `json:"partition,omitempty"`
	MinReadySeconds Path `json:"minReadySeconds,omitempty"`
	StartOrdinal    Path `json:"startOrdinal,omitempty"`
	// Claims is the list of volume claim templates.
	Claims   Path `json:"claims,omitempty"`
	MaxSurge Path `json:"maxSurge,omitempty"`
	// WhenScaled is the policy, Retain or Delete, on the claim of a pod that is scaled away.
	WhenScaled Path `json:"whenScaled,omitempty"`
}

// validate returns the first fault, and the path of the key that has it from the workload down.
func (p Paths) validate(sample scenario.Object) (string, error) {
	switch {
	case p.Replicas == "":
		return "paths", errors.New("workload.paths.replicas is required")
	case len(p.Templates) == 0 == (p.Image == ""):
		return "paths", errors.New("set either workload.paths.templates or, if the API has no pod template, workload.paths.image")
	}
	for i, path := range p.Templates {
		if err := checkTemplate(path, sample); err != nil {
			return fmt.Sprintf("paths.templates.%d", i), err
		}
	}
	return checkPaths(sample, map[string]Path{
		"paths.replicas": p.Replicas, "paths.image": p.Image, "paths.maxUnavailable": p.MaxUnavailable, "paths.partition": p.Partition,
		"paths.minReadySeconds": p.MinReadySeconds, "paths.startOrdinal": p.StartOrdinal, "paths.claims": p.Claims,
		"paths.maxSurge": p.MaxSurge, "paths.whenScaled": p.WhenScaled,
	})
}

func checkTemplate(path Path, sample scenario.Object) error {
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
