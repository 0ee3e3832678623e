package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/internal/plural"
	"github.com/rollcall/rollcall/internal/suggest"
)

// history is what the steps so far have set up.
type history struct {
	exists  bool
	deleted bool
	objects map[ObjectName]bool
	// held holds the ordinals of the pods under the scenario's finalizer, and revisions the names that have been applied.
	held      map[int]bool
	revisions map[string]bool
	previous  State
}

// CheckSteps checks the steps so far of a scenario that is being built in code. Unlike a file's, they may end in any step.
func (s *Scenario) CheckSteps() error {
	path, err := s.Workload.validate()
	if path = "workload." + path; err == nil {
		path, err = s.admitSteps()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", strings.TrimRight(path, "."), err)
	}
	return nil
}

// validateSteps rejects steps that no controller could satisfy, or that check nothing.
func (s *Scenario) validateSteps() (string, error) {
	if path, err := s.admitSteps(); err != nil {
		return path, err
	}
	if last := s.Steps[len(s.Steps)-1]; last.Expect == "" && last.ExpectPod == nil && !last.DeleteWorkload {
		return fmt.Sprintf("steps.%d", len(s.Steps)-1), errors.New("the last step must be an expect, or nothing checks what it does")
	}
	return "", nil
}

func (s *Scenario) admitSteps() (string, error) {
	if len(s.Steps) == 0 || len(s.Steps) > MaxSteps {
		return "steps", fmt.Errorf("steps must list between 1 and %d steps", MaxSteps)
	}
	past := history{objects: map[ObjectName]bool{}, held: map[int]bool{}, revisions: map[string]bool{}}
	// Working out the states costs time for each ordinal.
	if i := slices.IndexFunc(s.Steps, func(step Step) bool { return step.Apply != nil && len(step.Apply.Ordinals) > MaxReplicas }); i >= 0 {
		return fmt.Sprintf("steps.%d.apply.ordinals", i), fmt.Errorf("ordinals may list at most %d pods", MaxReplicas)
	}
	for i, state := range s.States() {
		if key, err := past.admit(s.Steps[i], state); err != nil {
			return fmt.Sprintf("steps.%d.%s", i, key), err
		}
		past.previous = state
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
	case step.ExpectPod != nil:
		key, err = h.admitExpectPod(*step.ExpectPod, state)
		return "expectPod." + key, err
	case step.Wait != "":
		if span := step.Wait.Duration(time.Second); span < time.Millisecond || span > time.Hour {
			return "wait", fmt.Errorf("wait is a time of up to an hour, such as 10s, or the word %s", WholeDeadline)
		}
	case step.ReleasePod != nil:
		if !h.held[*step.ReleasePod] {
			return "releasePod", fmt.Errorf("no earlier holdPod holds pod %d", *step.ReleasePod)
		}
		delete(h.held, *step.ReleasePod)
	case step.Ordinal() != nil && h.held[*step.Ordinal()]:
		return "", fmt.Errorf("pod %d is held; release it first", *step.Ordinal())
	case step.HoldPod != nil:
		h.held[*step.HoldPod] = true
		return "holdPod", state.checkOrdinal(*step.HoldPod)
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
	case apply.Revision == "" && (!h.exists || apply.Fault != "" || apply.Only != nil || apply.SameImage):
		return "", errors.New("this apply needs a revision")
	case apply.Revision == "" && len(apply.words()) == 0:
		return "", errors.New("this apply changes nothing")
	case apply.Revision != "" && !revisionName.MatchString(apply.Revision):
		return "revision", errors.New("a revision is a short name of letters, digits, dots and dashes, such as v2")
	case (apply.Storage != nil || apply.OptionalStorage != nil) && h.exists:
		return "storage", errors.New("storage cannot change once the workload exists")
	case (apply.Sidecar != nil || apply.StopSeconds != nil || apply.BareStrategy != nil) && h.exists:
		return "", errors.New("sidecar, stopSeconds and bareStrategy cannot change once the workload exists")
	case state.MaxSurge != nil && isZero(*state.MaxSurge) && isZero(state.MaxUnavailable):
		return "", errors.New("with both maxUnavailable and maxSurge at 0, no pod could ever be replaced")
	case state.BareStrategy && (state.MaxSurge != nil || state.Partition > 0 || state.MaxUnavailable != DefaultState().MaxUnavailable):
		return "", errors.New("bareStrategy leaves out maxUnavailable, maxSurge and partition, so the scenario cannot set them")
	case state.Storage && state.OptionalStorage:
		return "", errors.New("set either storage or optionalStorage")
	case state.WhenScaled != "" && !state.Storage:
		return "", errors.New("whenScaled needs `storage: true` under workload")
	}
	if key, err := h.admitDerived(apply); err != nil {
		return key, err
	}
	if apply.Fault != "" {
		if err := suggest.Check("fault", apply.Fault, Faults()); err != nil {
			return "fault", err
		}
	}
	if len(apply.Ordinals) > 0 && !apply.Fault.PerPod() {
		return "ordinals", fmt.Errorf("ordinals can limit only the faults %s", suggest.Join(slices.DeleteFunc(Faults(), func(f Fault) bool { return !f.PerPod() })))
	}
	for _, ordinal := range apply.Ordinals {
		if err := state.checkOrdinal(ordinal); err != nil {
			return "ordinals", err
		}
	}
	h.exists, h.revisions[apply.Revision] = true, true
	return apply.validate()
}

// admitDerived checks a revision that is made from the one before it.
func (h *history) admitDerived(apply *Apply) (string, error) {
	key := "only"
	switch {
	case apply.Only == nil && !apply.SameImage:
		return "", nil
	case apply.SameImage:
		key = "sameImage"
	}
	switch base := h.previous.Revision; {
	case apply.Only != nil && apply.SameImage, apply.Fault != "":
		return key, errors.New("a revision takes one of fault, only and sameImage")
	case !h.exists || base.Fault != "" || base.SameImage:
		return key, fmt.Errorf("%s needs a sound revision before it, which has no sameImage", key)
	case h.revisions[apply.Revision]:
		return key, fmt.Errorf("an earlier step has defined %s; name it alone to go back to it", apply.Revision)
	case apply.SameImage:
		return "", nil
	case len(apply.Only) == 0:
		return key, errors.New("only needs a field of the pod template, such as metadata.annotations")
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(apply.Only, &corev1.PodTemplateSpec{}, true); err != nil {
		return key, fmt.Errorf("only must be part of a pod template: %w", err)
	}
	return "", nil
}

func (h *history) admitExpectPod(expected PodExpectation, state State) (string, error) {
	if err := suggest.Check("state", expected.State, PodStates()); err != nil {
		return "state", err
	}
	exists := expected.State == PodReady || expected.State == PodUnready
	switch {
	case expected.Revision != "" && !exists:
		return "revision", fmt.Errorf("revision goes with the states %s and %s", PodReady, PodUnready)
	case expected.Revision != "" && !h.revisions[expected.Revision]:
		return "revision", fmt.Errorf("no earlier step has applied %s", expected.Revision)
	case expected.State != PodTakenDown && h.held[expected.Ordinal]:
		return "ordinal", fmt.Errorf("pod %d is held, so it can neither go nor come back", expected.Ordinal)
	case exists || expected.Ordinal < 0:
		return "ordinal", state.checkOrdinal(expected.Ordinal)
	}
	return "", nil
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
	case expectation == Converged && len(h.held) > 0:
		return errors.New("no controller can converge while a pod is held; release it first")
	case expectation == ClaimsRemoved && state.WhenScaled != Delete:
		return fmt.Errorf("claims are kept unless the workload has `whenScaled: %s`", Delete)
	}
	return nil
}

func (s State) checkOrdinal(ordinal int) error {
	if ordinal < s.StartOrdinal || ordinal >= s.StartOrdinal+s.Replicas {
		return fmt.Errorf("no pod has ordinal %d: the workload has %s, starting at %d", ordinal, plural.Of(s.Replicas, "replica"), s.StartOrdinal)
	}
	return nil
}
