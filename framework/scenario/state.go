package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Settings are the parts of a workload other than its pod template.
type Settings struct {
	// Replicas defaults to 3.
	Replicas *int `json:"replicas,omitempty"`
	// Storage gives each pod a claim.
	Storage *bool `json:"storage,omitempty"`
	// MaxUnavailable is a number of replicas or a percentage. It defaults to 1.
	MaxUnavailable  *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	Partition       *int                `json:"partition,omitempty"`
	MinReadySeconds *int                `json:"minReadySeconds,omitempty"`
	StartOrdinal    *int                `json:"startOrdinal,omitempty"`
}

func (s Settings) words() []string {
	var words []string
	words = appendSetting(words, "replicas", s.Replicas)
	words = appendSetting(words, "storage", s.Storage)
	if s.MaxUnavailable != nil {
		words = append(words, "maxUnavailable="+s.MaxUnavailable.String())
	}
	words = appendSetting(words, "partition", s.Partition)
	words = appendSetting(words, "minReadySeconds", s.MinReadySeconds)
	return appendSetting(words, "startOrdinal", s.StartOrdinal)
}

func appendSetting[T any](words []string, name string, value *T) []string {
	if value == nil {
		return words
	}
	return append(words, fmt.Sprintf("%s=%v", name, *value))
}

// Revision is one pod template.
type Revision struct {
	Name     string
	Fault    Fault
	Ordinals []int
}

// ID tells templates apart, as in "v1", "v2+bad-image" and "v2+crashloop@0".
func (r Revision) ID() string {
	id := r.Name
	if r.Fault != "" {
		id += "+" + string(r.Fault)
	}
	for _, ordinal := range r.Ordinals {
		id += fmt.Sprintf("@%d", ordinal)
	}
	return id
}

func (a *Apply) revision() Revision {
	return Revision{Name: a.Revision, Fault: a.Fault, Ordinals: a.Ordinals}
}

// State is the workload that a scenario asks for, with defaults filled in.
type State struct {
	Revision        Revision
	Replicas        int
	Storage         bool
	MaxUnavailable  intstr.IntOrString
	Partition       int
	MinReadySeconds int
	StartOrdinal    int
}

// DefaultState returns the state of a scenario that sets nothing.
func DefaultState() State {
	return State{Replicas: 3, MaxUnavailable: intstr.FromInt32(1)}
}

// Budget returns maxUnavailable in replicas. A percentage rounds up, as
// upstream documents, so a controller that rounds down also passes.
func (s State) Budget() int {
	budget, _ := intstr.GetScaledValueFromIntOrPercent(&s.MaxUnavailable, s.Replicas, true)
	return max(budget, 1)
}

func (s State) with(change Settings) State {
	s.Replicas = *cmp.Or(change.Replicas, &s.Replicas)
	s.Storage = *cmp.Or(change.Storage, &s.Storage)
	s.MaxUnavailable = *cmp.Or(change.MaxUnavailable, &s.MaxUnavailable)
	s.Partition = *cmp.Or(change.Partition, &s.Partition)
	s.MinReadySeconds = *cmp.Or(change.MinReadySeconds, &s.MinReadySeconds)
	s.StartOrdinal = *cmp.Or(change.StartOrdinal, &s.StartOrdinal)
	return s
}

// States returns the workload that is wanted after each step.
func (s *Scenario) States() []State {
	states := make([]State, len(s.Steps))
	state := DefaultState().with(s.Workload)
	for i, step := range s.Steps {
		if step.Apply != nil {
			state = state.with(step.Apply.Settings)
			if step.Apply.Revision != "" {
				state.Revision = step.Apply.revision()
			}
		}
		if step.DeleteWorkload {
			state.Replicas = 0
		}
		states[i] = state
	}
	return states
}

// Revisions returns the scenario's distinct templates, in order of first use.
func (s *Scenario) Revisions() []Revision {
	var revisions []Revision
	for _, state := range s.States() {
		seen := slices.ContainsFunc(revisions, func(r Revision) bool { return r.ID() == state.Revision.ID() })
		if state.Revision.Name != "" && !seen {
			revisions = append(revisions, state.Revision)
		}
	}
	return revisions
}

// Injects reports whether some revision has the fault.
func (s *Scenario) Injects(fault Fault) bool {
	return slices.ContainsFunc(s.Revisions(), func(r Revision) bool { return r.Fault == fault })
}

// HasStep reports whether some step matches.
func (s *Scenario) HasStep(match func(Step) bool) bool {
	return slices.ContainsFunc(s.Steps, match)
}

// Restarts reports whether the scenario restarts the controller, which every case on the cluster would feel.
func (s *Scenario) Restarts() bool {
	return s.HasStep(func(step Step) bool { return step.RestartController })
}

// NeedsQueue reports whether the scenario makes sense only for a queued workload.
func (s *Scenario) NeedsQueue() bool {
	return s.Suite == Queueing || slices.Contains(s.Invariants, Quota) || s.HasStep(func(step Step) bool {
		return step.SetQuota != nil || step.Expect == Gated || step.Expect == QuotaBalanced
	})
}
