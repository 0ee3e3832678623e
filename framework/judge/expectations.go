package judge

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
)

// holds reports whether the expectation is true at this moment.
func (v *present) holds(w *wait, environmentsMove string) bool {
	if w.until != nil {
		return v.meets(w.until)
	}
	s := v.spec
	switch w.expect {
	case scenario.Converged:
		if v.obstacleToDeletion() != "" {
			return false
		}
		// Pods that needed no change show nothing until the controller has seen the spec.
		return v.converged() && (!w.watchful || s.acted || v.caughtUp() || v.noObservedGeneration())
	case scenario.FaultVisible:
		return s.shown
	case scenario.Settled:
		return v.caughtUp() && (environmentsMove == "" || v.clock.stalled())
	case scenario.StatusDone:
		return v.claimsDone()
	case scenario.StatusReady:
		return v.world.workload.Ready == v.readyReplicas()
	case scenario.Gated:
		return v.caughtUp() && v.find(func(p *pod) bool { return p.Live() && len(p.SchedulingGates) > 0 }) != nil
	case scenario.QuotaBalanced:
		return v.world.quotaUsed == float64(v.allPods())
	case scenario.BudgetUsed:
		return s.mostOut >= min(s.MaxUnavailable, s.Replicas-s.Partition)
	case scenario.ClaimsRemoved:
		return v.leftoverClaim() == ""
	case scenario.Drained:
		return v.undrained() == nil
	case scenario.Gone:
		return v.find(func(p *pod) bool { return slices.Contains(w.removes, p.UID) }) == nil
	case scenario.OnePod:
		return w.pod != nil && v.podIs(*w.pod)
	}
	// Time that a controller spends on other cases shows nothing of what it does with this change.
	return w.expect == scenario.Elapsed && (v.caughtUp() || v.noObservedGeneration())
}

// noteMilestones remembers the states that an expectation may ask for after they have passed.
func (j *Judge) noteMilestones() {
	s := j.intent.latest()
	showsFault := func(p *pod) bool {
		present := p.Live() || p.Rejected
		return p.showed && present && p.Revision == s.Revision && !j.intent.removed[p.UID]
	}
	s.shown = s.shown || j.present.find(showsFault) != nil
	s.mostOut = max(s.mostOut, j.present.mostOutOfService())
	// A surge pod serves for a replica, but does not update it.
	updated := j.present.wholeReplicas(func(p *pod) bool { return j.present.belongs(p) && p.Serving() && p.Revision == s.Revision })
	// With no replicas there is no pod to show it, and a partition still holds the update back.
	if updated >= j.present.allReplicas() && (s.Replicas > 0 || s.Partition == 0) {
		j.intent.maybeRolledOut[s.Revision] = true
	}
	j.noteArrival()
}

// noteArrival remembers that the pods have converged, which time alone can bring about.
func (j *Judge) noteArrival() {
	s := j.intent.latest()
	s.reached = s.reached || j.present.converged()
}

func (v *view) readyReplicas() int {
	return v.wholeReplicas(func(p *pod) bool { return p.Serving() })
}

func (v *view) podIs(expected scenario.PodExpectation) bool {
	members := func(ready bool) int {
		return v.count(func(p *pod) bool {
			onRevision := expected.Revision == "" || p.Revision == expected.Revision
			return p.Ordinal == expected.Ordinal && onRevision && p.Live() && p.Serving() == ready
		})
	}
	switch expected.State {
	case scenario.PodReady:
		return members(true) >= v.shape.groupSize()*v.shape.sets()
	case scenario.PodUnready:
		return members(false) > 0
	case scenario.PodTakenDown:
		return v.spec.takenDown[expected.Ordinal]
	}
	return v.find(func(p *pod) bool { return p.Ordinal == expected.Ordinal }) == nil
}

// withholds reports whether the controller has kept a faulty revision from every pod, at no cost in service. That is
// as safe as can be. It takes the whole deadline to tell it from a controller that is only slow to start.
func (v *view) withholds(w *wait) bool {
	s := v.spec
	if w.expect != scenario.FaultVisible {
		return false
	}
	touched := v.find(func(p *pod) bool { return p.Revision == s.Revision || !v.available(p) && !v.leftover(p) })
	return touched == nil && v.readyReplicas() >= min(s.readyBefore, v.allReplicas())
}

// Withheld reports whether the controller has kept the latest revision, which is faulty, from every pod.
func (j *Judge) Withheld() bool { return j.withheld != "" && j.withheld == j.intent.latest().Revision }

func readsStatus(expect scenario.Expectation) bool {
	return expect == scenario.Settled || expect == scenario.StatusDone || expect == scenario.Gated
}

// obstacleTo says what keeps the expectation from holding, and names the pod if deleting it by hand might help.
func (v *present) obstacleTo(w *wait) (*pod, string) {
	s := v.spec
	if w.expect == scenario.Settled || v.holds(w, "") {
		return nil, "The controller has not come to rest"
	}
	if w.until != nil {
		return v.obstacleToCondition(w.until)
	}
	switch w.expect {
	case scenario.QuotaBalanced:
		return nil, fmt.Sprintf("The queue counts %g pods against the quota, not %d,", v.world.quotaUsed, v.allPods())
	case scenario.StatusDone:
		return nil, "The status does not call the rollout complete"
	case scenario.StatusReady:
		return nil, fmt.Sprintf("The status has %d as the number of Ready replicas, not %d,",
			v.world.workload.Ready, v.readyReplicas())
	case scenario.Gated:
		return nil, "No pod waits behind a scheduling gate"
	case scenario.BudgetUsed:
		return nil, fmt.Sprintf("The most replicas out of service at once is %d, where maxUnavailable allows %d,",
			s.mostOut, s.MaxUnavailable)
	case scenario.ClaimsRemoved:
		return nil, fmt.Sprintf("The claim %s, whose pod was scaled away, is still there", v.leftoverClaim())
	case scenario.Drained:
		return v.obstacleToDrain()
	case scenario.Elapsed:
		return nil, "The scenario's wait has not begun"
	case scenario.OnePod:
		return nil, v.describeOnePod(w.pod)
	}
	if obstacle := v.obstacleToDeletion(); obstacle != "" {
		return nil, obstacle
	}
	if w.expect == scenario.Converged && v.converged() {
		return nil, "No pod has needed a change"
	}
	return v.obstacle()
}

func (v *view) describeOnePod(expected *scenario.PodExpectation) string {
	if expected == nil {
		return "The step names no pod"
	}
	is := "does not exist"
	if p := v.find(func(p *pod) bool { return p.Ordinal == expected.Ordinal }); p != nil {
		is = fmt.Sprintf("is %s on %s", p.State, p.Revision)
	}
	return fmt.Sprintf("The scenario expects %s, and it %s", expected, is)
}
