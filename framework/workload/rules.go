package workload

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/suggest"
)

const defaultQuiet = 5 * time.Second

// promises holds the invariants that each standard mode promises.
var promises = map[scenario.Mode][]scenario.Invariant{
	scenario.Ordered:  {scenario.Budget, scenario.Order, scenario.Partition, scenario.Storage, scenario.NoChurn},
	scenario.Parallel: {scenario.Budget, scenario.Partition, scenario.Storage, scenario.NoChurn},
	scenario.Recreate: {scenario.Storage, scenario.NoOverlap, scenario.NoChurn},
	scenario.OnDelete: {scenario.Budget, scenario.Storage, scenario.NoChurn},
}

func (w *Workload) groupSize() int { return max(w.Target.Workload.Pods.Size, 1) }

// Rules returns what the case is held to.
func (w *Workload) Rules(deadline, patience time.Duration) timeline.Rules {
	standard, api := w.Target.Standard(w.Mode), w.Target.Workload
	rules := timeline.Rules{
		Deadline: timeline.Span(deadline), Patience: timeline.Span(patience), Quiet: timeline.Span(defaultQuiet),
		Ordinals: !api.Pods.Unnumbered, GroupSize: w.groupSize(),
		InPlace: w.Target.Modes[w.Mode].InPlace, Manual: standard == scenario.OnDelete,
		ReportsGeneration: api.Status.ObservedGeneration != "",
	}
	if w.Target.Quiet != nil {
		rules.Quiet = timeline.Span(w.Target.Quiet.Duration)
	}
	for _, invariant := range scenario.Invariants() {
		promised := slices.Contains(promises[standard], invariant) || invariant == scenario.Quota && w.Target.Queue != nil
		if promised && (rules.Ordinals || !needsOrdinals(invariant)) || slices.Contains(w.Scenario.Invariants, invariant) {
			rules.Invariants = append(rules.Invariants, invariant)
		}
	}
	return rules
}

func needsOrdinals(invariant scenario.Invariant) bool {
	return invariant == scenario.Order || invariant == scenario.Partition
}

// Spec returns state in the judge's terms.
func Spec(state scenario.State) *timeline.Spec {
	return &timeline.Spec{
		Revision: state.Revision.ID(), Replicas: state.Replicas, MaxUnavailable: state.Budget(),
		Partition: state.Partition, MinReadySeconds: state.MinReadySeconds, StartOrdinal: state.StartOrdinal,
	}
}

// Unsupported says what the target lacks that the scenario needs, or returns "".
func (w *Workload) Unsupported() string {
	s, api := w.Scenario, w.Target.Workload
	_, hasMode := w.Target.Modes[w.Mode]
	readsStatus := slices.Contains(s.Invariants, scenario.Status) || s.HasStep(func(step scenario.Step) bool { return step.Expect == scenario.StatusDone })
	switch {
	case s.NeedsQueue() && w.Target.Queue == nil:
		return "The scenario needs a queue, and the target has none."
	case !hasMode:
		return fmt.Sprintf("The target has none of the scenario's modes (%s).", suggest.Join(s.Modes))
	case readsStatus && len(api.Status.Done) == 0:
		return "The target does not say how its status calls a rollout complete."
	case readsStatus && api.Status.ObservedGeneration == "":
		return "The target's status has no observedGeneration, so one that is only late cannot be told from one that is false."
	case api.Pods.Unnumbered && slices.ContainsFunc(s.Invariants, needsOrdinals):
		return "The scenario needs ordinals, and the target's pods have none."
	}
	for _, state := range s.States() {
		if lack := w.lacks(state); lack != "" {
			return lack
		}
	}
	images := map[string]bool{}
	for _, r := range w.revisions {
		if w.imageOnly() && images[r.image] {
			return fmt.Sprintf("Revisions differ only by image here, and the scenario needs more than the %d sound images on hand.", len(w.soundImages()))
		}
		images[r.image] = true
	}
	return ""
}

func (w *Workload) lacks(state scenario.State) string {
	api, fault := w.Target.Workload, state.Revision.Fault
	for _, setting := range w.settings(state) {
		if setting.path == "" && setting.value != setting.preset {
			return fmt.Sprintf("The target's API has no %s.", setting.name)
		}
	}
	switch {
	case state.Partition > 0 && !w.Target.Standard(w.Mode).Rolls():
		return fmt.Sprintf("The mode %s has no partition.", w.Mode)
	case state.Storage && api.Paths.Claims == "":
		return "The target's API has no claim templates."
	case api.Pods.Unnumbered && (len(state.Revision.Ordinals) > 0 || state.Partition > 0):
		return "The scenario needs ordinals, and the target's pods have none."
	case api.Pods.ReplicaLabel != "" && len(state.Revision.Ordinals) > 0:
		return "The scenario limits a fault to some ordinals, and the target's pods are not named by theirs."
	case w.imageOnly() && fault != "" && fault != scenario.BadImage:
		return fmt.Sprintf("Only the image can change here, and the fault %s needs more.", fault)
	}
	return ""
}
