package timeline

import (
	"errors"
	"reflect"
)

// Tolerances are all the times and counts that a verdict depends on, besides the deadlines in Rules.
// A timeline records those that it was made under. No time here runs during a stall.
type Tolerances struct {
	// CacheLag is how far a cache may trail the cluster where the tap cannot tell, or just after a stall.
	CacheLag Time `json:"cacheLag"`
	// ProcessingDelay is how long a controller gets to take in what the tap has sent it.
	ProcessingDelay Time `json:"processingDelay"`
	// Writes that are less than BurstGap apart may all follow from one read of the cache, for up to LongestBurst.
	// The recorder applies these two and ProcessingDelay, to fill in Write.Digested.
	BurstGap     Time `json:"burstGap"`
	LongestBurst Time `json:"longestBurst"`
	// LateDelivery is the age from which an event that has only just been sent shows that the watch was held back.
	LateDelivery Time `json:"lateDelivery"`
	// WatchSkew is how far one watch may trail another, and an operator's set may trail the operator.
	WatchSkew Time `json:"watchSkew"`
	// StampPrecision is that of the timestamps on a pod's conditions.
	StampPrecision Time `json:"stampPrecision"`

	// Hold is how long a state must last to meet an expectation. Invariants go on being checked
	// through later steps, so only the last step needs the longer FinalHold.
	Hold      Time `json:"hold"`
	FinalHold Time `json:"finalHold"`
	// RemedyDeadline is the controller's time to react to an intervention by hand, and RemedyHold how long the effect must last.
	RemedyDeadline Time `json:"remedyDeadline"`
	RemedyHold     Time `json:"remedyHold"`
	// SlowReaction is the reaction time from which a controller counts as backlogged.
	SlowReaction Time `json:"slowReaction"`

	// LoopLength is how many replacements of one pod, for one change, make a loop.
	LoopLength int `json:"loopLength"`
	// A hot loop is HotLoopRate writes in each of HotLoopSeconds seconds in a row.
	// A backoff that doubles from a millisecond falls below that rate in its second second.
	// As many writes to one object are a hot loop too, however slow, if they last as long with no pause of a BurstGap.
	HotLoopRate    int `json:"hotLoopRate"`
	HotLoopSeconds int `json:"hotLoopSeconds"`
	// So are RejectedPods pods for one replica that a kubelet rejects within RejectionWindow.
	// A backoff that doubles from a millisecond makes 16 in that time.
	RejectedPods    int  `json:"rejectedPods"`
	RejectionWindow Time `json:"rejectionWindow"`
}

// DefaultTolerances returns those of a run.
func DefaultTolerances() Tolerances {
	return Tolerances{
		CacheLag:        2 * Second,
		ProcessingDelay: Second / 2,
		BurstGap:        Second / 2,
		LongestBurst:    3 * Second / 2,
		LateDelivery:    4 * Second,
		WatchSkew:       10 * Second,
		StampPrecision:  Second,
		Hold:            Second / 2,
		FinalHold:       2 * Second,
		RemedyDeadline:  5 * Second,
		RemedyHold:      2 * Second,
		SlowReaction:    2 * Second,
		LoopLength:      3,
		HotLoopRate:     10,
		HotLoopSeconds:  4,
		RejectedPods:    20,
		RejectionWindow: 40 * Second,
	}
}

// check refuses a tolerance of 0, which would silently turn a rule off or make it absolute.
func (t Tolerances) check() error {
	for field, value := range reflect.ValueOf(t).Fields() {
		if value.IsZero() && field.Name != "RemedyHold" {
			return errors.New("tolerances." + field.Tag.Get("json") + " must be more than 0")
		}
	}
	return nil
}
