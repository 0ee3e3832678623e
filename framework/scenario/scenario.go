// Package scenario reads scenario files: a reproduction, and the rule that it checks.
package scenario

import (
	"cmp"
)

// APIVersion is the version of every file that Rollcall reads or writes.
const APIVersion = "rollcall/v1"

// Scenario is a reproduction and the rule that it checks. It names no controller.
type Scenario struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	// Suite is the profile that the scenario counts toward.
	Suite Suite `json:"suite"`
	// Since is ignored. Files written for earlier releases have it.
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
	// Nodes gives the case nodes of its own. Without it, pods run wherever the cluster has room.
	Nodes *Nodes `json:"nodes,omitempty"`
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

// Suite groups scenarios into a profile.
type Suite string

// The suites.
const (
	Recovery Suite = "recovery"
	Safety   Suite = "safety"
	Queueing Suite = "queueing"
	Upgrade  Suite = "upgrade"
)

// Suites lists the suites in the order that reports show them.
func Suites() []Suite { return []Suite{Recovery, Safety, Queueing, Upgrade} }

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
