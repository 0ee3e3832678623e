// Package check tries the scenarios on a user's own StatefulSet, and finds the change that would fix what fails.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/enforcer"
	"github.com/rollcall/rollcall/internal/suggest"
	"github.com/rollcall/rollcall/internal/yamlfile"
)

const recreate appsv1.StatefulSetUpdateStrategyType = "Recreate"

// Read returns each StatefulSet in a manifest. It decodes nothing else, so a Secret's values go nowhere.
func Read(name string, r io.Reader) ([]*Subject, error) {
	documents, err := yamlfile.Read(name, r)
	if err == nil {
		documents, err = yamlfile.Objects(documents)
	}
	if err != nil {
		return nil, err
	}
	var subjects []*Subject
	var kinds []string
	for _, document := range documents {
		if kind := document.String("kind"); kind != "StatefulSet" {
			kinds = append(kinds, kind)
			continue
		}
		if version := document.String("apiVersion"); version != "apps/v1" {
			return nil, document.Errorf("apiVersion", "check tries apps/v1 StatefulSets, not %s. For another API, write a target: see rollcall init", version)
		}
		set := &appsv1.StatefulSet{}
		if err := document.Without("status").Decode(set); err != nil {
			return nil, err
		}
		if path, err := validate(set); err != nil {
			return nil, document.Errorf(path, "%w", err)
		}
		subject := newSubject(set)
		subject.errorf = func(format string, args ...any) error { return document.Errorf("metadata.name", format, args...) }
		subjects = append(subjects, subject)
	}
	if len(subjects) == 0 {
		found := cmp.Or(suggest.Join(slices.Compact(slices.Sorted(slices.Values(kinds)))), "no object")
		return nil, &yamlfile.Error{File: name, Line: 1, Cause: fmt.Errorf("there is no StatefulSet here; found %s", found)}
	}
	return subjects, nil
}

// validate finds what the API server would refuse among the fields that a check depends on.
func validate(set *appsv1.StatefulSet) (path string, _ error) {
	spec := &set.Spec
	selector, err := metav1.LabelSelectorAsSelector(spec.Selector)
	switch {
	case set.Name == "":
		return "metadata", errors.New("the StatefulSet has no name")
	case len(spec.Template.Spec.Containers) == 0:
		return "spec.template.spec.containers", errors.New("the pod template has no container")
	case spec.Selector == nil || err != nil || selector.Empty() || !selector.Matches(labels.Set(spec.Template.Labels)):
		return "spec.selector", errors.New("spec.selector must match the labels of the pod template")
	case spec.Replicas != nil && *spec.Replicas < 0:
		return "spec.replicas", errors.New("replicas cannot be negative")
	case spec.MinReadySeconds < 0:
		return "spec.minReadySeconds", errors.New("minReadySeconds cannot be negative")
	}
	for i, container := range spec.Template.Spec.Containers {
		if container.Name == "" || container.Image == "" {
			return fmt.Sprintf("spec.template.spec.containers.%d", i), errors.New("a container needs a name and an image")
		}
	}
	if update := spec.UpdateStrategy.RollingUpdate; update != nil && update.MaxUnavailable != nil {
		if budget, err := intstr.GetScaledValueFromIntOrPercent(update.MaxUnavailable, 100, true); err != nil || budget < 1 {
			return "spec.updateStrategy.rollingUpdate.maxUnavailable", errors.New("maxUnavailable must be a number from 1 up, or a percentage")
		}
	}
	if policy, optsIn := set.Annotations[enforcer.PolicyAnnotation]; optsIn {
		if err := suggest.Check("enforcer policy", enforcer.Policy(policy), enforcer.Policies()); err != nil {
			return "metadata.annotations", err
		}
	}
	spec.PodManagementPolicy = cmp.Or(spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if strategy := &spec.UpdateStrategy; strategy.Type == "" {
		// The API server adds the block only when it also has to choose the type.
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		strategy.RollingUpdate = cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	}
	policies := []appsv1.PodManagementPolicyType{appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement}
	if err := suggest.Check("podManagementPolicy", spec.PodManagementPolicy, policies); err != nil {
		return "spec.podManagementPolicy", err
	}
	strategies := []appsv1.StatefulSetUpdateStrategyType{appsv1.RollingUpdateStatefulSetStrategyType, appsv1.OnDeleteStatefulSetStrategyType, recreate}
	return "spec.updateStrategy.type", suggest.Check("update strategy", spec.UpdateStrategy.Type, strategies)
}
