package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/timeline"
)

// takedown is the controller deleting a live pod, or taking it out of service to update it in place.
type takedown struct {
	// pod is the state before.
	*pod
	after    *timeline.Pod
	deleted  bool
	replaced bool
}

func (t takedown) String() string {
	if t.deleted {
		return "deleted " + t.Name
	}
	return "took " + t.Name + " down to update it in place"
}

func (j *Judge) checkTakedown(t takedown) {
	s := j.intent.latest()
	s.takenDown[t.Ordinal] = true
	defer j.learnFrom(t)
	if j.view.restarts(t, s) {
		s.restartsBroken = true
		return
	}
	objections := j.objections(t.after, func(s *spec) bool { return j.view.wantsDown(t, s) }, func(s *spec) []Finding { return j.against(t, s) })
	// Without ordinals, nothing tells which deletions a scale-down asked for. They are taken to be the worst.
	switch shedding := t.deleted && j.intent.shed > 0; {
	case shedding && len(objections) > 0:
		j.intent.shed--
	case shedding && j.view.surplus(s):
	default:
		j.recordUnlessEvicted(objections)
		// Until it has the new spec, a controller that restarts broken pods goes on doing so.
		restart := slices.ContainsFunc(j.view.sight.specs(t.after), func(earlier *spec) bool { return j.view.restarts(t, earlier) })
		if t.replaced && j.view.belongs(t.pod, s) && !restart {
			j.checkReplacement(t)
		}
	}
}

// learnFrom notes what a takedown shows of the controller's view: the oldest spec that it can still have, and the pods that it counts on.
func (j *Judge) learnFrom(t takedown) {
	v, s := j.view, j.intent.latest()
	specs := v.sight.specs(t.after)
	if i := slices.IndexFunc(specs, func(s *spec) bool { return v.wantsDown(t, s) }); i >= 0 {
		specs[i].actedOnBy[t.Set] = true
	}
	// A scaled-away pod becomes surge once the budget has depended on it. To delete it then costs as much as any other.
	standsIn := func(p *pod) bool {
		return !v.counts(p, s) && v.inSurgeRange(p, s) && v.available(p, s) && v.sharesBudget(t.Set, p.Set)
	}
	if standIns := v.count(standsIn) / v.rules.GroupSize; standIns > 0 && v.healthy(t.pod, s) && v.outOfService(t, s)+standIns > s.MaxUnavailable {
		for _, p := range j.world.pods {
			p.extra = p.extra || standsIn(p)
		}
	}
}

// wantsDown reports whether a controller that had this spec would have had cause to take the pod down.
func (v *view) wantsDown(t takedown, s *spec) bool {
	if !v.belongs(t.pod, s) {
		// Only a pod that was asked for earlier can be one too many. Any other shows that the controller has a later spec.
		return t.extra || slices.ContainsFunc(v.intent.specs[:s.index], func(earlier *spec) bool { return v.belongs(t.pod, earlier) })
	}
	return !v.wants(t.pod, s) || v.predates(t.pod, s) || v.surplus(s) || v.groupBroken(t) || v.restarts(t, s)
}

func (j *Judge) against(t takedown, s *spec) []Finding {
	if j.view.restarts(t, s) || j.view.followsLoss(t) {
		return nil
	}
	return j.ask(func(c check) *breach {
		if c.takedown == nil {
			return nil
		}
		return j.view.objection(t.Name, j.view.stateOf(t.pod, s), c.takedown(j.view, t, s))
	})
}

// checkReplacement takes in a replacement that nothing excuses.
func (j *Judge) checkReplacement(t takedown) {
	loops := j.ask(func(c check) *breach { return tell(c.replacement, j.view, t) })
	j.recordUnlessEvicted(loops)
	j.looping = j.looping || len(loops) > 0
}

// restarts reports whether the controller is only giving a broken pod another try, or rolling it back. That costs nothing, and some controllers do.
func (v *view) restarts(t takedown, s *spec) bool {
	// A group is restarted as a whole, for the fault of any member, and a revision is given up for the fault of any pod.
	shown := t.showed || v.rules.GroupSize > 1 && v.world.shownIn[[2]string{t.Replica, t.Revision}] || s.shown && v.faulty(t.pod) && !t.Serving()
	return shown && (v.faulty(t.pod) || !t.Serving()) && v.belongs(t.pod, s) && v.wants(t.pod, s)
}

// budgeted returns how many replicas share one budget.
func (v *view) budgeted(s *spec) int {
	if v.rules.SharedBudget {
		return v.allReplicas(s)
	}
	return s.Replicas
}

// sharesBudget reports whether two sets have one budget.
func (v *view) sharesBudget(set, other string) bool { return v.rules.SharedBudget || set == other }

// mostOutOfService returns how many replicas are out of service under the budget that has most.
func (v *view) mostOutOfService(s *spec) (most int) {
	sets := []string{""}
	if v.rules.Sets > 1 {
		sets = slices.Compact(slices.Sorted(slices.Values(v.world.sets)))
	}
	for _, set := range sets {
		most = max(most, v.budgeted(s)-v.wholeReplicas(s, func(p *pod) bool { return v.available(p, s) && v.sharesBudget(set, p.Set) }))
	}
	return most
}

// outOfService returns how many of the replicas that share a budget with the pod are out of service once t is done.
func (v *view) outOfService(t takedown, s *spec) int {
	out := v.budgeted(s) - v.unowedNodes(s)
	for replica, serves := range v.inService(s) {
		if serves && replica != t.replica && v.sharesBudget(t.Set, v.world.sets[replica]) {
			out--
		}
	}
	return out
}
