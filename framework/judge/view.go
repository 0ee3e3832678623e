package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// view answers questions about a case as it stands. Its methods change nothing, and it is all that an invariant gets.
type view struct {
	rules  timeline.Rules
	world  *world
	intent *intent
	pace   *pace
	sight  sight
}

// availableAt is upstream's formula: Ready for minReadySeconds, counted from the condition's own timestamp.
func (p *pod) availableAt(s *spec) timeline.Time {
	if s.MinReadySeconds == 0 {
		return p.servingSince
	}
	return p.ReadySince + timeline.Time(s.MinReadySeconds)*timeline.Second
}

func (v *view) available(p *pod, s *spec) bool {
	return p.Serving() && p.availableAt(s) <= v.world.now
}

// faulty reports whether the pod carries a fault that the scenario has not cured.
func (v *view) faulty(p *pod) bool { return v.uncured(p.Fault) }

func (v *view) uncured(fault scenario.Fault) bool {
	missing, curable := fault.Missing()
	return fault != "" && (!curable || !v.intent.created[missing])
}

// discredited reports whether a pod has shown the revision to be faulty, so that a controller may give it up.
func (v *view) discredited(revision string) bool { return v.uncured(v.world.faults[revision]) }

// wholeReplicas returns how many replicas have a full set of pods that match.
func (v *view) wholeReplicas(s *spec, match func(*pod) bool) int {
	members := make([]int32, len(v.world.replicas))
	return v.count(func(p *pod) bool {
		if !v.counts(p, s) || !match(p) {
			return false
		}
		members[p.replica]++
		return int(members[p.replica]) == v.rules.GroupSize
	})
}

// find returns the matching pod with the highest ordinal, or nil.
func (v *view) find(match func(*pod) bool) *pod {
	if i := slices.IndexFunc(v.world.pods, match); i >= 0 {
		return v.world.pods[i]
	}
	return nil
}

func (v *view) count(match func(*pod) bool) int {
	n := 0
	for _, p := range v.world.pods {
		if match(p) {
			n++
		}
	}
	return n
}

// spent reports whether the pod is one that has ended, or is given up on a lost node, and that nobody has to
// remove: without ordinals, its name does not stand in a successor's way.
func (v *view) spent(p *pod) bool {
	if v.stranded(p) {
		return !v.hasIdentity() && p.Deleting
	}
	return !v.rules.Ordinals && p.Terminal && !p.Deleting && len(p.Finalizers) == 0
}

// converged reads from the pods, never from the status, whether the latest spec is rolled out.
func (v *view) converged() bool {
	s := v.intent.latest()
	done := func(p *pod) bool {
		return v.belongs(p, s) && v.available(p, s) && !v.outdated(p, s) && !v.fate(p).deleted
	}
	if slices.ContainsFunc(v.world.pods, func(p *pod) bool { return !done(p) && !v.spent(p) && (!v.keptSurge(p, s) || !v.available(p, s)) }) {
		return false
	}
	return v.count(done) == v.allPods(s) && v.wholeReplicas(s, done) == v.allReplicas(s)
}

// inService says of each replica whether the controller could believe it to be available.
func (v *view) inService(s *spec) []bool {
	members, replicas := make([]int, len(v.world.replicas)), make([]bool, len(v.world.replicas))
	for _, p := range v.world.pods {
		if (v.counts(p, s) || v.inSurgeRange(p, s)) && (v.available(p, s) || v.sight.missedDrop(p, s)) {
			members[p.replica]++
			replicas[p.replica] = members[p.replica] >= v.rules.GroupSize
		}
	}
	for _, p := range v.world.predecessors {
		if v.sight.missedDrop(p, s) && v.counts(p, s) {
			replicas[p.replica] = true
		}
	}
	return replicas
}

// healthy reports whether the controller must have known the pod's replica to be available.
// An outdated pod that came up a moment ago may still have looked down to it.
func (v *view) healthy(p *pod, s *spec) bool {
	if (!v.wants(p, s) || v.predates(p, s)) && v.sight.missedRise(p, s) {
		return false
	}
	if v.rules.PerNode {
		// A node is served by any one of its pods.
		standsIn := func(other *pod) bool {
			return other != p && other.replica == p.replica && (v.available(other, s) || v.sight.missedDrop(other, s))
		}
		return v.available(p, s) && v.find(standsIn) == nil
	}
	return v.wholeReplicas(s, func(member *pod) bool { return member.replica == p.replica && v.available(member, s) }) > 0
}

func (v *view) surplus(s *spec) bool {
	return !v.hasIdentity() && v.count(func(p *pod) bool { return p.Live() }) > v.allPods(s)
}

func (v *view) claimsDone() bool {
	s := v.intent.latest()
	return s.accepted && v.world.workload.Done && v.world.workload.Generation >= s.generation
}
