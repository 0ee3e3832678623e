package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/lab/driver/background"
	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
)

// admissionCacheLag is how long admission gets to see a quota's status. Nothing shows when it has.
const admissionCacheLag = 250 * time.Millisecond

type objectRequest func(context.Context, dynamic.ResourceInterface) error

// request retries one request about an object. It refuses an object that has a namespace though its kind is
// cluster-scoped, so that a scenario stays inside its own namespace.
func (s *Session) request(ctx context.Context, verb string, object *unstructured.Unstructured, send objectRequest) error {
	mapping, err := s.client.Mapping(ctx, object.GroupVersionKind())
	if err != nil {
		return err
	}
	action := fmt.Sprintf("%s %s %s", verb, object.GetKind(), object.GetName())
	if object.GetNamespace() != "" && mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return fmt.Errorf("%s: the kind is cluster-scoped, and a case touches only its own namespace", action)
	}
	client := s.client.Dynamic.Resource(mapping.Resource).Namespace(object.GetNamespace())
	return s.client.Retry(ctx, action, func(ctx context.Context) error { return send(ctx, client) })
}

func (s *Session) createObject(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var stored *unstructured.Unstructured
	err := s.request(ctx, "creating", object, func(ctx context.Context, client dynamic.ResourceInterface) (err error) {
		stored, err = client.Create(ctx, object, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			// An earlier try may have got through though its response did not.
			stored, err = client.Get(ctx, object.GetName(), metav1.GetOptions{})
		}
		return err
	})
	return stored, err
}

func (s *Session) patchObject(
	ctx context.Context, object *unstructured.Unstructured, patch []byte,
) (*unstructured.Unstructured, error) {
	var stored *unstructured.Unstructured
	err := s.request(ctx, "updating", object, func(ctx context.Context, client dynamic.ResourceInterface) (err error) {
		stored, err = client.Patch(ctx, object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
	return stored, err
}

func (s *Session) deleteObject(ctx context.Context, object *unstructured.Unstructured) error {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	return s.request(ctx, "deleting", object, func(ctx context.Context, client dynamic.ResourceInterface) error {
		return ctrlclient.IgnoreNotFound(client.Delete(ctx, object.GetName(), options))
	})
}

func (s *stepper) Create(ctx context.Context, fields map[string]any) error {
	object := s.track(fields)
	stored, err := s.createObject(ctx, object)
	if err != nil {
		return err
	}
	if s.watchBystander(stored) {
		if err := s.copyBystander(ctx, object); err != nil {
			return err
		}
	}
	return s.awaitInForce(ctx, object)
}

func (s *stepper) Update(ctx context.Context, fields map[string]any) error {
	object := s.track(fields)
	patch, err := json.Marshal(object)
	if err != nil {
		return err
	}
	stored, err := s.patchObject(ctx, object, patch)
	if err != nil {
		return err
	}
	if s.forgetBystander(s.namespace, nameOf(object)) {
		s.watchBystander(stored)
	}
	return s.awaitInForce(ctx, object)
}

// track puts a step's object into the case's namespace, and notes it for the cleanup.
func (s *Session) track(fields scenario.Object) *unstructured.Unstructured {
	object := s.workload.InNamespace(fields)
	s.created[fields.Name()] = object
	return object
}

// awaitInForce waits for an object that does nothing until one of the cluster's controllers has taken it up.
func (s *Session) awaitInForce(ctx context.Context, object *unstructured.Unstructured) error {
	switch object.GetKind() {
	case "ResourceQuota":
		return s.awaitQuota(ctx, object)
	case "HorizontalPodAutoscaler":
		return s.awaitAutoscaler(ctx, object)
	}
	return nil
}

// awaitQuota waits until a ResourceQuota has the status that admission goes by.
func (s *Session) awaitQuota(ctx context.Context, object *unstructured.Unstructured) error {
	err := s.client.Retry(ctx, "waiting for the ResourceQuota "+object.GetName(), func(ctx context.Context) error {
		quota, err := s.client.Typed.CoreV1().ResourceQuotas(s.namespace).Get(ctx, object.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if !equality.Semantic.DeepEqual(quota.Spec.Hard, quota.Status.Hard) || len(quota.Status.Used) == 0 {
			return recorder.ErrTimeout
		}
		return nil
	})
	if err != nil {
		return err
	}
	return background.Sleep(ctx, admissionCacheLag)
}

func (s *stepper) Delete(ctx context.Context, name scenario.ObjectName) error {
	s.forgetBystander(s.namespace, name)
	object := s.created[name]
	if object == nil {
		resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: name.Kind})
		kind, err := s.client.Mapper.KindFor(resource)
		if err != nil {
			return fmt.Errorf("deleting %s: %w", name, err)
		}
		object = s.workload.InNamespace(scenario.Object{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind})
		object.SetName(name.Name)
	}
	return s.deleteObject(ctx, object)
}

func (s *stepper) SetQuota(ctx context.Context, replicas int) error {
	return s.request(ctx, "updating", s.quotaHolder, func(ctx context.Context, client dynamic.ResourceInterface) error {
		holder, err := client.Get(ctx, s.quotaHolder.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := s.workload.SetQuota(holder, s.workload.PodsIn(replicas)); err != nil {
			return err
		}
		_, err = client.Update(ctx, holder, metav1.UpdateOptions{})
		return err
	})
}
