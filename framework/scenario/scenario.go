// Package scenario reads scenario files: a reproduction, and the rule that it checks.
package scenario

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// APIVersion is the version of every file that Rollcall reads or writes.
const APIVersion = "rollcall/v1"

// Edition is the newest edition of the catalogue. Each one adds scenarios and rules.
const Edition = 2

// Scenario is a reproduction and the rule that it checks. It names no controller.
type Scenario struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	// Suite is the profile that the scenario counts toward.
	Suite Suite `json:"suite"`
	// Since is the edition of the catalogue that the scenario belongs to. It defaults to 1.
	Since int `json:"since,omitempty"`
	// Rule says in one sentence what must hold.
	Rule string `json:"rule"`
	// Basis says whose rule it is: documented by upstream, or stricter than that (the default).
	Basis Basis `json:"basis,omitempty"`
	// References are links to the reports or documentation behind the rule.
	References []string `json:"references,omitempty"`
	// Modes are the ways of updating that the scenario is tried in.
	Modes []Mode `json:"modes"`
	// Invariants are checked even where the mode does not promise them.
	Invariants []Invariant `json:"invariants,omitempty"`
	// Features are what a target must support, besides those that the settings and steps imply.
	Features []Feature `json:"features,omitempty"`
	// Workload holds the settings that the workload starts with.
	Workload Settings `json:"workload,omitzero"`
	Steps    []Step   `json:"steps"`

	// File is where a user's scenario came from. It is empty for a built-in one.
	File string `json:"-"`
	// Builtin says that the scenario is part of the catalogue.
	Builtin bool `json:"-"`
}

// Source returns what selects this scenario on the command line.
func (s *Scenario) Source() string { return cmp.Or(s.File, s.Name) }

// Edition returns the newest edition whose rules apply in full to this scenario.
// A user's scenario was written against the rules of its own edition, and the catalogue's keep up.
func (s *Scenario) Edition() int {
	if s.Builtin {
		return Edition
	}
	return max(s.Since, 1)
}

// Suite groups scenarios into a profile.
type Suite string

// The suites.
const (
	Recovery Suite = "recovery"
	Safety   Suite = "safety"
	Queueing Suite = "queueing"
)

// Suites lists the suites in the order that reports show them.
func Suites() []Suite { return []Suite{Recovery, Safety, Queueing} }

// Basis tells a broken promise from a missing feature.
type Basis string

// The bases.
const (
	Documented Basis = "documented"
	Stricter   Basis = "stricter"
)

// Bases lists the bases.
func Bases() []Basis { return []Basis{Documented, Stricter} }

// Mode is how a workload updates. A target may add its own to these.
type Mode string

// The standard modes.
const (
	Ordered  Mode = "ordered"
	Parallel Mode = "parallel"
	Recreate Mode = "recreate"
	OnDelete Mode = "on-delete"
)

// StandardModes lists the modes whose promises Rollcall knows.
func StandardModes() []Mode { return []Mode{Ordered, Parallel, Recreate, OnDelete} }

// Rolls reports whether a standard mode replaces pods a few at a time.
func (m Mode) Rolls() bool { return m == Ordered || m == Parallel }

// Step does exactly one thing.
type Step struct {
	// Apply creates or updates the workload.
	Apply *Apply `json:"apply,omitempty"`
	// Expect waits for a state, against the deadline.
	Expect Expectation `json:"expect,omitempty"`
	// ExpectPod waits for a state of one pod, against the deadline.
	ExpectPod *PodExpectation `json:"expectPod,omitempty"`
	// Wait lets time pass, such as 10s or a whole deadline, while the invariants are checked.
	Wait Wait `json:"wait,omitempty"`
	// HoldPod deletes the pod with this ordinal under a finalizer, so that it stops and does not go.
	HoldPod *int `json:"holdPod,omitempty"`
	// ReleasePod removes that finalizer and waits until the pod is gone.
	ReleasePod *int `json:"releasePod,omitempty"`
	// DeletePod deletes the pod with this ordinal and waits until it is gone.
	DeletePod *int `json:"deletePod,omitempty"`
	// EvictPod evicts the pod with this ordinal through the API and waits until it is gone.
	EvictPod *int `json:"evictPod,omitempty"`
	// EndPod leaves the pod with this ordinal Succeeded, as a node does that evicts a pod which exits 0.
	EndPod *int `json:"endPod,omitempty"`
	// DeleteClaim deletes the claim of the pod with this ordinal.
	DeleteClaim *int `json:"deleteClaim,omitempty"`
	// Create makes a plain object in the case's namespace.
	Create Object `json:"create,omitempty"`
	// Update merges these fields into a plain object.
	Update Object `json:"update,omitempty"`
	// Delete removes a plain object.
	Delete *ObjectName `json:"delete,omitempty"`
	// SetQuota sets the quota of the case's queue, in pods.
	SetQuota *int `json:"setQuota,omitempty"`
	// DeleteWorkload deletes the workload and waits until its pods are gone.
	DeleteWorkload bool `json:"deleteWorkload,omitempty"`
	// RestartController kills the controller under test and starts it again.
	RestartController bool `json:"restartController,omitempty"`
}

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

// Object is a Kubernetes object of any kind.
type Object map[string]any

// Unstructured returns a deep copy that a client can send.
func (o Object) Unstructured() *unstructured.Unstructured {
	return (&unstructured.Unstructured{Object: o}).DeepCopy()
}

// Name returns the object's kind and name.
func (o Object) Name() ObjectName {
	object := unstructured.Unstructured{Object: o}
	return ObjectName{Kind: object.GetKind(), Name: object.GetName()}
}

// ObjectName identifies an object in the case's namespace.
type ObjectName struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (n ObjectName) String() string { return n.Kind + " " + n.Name }

// String says what the step does.
func (s Step) String() string { return strings.Join(s.actions(), " and ") }

func (s Step) actions() []string {
	var actions []string
	add := func(set bool, text string) {
		if set {
			actions = append(actions, text)
		}
	}
	addNumber := func(number *int, format string) {
		if number != nil {
			actions = append(actions, fmt.Sprintf(format, *number))
		}
	}
	if s.Apply != nil {
		add(true, strings.Join(append(strings.Fields("apply "+s.Apply.revision().ID()), s.Apply.words()...), " "))
	}
	if s.Delete != nil {
		add(true, "delete "+s.Delete.String())
	}
	add(s.Expect != "", "expect "+string(s.Expect))
	if s.ExpectPod != nil {
		add(true, "expect "+s.ExpectPod.String())
	}
	add(s.Wait != "", "wait "+string(s.Wait))
	addNumber(s.HoldPod, "hold pod %d")
	addNumber(s.ReleasePod, "release pod %d")
	add(s.Create != nil, "create "+s.Create.Name().String())
	add(s.Update != nil, "update "+s.Update.Name().String())
	add(s.DeleteWorkload, "delete the workload")
	add(s.RestartController, "restart the controller")
	addNumber(s.DeletePod, "delete pod %d")
	addNumber(s.EvictPod, "evict pod %d")
	addNumber(s.EndPod, "end pod %d")
	addNumber(s.DeleteClaim, "delete the claim of pod %d")
	addNumber(s.SetQuota, "set the quota of pods to %d")
	return actions
}

// Ordinal returns the ordinal of the pod that the step acts on, or nil.
func (s Step) Ordinal() *int {
	for _, ordinal := range []*int{s.DeletePod, s.EvictPod, s.EndPod, s.DeleteClaim, s.HoldPod, s.ReleasePod} {
		if ordinal != nil {
			return ordinal
		}
	}
	return nil
}
