package scenario

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/internal/model"
)

// Impossible finds a step that no correct controller could get past in a standard mode.
// It returns the step's index and the cause, or nil if it finds none.
func (s *Scenario) Impossible(standard Mode, identity model.Identity) (int, error) {
	return s.first(model.Never, standard, identity)
}

// Uncertain finds a step that some correct controller might be blamed for in a standard mode, if only by the luck of timing.
// It returns the step's index and the cause, or nil if every correct controller passes the scenario.
func (s *Scenario) Uncertain(standard Mode, identity model.Identity) (int, error) {
	return s.first(model.Maybe, standard, identity)
}

var strategies = map[Mode]model.Strategy{Ordered: model.Ordered, Parallel: model.Parallel, Recreate: model.Recreate, OnDelete: model.OnDelete}

func (s *Scenario) first(answer model.Answer, standard Mode, identity model.Identity) (int, error) {
	strategy, known := strategies[standard]
	if !known {
		// A target's own mode may be like any.
		return 0, nil
	}
	terms := model.Terms{
		Strategy: strategy, Identity: identity,
		Status: slices.Contains(s.Invariants, Status), FreshTemplate: slices.Contains(s.Invariants, FreshTemplate),
	}
	if s.Nodes != nil {
		terms.Nodes, terms.Zones = s.Nodes.Count, s.Nodes.Zones
	}
	for i, outlook := range s.outlooks(terms) {
		if outlook.Answer >= answer {
			return i, errors.New(outlook.Why)
		}
	}
	return 0, nil
}

// validatePossible refuses a scenario that is impossible in all of its modes.
func (s *Scenario) validatePossible() (path string, err error) {
	for _, mode := range slices.Compact(slices.Sorted(slices.Values(s.Modes))) {
		var index int
		if index, err = s.Impossible(mode, model.AnyIdentity); err == nil {
			return "", nil
		}
		path = fmt.Sprintf("steps.%d", index)
	}
	return path, err
}

// outlooks takes the model through the steps.
func (s *Scenario) outlooks(terms model.Terms) iter.Seq2[int, model.Outlook] {
	return func(yield func(int, model.Outlook) bool) {
		r := simulation{model: model.New(terms), identity: terms.Identity, byID: map[string]*model.Revision{}, byName: map[string]*model.Revision{}}
		for i, state := range s.States() {
			if !yield(i, r.model.Trusted(s.Steps[i].action().predict(r, state))) {
				return
			}
		}
	}
}

// simulation puts a scenario's steps into the model's terms.
type simulation struct {
	model    *model.Workload
	identity model.Identity
	// byName holds the last revision to have each name.
	byID, byName map[string]*model.Revision
}

// resize follows a change in the number of open nodes, which for some workloads is the number of replicas.
func (r simulation) resize(state State) {
	if spec := r.spec(state); r.identity == model.ByNode && spec.Replicas != r.model.Replicas() {
		r.model.Apply(spec)
	}
}

func (r simulation) spec(state State) model.Spec {
	state = state.As(r.identity)
	wanted := state.Revision
	revision := r.byID[wanted.ID()]
	if revision == nil {
		revision = &model.Revision{Name: wanted.Name, Fault: string(wanted.Fault), Effect: wanted.Fault.definition().effect, Ordinals: map[int]bool{}}
		for _, ordinal := range wanted.Ordinals {
			revision.Ordinals[ordinal] = true
		}
		if missing, curable := wanted.Fault.Missing(); curable {
			revision.Cure = missing.String()
		}
		r.byID[wanted.ID()] = revision
	}
	r.byName[wanted.Name] = revision
	surge, _ := intstr.GetScaledValueFromIntOrPercent(state.MaxSurge, state.Replicas, true)
	budget := int(state.MaxUnavailable.IntVal)
	if state.BareStrategy {
		// The API's own default may be a percentage.
		budget = 0
	}
	roundedDown, _ := intstr.GetScaledValueFromIntOrPercent(&state.MaxUnavailable, state.Replicas, false)
	return model.Spec{
		MayRoundToZero: state.MaxUnavailable.Type == intstr.String && state.Replicas > 0 && roundedDown == 0,
		Revision:       revision, Replicas: state.Replicas, Start: state.StartOrdinal, Partition: state.Partition,
		Budget: budget, MinReadySeconds: state.MinReadySeconds, StopSeconds: state.StopSeconds,
		Surge: surge, DeletesClaims: state.WhenScaled == Delete, Storage: state.Storage || state.OptionalStorage,
		OnePerNode: state.Placement == OnePerNode, Spread: state.Placement == SpreadOverZones,
		MinAvailable: state.DisruptionBudget.MinAvailable, LeavesLostNodes: state.EvictAfterSeconds != nil,
	}
}
