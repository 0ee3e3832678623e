package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/timeline"
)

// sight says what the controller may have yet to see. It acts on a cache, which trails the cluster.
type sight interface {
	// specs returns the specs that it may have been acting on when it wrote this pod:
	// the last that it is known to have seen, and all later ones.
	specs(p *timeline.Pod) []*spec
	// missedDrop reports whether it may still take a pod that has failed for available.
	missedDrop(p *pod, s *spec) bool
	// missedRise reports whether it may still take a pod that has come up for down.
	missedRise(p *pod, s *spec) bool
	// missedBirth reports whether it may not know that the pod exists.
	missedBirth(p *pod, s *spec) bool
	// missedLoss reports whether it may not know that the pod has gone.
	missedLoss(p *pod) bool
	// missedTakedown reports whether its cache may have lacked its own takedown of one pod when it made another.
	missedTakedown(down, made *pod) bool
}

const (
	// notice is how long a controller may go on acting without having seen a change.
	notice = 2 * timeline.Second
	// watchSkew bounds how far one watch is believed to trail another, outside stalls.
	watchSkew = 10 * timeline.Second
)

// allowances is the sight of a controller of which only the writes are known. It guesses by the time that has passed.
type allowances struct {
	rules  timeline.Rules
	world  *world
	intent *intent
}

func (a allowances) specs(p *timeline.Pod) []*spec {
	for i, s := range slices.Backward(a.intent.specs) {
		known := s.accepted && a.world.calm-s.acceptedAt > notice
		if a.rules.ReportsGeneration && s.generation > 0 {
			// Pods and workloads arrive on separate watches. Resource versions tell the true order.
			// An operator may acknowledge a spec before the set beneath it has it. An act that only the spec explains shows that it has.
			known = s.seen != nil && (p.Version >= s.seen.Version && (!p.Indirect || s.actedOnBy[p.Set]) || a.overdue(p, s))
		}
		if known {
			return a.intent.specs[i:]
		}
	}
	return a.intent.specs
}

// overdue reports whether a spec was acknowledged so long ago that whatever writes the pod must have it.
func (a allowances) overdue(p *timeline.Pod, s *spec) bool {
	if a.rules.Tapped && p.Indirect {
		// The tap shows when the spec was passed on, however long after its acknowledgement.
		return s.passedOn != nil && a.world.calmSince(max(s.seenAt, *s.passedOn)) > watchSkew
	}
	return a.world.calmSince(s.seenAt) > watchSkew
}

func (a allowances) missedDrop(p *pod, s *spec) bool {
	return slices.ContainsFunc(p.drops, func(d drop) bool { return a.recent(d) && a.outlasts(d, s) })
}

func (a allowances) recent(d drop) bool { return a.world.calm-d.at <= notice }

// To a controller that has yet to see a crash, the pod goes on to outlast minReadySeconds.
func (a allowances) outlasts(d drop, s *spec) bool {
	return s.MinReadySeconds == 0 || d.availableAt <= a.world.now
}

func (a allowances) missedRise(p *pod, s *spec) bool {
	at := max(p.availableAt(s), p.servingSince)
	return at > a.intent.latest().appliedAt && a.world.calmSince(at) < notice
}

func (a allowances) missedBirth(p *pod, s *spec) bool {
	return p.bornAt > s.appliedAt-hold && a.world.calmSince(p.bornAt) <= notice
}

func (a allowances) missedLoss(p *pod) bool { return a.world.calm-p.gone.calm <= notice }

// A controller reuses a name only once it has seen that name free, and so has seen all that happened to pods before then.
func (a allowances) missedTakedown(down, made *pod) bool {
	before := a.world.predecessors[made.Name]
	return down.takenDown != nil && a.world.calm-down.takenDown.calm <= notice && (before == nil || before.gone.entry < down.takenDown.entry)
}
