package target

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/suggest"
)

var (
	everyMode = []scenario.Invariant{scenario.Storage, scenario.NoChurn, scenario.NoForceDelete, scenario.Surge}
	byMode    = map[scenario.Mode][]scenario.Invariant{
		scenario.Ordered:  {scenario.Budget, scenario.ReadyBudget, scenario.Partition, scenario.Order, scenario.OrderedReady},
		scenario.Parallel: {scenario.Budget, scenario.ReadyBudget, scenario.Partition},
		scenario.Recreate: {scenario.NoOverlap},
		scenario.OnDelete: {scenario.Budget},
	}
	everyQueue = []scenario.Invariant{scenario.Quota, scenario.QuotaHeld}
)

// Promises reports whether one of the target's modes promises the invariant.
func (t *Target) Promises(mode scenario.Mode, invariant scenario.Invariant) bool {
	own := t.Modes[mode]
	if slices.Contains(own.Drops, invariant) || t.Workload.Pods.Unnumbered && invariant.NeedsOrdinals() {
		return false
	}
	return slices.Contains(slices.Concat(everyMode, byMode[t.Standard(mode)], own.Adds), invariant) ||
		t.Queue != nil && slices.Contains(everyQueue, invariant)
}

func (t *Target) validatePromises(name scenario.Mode) (string, error) {
	mode := t.Modes[name]
	for i, feature := range mode.Lacks {
		if err := suggest.Check("feature", feature, scenario.Features()); err != nil {
			return fmt.Sprintf("lacks.%d", i), err
		}
	}
	for i, invariant := range mode.Drops {
		if err := suggest.Check("invariant", invariant, scenario.Invariants()); err != nil {
			return fmt.Sprintf("drops.%d", i), err
		}
	}
	for i, invariant := range mode.Adds {
		err := suggest.Check("invariant", invariant, scenario.Invariants())
		status := t.Workload.Status
		switch {
		case err != nil:
		case slices.Contains(mode.Drops, invariant):
			err = fmt.Errorf("the mode both adds and drops %s", invariant)
		case t.Workload.Pods.Unnumbered && invariant.NeedsOrdinals():
			err = fmt.Errorf("%s needs ordinals, and the pods are unnumbered", invariant)
		case t.Queue == nil && slices.Contains(everyQueue, invariant):
			err = fmt.Errorf("%s needs a queue, and the target has none", invariant)
		case invariant == scenario.Status && (len(status.Done) == 0 || status.ObservedGeneration == ""):
			err = fmt.Errorf("%s needs workload.status.done and workload.status.observedGeneration", invariant)
		}
		if err != nil {
			return fmt.Sprintf("adds.%d", i), err
		}
	}
	return "", nil
}
