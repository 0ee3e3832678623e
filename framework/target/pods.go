package target

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollcall/rollcall/internal/model"
)

// Pods says how pods map to replicas.
type Pods struct {
	// Selector is a label selector that leaves out the namespace's other pods.
	Selector string `json:"selector,omitempty"`
	// Unnumbered says that replicas have no ordinals.
	Unnumbered bool `json:"unnumbered,omitempty"`
	// PerNode says that the workload has one pod on each node, as a DaemonSet does. A scenario's replicas are then nodes.
	PerNode bool `json:"perNode,omitempty"`
	// Size is the number of pods in one replica. It defaults to 1.
	Size int `json:"size,omitempty"`
	// ReplicaLabel names a pod's replica, in place of the pod's own name. The name ends in the ordinal.
	ReplicaLabel string `json:"replicaLabel,omitempty"`
	// FirstOrdinal is the number in the name of the replica that scenarios call 0.
	FirstOrdinal int `json:"firstOrdinal,omitempty"`
	// Serial says that the name of each new replica ends in a higher number than any before.
	Serial bool `json:"serial,omitempty"`
	// Sets is how many sets of pods the workload has, each with all the replicas. It defaults to 1.
	Sets int `json:"sets,omitempty"`
	// SetLabel is the label that the pods of one set share. Scenarios with nodes need it, to place each set by itself.
	SetLabel string `json:"setLabel,omitempty"`
	// SharedBudget says that maxUnavailable and maxSurge hold across the sets, and not in each.
	SharedBudget bool `json:"sharedBudget,omitempty"`
	// CountedPartition says that the partition is how many pods keep the old revision, whichever they are.
	CountedPartition bool `json:"countedPartition,omitempty"`
	// KeepsSurge says that surge replicas stay while a partition holds the update.
	KeepsSurge bool `json:"keepsSurge,omitempty"`
	// Last is a label selector for the pods that an update leaves until last, such as a database's primary.
	Last string `json:"last,omitempty"`
	// RevisionLabel holds a hash of the pod's template, for an operator that writes settings such as the replicas into it.
	RevisionLabel string `json:"revisionLabel,omitempty"`
}

// HasOrdinals reports whether each replica has a number that its successor takes over.
func (p Pods) HasOrdinals() bool { return p.HasNumbers() && !p.Serial }

// HasNumbers reports whether the name of each replica ends in a number.
func (p Pods) HasNumbers() bool { return !p.Unnumbered && !p.PerNode }

// Identity returns what a pod hands down to its successor.
func (p Pods) Identity() model.Identity {
	switch {
	case p.PerNode:
		return model.ByNode
	case p.HasOrdinals():
		return model.ByOrdinal
	}
	return model.NoIdentity
}

// mostSets keeps a slip from asking a cluster for thousands of pods.
const mostSets = 100

func (p Pods) validate() (string, error) {
	names := map[string]string{"replicaLabel": p.ReplicaLabel, "revisionLabel": p.RevisionLabel, "setLabel": p.SetLabel}
	for _, key := range slices.Sorted(maps.Keys(names)) {
		if faults := content.IsLabelKey(names[key]); names[key] != "" && len(faults) > 0 {
			return key, fmt.Errorf("%q is not the name of a label: %s", names[key], strings.Join(faults, "; "))
		}
	}
	switch {
	case p.PerNode && (p.Size > 1 || p.Sets > 1 || p.Serial || p.ReplicaLabel != ""):
		return "perNode", errors.New("with perNode a replica is the one pod of a node, so leave out size, sets, serial and replicaLabel")
	case p.Size < 0:
		return "size", errors.New("size cannot be negative")
	case p.Size > 1 && p.ReplicaLabel == "":
		return "size", errors.New("a replica of several pods needs replicaLabel, the label that they share")
	case p.Serial && p.Unnumbered:
		return "serial", errors.New("pods are either serial or unnumbered")
	case p.FirstOrdinal < 0 || p.FirstOrdinal > 0 && !p.HasOrdinals():
		return "firstOrdinal", errors.New("firstOrdinal is 0 or more, and is for pods that have ordinals")
	case p.Sets < 0 || p.Sets > mostSets:
		return "sets", fmt.Errorf("sets must be between 1 and %d", mostSets)
	case p.SetLabel != "" && (p.Sets < 2 || !p.HasOrdinals()):
		return "setLabel", errors.New("setLabel is for several sets of pods that have ordinals")
	case p.SharedBudget && p.Sets < 2:
		return "sharedBudget", errors.New("sharedBudget needs sets, the number of sets that share it")
	case p.Sets > 1 && !p.SharedBudget && !p.HasOrdinals():
		return "sets", errors.New("without ordinals nothing tells the sets apart, so they need sharedBudget")
	case p.Sets > 1 && p.RevisionLabel != "" && !p.HasOrdinals():
		return "revisionLabel", errors.New("each set has a hash of its own, and without ordinals nothing tells the sets apart")
	case p.CountedPartition && (p.HasOrdinals() || p.Sets > 1):
		return "countedPartition", errors.New("countedPartition is for one set of unnumbered or serial pods")
	case p.KeepsSurge && !p.HasOrdinals():
		return "keepsSurge", errors.New("keepsSurge is for pods that have ordinals")
	}
	if _, err := labels.Parse(p.Last); err != nil {
		return "last", err
	}
	_, err := labels.Parse(p.Selector)
	return "selector", err
}
