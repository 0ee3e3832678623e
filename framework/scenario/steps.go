package scenario

import (
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/internal/plural"
	"github.com/rollcall/rollcall/internal/suggest"
)

// history is what the steps so far have set up.
type history struct {
	exists  bool
	deleted bool
	objects map[ObjectName]bool
}

// validateSteps rejects steps that no controller could satisfy, or that check nothing.
func (s *Scenario) validateSteps() (string, error) {
	if len(s.Steps) == 0 || len(s.Steps) > MaxSteps {
		return "steps", fmt.Errorf("steps must list between 1 and %d steps", MaxSteps)
	}
	past := history{objects: map[ObjectName]bool{}}
	for i, state := range s.States() {
		if key, err := past.admit(s.Steps[i], state); err != nil {
			return fmt.Sprintf("steps.%d.%s", i, key), err
		}
	}
	if last := s.Steps[len(s.Steps)-1]; last.Expect == "" && !last.DeleteWorkload {
		return fmt.Sprintf("steps.%d", len(s.Steps)-1), errors.New("the last step must be an expect, or nothing checks what it does")
	}
	return "", nil
}

func (h *history) admit(step Step, state State) (key string, err error) {
	if actions := step.actions(); len(actions) != 1 {
		return "", fmt.Errorf("a step does exactly one thing, and this one does %d", len(actions))
	}
	switch {
	case step.Apply != nil:
		key, err = h.admitApply(step.Apply, state)
		return "apply." + key, err
	case step.Create != nil:
		return "create", h.admitObject(step.Create, false)
	case step.Update != nil:
		return "update", h.admitObject(step.Update, true)
	case step.Delete != nil:
		if step.Delete.Kind == "" || step.Delete.Name == "" {
			return "delete", errors.New("delete needs a kind and a name")
		}
		delete(h.objects, *step.Delete)
	case step.SetQuota != nil:
		if *step.SetQuota < 0 {
			return "setQuota", errors.New("a quota cannot be negative")
		}
	case !h.exists:
		return "", fmt.Errorf("%q comes before the first apply", step)
	case step.Expect != "":
		return "expect", h.admitExpect(step.Expect, state)
	case step.DeleteClaim != nil && !state.Storage:
		return "deleteClaim", errors.New("deleteClaim needs `storage: true` under workload")
	case step.Ordinal() != nil:
		return "", state.checkOrdinal(*step.Ordinal())
	case step.DeleteWorkload:
		h.deleted = true
	}
	return "", nil
}

func (h *history) admitApply(apply *Apply, state State) (string, error) {
	switch {
	case h.deleted:
		return "", errors.New("the workload has been deleted")
	case apply.Revision == "" && (!h.exists || apply.Fault != ""):
		return "", errors.New("this apply needs a revision")
	case apply.Revision == "" && len(apply.words()) == 0:
		return "", errors.New("this apply changes nothing")
	case apply.Revision != "" && !revisionName.MatchString(apply.Revision):
		return "revision", errors.New("a revision is a short name of letters, digits, dots and dashes, such as v2")
	case apply.Storage != nil && h.exists:
		return "storage", errors.New("storage cannot change once the workload exists")
	}
	if apply.Fault != "" {
		if err := suggest.Check("fault", apply.Fault, Faults()); err != nil {
			return "fault", err
		}
	}
	if len(apply.Ordinals) > 0 && !apply.Fault.PerPod() {
		return "ordinals", fmt.Errorf("ordinals can limit only the faults %s, %s and %s", Crashloop, CrashWithoutProbe, FailingReadiness)
	}
	for _, ordinal := range apply.Ordinals {
		if err := state.checkOrdinal(ordinal); err != nil {
			return "ordinals", err
		}
	}
	h.exists = true
	return apply.validate()
}

func (h *history) admitObject(object Object, mustExist bool) error {
	name, parsed := object.Name(), object.Unstructured()
	switch {
	case parsed.GetAPIVersion() == "" || name.Kind == "" || name.Name == "":
		return errors.New("the object needs apiVersion, kind and metadata.name")
	case parsed.GetNamespace() != "":
		return errors.New("leave out metadata.namespace: the object goes into the case's own namespace")
	case !mustExist && h.objects[name]:
		return fmt.Errorf("an earlier step has created %s; use update", name)
	}
	h.objects[name] = true
	return nil
}

func (h *history) admitExpect(expectation Expectation, state State) error {
	if err := suggest.Check("expectation", expectation, Expectations()); err != nil {
		return err
	}
	missing, curable := state.Revision.Fault.Missing()
	faulty := state.Revision.Fault != "" && (!curable || !h.objects[missing])
	reachesAPod := state.Partition < state.Replicas
	switch {
	case expectation == FaultVisible && (!faulty || !reachesAPod):
		return fmt.Errorf("no pod can show a fault here: revision %s has none, or reaches no pod", state.Revision.Name)
	case expectation == Converged && faulty && reachesAPod:
		return fmt.Errorf("no controller can converge on revision %s, which has the fault %s", state.Revision.Name, state.Revision.Fault)
	}
	return nil
}

func (s State) checkOrdinal(ordinal int) error {
	if ordinal < s.StartOrdinal || ordinal >= s.StartOrdinal+s.Replicas {
		return fmt.Errorf("no pod has ordinal %d: the workload has %s, starting at %d", ordinal, plural.Of(s.Replicas, "replica"), s.StartOrdinal)
	}
	return nil
}
