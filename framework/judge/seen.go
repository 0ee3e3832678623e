package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/timeline"
)

// A controller acts on a cache, which trails the cluster. This file holds the judge's guesses about what it has seen.

const (
	// notice is how long a controller may go on acting without having seen a change.
	notice = 2 * timeline.Second
	// watchSkew bounds how far one watch is believed to trail another, outside stalls.
	watchSkew = 10 * timeline.Second
)

// plausibleSpecs returns the specs that the controller may have been acting on
// when it wrote this pod: the last that it is known to have seen, and all later ones.
func (j *Judge) plausibleSpecs(p *timeline.Pod) []*spec {
	for i, s := range slices.Backward(j.specs) {
		known := s.accepted && j.calm-s.acceptedAt > notice
		if j.rules.ReportsGeneration && s.generation > 0 {
			// Pods and workloads arrive on separate watches. Resource versions tell the true order.
			known = s.seen != nil && (p.Version >= s.seen.Version || j.calmSince(s.seenAt) > watchSkew)
		}
		if known {
			return j.specs[i:]
		}
	}
	return j.specs
}

// inService says of each replica whether the controller could believe it to be available.
func (j *Judge) inService(s *spec) []bool {
	members, replicas := make([]int, len(j.replicas)), make([]bool, len(j.replicas))
	for _, p := range j.pods {
		if j.counts(p, s) && (j.available(p, s) || j.justDropped(p, s)) {
			members[p.replica]++
			replicas[p.replica] = members[p.replica] >= j.rules.GroupSize
		}
	}
	for _, p := range j.predecessors {
		if j.justDropped(p, s) && j.counts(p, s) {
			replicas[p.replica] = true
		}
	}
	return replicas
}

// justDropped reports whether the pod failed so lately that the controller may still take it for available.
// To a controller that has yet to see a crash, the pod goes on to outlast minReadySeconds.
func (j *Judge) justDropped(p *pod, s *spec) bool {
	return slices.ContainsFunc(p.drops, func(d drop) bool {
		return j.calm-d.at <= notice && (s.MinReadySeconds == 0 || d.availableAt <= j.now)
	})
}

// healthy reports whether the controller must have known the pod's replica to be available.
// An outdated pod that came up a moment ago may still have looked down to it.
func (j *Judge) healthy(p *pod, s *spec) bool {
	at := max(p.availableAt(s), p.servingSince)
	if !s.wants(&p.Pod) && at > j.latest().appliedAt && j.calmSince(at) < notice {
		return false
	}
	return j.wholeReplicas(s, func(member *pod) bool { return member.replica == p.replica && j.available(member, s) }) > 0
}

// takedownUnseen reports whether the controller's cache may have lacked its own takedown of one pod when it made another.
// It reuses a name only once it has seen that name free, and so has seen all that happened to pods before then.
func (j *Judge) takedownUnseen(down, made *pod) bool {
	before := j.predecessors[made.Name]
	return down.takenDown != nil && j.calm-down.takenDown.calm <= notice && (before == nil || before.gone.entry < down.takenDown.entry)
}
