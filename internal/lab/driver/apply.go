package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/lab/driver/apiclient"
	"github.com/rollcall/rollcall/internal/workload"
)

func (s *stepper) ApplyWorkload(ctx context.Context) error {
	return s.apply(ctx, s.wanted, s.workload.MustAccept(s.index))
}

func (s *stepper) DeleteWorkload(ctx context.Context) error {
	for _, part := range s.workload.Parts(s.applied) {
		if err := s.deleteObject(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

// apply creates or updates the workload. mustAccept says that the target has promised to accept this change.
func (s *Session) apply(ctx context.Context, state scenario.State, mustAccept bool) error {
	object, err := s.workload.Object(state)
	if err != nil {
		return err
	}
	s.driver.janitor.Track(s.workload.Parts(object)...)
	// A pod of the new template may appear before the API's answer does.
	s.setEssentials(s.essentials.SharedWith(s.workload.Essentials(object)))
	giveUp := time.Now().Add(s.recorder.Rules().Deadline.Duration())
	stored, err := s.writeWorkload(ctx, object)
	// A refusal that counts against the controller must last as long as any other failure to act.
	for mustAccept && apiclient.IsRefusal(err) && time.Now().Before(giveUp) {
		stored, err = s.writeWorkload(ctx, object)
	}
	if apiclient.IsRefusal(err) {
		return s.endRefused(mustAccept, fmt.Errorf("the API keeps refusing the change: %w", err))
	}
	if err != nil {
		return err
	}
	if s.applied == nil {
		// A CRD may prune a template's labels, and then the controller never sees them.
		s.setEssentials(s.workload.Essentials(object).SharedWith(s.workload.Essentials(stored)))
	}
	version, _ := strconv.ParseUint(stored.GetResourceVersion(), 10, 64)
	s.applied = object
	s.stored = stored
	s.versionBeforeApply = max(version, 1) - 1
	if dropped := s.workload.Dropped(state, stored); dropped != "" {
		// In Kubernetes' own API, it is the cluster's feature gates that drop a field, and not the controller.
		return s.endRefused(mustAccept && !usesStockAPI(s.workload.Target), errors.New(dropped))
	}
	if err := s.workload.CheckStored(state, stored); err != nil {
		return err
	}
	s.recorder.Add(timeline.Entry{Accepted: &timeline.Accepted{Generation: stored.GetGeneration()}})
	return nil
}

func (s *Session) setEssentials(essentials workload.Essentials) {
	s.essentials = essentials
	s.recorder.SetEssentials(essentials)
}

// writeWorkload writes the workload's objects one after another, as kubectl would.
func (s *Session) writeWorkload(ctx context.Context, whole *unstructured.Unstructured) (_ *unstructured.Unstructured, err error) {
	parts := s.workload.Parts(whole)
	for i, part := range parts {
		if s.applied == nil {
			parts[i], err = s.createObject(ctx, part)
		} else {
			parts[i], err = s.updatePart(ctx, s.workload.Parts(s.applied)[i], part)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.workload.Join(parts), nil
}

// updatePart sends only what has changed, so that what webhooks have added stays.
func (s *Session) updatePart(ctx context.Context, before, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if s.driver.config.OwnsNodes && ignoresManagedFields(s.workload.Target) {
		// The empty entry stops the tracking of fields, which is a fifth of the cost of each status update.
		object.SetManagedFields([]metav1.ManagedFieldsEntry{{}})
	}
	patch, err := workload.Patch(before, object)
	if err != nil {
		return nil, err
	}
	return s.patchObject(ctx, object, patch)
}

// endRefused ends a case whose change the API would not take.
func (s *Session) endRefused(blameController bool, cause error) error {
	if !blameController {
		return abort.Unsupported("%w", cause)
	}
	s.recorder.Add(timeline.Entry{Refusal: &timeline.Refusal{Reason: abort.Reason(cause)}})
	return errDecided
}

// usesStockAPI reports whether the target's workload is one that kube-controller-manager serves.
func usesStockAPI(t *target.Target) bool {
	isCustom := func(part scenario.Object) bool { return part.Unstructured().GroupVersionKind().Group != "apps" }
	return !slices.ContainsFunc(t.Workload.Object.Items(), isCustom)
}

// ignoresManagedFields reports whether the target's controllers are all known not to read them.
func ignoresManagedFields(t *target.Target) bool {
	return usesStockAPI(t) && (t.Controller == nil || t.Controller.Builtin != "")
}
