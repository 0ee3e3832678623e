// Package stepapi holds the interfaces that a scenario's steps are written against: a Cluster to act on, a Script to
// write, and a Snapshot to look at. It has no client. The driver, the evidence writer and the judge each implement
// one of them, so none of those knows a step by name.
package stepapi

import (
	"context"
	"reflect"
)

// Kind is one key of a step in a scenario file. `make generate` makes a field of scenario.Step from it.
type Kind struct {
	Key string
	// Doc is the field's comment, after its name.
	Doc   string
	Value reflect.Type
}

// Step is one step, at its place in a scenario.
type Step interface {
	Needs() Needs
	// Act takes the step. It calls Cluster.Record once, before it changes anything.
	Act(context.Context, Cluster) error
	// Reproduce writes the step as shell commands.
	Reproduce(Script)
}

// Needs are what a step asks of the target, the cluster and the credentials.
type Needs struct {
	Rights []Right
	// Creates is a plain object that the step makes. Only the cluster knows which right that takes.
	Creates map[string]any
	// Disturbance is what it has the tap do.
	Disturbance *Disturbance
	// Applies says that the step writes the workload.
	Applies bool
	// The step needs pods with ordinals, a target with a queue, or a controller that Rollcall can restart.
	Ordinals, Queue, Restart bool
	// It needs an earlier release of the controller, and a target that promises the way back to that.
	Upgrade, Downgrade bool
}

// Right is a verb on a resource of the core API group, such as "create" on "pods/eviction".
type Right struct{ Verb, Resource string }

// Condition is what a step waits for, if that is not one of the judge's expectations.
// status describes the present state, as in "has 1 ready".
type Condition func(Snapshot) (holds bool, status string)

// Snapshot is one moment of a case, as the judge sees it.
type Snapshot interface {
	// Replicas returns how many replicas have a full set of pods that match.
	Replicas(match func(Pod) bool) int
	// Sets returns how many times the workload has its replicas. It is 1 unless the target says otherwise.
	Sets() int
	// ConditionStatus returns that of the workload's condition of a type, or "" if it has none.
	ConditionStatus(kind string) string
	// Revisions returns how many the workload has, or 0 if they have not been counted.
	Revisions() int
}

// Pod is a pod that exists.
type Pod struct {
	Name, UID string
	// Live says that it has not ended and is not being deleted, and Updated that it is on the latest revision.
	Live, Updated, Scheduled, Ready bool
	// Available says that it has been Ready for minReadySeconds. Only a Snapshot tells.
	Available bool
	Claims    []string
}
