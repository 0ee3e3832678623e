package scenario

// Invariant names a rule that is checked on every event.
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
)

// Invariants lists the invariants.
func Invariants() []Invariant {
	return []Invariant{
		Budget, Order, Partition, Storage, NoOverlap, NoChurn, Status, Quota,
		OrderedReady, ReadyBudget, NoForceDelete, Surge, StrictSurge, FreshTemplate, QuotaHeld,
	}
}

// Since returns the edition of the catalogue that first asked for the invariant.
// OrderedReady is in the first, because it is what the ordered mode has always meant.
func (i Invariant) Since() int {
	switch i {
	case ReadyBudget, NoForceDelete, Surge, StrictSurge, FreshTemplate, QuotaHeld:
		return 2
	}
	return 1
}

// NeedsOrdinals reports whether the invariant means nothing for pods that are not numbered.
func (i Invariant) NeedsOrdinals() bool { return i == Order || i == Partition || i == OrderedReady }
