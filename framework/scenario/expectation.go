package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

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
	// Gone is what the steps that remove pods wait for. A file does not name it.
	Gone Expectation = "gone"
	// OnePod is what an expectPod step waits for. A file does not name it.
	OnePod Expectation = "pod"
	// Elapsed is what a wait step waits for. A file does not name it.
	Elapsed Expectation = "elapsed"
)

// Expectations lists what an expect step may name.
func Expectations() []Expectation {
	return []Expectation{Converged, FaultVisible, Settled, StatusDone, StatusReady, Gated, QuotaBalanced, BudgetUsed, ClaimsRemoved}
}

// PodExpectation is a state of one pod, whatever the others do.
type PodExpectation struct {
	Ordinal int      `json:"ordinal"`
	State   PodState `json:"state"`
	// Revision is the name of the revision that a ready or unready pod must be on. Without it, any will do.
	Revision string `json:"revision,omitempty"`
}

func (e PodExpectation) String() string {
	return strings.TrimSuffix(fmt.Sprintf("pod %d %s on %s", e.Ordinal, e.State, e.Revision), " on ")
}

// PodExpectation returns what the expectPod step with this index asks for, with its revision's name spelt out as an ID.
func (s *Scenario) PodExpectation(index int) *PodExpectation {
	expected := *s.Steps[index].ExpectPod
	for _, state := range slices.Backward(s.States()[:index]) {
		if expected.Revision != "" && state.Revision.Name == expected.Revision {
			expected.Revision = state.Revision.ID()
			break
		}
	}
	return &expected
}

// PodState is what a scenario can expect of one pod.
type PodState string

// The states.
const (
	PodReady   PodState = "ready"
	PodUnready PodState = "unready"
	PodAbsent  PodState = "absent"
	// PodTakenDown says that the controller has begun to replace or remove the pod since the last apply.
	PodTakenDown PodState = "taken-down"
)

// PodStates lists the states.
func PodStates() []PodState { return []PodState{PodReady, PodUnready, PodAbsent, PodTakenDown} }

// Wait is a span of time such as 10s, or WholeDeadline.
type Wait string

// WholeDeadline is as long as the controller gets for one expectation.
const WholeDeadline Wait = "deadline"

// Duration returns how long the wait is under this deadline, or 0 if it is malformed.
func (w Wait) Duration(deadline time.Duration) time.Duration {
	if w == WholeDeadline {
		return deadline
	}
	span, _ := time.ParseDuration(string(w))
	return span
}
