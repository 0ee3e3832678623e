package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// loopLength is how many replacements of one pod, for one change, make a loop.
const loopLength = 3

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
	s := j.latest()
	s.takenDown[t.Ordinal] = true
	if j.restarts(t, s) {
		s.restartsBroken = true
		return
	}
	objections := j.objections(t.after, func(s *spec) bool { return j.wantsDown(t, s) }, func(s *spec) []Finding { return j.against(t, s) })
	// Without ordinals, nothing tells which deletions a scale-down asked for. They are taken to be the worst.
	switch shedding := t.deleted && j.shed > 0; {
	case shedding && len(objections) > 0:
		j.shed--
	case shedding && j.surplus(s):
	default:
		j.recordUnlessEvicted(objections)
		// Until it has the new spec, a controller that restarts broken pods goes on doing so.
		restart := slices.ContainsFunc(j.plausibleSpecs(t.after), func(earlier *spec) bool { return j.restarts(t, earlier) })
		if t.replaced && j.belongs(t.pod, s) && !restart {
			j.countReplacement(t)
		}
	}
}

// wantsDown reports whether a controller that had this spec would have had cause to take the pod down.
func (j *Judge) wantsDown(t takedown, s *spec) bool {
	if !j.belongs(t.pod, s) {
		// Only a pod that was asked for earlier can be one too many. Any other shows that the controller has a later spec.
		return t.extra || slices.ContainsFunc(j.specs[:s.index], func(earlier *spec) bool { return j.belongs(t.pod, earlier) })
	}
	return !s.wants(&t.Pod) || j.surplus(s) || j.groupBroken(t) || j.restarts(t, s)
}

func (j *Judge) against(t takedown, s *spec) []Finding {
	breach := func(invariant scenario.Invariant, objection func(takedown, *spec) string) []Finding {
		return j.breach(invariant, t.Name, j.stateOf(t.pod, s), objection(t, s))
	}
	switch {
	case j.restarts(t, s), j.followsLoss(t):
		return nil
	case !j.counts(t.pod, s):
		return breach(scenario.OrderedReady, j.scaledOutOfTurn)
	}
	spending := slices.Concat(breach(scenario.Budget, j.overBudget), breach(scenario.ReadyBudget, j.overReadyBudget))
	if !j.belongs(t.pod, s) {
		return spending
	}
	return slices.Concat(spending, breach(scenario.Order, j.outOfOrder), breach(scenario.Partition, j.belowPartition), breach(scenario.NoChurn, j.needless))
}

// restarts reports whether the controller is only giving a broken pod another try, or rolling it back. That costs nothing, and some controllers do.
func (j *Judge) restarts(t takedown, s *spec) bool {
	// A group is restarted as a whole, for the fault of any member, and a revision is given up for the fault of any pod.
	shown := t.showed || j.rules.GroupSize > 1 && j.shownIn[[2]string{t.Replica, t.Revision}] || s.shown && j.faulty(t.pod) && !t.Serving()
	return shown && (j.faulty(t.pod) || !t.Serving()) && j.belongs(t.pod, s) && s.wants(&t.Pod)
}

// outOfService returns how many replicas are out of service once t is done.
func (j *Judge) outOfService(t takedown, s *spec) int {
	out := s.Replicas
	for replica, serves := range j.inService(s) {
		if serves && replica != t.replica {
			out--
		}
	}
	return out
}

func (j *Judge) overBudget(t takedown, s *spec) string {
	if j.rules.Manual {
		return fmt.Sprintf("The controller %s, though in this mode it replaces only pods that someone else deletes.", t)
	}
	return j.overspent(t, s, "available")
}

// overReadyBudget is the budget as clients feel it: a Ready pod takes traffic, however short of minReadySeconds it is.
func (j *Judge) overReadyBudget(t takedown, s *spec) string {
	if j.healthy(t.pod, s) || t.showed {
		return ""
	}
	byReadiness := *s
	byReadiness.MinReadySeconds = 0
	return j.overspent(t, &byReadiness, "Ready")
}

func (j *Judge) overspent(t takedown, s *spec, was string) string {
	out := j.outOfService(t, s)
	if !j.healthy(t.pod, s) || out <= s.MaxUnavailable {
		return ""
	}
	var down []string
	for _, p := range j.pods {
		if !j.available(p, s) && !j.spent(p) && len(down) < 3 {
			down = append(down, fmt.Sprintf("%s was %s", p.Name, p.unavailability()))
		}
	}
	while := ", while " + strings.Join(down, " and ")
	if len(down) == 0 {
		while = when(out > 1, ", while another pod was missing")
	}
	return fmt.Sprintf("The controller %s, which was %s%s. That put %d of %d replicas out of service, and maxUnavailable is %d.",
		t, was, while, out, s.Replicas, s.MaxUnavailable)
}

func (j *Judge) outOfOrder(t takedown, s *spec) string {
	if !j.healthy(t.pod, s) || s.wants(&t.Pod) {
		return ""
	}
	skipped := func(p *pod) bool {
		return p.Ordinal > t.Ordinal && j.belongs(p, s) && j.available(p, s) && !s.wants(&p.Pod)
	}
	// Pods that the budget lets go down together may go in any order.
	if j.wholeReplicas(s, skipped) <= max(s.MaxUnavailable-j.outOfService(t, s), 0) {
		return ""
	}
	return fmt.Sprintf("The controller %s before %s, which was healthy and outdated too.", t, j.find(skipped).Name)
}

// scaledOutOfTurn holds a scale-down to one pod at a time, from the top. A pod that is down already may go at any time.
func (j *Judge) scaledOutOfTurn(t takedown, s *spec) string {
	higher := j.find(func(p *pod) bool {
		unseen := p.Live() && p.bornAt > s.appliedAt-hold && j.calmSince(p.bornAt) <= notice
		return p.Ordinal > t.Ordinal && !j.counts(p, s) && !p.Terminal && !unseen
	})
	if higher == nil || !t.Serving() {
		return ""
	}
	return fmt.Sprintf("The controller %s in a scale-down before %s had stopped.", t, higher.Name)
}

func (j *Judge) belowPartition(t takedown, s *spec) string {
	return when(s.protects(t.Ordinal) && !j.groupBroken(t), "The controller %s, which is below the partition of %d.", t, s.Partition)
}

func (j *Judge) surplus(s *spec) bool {
	return !j.rules.Ordinals && j.count(func(p *pod) bool { return p.Live() }) > s.Replicas*j.rules.GroupSize
}

func (j *Judge) needless(t takedown, s *spec) string {
	switch {
	case !t.replaced, j.surplus(s), j.groupBroken(t), s.protects(t.Ordinal):
		return ""
	case s.wants(&t.Pod):
		return fmt.Sprintf("The controller %s, which was already on the wanted revision %s.", t, t.Revision)
	}
	return when(j.rules.InPlace && t.deleted && j.healthy(t.pod, s), "The controller %s, though this mode updates pods in place.", t)
}

func (j *Judge) countReplacement(t takedown) {
	key, limit := t.Name, loopLength
	if !j.rules.Ordinals {
		key, limit = "its pods", loopLength*max(j.latest().Replicas, 1)*j.rules.GroupSize
	}
	if j.replacements[key]++; j.replacements[key] == limit {
		loop := j.breach(scenario.NoChurn, t.Name, looping, fmt.Sprintf("The controller replaced %s %d times after %s.", key, limit, j.latest().change))
		j.recordUnlessEvicted(loop)
		j.looping = len(loop) > 0
	}
}

// checkForce looks at a pod's last state. Its node reports it stopped before it lets it go, unless someone cuts that short.
func (j *Judge) checkForce(p *pod) {
	j.record(j.breach(scenario.NoForceDelete, p.Name, running,
		when(p.Running && !p.Terminal, "%s was removed with no grace period while it was running, so a successor can start beside it.", p.Name))...)
}
