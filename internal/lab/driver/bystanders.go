package driver

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/workload"
)

// A bystander is an object that a step has created beside the workload. Nothing but the controller under test works
// in the case's namespace, so if a bystander is damaged, that controller did it, whether or not there is a tap.

// bystanderKinds never go or change by themselves. Pods and claims may be adopted, and have rules of their own.
var bystanderKinds = []string{
	"ConfigMap", "Secret", "Service", "ServiceAccount", "PodDisruptionBudget", "ResourceQuota", "NetworkPolicy",
	"Deployment", "StatefulSet", "DaemonSet",
}

func nameOf(object *unstructured.Unstructured) scenario.ObjectName {
	return scenario.Object(object.Object).Name()
}

// watchBystander takes in an object that a step has created, as the API stored it. It reports whether that is one.
func (s *Session) watchBystander(stored *unstructured.Unstructured) bool {
	name := nameOf(stored)
	if !slices.Contains(bystanderKinds, name.Kind) || len(stored.GetOwnerReferences()) > 0 || s.workload.HasPart(name) {
		return false
	}
	s.bystanders = append(s.bystanders, stored)
	return true
}

// forgetBystander reports whether the object was one.
func (s *Session) forgetBystander(namespace string, name scenario.ObjectName) bool {
	before := len(s.bystanders)
	s.bystanders = slices.DeleteFunc(s.bystanders, func(b *unstructured.Unstructured) bool {
		return b.GetNamespace() == namespace && nameOf(b) == name
	})
	return len(s.bystanders) < before
}

// copyBystander creates the same object in a second namespace, if the scenario is about collateral damage.
// That catches a controller which forgets to limit a list or a deletion to its workload's namespace.
func (s *Session) copyBystander(ctx context.Context, object *unstructured.Unstructured) error {
	if !slices.Contains(s.workload.Scenario.Invariants, scenario.NoCollateralDamage) {
		return nil
	}
	if err := s.createSecondNamespace(ctx); err != nil {
		return err
	}
	object = object.DeepCopy()
	object.SetNamespace(s.second.Namespace)
	s.second.Objects = append(s.second.Objects, object)
	stored, err := s.createObject(ctx, object)
	if err == nil {
		s.watchBystander(stored)
	}
	return err
}

// checkBystanders reads each bystander back, and records those that have been damaged.
func (s *Session) checkBystanders(ctx context.Context) error {
	for _, original := range slices.Clone(s.bystanders) {
		var damage *timeline.Damage
		err := s.request(ctx, "reading", original, func(ctx context.Context, client dynamic.ResourceInterface) error {
			current, err := client.Get(ctx, original.GetName(), metav1.GetOptions{})
			switch {
			case apierrors.IsNotFound(err):
				damage = &timeline.Damage{Object: nameOf(original)}
			case err != nil:
				return err
			default:
				damage = damageTo(original, current)
			}
			return nil
		})
		if apierrors.IsForbidden(err) {
			// Rather than fail a case that is about something else, say what is not being checked.
			s.forgetBystander(original.GetNamespace(), nameOf(original))
			const format = "Rollcall has no permission to get the %s, so it cannot check that controllers leave that alone."
			s.driver.sayOnce(fmt.Sprintf(format, nameOf(original)))
			continue
		}
		if err != nil {
			return fmt.Errorf("checking that the controller has left other objects alone: %w", err)
		}
		if damage != nil {
			s.forgetBystander(original.GetNamespace(), damage.Object)
			damage.Elsewhere = original.GetNamespace() != s.namespace
			s.recorder.Add(timeline.Entry{Damage: damage})
		}
	}
	return nil
}

// damageTo returns nil if the object still has all of its content. More may have been added.
func damageTo(original, current *unstructured.Unstructured) *timeline.Damage {
	if current.GetUID() != original.GetUID() || current.GetDeletionTimestamp() != nil {
		return &timeline.Damage{Object: nameOf(original)}
	}
	for _, field := range []string{"spec", "data", "binaryData"} {
		if content, has := original.Object[field]; has && !workload.Includes(current.Object[field], content) {
			return &timeline.Damage{Object: nameOf(original), Field: field}
		}
	}
	return nil
}
