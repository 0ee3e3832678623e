package scenario

import "slices"

// Invariant names a rule that is checked on every event. Package judge defines each one.
type Invariant string

// The invariants. docs/verdicts.md states each one.
const (
	Budget        Invariant = "budget"
	Order         Invariant = "order"
	Partition     Invariant = "partition"
	Storage       Invariant = "storage"
	NoOverlap     Invariant = "no-overlap"
	NoChurn       Invariant = "no-churn"
	Status        Invariant = "status"
	Quota         Invariant = "quota"
	OrderedReady  Invariant = "ordered-ready"
	ReadyBudget   Invariant = "ready-budget"
	NoForceDelete Invariant = "no-force-delete"
	Surge         Invariant = "surge"
	StrictSurge   Invariant = "strict-surge"
	FreshTemplate Invariant = "fresh-template"
	QuotaHeld     Invariant = "quota-held"
	NoHotLoop     Invariant = "no-hot-loop"
	AtMostOne     Invariant = "at-most-one"
	DrainBudget   Invariant = "drain-budget"

	NoCollateralDamage Invariant = "no-collateral-damage"
	NoLeak             Invariant = "no-leak"

	Always        Invariant = "always"
	Spread        Invariant = "spread"
	LastReadyPod  Invariant = "last-ready-pod"
	RunningBudget Invariant = "running-budget"

	Data          Invariant = "data"
	Availability  Invariant = "availability"
	OneSetAtATime Invariant = "one-set-at-a-time"
	RoleLast      Invariant = "role-last"
)

// Terms say who is held to an invariant.
type Terms struct {
	Name Invariant
	// Modes are the standard modes that promise it. With none, it applies only where a scenario or a target names it.
	Modes []Mode
	// Needs is what a target must have for it to mean anything.
	Needs Prerequisite
}

// invariantTerms is in the order in which a reason lists the rules that one act broke.
var invariantTerms = []Terms{
	{Name: Budget, Modes: []Mode{Ordered, Parallel, OnDelete}},
	{Name: NoChurn, Modes: StandardModes()},
	{Name: NoOverlap, Modes: []Mode{Recreate}},
	{Name: Order, Modes: []Mode{Ordered}, Needs: NeedsOrder},
	{Name: OrderedReady, Modes: []Mode{Ordered}, Needs: NeedsPlaces},
	{Name: Partition, Modes: []Mode{Ordered, Parallel}, Needs: NeedsPartition},
	{Name: Quota, Modes: StandardModes(), Needs: NeedsQueue},
	{Name: Status, Needs: NeedsStatus},
	{Name: Storage, Modes: StandardModes()},
	{Name: AtMostOne, Modes: StandardModes(), Needs: NeedsPlaces},
	{Name: DrainBudget, Modes: StandardModes()},
	{Name: FreshTemplate},
	{Name: NoForceDelete, Modes: StandardModes()},
	{Name: NoHotLoop, Modes: StandardModes()},
	{Name: QuotaHeld, Modes: StandardModes(), Needs: NeedsQueue},
	{Name: ReadyBudget, Modes: []Mode{Ordered, Parallel}},
	{Name: StrictSurge},
	{Name: Surge, Modes: StandardModes()},
	{Name: NoCollateralDamage, Modes: StandardModes()},
	{Name: NoLeak, Modes: StandardModes()},
	{Name: Data, Modes: StandardModes(), Needs: NeedsClient},
	{Name: Availability, Modes: []Mode{Ordered, Parallel, OnDelete}, Needs: NeedsClient},
	{Name: OneSetAtATime, Needs: NeedsSets},
	{Name: RoleLast, Needs: NeedsRole},
	{Name: Always, Modes: StandardModes()},
	{Name: Spread, Modes: StandardModes()},
	{Name: LastReadyPod, Modes: []Mode{Ordered, Parallel}, Needs: NeedsAnonymousPods},
	{Name: RunningBudget, Modes: []Mode{Ordered, Parallel}, Needs: NeedsPodPerNode},
}

// Prerequisite is something that not every target has.
type Prerequisite string

// The prerequisites.
const (
	// NeedsOrder is for pods whose numbers put them in order.
	NeedsOrder Prerequisite = "ordinals or serial numbers"
	// NeedsPlaces is for pods whose numbers a successor takes over.
	NeedsPlaces Prerequisite = "ordinals"
	// NeedsPartition is for pods that a partition can divide.
	NeedsPartition Prerequisite = "ordinals, or a partition that counts pods"
	NeedsQueue     Prerequisite = "a queue"
	NeedsStatus    Prerequisite = "workload.status.done and workload.status.observedGeneration"
	NeedsClient    Prerequisite = "a client"
	NeedsSets      Prerequisite = "several sets of pods with ordinals"
	NeedsRole      Prerequisite = "workload.pods.last"
	// NeedsAnonymousPods is for a controller that may choose which pods a scale-down removes.
	NeedsAnonymousPods Prerequisite = "pods with no numbers, that belong to no node"
	NeedsPodPerNode    Prerequisite = "a pod on each node"
)

// Invariants lists the invariants.
func Invariants() (names []Invariant) {
	for _, terms := range invariantTerms {
		names = append(names, terms.Name)
	}
	return names
}

// Terms returns who is held to the invariant.
func (i Invariant) Terms() Terms {
	if at := slices.IndexFunc(invariantTerms, func(terms Terms) bool { return terms.Name == i }); at >= 0 {
		return invariantTerms[at]
	}
	return Terms{Name: i}
}

// NeedsOrdinals reports whether the invariant means nothing for pods that are not numbered.
func (i Invariant) NeedsOrdinals() bool {
	return slices.Contains([]Prerequisite{NeedsOrder, NeedsPlaces, NeedsPartition}, i.Terms().Needs)
}
