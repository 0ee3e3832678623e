package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/text/suggest"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var _ = define("apply", "creates or updates the workload.", func(a *Apply) action { return a })

// Apply is a change to the workload. Settings that it leaves out stay as they are.
type Apply struct {
	// Revision names a pod template, which replaces the present one.
	Revision string `json:"revision,omitempty"`
	// Fault is what is wrong with that template.
	Fault Fault `json:"fault,omitempty"`
	// Ordinals limits the fault to these pods.
	Ordinals []int `json:"ordinals,omitempty"`
	// Only is all that sets this revision apart from the one before: fields to merge into the pod template.
	Only Object `json:"only,omitempty"`
	// SameImage gives this revision the image of the one before, under another name.
	SameImage bool `json:"sameImage,omitempty"`
	Settings
}

func (a *Apply) revision() Revision {
	return Revision{Name: a.Revision, Fault: a.Fault, Ordinals: a.Ordinals, Only: a.Only, SameImage: a.SameImage}
}

func (a *Apply) describe() string {
	return strings.Join(append(strings.Fields("apply "+a.revision().ID()), a.words()...), " ")
}

func (*Apply) traits() traits { return traits{Needs: stepapi.Needs{Applies: true}, early: true} }

func (a *Apply) change(before State, earlier []State) State {
	after, next := before.with(a.Settings), a.revision()
	if next.Name == "" {
		return after
	}
	if next.Only != nil || next.SameImage {
		next.Base = before.Revision.ID()
	}
	after.Revision = resolve(next, before.Revision, earlier)
	return after
}

// resolve returns the template that an apply means. A revision that comes back is the same template as the first time.
func resolve(named, present Revision, earlier []State) Revision {
	for _, state := range earlier {
		if state.Revision.ID() == named.ID() {
			return state.Revision
		}
	}
	// An earlier name alone is a rollback, fault and all. The present name alone takes the fault out.
	if named.Fault == "" && named.Name != present.Name {
		for _, state := range slices.Backward(earlier) {
			if state.Revision.Name == named.Name {
				return state.Revision
			}
		}
	}
	return named
}

func (a *Apply) admit(h *history, state State) (string, error) {
	switch {
	case h.deleted:
		return "", errors.New("the workload has been deleted")
	case a.Revision == "" && (!h.exists || a.Fault != "" || a.Only != nil || a.SameImage):
		return "", errors.New("this apply needs a revision")
	case a.Revision == "" && len(a.words()) == 0:
		return "", errors.New("this apply changes nothing")
	case a.Revision != "" && !revisionName.MatchString(a.Revision):
		return "revision", errors.New("a revision is a short name of letters, digits, dots and dashes, such as v2")
	case (a.Storage != nil || a.OptionalStorage != nil) && h.exists:
		return "storage", errors.New("storage cannot change once the workload exists")
	case (a.Sidecar != nil || a.StopSeconds != nil || a.BareStrategy != nil) && h.exists:
		return "", errors.New("sidecar, stopSeconds and bareStrategy cannot change once the workload exists")
	case a.ReadinessProbe != nil && h.exists:
		return "readinessProbe", errors.New("readinessProbe cannot change once the workload exists")
	case len(a.Ordinals) > 0 && state.ReadinessProbe:
		return "ordinals", errors.New("a fault that is limited to some pods brings a probe of its own, so it cannot go with readinessProbe")
	case a.Replicas != nil && h.autoscaled:
		return "replicas", errors.New("the autoscaler of an earlier step would undo this; use autoscale")
	case state.ProgressDeadlineSeconds > 0 && state.ProgressDeadlineSeconds <= state.MinReadySeconds:
		return "", errors.New("progressDeadlineSeconds must be more than minReadySeconds")
	case a.needNodes() && h.exists:
		return "", errors.New("placement, disruptionBudget and evictAfterSeconds cannot change once the workload exists")
	case h.nodes == 0 && (state.Placement != "" || state.DisruptionBudget.MinAvailable > 0 || state.EvictAfterSeconds != nil):
		return "", errors.New("placement, disruptionBudget and evictAfterSeconds need nodes of the case's own, as in `nodes: {count: 3}`")
	case h.nodes > 0 && a.Fault.FillsNode():
		return "fault", fmt.Errorf("the fault %s fills the node that cases share, so it cannot go with nodes", a.Fault)
	case state.MaxSurge != nil && isZero(*state.MaxSurge) && isZero(state.MaxUnavailable):
		return "", errors.New("with both maxUnavailable and maxSurge at 0, no pod could ever be replaced")
	case state.BareStrategy && (state.MaxSurge != nil || state.Partition > 0 || state.MaxUnavailable != DefaultState().MaxUnavailable):
		return "", errors.New("bareStrategy leaves out maxUnavailable, maxSurge and partition, so the scenario cannot set them")
	case state.Storage && state.OptionalStorage:
		return "", errors.New("set either storage or optionalStorage")
	case state.WhenScaled != "" && !state.Storage:
		return "", errors.New("whenScaled needs `storage: true` under workload")
	}
	if key, err := a.admitDerived(h); err != nil {
		return key, err
	}
	if a.Fault != "" {
		if err := suggest.Check("fault", a.Fault, Faults()); err != nil {
			return "fault", err
		}
	}
	if len(a.Ordinals) > 0 && !a.Fault.PerPod() {
		return "ordinals", fmt.Errorf("ordinals can limit only the faults %s", suggest.Join(slices.DeleteFunc(Faults(), func(f Fault) bool { return !f.PerPod() })))
	}
	for _, ordinal := range a.Ordinals {
		if err := state.checkOrdinal(ordinal); err != nil {
			return "ordinals", err
		}
	}
	h.exists, h.revisions[a.Revision] = true, true
	return a.validate()
}

// admitDerived checks a revision that is made from the one before it.
func (a *Apply) admitDerived(h *history) (string, error) {
	key := "only"
	switch {
	case a.Only == nil && !a.SameImage:
		return "", nil
	case a.SameImage:
		key = "sameImage"
	}
	switch base := h.previous.Revision; {
	case a.Only != nil && a.SameImage, a.Fault != "":
		return key, errors.New("a revision takes one of fault, only and sameImage")
	case !h.exists || base.Fault != "" || base.SameImage:
		return key, fmt.Errorf("%s needs a sound revision before it, which has no sameImage", key)
	case h.revisions[a.Revision]:
		return key, fmt.Errorf("an earlier step has defined %s; name it alone to go back to it", a.Revision)
	case a.SameImage:
		return "", nil
	case len(a.Only) == 0:
		return key, errors.New("only needs a field of the pod template, such as metadata.annotations")
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(a.Only, &corev1.PodTemplateSpec{}, true); err != nil {
		return key, fmt.Errorf("only must be part of a pod template: %w", err)
	}
	return "", nil
}

func (*Apply) predict(r simulation, state State) model.Outlook { return r.model.Apply(r.spec(state)) }

func (*Apply) act(ctx context.Context, c stepapi.Cluster, _ position) error {
	if err := c.Record(stepapi.Entry{Applies: true}); err != nil {
		return err
	}
	return c.ApplyWorkload(ctx)
}

func (*Apply) reproduce(sh stepapi.Script, _ position) {
	sh.Command("k", "apply", "-f", sh.SaveWorkload())
}
