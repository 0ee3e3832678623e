package scenario

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/text/suggest"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var _ = define("expect", "waits for a state, against the deadline.", func(e Expectation) action { return e })

// Expectation is a state that a step waits for.
type Expectation string

// The expectations. docs/scenario-files.md states each one.
const (
	Converged     Expectation = "converged"
	FaultVisible  Expectation = "fault-visible"
	Settled       Expectation = "settled"
	StatusDone    Expectation = "status-done"
	StatusReady   Expectation = "status-ready"
	Gated         Expectation = "gated"
	QuotaBalanced Expectation = "quota-balanced"
	BudgetUsed    Expectation = "budget-used"
	ClaimsRemoved Expectation = "claims-removed"
	Drained       Expectation = "drained"
	// Gone is what the steps that remove pods wait for. A file does not name it.
	Gone Expectation = "gone"
	// OnePod is what an expectPod step waits for. A file does not name it.
	OnePod Expectation = "pod"
	// WithinBounds is what an expectAlways step waits for. A file does not name it.
	WithinBounds Expectation = "within-bounds"
	// Elapsed is what a wait step waits for. A file does not name it.
	Elapsed Expectation = "elapsed"
)

// Expectations lists what an expect step may name.
func Expectations() []Expectation {
	return []Expectation{Converged, FaultVisible, Settled, StatusDone, StatusReady, Gated, QuotaBalanced, BudgetUsed, ClaimsRemoved, Drained}
}

func (e Expectation) describe() string { return "expect " + string(e) }

func (e Expectation) traits() traits {
	t := traits{Needs: stepapi.Needs{Queue: e == Gated || e == QuotaBalanced, Ordinals: e == ClaimsRemoved}, checks: true}
	if e == BudgetUsed {
		t.features = []Feature{FeatureFullBudget}
	}
	return t
}

func (e Expectation) admit(h *history, state State) (string, error) {
	if err := suggest.Check("expectation", e, Expectations()); err != nil {
		return "", err
	}
	faultReachesAPod := h.faulty(state.Revision) && state.Partition < state.Replicas
	switch {
	case e == FaultVisible && !faultReachesAPod:
		return "", fmt.Errorf("no pod can show a fault here: revision %s has none, or reaches no pod", state.Revision.Name)
	case e == Converged && faultReachesAPod:
		return "", fmt.Errorf("no controller can converge on revision %s, which has the fault %s", state.Revision.Name, state.Revision.Fault)
	case e == Converged && len(h.held) > 0:
		return "", errors.New("no controller can converge while a pod is held; release it first")
	case e == Drained && !slices.ContainsFunc(slices.Collect(maps.Values(h.troubles)), func(t trouble) bool { return t.draining }):
		return "", errors.New("no node is being drained; put a drainNode before this")
	case e == ClaimsRemoved && state.WhenScaled != Delete:
		return "", fmt.Errorf("claims are kept unless the workload has `whenScaled: %s`", Delete)
	}
	return "", nil
}

func (e Expectation) predict(r simulation, _ State) model.Outlook {
	switch w := r.model; e {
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
	case Drained:
		return w.Drained()
	}
	return model.Outlook{Answer: model.Maybe, Why: fmt.Sprintf("the model does not know the expectation %s", e)}
}

func (e Expectation) act(_ context.Context, c stepapi.Cluster, _ position) error {
	return c.Record(stepapi.Entry{Expect: string(e)})
}

func (e Expectation) reproduce(sh stepapi.Script, at position) {
	facts, state := sh.Facts(), at.state()
	switch e {
	case Converged:
		letRolloutBegin(sh, state)
		pods, updated := facts.Replicas*facts.PodsPerReplica, max(facts.Replicas-state.Partition, 0)*facts.PodsPerReplica
		sh.Command("await", "converged", fmt.Sprint(pods), fmt.Sprint(updated), facts.Token)
		if state.MinReadySeconds > 0 {
			sh.Line("sleep %d", state.MinReadySeconds)
		}
		return
	case Drained:
		sh.Command("await", "drained")
		return
	case FaultVisible:
		sh.Command("await", "has_revision", facts.Token)
	}
	sh.Line("sleep %.0f", 2*facts.Quiet.Seconds())
	switch e {
	case QuotaBalanced:
		sh.Command("k", "get", "--output", "jsonpath={."+facts.QuotaUsed+`}{"\n"}`, "--", facts.Queue.Kind, facts.Queue.Name)
	case ClaimsRemoved:
		sh.Command("k", "get", "pvc")
	case StatusDone, StatusReady:
		for _, object := range facts.Workload {
			sh.Command("k", "get", "--output", `jsonpath={.status}{"\n"}`, "--", object)
		}
	}
}

// letRolloutBegin is for a revision whose pods a script cannot tell from the old ones.
func letRolloutBegin(sh stepapi.Script, state State) {
	if state.Revision.Only != nil {
		sh.Line("sleep %.0f", sh.Facts().Quiet.Seconds())
	}
}
