package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
)

// strategy is something that sound controllers do, and that some rules would otherwise object to.
// These are part of the specification, and have nothing to do with lag: each is a function of one view and one act.
type strategy struct {
	name string
	// source is where it is promised or can be seen.
	source string
	// waives lists the rules that do not apply to it. If it is nil, none does but those in keeps.
	waives, keeps []scenario.Invariant
	// One of these recognizes it.
	takedown  func(*view, takedown) bool
	placement func(*view, placement) bool
}

var strategies = []strategy{{
	name:     "Restart a pod that has shown its fault",
	source:   "test/flawed: restarts-crashing-pods",
	keeps:    []scenario.Invariant{scenario.RunningBudget},
	takedown: (*view).restarts,
}, {
	name:     "Replace a pod that looks Ready between two crashes",
	source:   "fixtures/scenarios/safety/crash-contained-by-min-ready.yaml",
	waives:   []scenario.Invariant{scenario.ReadyBudget},
	takedown: func(_ *view, t takedown) bool { return t.showed },
}, {
	name:     "Give up a revision that has shown a fault, on working pods too",
	source:   "test/flawed: rolls-back-by-itself",
	waives:   []scenario.Invariant{scenario.NoChurn},
	takedown: func(v *view, t takedown) bool { return v.knownFaulty(t.Revision) && !v.deletesInsteadOfUpdating(t) },
}, {
	name:      "Go back to the old revision after the new one has shown a fault",
	source:    "test/flawed: rolls-back-by-itself",
	waives:    []scenario.Invariant{scenario.FreshTemplate},
	placement: func(v *view, _ placement) bool { return v.knownFaulty(v.spec.Revision) },
}, {
	name:     "Take a pod back to that old revision, past higher pods that have it",
	source:   "test/flawed: rolls-back-by-itself",
	waives:   []scenario.Invariant{scenario.Order},
	takedown: (*view).rollsBackInOrder,
}, {
	name:     "Replace a pod because the operator writes a setting into its template",
	source:   "docs/targets.md: revisionLabel",
	waives:   []scenario.Invariant{scenario.NoChurn},
	takedown: func(v *view, t takedown) bool { return v.predates(t.pod) && !v.deletesInsteadOfUpdating(t) },
}, {
	name:     "Replace each pod once after an upgrade, if the target says so",
	source:   "docs/upgrades.md: rollsPods",
	waives:   []scenario.Invariant{scenario.NoChurn},
	takedown: func(v *view, t takedown) bool { return v.rollsWithRelease(t.pod) },
}, {
	name:     "Remove a pod that has been scaled away",
	source:   "Kubernetes' StatefulSet controller: processCondemned",
	waives:   []scenario.Invariant{scenario.Budget, scenario.ReadyBudget},
	takedown: func(v *view, t takedown) bool { return !v.counts(t.pod) },
}, {
	name:     "Remove a pod that is one too many, whatever its revision",
	source:   "Kubernetes' ReplicaSet controller: manageReplicas",
	waives:   []scenario.Invariant{scenario.NoChurn},
	takedown: func(v *view, t takedown) bool { return !v.belongs(t.pod) || v.surplus() },
}, {
	name:     "Remove the surge that a lower maxSurge has no room for",
	source:   "Kubernetes' Deployment controller: scale",
	waives:   []scenario.Invariant{scenario.Budget, scenario.ReadyBudget},
	takedown: func(v *view, t takedown) bool { return v.shape.excessSurge(v, t.pod) },
}, {
	name:     "Keep a scaled-away pod as surge, and replace it as part of the update",
	source:   "test/flawed, with maxSurge",
	waives:   []scenario.Invariant{scenario.OrderedReady},
	takedown: func(v *view, t takedown) bool { return v.inSurgeRange(t.pod) && !v.wants(t.pod) },
}, {
	name:     "Replace the rest of a group that has lost a pod",
	source:   "fixtures/targets/lws.yaml",
	waives:   []scenario.Invariant{scenario.NoChurn, scenario.Partition},
	takedown: (*view).groupBroken,
}, {
	name:      "Start the rest of a group with its first pod",
	source:    "fixtures/targets/lws.yaml",
	waives:    []scenario.Invariant{scenario.OrderedReady},
	placement: (*view).joinsGroup,
}, {
	name:     "Delete a pod on a lost node",
	source:   "Kubernetes' taint-eviction controller does the same",
	waives:   []scenario.Invariant{scenario.NoChurn},
	takedown: func(v *view, t takedown) bool { return v.onLostNode(t.pod) },
}, {
	name:     "Remove one of two like pods from a node that is to have one",
	source:   "Kubernetes' DaemonSet controller: podsShouldBeOnNode",
	waives:   []scenario.Invariant{scenario.NoChurn},
	takedown: (*view).hasDuplicate,
}}

func (s strategy) waivesRule(rule scenario.Invariant) bool {
	return s.waives == nil && !slices.Contains(s.keeps, rule) || slices.Contains(s.waives, rule)
}

// allowsTakedown reports whether the act is a strategy to which the rule does not apply.
func (v *view) allowsTakedown(rule scenario.Invariant, t takedown) bool {
	return slices.ContainsFunc(strategies, func(s strategy) bool {
		return s.takedown != nil && s.waivesRule(rule) && s.takedown(v, t)
	})
}

func (v *view) allowsPlacement(rule scenario.Invariant, p placement) bool {
	return slices.ContainsFunc(strategies, func(s strategy) bool {
		return s.placement != nil && s.waivesRule(rule) && s.placement(v, p)
	})
}

// restarts reports whether the controller is only giving a broken pod another try, or rolling it back.
func (v *view) restarts(t takedown) bool {
	// A group is restarted as a whole, for the fault of any member, and a revision is given up for the fault of any pod.
	groupShowed := v.shape.groupSize() > 1 && v.world.shownIn[replicaRevision{t.Replica, t.Revision}]
	revisionShowed := v.spec.shown && v.faulty(t.pod) && !t.Serving()
	broken := (t.showed || groupShowed || revisionShowed) && (v.faulty(t.pod) || !t.Serving())
	return broken && v.belongs(t.pod) && v.wants(t.pod)
}

// rollsBackInOrder reports whether the pod is the highest that a controller which has given the latest revision up has yet to replace.
func (v *view) rollsBackInOrder(t takedown) bool {
	higher := func(p *pod) bool { return p.Set == t.Set && p.Ordinal > t.Ordinal && v.belongs(p) && v.available(p) }
	next := v.find(higher)
	if next == nil || next.Revision == t.Revision || !v.knownFaulty(v.spec.Revision) {
		return false
	}
	wasRolledOut := next.Revision == v.spec.old || v.spec.maybeOld[next.Revision]
	return wasRolledOut && v.find(func(p *pod) bool { return higher(p) && p.Revision != next.Revision }) == nil
}

// deletesInsteadOfUpdating reports whether a healthy pod is deleted in a mode that updates pods in place.
func (v *view) deletesInsteadOfUpdating(t takedown) bool {
	return v.rules.InPlace && t.deleted && v.healthy(t.pod)
}

// groupBroken reports whether a fellow of the pod is down or has gone, so that the pod may follow. A group is not replaced
// at one moment: the garbage collector takes the rest of it after the first pod has gone, which by then may have a successor.
func (v *view) groupBroken(t takedown) bool {
	live := v.count(func(p *pod) bool { return p.replica == t.replica && p.Live() })
	return t.leftBehind && !v.shape.boundToNode() || live < v.shape.groupSize()
}

func (v *view) joinsGroup(p placement) bool {
	return v.find(func(other *pod) bool { return other != p.pod && other.Replica == p.Replica && other.Live() }) != nil
}

func (v *view) hasDuplicate(t takedown) bool {
	return v.shape.boundToNode() && v.find(func(other *pod) bool {
		return other != t.pod && other.Live() && other.replica == t.replica && other.Revision == t.Revision
	}) != nil
}
