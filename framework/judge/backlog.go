package judge

import (
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// slowReaction is the reaction time from which a controller counts as backlogged.
const slowReaction = 2 * timeline.Second

// pace is what the timeline shows of how far behind the controller is. A backlog
// makes a sound controller look stuck, and a hasty one look patient.
type pace struct {
	// lastMove is when the controller last changed anything that an expectation can wait for.
	lastMove timeline.Time
	// reaction is the longest that it has taken, outside stalls, to react to a spec or to a canary.
	reaction timeline.Time
	// mustWait says that a change has had to wait out a pod's minReadySeconds, first at waitBegan, and
	// couldRush is the longest that one such wait gave the controller, outside stalls, to move on too soon.
	mustWait  bool
	waitBegan timeline.Time
	couldRush timeline.Time
}

// backlog returns the controller's reaction time if it is slow, or 0.
func (p *pace) backlog() timeline.Time {
	if p.reaction < slowReaction {
		return 0
	}
	return p.reaction
}

// moved notes that the controller is still at work.
func (j *Judge) moved() {
	j.pace.lastMove = j.world.now
	if j.wait != nil {
		j.wait.moved = j.wait.controller
	}
}

// movedPod also starts the hold again, since the pods are not at rest.
func (j *Judge) movedPod(p *pod) {
	if j.view.keepsRestarting(p) {
		return
	}
	if j.moved(); j.wait != nil && j.wait.expect != scenario.Elapsed {
		j.wait.held = 0
	}
	if s := j.intent.latest(); !s.acted {
		s.acted, s.actedAt = true, j.world.calm
	}
}

// timeReaction takes in the acknowledgement of a spec. Some controllers act first, and acknowledge when they are done.
func (j *Judge) timeReaction(s *spec) {
	reacted := j.world.calm
	if s.acted {
		reacted = s.actedAt
	}
	j.pace.reaction = max(j.pace.reaction, reacted-s.acceptedAt)
}

// timeTemptation covers the next span, in which a controller might move on, or report, before a new pod is available.
func (j *Judge) timeTemptation(span timeline.Time) {
	s := j.intent.latest()
	if len(j.intent.specs) < 2 || s.MinReadySeconds < 2 {
		return
	}
	// The budget protects the next pod only if it is available, and that is sure only if it was when the update came.
	hasNext := j.rules.Checks(scenario.Budget) && j.view.find(func(p *pod) bool {
		return p.Serving() && !j.view.wants(p, s) && p.availableAt(s) <= s.appliedAt
	}) != nil
	for _, p := range j.world.pods {
		if p.Serving() && j.view.wants(p, s) && p.servingSince >= s.appliedAt && (hasNext || j.rules.Checks(scenario.Status) || j.view.holdsUpScaling(p, s)) {
			if !j.pace.mustWait {
				j.pace.mustWait, j.pace.waitBegan = true, j.world.now
			}
			if !j.world.stalled() && !j.view.available(p, s) {
				p.tempted += span
			}
			j.pace.couldRush = max(j.pace.couldRush, p.tempted)
		}
	}
}

// holdsUpScaling reports whether an ordered scale-up has yet to make the pod that comes after this one.
func (v *view) holdsUpScaling(p *pod, s *spec) bool {
	next := place{p.Set, p.Ordinal + 1}
	_, existed := s.kept[next]
	return v.rules.Checks(scenario.OrderedReady) && s.covers(next.ordinal) && !existed && v.find(func(other *pod) bool { return other.place() == next }) == nil
}

// cutWaitShort takes in a new spec. A scenario that sets one as soon as a pod is Ready never meant the controller to wait for that pod.
func (p *pace) cutWaitShort(now timeline.Time) { p.mustWait = p.mustWait && now-p.waitBegan >= hold }

// untempted reports whether a controller that ignores minReadySeconds would have looked the same.
func (v *view) untempted() bool { return v.pace.mustWait && v.pace.couldRush < hold+v.pace.backlog() }

// observeCanary takes in the proof that the controller is alive, which turns an expired wait into a verdict.
func (j *Judge) observeCanary(canary *timeline.Canary) {
	w := j.wait
	if w == nil || j.decided() {
		return
	}
	j.acknowledges = j.acknowledges || canary.Acknowledged
	w.alive, j.pace.reaction = true, max(j.pace.reaction, canary.Lag)
	if w.state != NeedsCanary {
		j.abandoned = w.expect != scenario.Settled && !w.last
		return
	}
	// A short deadline is used up by a reaction that would not count as a backlog.
	slow := min(slowReaction, w.deadline/4)
	tooFarBehind := j.pace.reaction >= slow && j.pace.lastMove > w.expiry.At-3*j.pace.reaction
	// A long wait of the cluster's, such as minReadySeconds, may lie between a late move and the deadline.
	movedLate := w.moved > w.deadline/2 || j.pace.lastMove > w.expiry.At-w.deadline/2
	j.crowded = tooFarBehind || movedLate || canary.Lag >= slow
	if tooFarBehind {
		j.invalid("The controller was still at work when the deadline ran out, and took %s to react to a change. "+
			"It is too far behind to be judged: lower --parallel or raise --deadline.", j.pace.reaction)
		return
	}
	if lacks := j.world.workload.Lacks; w.expect == scenario.StatusDone && lacks != "" && !j.world.wasDone && j.view.converged() {
		j.invalid("The pods have converged, and the workload has no %s, so its status can never call a rollout complete. Correct workload.status in the target.", lacks)
		return
	}
	if fault := j.world.workload.PauseFault; fault != "" {
		j.invalid("The rollout may be paused, and the target's workload.promote.when cannot tell (%s). Correct it, with has() around a field that may be absent.", fault)
		return
	}
	if j.view.withholds(w) {
		w.state, j.withheld = Met, j.intent.latest().Revision
		return
	}
	j.stuck, j.caveat = w.expiry, canary.Caveat
}
