package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/internal/model"
)

// Settings are the parts of a workload other than its pod template.
type Settings struct {
	// Replicas defaults to 3.
	Replicas *int `json:"replicas,omitempty"`
	// Storage gives each pod a claim.
	Storage *bool `json:"storage,omitempty"`
	// OptionalStorage gives each pod a claim on a target that has storage, and lets other targets do without.
	OptionalStorage *bool `json:"optionalStorage,omitempty"`
	// MaxUnavailable is a number of replicas or a percentage. It defaults to 1.
	MaxUnavailable  *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	Partition       *int                `json:"partition,omitempty"`
	MinReadySeconds *int                `json:"minReadySeconds,omitempty"`
	StartOrdinal    *int                `json:"startOrdinal,omitempty"`
	// MaxSurge is how many more replicas may exist during an update. It defaults to the target's own, or to 1 beside a maxUnavailable of 0.
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// WhenScaled says what happens to the claim of a pod that is scaled away.
	WhenScaled *Retention `json:"whenScaled,omitempty"`
	// BareStrategy leaves maxUnavailable and partition out of the workload, as many charts do.
	BareStrategy *bool `json:"bareStrategy,omitempty"`
	// Sidecar gives each pod a second container, which every revision changes too.
	Sidecar *bool `json:"sidecar,omitempty"`
	// StopSeconds is how long a pod takes to stop.
	StopSeconds *int `json:"stopSeconds,omitempty"`
	// ReadinessProbe gives each pod a probe, which the step unreadyPod can make fail.
	ReadinessProbe *bool `json:"readinessProbe,omitempty"`
	// ProgressDeadlineSeconds is how long a rollout may make no progress before its status says so. It defaults to the target's own.
	ProgressDeadlineSeconds *int `json:"progressDeadlineSeconds,omitempty"`
	// Placement is a rule, which the scheduler must keep, on where the pods go.
	Placement *Placement `json:"placement,omitempty"`
	// DisruptionBudget gives the pods a PodDisruptionBudget.
	DisruptionBudget *DisruptionBudget `json:"disruptionBudget,omitempty"`
	// EvictAfterSeconds is how long a pod tolerates an unreachable node. It defaults to the cluster's five minutes.
	EvictAfterSeconds *int `json:"evictAfterSeconds,omitempty"`
}

// Placement is a rule on where pods go.
type Placement string

// The rules.
const (
	// OnePerNode is a required anti-affinity.
	OnePerNode Placement = "one-per-node"
	// SpreadOverZones lets no zone have two pods more than another.
	SpreadOverZones Placement = "spread-over-zones"
)

// placements lists the rules.
func placements() []Placement { return []Placement{OnePerNode, SpreadOverZones} }

// DisruptionBudget is a PodDisruptionBudget.
type DisruptionBudget struct {
	MinAvailable int `json:"minAvailable"`
	// AlwaysEvictsUnready lets a pod that is not Ready be evicted even while too few are.
	AlwaysEvictsUnready bool `json:"alwaysEvictsUnready,omitempty"`
}

// needNodes reports whether some setting means nothing without nodes of the case's own.
func (s Settings) needNodes() bool {
	return s.Placement != nil || s.DisruptionBudget != nil || s.EvictAfterSeconds != nil
}

// Retention is a policy on claims, in the words of a StatefulSet.
type Retention string

// The policies.
const (
	Retain Retention = "Retain"
	Delete Retention = "Delete"
)

// Retentions lists the policies.
func Retentions() []Retention { return []Retention{Retain, Delete} }

func (s Settings) words() []string {
	var words []string
	words = appendSetting(words, "replicas", s.Replicas)
	words = appendSetting(words, "storage", s.Storage)
	words = appendSetting(words, "optionalStorage", s.OptionalStorage)
	if s.MaxUnavailable != nil {
		words = append(words, "maxUnavailable="+s.MaxUnavailable.String())
	}
	words = appendSetting(words, "partition", s.Partition)
	words = appendSetting(words, "minReadySeconds", s.MinReadySeconds)
	if s.MaxSurge != nil {
		words = append(words, "maxSurge="+s.MaxSurge.String())
	}
	words = appendSetting(words, "whenScaled", s.WhenScaled)
	words = appendSetting(words, "bareStrategy", s.BareStrategy)
	words = appendSetting(words, "sidecar", s.Sidecar)
	words = appendSetting(words, "stopSeconds", s.StopSeconds)
	words = appendSetting(words, "readinessProbe", s.ReadinessProbe)
	words = appendSetting(words, "progressDeadlineSeconds", s.ProgressDeadlineSeconds)
	words = appendSetting(words, "placement", s.Placement)
	if s.DisruptionBudget != nil {
		words = append(words, fmt.Sprint("minAvailable=", s.DisruptionBudget.MinAvailable))
	}
	words = appendSetting(words, "evictAfterSeconds", s.EvictAfterSeconds)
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
	// Only and SameImage are as in Apply. With either, Base is the ID of the revision that this one is made from.
	Only      Object
	SameImage bool
	Base      string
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

// State is the workload that a scenario asks for, with defaults filled in.
type State struct {
	Revision        Revision
	Replicas        int
	Storage         bool
	OptionalStorage bool
	MaxUnavailable  intstr.IntOrString
	Partition       int
	MinReadySeconds int
	StartOrdinal    int
	// MaxSurge is nil, and WhenScaled empty, where the scenario leaves them to the target.
	MaxSurge       *intstr.IntOrString
	WhenScaled     Retention
	BareStrategy   bool
	Sidecar        bool
	StopSeconds    int
	ReadinessProbe bool
	// ProgressDeadlineSeconds is 0 where the scenario leaves it to the target.
	ProgressDeadlineSeconds int
	// HasNodes says that the case has nodes of its own, and Nodes how many. The rest are zero where the scenario does not set them.
	HasNodes          bool
	Nodes             int
	Placement         Placement
	DisruptionBudget  DisruptionBudget
	EvictAfterSeconds *int
	// ClosedNodes holds the ordinals that name the nodes which a taint or a label has closed to the workload.
	ClosedNodes []int
}

// DefaultState returns the state of a scenario that sets nothing.
func DefaultState() State {
	return State{Replicas: 3, MaxUnavailable: intstr.FromInt32(1)}
}

// As returns the state as it is for pods with this identity. A workload with a pod on each node has as many replicas as there are open nodes.
func (s State) As(identity model.Identity) State {
	if identity == model.ByNode && s.HasNodes && s.Replicas > 0 {
		s.Replicas = s.Nodes - len(s.ClosedNodes)
	}
	return s
}

// Budget returns maxUnavailable in replicas. A percentage rounds up, as
// upstream documents, so a controller that rounds down also passes.
func (s State) Budget() int {
	budget, _ := intstr.GetScaledValueFromIntOrPercent(&s.MaxUnavailable, s.Replicas, true)
	if isZero(s.MaxUnavailable) {
		return 0
	}
	return max(budget, 1)
}

func isZero(amount intstr.IntOrString) bool { return amount.String() == "0" || amount.String() == "0%" }

func (s State) with(change Settings) State {
	s.Replicas = *cmp.Or(change.Replicas, &s.Replicas)
	s.Storage = *cmp.Or(change.Storage, &s.Storage)
	s.OptionalStorage = *cmp.Or(change.OptionalStorage, &s.OptionalStorage)
	s.MaxUnavailable = *cmp.Or(change.MaxUnavailable, &s.MaxUnavailable)
	s.Partition = *cmp.Or(change.Partition, &s.Partition)
	s.MinReadySeconds = *cmp.Or(change.MinReadySeconds, &s.MinReadySeconds)
	s.StartOrdinal = *cmp.Or(change.StartOrdinal, &s.StartOrdinal)
	s.WhenScaled = *cmp.Or(change.WhenScaled, &s.WhenScaled)
	s.BareStrategy = *cmp.Or(change.BareStrategy, &s.BareStrategy)
	s.Sidecar = *cmp.Or(change.Sidecar, &s.Sidecar)
	s.StopSeconds = *cmp.Or(change.StopSeconds, &s.StopSeconds)
	s.ReadinessProbe = *cmp.Or(change.ReadinessProbe, &s.ReadinessProbe)
	s.ProgressDeadlineSeconds = *cmp.Or(change.ProgressDeadlineSeconds, &s.ProgressDeadlineSeconds)
	s.Placement = *cmp.Or(change.Placement, &s.Placement)
	s.DisruptionBudget = *cmp.Or(change.DisruptionBudget, &s.DisruptionBudget)
	s.EvictAfterSeconds = cmp.Or(change.EvictAfterSeconds, s.EvictAfterSeconds)
	if s.MaxSurge = cmp.Or(change.MaxSurge, s.MaxSurge); s.MaxSurge == nil && isZero(s.MaxUnavailable) {
		s.MaxSurge = new(intstr.FromInt32(1))
	}
	return s
}

// States returns the workload that is wanted after each step.
func (s *Scenario) States() []State {
	states := make([]State, len(s.Steps))
	state := DefaultState().with(s.Workload)
	if s.Nodes != nil {
		state.HasNodes, state.Nodes = true, s.Nodes.Count
	}
	for i, step := range s.Steps {
		if c, changes := step.action().(changer); changes {
			state = c.change(state, states[:i])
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

// FillsNode reports whether some revision has a fault that needs a node with too little of a resource.
func (s *Scenario) FillsNode() bool {
	return slices.ContainsFunc(s.Revisions(), func(r Revision) bool { return r.Fault.FillsNode() })
}

// RejectsPods reports whether some revision has a fault for which a kubelet rejects its pods.
func (s *Scenario) RejectsPods() bool {
	return slices.ContainsFunc(s.Revisions(), func(r Revision) bool { return r.Fault.definition().effect == model.Rejected })
}

// HasStep reports whether some step matches.
func (s *Scenario) HasStep(match func(Step) bool) bool {
	return slices.ContainsFunc(s.Steps, match)
}

// Restarts reports whether the scenario restarts the controller, which every case on the cluster would feel.
func (s *Scenario) Restarts() bool {
	return s.HasStep(func(step Step) bool { return step.action().traits().Restart })
}

// Shrinks reports whether some step scales the workload down, or deletes it.
func (s *Scenario) Shrinks() bool {
	started := slices.DeleteFunc(s.States(), func(state State) bool { return state.Revision.Name == "" })
	return !slices.IsSortedFunc(started, func(a, b State) int { return a.Replicas - b.Replicas })
}

// NeedsQueue reports whether the scenario makes sense only for a queued workload.
func (s *Scenario) NeedsQueue() bool {
	return s.Suite == Queueing || slices.Contains(s.Invariants, Quota) || slices.Contains(s.Invariants, QuotaHeld) || s.HasStep(func(step Step) bool {
		return step.action().traits().Queue
	})
}

// NeedsOrdinals reports whether some step makes sense only for pods that have ordinals.
func (s *Scenario) NeedsOrdinals() bool {
	return s.HasStep(func(step Step) bool { return step.action().traits().Ordinals })
}
