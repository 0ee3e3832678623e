package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// history is what the steps so far have set up.
type history struct {
	exists    bool
	deleted   bool
	disturbed bool
	// autoscaled says that an autoscaler has the replicas, and refusing that admission refuses every pod.
	autoscaled, refusing bool
	// swaps counts the upgrades and downgrades of the controller.
	swaps   int
	objects map[ObjectName]bool
	// held holds the ordinals of the pods under the scenario's finalizer, and revisions the names that have been applied.
	held      map[int]bool
	revisions map[string]bool
	previous  State
	// nodes counts all that the case has had, and troubles holds what is wrong with some, by the ordinal that names each.
	nodes    int
	troubles map[int]trouble
}

// CheckSteps checks the steps so far of a scenario that is being built in code. Unlike a file's, they may end in any step.
func (s *Scenario) CheckSteps() error {
	path, err := s.validateStart()
	if err == nil {
		path, err = s.admitSteps()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", strings.TrimRight(path, "."), err)
	}
	return nil
}

// validateStart checks what the case starts with.
func (s *Scenario) validateStart() (string, error) {
	if key, err := s.Nodes.validate(); err != nil {
		return "nodes." + key, err
	}
	key, err := s.Workload.validate()
	return "workload." + key, err
}

// validateSteps rejects steps that no controller could satisfy, or that check nothing.
func (s *Scenario) validateSteps() (string, error) {
	if path, err := s.admitSteps(); err != nil {
		return path, err
	}
	if !s.Steps[len(s.Steps)-1].Checks() {
		return fmt.Sprintf("steps.%d", len(s.Steps)-1), errors.New("the last step must be an expect, or nothing checks what it does")
	}
	return "", nil
}

func (s *Scenario) admitSteps() (string, error) {
	if len(s.Steps) == 0 || len(s.Steps) > MaxSteps {
		return "steps", fmt.Errorf("steps must list between 1 and %d steps", MaxSteps)
	}
	past := history{objects: map[ObjectName]bool{}, held: map[int]bool{}, revisions: map[string]bool{}, troubles: map[int]trouble{}}
	if s.Nodes != nil {
		past.nodes = s.Nodes.Count
	}
	// Working out the states costs time for each ordinal.
	if i := slices.IndexFunc(s.Steps, func(step Step) bool { return step.Apply != nil && len(step.Apply.Ordinals) > MaxReplicas }); i >= 0 {
		return fmt.Sprintf("steps.%d.apply.ordinals", i), fmt.Errorf("ordinals may list at most %d pods", MaxReplicas)
	}
	if i := slices.IndexFunc(s.Steps, Step.interruptsOtherwise); i >= 0 && s.Upgrades() {
		return fmt.Sprintf("steps.%d", i), errors.New("a scenario that upgrades the controller cannot also restart or disturb it")
	}
	for i, state := range s.States() {
		if key, err := past.admit(s.Steps[i], state); err != nil {
			return fmt.Sprintf("steps.%d.%s", i, key), err
		}
		past.previous = state
	}
	return "", nil
}

// admit returns what is wrong with the next step, and the path of that within it.
func (h *history) admit(step Step, state State) (string, error) {
	key, a := step.resolve()
	if !h.exists && !a.traits().early {
		return "", fmt.Errorf("%q comes before the first apply", step)
	}
	part, err := a.admit(h, state)
	return key + "." + part, err
}

// faulty reports whether a revision has a fault that no step has cured.
func (h *history) faulty(r Revision) bool {
	missing, curable := r.Fault.Missing()
	return r.Fault != "" && (!curable || !h.objects[missing])
}
