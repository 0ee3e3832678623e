package judge

import (
	"cmp"
	"fmt"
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
	// by names the controller that did it.
	by string
	// cause is its request, if that was not to delete the pod but had the garbage collector do so.
	cause *timeline.Write
}

// String says what was done, as in "deleted web-2".
func (t takedown) String() string {
	if t.cause != nil {
		return fmt.Sprintf("had %s deleted (by the request %q)", t.Name, t.cause)
	}
	if t.deleted {
		return "deleted " + t.Name
	}
	if !t.replaced && len(t.after.Lacks) > 0 {
		return fmt.Sprintf("took the %s off %s", t.after.Lacks[0], t.Name)
	}
	if !t.replaced && len(t.after.ReadinessGates) == 0 {
		return "marked " + t.Name + " unready"
	}
	return "took " + t.Name + " down to update it in place"
}

// of returns the same act on a pod as some view has it.
func (t takedown) of(p *pod) takedown {
	t.pod = p
	return t
}

func (j *Judge) checkTakedown(t takedown, request *timeline.Write) {
	now, specs := j.present, j.present.possibleSpecs(t.after)
	now.spec.takenDown[t.Ordinal] = true
	if now.restarts(t) {
		now.spec.restartsBroken = true
		j.learnFrom(t, specs, &now.view)
		return
	}
	j.noteRollWithRelease(t)
	legalIn, objections := now.weigh(act{
		kind: takingDown, pod: t.pod, request: request, specs: specs,
		wanted:     func(v *view, p *pod) bool { return v.wantsDown(t.of(p)) },
		objections: func(v *view, p *pod) []Finding { return j.againstTakedownOrSibling(v, t.of(p)) },
	})
	// Without ordinals, nothing tells which deletions a scale-down asked for. They are taken to be the worst.
	switch scalingDown := t.deleted && j.intent.pendingScaleDown > 0; {
	case scalingDown && len(objections) > 0:
		j.intent.pendingScaleDown--
		j.recordIfAttributed(slices.DeleteFunc(objections, func(found Finding) bool { return !j.bindsScaleDowns(found) }))
	case scalingDown && now.surplus():
	default:
		j.recordIfAttributed(objections)
		// Until it has the new spec, a controller that restarts broken pods goes on doing so.
		restart := slices.ContainsFunc(specs, func(s *spec) bool { return now.under(s).restarts(t) })
		if t.replaced && now.belongs(t.pod) && !restart {
			j.checkReplacement(t)
		}
	}
	j.learnFrom(t, specs, cmp.Or(legalIn, &now.view))
}

// wantsDown reports whether a controller that had this view would have had cause to take the pod down.
func (v *view) wantsDown(t takedown) bool {
	if !v.belongs(t.pod) {
		// Only a pod that was asked for earlier can be one too many. Any other shows that the controller has a later spec.
		return t.extra || slices.ContainsFunc(v.earlierSpecs(), func(s *spec) bool { return v.shape.hasPlace(t.pod, s) })
	}
	return !v.wants(t.pod) || v.predates(t.pod) || v.rollsWithRelease(t.pod) || v.surplus() || v.groupBroken(t) || v.restarts(t)
}

func (j *Judge) againstTakedown(v *view, t takedown) []Finding {
	return j.ask(func(c namedCheck) *breach {
		if c.takedown == nil || v.allowsTakedown(c.name, t) {
			return nil
		}
		found := v.objection(t.pod, v.stateOf(t.pod), c.takedown(v, t))
		if found != nil && v.belongs(t.pod) && !v.wants(t.pod) {
			// The pod went for its revision, whatever other change has come since.
			found.change = v.spec.revisionChange
		}
		return found
	})
}

// againstTakedownOrSibling allows for a controller that shrinks a ReplicaSet to be rid of a pod that is down. It does not choose
// which pod goes, and the ReplicaSet may choose another once that one is Ready. The two pods then stand for each other.
func (j *Judge) againstTakedownOrSibling(v *view, t takedown) []Finding {
	objections := j.againstTakedown(v, t)
	if len(objections) == 0 || v.shape.hasIdentity() || !t.Indirect || v.wants(t.pod) {
		return objections
	}
	for _, sibling := range v.pods {
		if sibling == t.pod || sibling.Revision != t.Revision || !sibling.Live() || v.available(sibling) {
			continue
		}
		actual := j.present.pod(sibling.UID)
		cameUp := actual != nil && !actual.standsForSibling && j.present.available(actual)
		if cameUp && len(j.againstTakedown(v, t.of(sibling))) == 0 {
			actual.standsForSibling = true
			return nil
		}
	}
	return objections
}

// learnFrom notes what a takedown shows of the controller: the oldest spec that it can still have, and the pods that it counts on.
func (j *Judge) learnFrom(t takedown, specs []*spec, seen *view) {
	if i := slices.IndexFunc(specs, func(s *spec) bool { return j.present.under(s).wantsDown(t) }); i >= 0 {
		specs[i].actedOnBy[t.Set] = true
	}
	// A scaled-away pod becomes surge once the budget has depended on it. To delete it then costs as much as any other.
	v := seen.under(j.present.spec)
	standsIn := func(p *pod) bool {
		return !v.counts(p) && v.inSurgeRange(p) && v.available(p) && v.shape.sharesBudget(t.Set, p.Set)
	}
	standIns, down := v.count(standsIn)/v.shape.groupSize(), v.pod(t.UID)
	if standIns > 0 && v.healthy(down) && v.outOfService(down)+standIns > v.spec.MaxUnavailable {
		for _, p := range j.present.pods {
			p.extra = p.extra || standsIn(p)
		}
	}
}

// checkReplacement takes in a replacement that is neither a restart nor a scale-down.
func (j *Judge) checkReplacement(t takedown) {
	j.recordIfAttributed(j.ask(func(c namedCheck) *breach { return j.noteLoop(tell(c.replacement, j.present, t)) }))
}
