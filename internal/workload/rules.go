package workload

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

// DefaultDeadline is the controller's time for each expectation, unless the run or the target sets another.
const DefaultDeadline = 30 * time.Second

const (
	defaultQuiet = 5 * time.Second
	// upstreamWhenScaled is where a StatefulSet, and most APIs that copy it, keep the policy on claims.
	upstreamWhenScaled fieldpath.Path = "spec.persistentVolumeClaimRetentionPolicy.whenScaled"
)

// groupSize returns how many pods each of a scenario's replicas stands for.
func (w *Workload) groupSize() int {
	pods := w.Target.Workload.Pods
	return max(pods.Size, 1) * max(pods.Sets, 1)
}

// Rules returns what the case is held to. A deadline of 0 stands for the target's own, or else DefaultDeadline.
func (w *Workload) Rules(deadline, patience time.Duration) timeline.Rules {
	t, mode, pods := w.Target, w.Target.Modes[w.Mode], w.Target.Workload.Pods
	if t.Deadline != nil {
		deadline = cmp.Or(deadline, t.Deadline.Duration)
	}
	rules := timeline.Rules{
		Deadline:   timeline.Span(cmp.Or(deadline, DefaultDeadline)),
		Patience:   timeline.Span(patience),
		Quiet:      timeline.Span(defaultQuiet),
		Tolerances: timeline.DefaultTolerances(),
		Workload:   w.Name(), SharesReplicas: w.Scenario.HasStep(w.letsAnotherScale),
		Ordinals: pods.HasOrdinals(), GroupSize: max(pods.Size, 1), Sets: pods.Sets, SharedBudget: pods.SharedBudget,
		CountedPartition: pods.CountedPartition, KeepsSurge: pods.KeepsSurge,
		OwnNodes: w.usesNodePool(), PerNode: pods.PerNode,
		InPlace: mode.InPlace, Manual: t.Standard(w.Mode) == scenario.OnDelete,
		ReportsGeneration: t.Workload.Status.ObservedGeneration != "", Evicts: t.Evicts,
		Upgrades: w.Scenario.Upgrades(),
	}
	if t.NeedsRealPods() {
		// A real application may have to fail over before its operator can react to a pod that was deleted by hand.
		rules.Tolerances.RemedyDeadline = rules.Deadline
	}
	if t.Quiet != nil {
		rules.Quiet = timeline.Span(t.Quiet.Duration)
	}
	if client := t.Client; client != nil {
		rules.Client = timeline.Client{
			MaxOutage: timeline.Span(client.MaxOutage.Duration), Interval: timeline.Span(client.Pause()), Quorum: max(client.Quorum, 1),
		}
	}
	for _, invariant := range scenario.Invariants() {
		named := slices.Contains(w.Scenario.Invariants, invariant) || slices.Contains(mode.Adds, invariant)
		if named || t.Promises(w.Mode, invariant) {
			rules.Invariants = append(rules.Invariants, invariant)
		}
	}
	return rules
}

// letsAnotherScale reports whether a step writes the workload as a plain object, or sets an autoscaler on it.
func (w *Workload) letsAnotherScale(step scenario.Step) bool {
	return w.HasPart(step.Update.Name()) || fieldpath.Path("spec.scaleTargetRef.name").Get(step.Create) == w.Name()
}

// Spec returns state in the judge's terms, without what only a target can add. Workload.Spec has that too.
func Spec(state scenario.State) *timeline.Spec {
	return &timeline.Spec{
		Revision: state.Revision.ID(), Replicas: state.Replicas, MaxUnavailable: state.Budget(),
		Partition: state.Partition, MinReadySeconds: state.MinReadySeconds, StartOrdinal: state.StartOrdinal,
		Placement: state.Placement, DisruptionBudget: state.DisruptionBudget,
	}
}

// Spec returns state in the judge's terms.
// The surge and the policy on claims are read from the object, since the target's sample may set them.
func (w *Workload) Spec(state scenario.State) (*timeline.Spec, error) {
	object, err := w.Object(state)
	if err != nil {
		return nil, err
	}
	state = state.As(w.Target.Workload.Pods.Identity())
	spec, paths := Spec(state), w.Target.Workload.Paths
	if pods := w.Target.Workload.Pods; pods.SharedBudget {
		// A percentage is of all the replicas that share it.
		state.Replicas *= pods.Sets
		spec.MaxUnavailable = state.Budget()
	}
	spec.DisruptionBudget.MinAvailable = w.PodsIn(spec.DisruptionBudget.MinAvailable)
	spec.DeletesClaims = w.Target.Workload.DeletesScaledAwayClaims ||
		cmp.Or(paths.WhenScaled, upstreamWhenScaled).Get(object.Object) == string(scenario.Delete)
	if value := paths.MaxSurge.Get(object.Object); value != nil {
		surge, err := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(fmt.Sprint(value))), state.Replicas, true)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", paths.MaxSurge, err)
		}
		spec.MaxSurge = &surge
	}
	return spec, nil
}
