package scenario

import (
	"fmt"
	"maps"
	"slices"
)

// Impossible finds a step that would be held against a controller for keeping the mode's promises.
// It returns the step's index and the cause, or nil if it finds none.
func (s *Scenario) Impossible(standard Mode) (int, error) {
	// stranded holds the revision of each pod that is sure to exist, and that only the scenario may remove.
	stranded := map[int]Revision{}
	created := map[ObjectName]bool{}
	for i, state := range s.States() {
		step := s.Steps[i]
		top := state.StartOrdinal + state.Replicas - 1
		maps.DeleteFunc(stranded, func(ordinal int, _ Revision) bool {
			removed := step.Ordinal() != nil && *step.Ordinal() == ordinal || step.Delete != nil && step.Delete.Kind == "Pod"
			protected := standard == OnDelete || step.Apply == nil || ordinal-state.StartOrdinal < state.Partition
			return removed || !protected || state.checkOrdinal(ordinal) != nil
		})
		switch {
		case step.Create != nil:
			created[step.Create.Name()] = true
		case step.Expect == FaultVisible && standard.Rolls() && state.Replicas-state.Partition == 1:
			stranded[top] = state.Revision
		case step.Expect == FaultVisible && standard == OnDelete && len(stranded) == state.Replicas:
			return i, fmt.Errorf("no pod can show the fault: under %s the pods stay as they are until a step deletes one", OnDelete)
		case step.Expect == Converged:
			for _, ordinal := range slices.Sorted(maps.Keys(stranded)) {
				revision := stranded[ordinal]
				missing, _ := revision.Fault.Missing()
				switch {
				case standard == OnDelete && revision.ID() != state.Revision.ID():
					return i, fmt.Errorf("no controller can converge: under %s, pod %d stays on %s until a step deletes it", OnDelete, ordinal, revision.Name)
				case standard.Rolls() && !created[missing] && revision.Fault != CrashWithoutProbe:
					return i, fmt.Errorf("no controller can converge: pod %d has the fault %s, and the partition protects it", ordinal, revision.Fault)
				}
			}
			for ordinal := state.StartOrdinal; ordinal <= top && standard == OnDelete; ordinal++ {
				stranded[ordinal] = state.Revision
			}
		}
	}
	return 0, nil
}

// validatePossible refuses a scenario that is impossible in all of its modes. A target's own mode may be like any.
func (s *Scenario) validatePossible() (path string, err error) {
	for _, mode := range s.Modes {
		var index int
		if index, err = s.Impossible(mode); err == nil {
			return "", nil
		}
		path = fmt.Sprintf("steps.%d.expect", index)
	}
	return path, err
}
