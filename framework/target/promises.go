package target

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/text/suggest"
)

// Promises reports whether one of the target's modes promises the invariant.
func (t *Target) Promises(mode scenario.Mode, invariant scenario.Invariant) bool {
	own, terms := t.Modes[mode], invariant.Terms()
	return t.Has(terms.Needs) && !slices.Contains(own.Drops, invariant) &&
		(slices.Contains(terms.Modes, t.Standard(mode)) || slices.Contains(own.Adds, invariant))
}

// Has reports whether the target has what some invariants need.
func (t *Target) Has(needs scenario.Prerequisite) bool {
	switch pods, status := t.Workload.Pods, t.Workload.Status; needs {
	case scenario.NeedsOrder:
		return pods.HasNumbers()
	case scenario.NeedsPlaces:
		return pods.HasOrdinals()
	case scenario.NeedsPartition:
		return pods.HasOrdinals() || pods.CountedPartition
	case scenario.NeedsQueue:
		return t.Queue != nil
	case scenario.NeedsClient:
		return t.Client != nil
	case scenario.NeedsSets:
		return pods.Sets > 1 && pods.HasOrdinals()
	case scenario.NeedsRole:
		return pods.Last != ""
	case scenario.NeedsAnonymousPods:
		return !pods.HasNumbers() && !pods.PerNode
	case scenario.NeedsPodPerNode:
		return pods.PerNode
	case scenario.NeedsStatus:
		return status.SaysDone() && status.ObservedGeneration != ""
	}
	return true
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
		switch {
		case err != nil:
		case slices.Contains(mode.Drops, invariant):
			err = fmt.Errorf("the mode both adds and drops %s", invariant)
		case !t.Has(invariant.Terms().Needs):
			err = fmt.Errorf("%s needs %s, which the target lacks", invariant, invariant.Terms().Needs)
		}
		if err != nil {
			return fmt.Sprintf("adds.%d", i), err
		}
	}
	return "", nil
}
