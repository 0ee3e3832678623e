package driver

import (
	"context"
	"errors"
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
)

const autoscalerName = "rollcall"

// Autoscale pins the autoscaler's least and most replicas to the number, which it then sets without any metric.
func (s *stepper) Autoscale(ctx context.Context) error {
	if err := s.checkScalable(ctx); err != nil {
		return err
	}
	if err := s.writeAutoscaler(ctx); err != nil {
		return err
	}
	if err := s.awaitAutoscaler(ctx, s.autoscaler); err != nil {
		return err
	}
	if err := s.awaitRescale(ctx); err != nil {
		return err
	}
	// A later apply sends only what differs from this, and so leaves the replicas to the autoscaler.
	applied, err := s.workload.Object(s.wanted)
	if err != nil {
		return err
	}
	s.applied = applied
	return s.request(ctx, "reading", applied, func(ctx context.Context, client dynamic.ResourceInterface) error {
		stored, err := client.Get(ctx, applied.GetName(), metav1.GetOptions{})
		if err == nil {
			s.recorder.Add(timeline.Entry{Accepted: &timeline.Accepted{Generation: stored.GetGeneration()}})
		}
		return err
	})
}

// checkScalable refuses a workload with no scale subresource, or with one that stands for another number, such as its shards.
func (s *stepper) checkScalable(ctx context.Context) error {
	if s.autoscaler != nil {
		return nil
	}
	var scale *unstructured.Unstructured
	err := s.request(ctx, "reading the scale of", s.applied, func(ctx context.Context, client dynamic.ResourceInterface) (err error) {
		scale, err = client.Get(ctx, s.applied.GetName(), metav1.GetOptions{}, "scale")
		return ctrlclient.IgnoreNotFound(err)
	})
	switch {
	case err != nil:
		return err
	case scale == nil:
		return abort.Unsupported("an autoscaler needs the subresource scale, and a %s has none", s.applied.GetKind())
	}
	replicas, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas")
	if int(replicas) != s.workload.Scenario.States()[s.index-1].Replicas {
		return abort.Unsupported("the subresource scale of a %s counts something other than its replicas", s.applied.GetKind())
	}
	return nil
}

func (s *stepper) writeAutoscaler(ctx context.Context) error {
	replicas := int32(s.wanted.Replicas)
	if s.autoscaler != nil {
		_, err := s.patchObject(ctx, s.autoscaler, fmt.Appendf(nil, `{"spec":{"minReplicas":%[1]d,"maxReplicas":%[1]d}}`, replicas))
		return err
	}
	workload := autoscalingv2.CrossVersionObjectReference{APIVersion: s.applied.GetAPIVersion(), Kind: s.applied.GetKind(), Name: s.applied.GetName()}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&autoscalingv2.HorizontalPodAutoscaler{
		TypeMeta:   metav1.TypeMeta{APIVersion: autoscalingv2.SchemeGroupVersion.String(), Kind: "HorizontalPodAutoscaler"},
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: autoscalerName},
		Spec:       autoscalingv2.HorizontalPodAutoscalerSpec{ScaleTargetRef: workload, MinReplicas: &replicas, MaxReplicas: replicas},
	})
	if err != nil {
		return err
	}
	s.autoscaler = &unstructured.Unstructured{Object: fields}
	_, err = s.createObject(ctx, s.autoscaler)
	return err
}

// awaitRescale goes by the autoscaler's own status, since a controller may undo its write at once.
func (s *stepper) awaitRescale(ctx context.Context) error {
	autoscalers := s.client.Typed.AutoscalingV2().HorizontalPodAutoscalers(s.namespace)
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, s.client.Patience, true, func(ctx context.Context) (bool, error) {
		autoscaler, err := autoscalers.Get(ctx, autoscalerName, metav1.GetOptions{})
		return err == nil && autoscaler.Status.LastScaleTime != nil && int(autoscaler.Status.DesiredReplicas) == s.wanted.Replicas, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the autoscaler to set %d replicas: %w", s.wanted.Replicas, err)
	}
	return nil
}

// awaitAutoscaler keeps a scenario from passing on a cluster where nothing would scale.
func (s *Session) awaitAutoscaler(ctx context.Context, object *unstructured.Unstructured) error {
	err := s.request(ctx, "waiting for", object, func(ctx context.Context, client dynamic.ResourceInterface) error {
		autoscaler, err := client.Get(ctx, object.GetName(), metav1.GetOptions{})
		if err == nil && !hasReconciled(autoscaler) {
			return recorder.ErrTimeout
		}
		return err
	})
	if errors.Is(err, recorder.ErrTimeout) {
		const format = "the scenario needs the HorizontalPodAutoscaler %s to act, and this cluster runs no autoscaler"
		return abort.Unsupported(format, object.GetName())
	}
	return err
}

// hasReconciled reports whether an autoscaler has conditions, which autoscaling/v1 keeps in an annotation.
func hasReconciled(autoscaler *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(autoscaler.Object, "status", "conditions")
	return len(conditions) > 0 || autoscaler.GetAnnotations()["autoscaling.alpha.kubernetes.io/conditions"] != ""
}
