package check

import (
	_ "embed"
	"reflect"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/model"
)

// Two scenarios are tried only on the shapes that they can happen to.
const (
	unprobedCrash = "crash-without-probe"
	earlyUpdate   = "update-before-min-ready"
)

//go:embed crash-without-probe.yaml
var unprobedCrashFile string

// newCatalog returns the built-in catalogue, with the check's own scenario.
func newCatalog() (*plan.Catalog, error) {
	catalog, err := plan.Builtin()
	if err != nil {
		return nil, err
	}
	own, err := scenario.Read(unprobedCrash, strings.NewReader(unprobedCrashFile))
	catalog.Scenarios = append(catalog.Scenarios, own)
	return catalog, err
}

// cases returns each scenario that suits the shape, with the shape's own settings.
func (s shape) cases(name, workload string, scenarios []*scenario.Scenario, catalog *plan.Catalog) (cases []plan.Case, _ error) {
	t, err := s.target(name, workload, catalog)
	if err != nil {
		return nil, err
	}
	for _, original := range scenarios {
		if !s.suits(original) {
			continue
		}
		c := plan.Case{Target: t, Scenario: s.adapt(original), Mode: s.mode}
		if c.Unsupported() == "" && !s.partitionRulesOut(original) {
			cases = append(cases, c)
		}
	}
	return cases, nil
}

// partitionRulesOut reports whether a scenario that was written with no partition in mind may ask for too much with one.
func (s shape) partitionRulesOut(one *scenario.Scenario) bool {
	// The model has doubts of its own about placement, and the shape has enough nodes.
	s.placement, s.nodes = "", 0
	_, doubt := s.adapt(one).Uncertain(s.mode, model.ByOrdinal)
	return s.partition > 0 && doubt != nil
}

// suits refuses a scenario that is about settings of its own, or about the controller.
func (s shape) suits(one *scenario.Scenario) bool {
	builtin := one.File == ""
	switch {
	case !slices.Contains(one.Modes, s.mode):
		return false
	case builtin && one.Name == unprobedCrash:
		return s.spreadsCrashes
	case builtin && one.Name == earlyUpdate:
		return s.minReadySeconds > 0 && s.replicas > 1
	case one.NeedsQueue(), one.Restarts(), len(one.Invariants) > 0, one.Nodes != nil:
		return false
	case one.HasStep(func(step scenario.Step) bool { return step.RefusePods }):
		// For a workload's settings, that is no different from a quota.
		return false
	case one.HasStep(func(step scenario.Step) bool { return step.ExpectRollout != nil }):
		// Such a step counts pods, so it holds for one number of replicas only.
		return false
	case s.replicas == 1 && one.HasStep(func(step scenario.Step) bool { return step.HoldPod != nil }):
		// It is about what happens to the other pods meanwhile.
		return false
	}
	states := one.States()
	return !slices.ContainsFunc(states, func(state scenario.State) bool {
		return state.Replicas != states[0].Replicas || state.Replicas < 2 || hasOwnSettings(state) || state.BareStrategy && !s.bare
	})
}

// hasOwnSettings reports whether a scenario depends on a setting that the shape's would replace.
func hasOwnSettings(state scenario.State) bool {
	rest := state
	rest.Revision, rest.Storage, rest.OptionalStorage, rest.BareStrategy = scenario.Revision{}, false, false, false
	rest.Replicas = scenario.DefaultState().Replicas
	return !reflect.DeepEqual(rest, scenario.DefaultState())
}

// adapt gives a scenario the shape's settings.
func (s shape) adapt(original *scenario.Scenario) *scenario.Scenario {
	adapted := *original
	adapted.Workload, adapted.Steps = s.settings(), nil
	if s.nodes > 0 {
		adapted.Nodes = &scenario.Nodes{Count: s.nodes, Zones: s.nodes}
	}
	// The scenario's last pod becomes the workload's last, and its first the workload's first.
	place := func(ordinal *int) *int {
		if ordinal == nil {
			return nil
		}
		return new(s.startOrdinal + *ordinal*(s.replicas-1)/(original.States()[0].Replicas-1))
	}
	for _, step := range original.Steps {
		if step.DeletePod != nil && slices.Contains(original.Modes, scenario.OnDelete) {
			// Under OnDelete every pod has to be deleted, however many there are.
			for ordinal := s.startOrdinal; *step.DeletePod == 0 && ordinal < s.startOrdinal+s.replicas; ordinal++ {
				adapted.Steps = append(adapted.Steps, scenario.Step{DeletePod: new(ordinal)}, scenario.Step{Expect: scenario.Settled})
			}
			continue
		}
		step.DeletePod, step.EvictPod, step.EndPod = place(step.DeletePod), place(step.EvictPod), place(step.EndPod)
		step.HoldPod, step.ReleasePod = place(step.HoldPod), place(step.ReleasePod)
		if step.ExpectPod != nil {
			step.ExpectPod = new(*step.ExpectPod)
			step.ExpectPod.Ordinal = *place(&step.ExpectPod.Ordinal)
		}
		if step.Apply != nil && len(step.Apply.Ordinals) > 0 {
			step.Apply = new(*step.Apply)
			step.Apply.Ordinals = []int{*place(&step.Apply.Ordinals[0])}
		}
		adapted.Steps = append(adapted.Steps, step)
	}
	return &adapted
}
