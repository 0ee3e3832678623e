package scenario

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/internal/model"
)

// Impossible finds a step that no correct controller could get past in a standard mode.
// It returns the step's index and the cause, or nil if it finds none.
func (s *Scenario) Impossible(standard Mode) (int, error) {
	return s.first(model.Never, standard, false)
}

// Uncertain finds a step that some correct controller might be blamed for in a standard mode, if only by the luck of timing.
// It returns the step's index and the cause, or nil if every correct controller passes the scenario.
func (s *Scenario) Uncertain(standard Mode, unnumbered bool) (int, error) {
	return s.first(model.Maybe, standard, unnumbered)
}

var strategies = map[Mode]model.Strategy{Ordered: model.Ordered, Parallel: model.Parallel, Recreate: model.Recreate, OnDelete: model.OnDelete}

func (s *Scenario) first(answer model.Answer, standard Mode, unnumbered bool) (int, error) {
	strategy, known := strategies[standard]
	if !known {
		// A target's own mode may be like any.
		return 0, nil
	}
	terms := model.Terms{
		Strategy: strategy, Unnumbered: unnumbered,
		Status: slices.Contains(s.Invariants, Status), FreshTemplate: slices.Contains(s.Invariants, FreshTemplate),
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
		if index, err = s.Impossible(mode); err == nil {
			return "", nil
		}
		path = fmt.Sprintf("steps.%d", index)
	}
	return path, err
}

// outlooks takes the model through the steps.
func (s *Scenario) outlooks(terms model.Terms) iter.Seq2[int, model.Outlook] {
	return func(yield func(int, model.Outlook) bool) {
		r := rehearsal{model: model.New(terms), byID: map[string]*model.Revision{}, byName: map[string]*model.Revision{}}
		for i, state := range s.States() {
			if !yield(i, r.model.Trusted(r.step(s.Steps[i], state))) {
				return
			}
		}
	}
}

// rehearsal puts a scenario's steps into the model's terms.
type rehearsal struct {
	model *model.Workload
	// byName holds the last revision to have each name.
	byID, byName map[string]*model.Revision
}

func (r rehearsal) step(step Step, state State) model.Outlook {
	switch w := r.model; {
	case step.Apply != nil:
		return w.Apply(r.spec(state))
	case step.DeleteWorkload:
		w.Apply(r.spec(state))
		return w.Converged()
	case step.Expect != "":
		return r.expect(step.Expect)
	case step.ExpectPod != nil:
		return r.expectPod(*step.ExpectPod)
	case step.HoldPod != nil:
		return w.Hold(*step.HoldPod)
	case step.ReleasePod != nil:
		return w.Release(*step.ReleasePod)
	case step.DeleteClaim != nil:
		return w.LoseClaim(*step.DeleteClaim)
	case step.Ordinal() != nil:
		return w.Lose(*step.Ordinal())
	case step.Create != nil:
		return r.write(step.Create)
	case step.Update != nil:
		return r.write(step.Update)
	case step.Delete != nil && inert(step.Delete.Kind):
		return w.Delete(step.Delete.String())
	case step.Delete != nil:
		return w.Meddle()
	case step.SetQuota != nil:
		return w.Queue(*step.SetQuota)
	}
	// Waiting, and a restart of the controller, change nothing that a correct one may do.
	return model.Outlook{}
}

func (r rehearsal) expect(expectation Expectation) model.Outlook {
	switch w := r.model; expectation {
	case Converged:
		return w.Converged()
	case FaultVisible:
		return w.FaultVisible()
	case Settled:
		return w.Settled()
	case StatusDone:
		return w.StatusDone()
	case StatusReady:
		return w.StatusReady()
	case Gated:
		return w.Gated()
	case QuotaBalanced:
		return w.QuotaBalanced()
	case BudgetUsed:
		return w.BudgetUsed()
	case ClaimsRemoved:
		return w.ClaimsRemoved()
	}
	return model.Outlook{Answer: model.Maybe, Why: fmt.Sprintf("the model does not know the expectation %s", expectation)}
}

func (r rehearsal) expectPod(expected PodExpectation) model.Outlook {
	switch expected.State {
	case PodReady:
		return r.model.PodReady(expected.Ordinal, r.byName[expected.Revision])
	case PodTakenDown:
		return r.model.PodTakenDown(expected.Ordinal)
	}
	return r.model.PodOn(expected.Ordinal, r.byName[expected.Revision])
}

// inert reports whether objects of a kind can neither be nor own the workload and its pods.
func inert(kind string) bool {
	return slices.Contains([]string{"Secret", "ConfigMap", "PersistentVolumeClaim", "Service", "ResourceQuota"}, kind)
}

func (r rehearsal) write(object Object) model.Outlook {
	name := object.Name()
	if name.Kind != "ResourceQuota" && inert(name.Kind) {
		return r.model.Create(name.String())
	}
	// A quota on anything but the count of all pods depends on the target's template.
	spec, _ := object["spec"].(map[string]any)
	hard, _, _ := unstructured.NestedFieldNoCopy(spec, "hard")
	limits, _ := hard.(map[string]any)
	pods, err := resource.ParseQuantity(fmt.Sprint(limits["pods"]))
	if name.Kind != "ResourceQuota" || len(spec) != 1 || len(limits) != 1 || err != nil {
		return r.model.Meddle()
	}
	return r.model.Limit(name.String(), int(pods.Value()))
}

var effects = map[Fault]model.Effect{
	Unschedulable: model.Pends, UnmatchedSelector: model.Pends, MissingClaim: model.Pends,
	CrashWithoutProbe: model.Flickers, Oversized: model.Starves,
}

func (r rehearsal) spec(state State) model.Spec {
	wanted := state.Revision
	revision := r.byID[wanted.ID()]
	if revision == nil {
		revision = &model.Revision{Name: wanted.Name, Fault: string(wanted.Fault), Effect: effects[wanted.Fault], Ordinals: map[int]bool{}}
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
	return model.Spec{
		Revision: revision, Replicas: state.Replicas, Start: state.StartOrdinal, Partition: state.Partition,
		Budget: int(state.MaxUnavailable.IntVal), MinReadySeconds: state.MinReadySeconds, StopSeconds: state.StopSeconds,
		Surge: surge, DeletesClaims: state.WhenScaled == Delete,
	}
}
