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

// finding returns the finding of this moment, or none if it is no news or the invariant is not promised.
func (j *Judge) finding(invariant scenario.Invariant, pod, message string) []Finding {
	repeated := slices.ContainsFunc(j.findings, func(f Finding) bool { return f.Rule == string(invariant) && f.Message == message })
	if !j.rules.Checks(invariant) || j.decided() || repeated {
		return nil
	}
	return []Finding{{Rule: string(invariant), At: j.now, Pod: pod, Message: message}}
}

func (j *Judge) find(invariant scenario.Invariant, pod, format string, args ...any) {
	j.findings = append(j.findings, j.finding(invariant, pod, fmt.Sprintf(format, args...))...)
}

// objectTo returns a finding only if the act is wrong under every spec that the controller may have had.
func (j *Judge) objectTo(invariant scenario.Invariant, p *timeline.Pod, objection func(*spec) string) []Finding {
	message := ""
	for _, s := range j.plausibleSpecs(p) {
		if message = objection(s); message == "" {
			break
		}
	}
	if message == "" {
		return nil
	}
	return j.finding(invariant, p.Name, message)
}

func (j *Judge) checkTakedown(t takedown) {
	var objections []Finding
	for _, rule := range []struct {
		invariant scenario.Invariant
		objection func(takedown, *spec) string
	}{
		{scenario.Budget, j.overBudget},
		{scenario.Order, j.outOfOrder},
		{scenario.Partition, j.belowPartition},
		{scenario.NoChurn, j.needless},
	} {
		objections = append(objections, j.objectTo(rule.invariant, t.after, func(s *spec) string {
			if !j.belongs(t.pod, s) {
				return ""
			}
			return rule.objection(t, s)
		})...)
	}
	// Without ordinals, nothing tells which deletions a scale-down asked for. They are taken to be the worst.
	switch shedding := !j.rules.Ordinals && t.deleted && j.shed > 0; {
	case shedding && len(objections) > 0:
		j.shed--
	case shedding && j.surplus(j.latest()):
	default:
		j.findings = append(j.findings, objections...)
		if t.replaced && j.belongs(t.pod, j.latest()) {
			j.countReplacement(t)
		}
	}
}

// inService returns the replicas that the controller could believe to be available.
func (j *Judge) inService(s *spec) map[string]bool {
	// To a controller that has yet to see a crash, the pod goes on to outlast minReadySeconds.
	justDropped := func(p *pod) bool {
		return slices.ContainsFunc(p.drops, func(d drop) bool { return j.calm-d.at <= notice && d.availableAt <= j.now })
	}
	replicas := j.wholeReplicas(s, func(p *pod) bool { return j.available(p, s) || justDropped(p) })
	for _, p := range j.predecessors {
		if justDropped(p) && j.belongs(p, s) {
			replicas[p.Replica] = true
		}
	}
	return replicas
}

// healthy reports whether the controller must have known the pod's replica to be available.
// An outdated pod that came up a moment ago may still have looked down to it.
func (j *Judge) healthy(p *pod, s *spec) bool {
	at := max(p.availableAt(s), p.servingSince)
	if !s.wants(&p.Pod) && at > j.latest().appliedAt && j.calmSince(at) < notice {
		return false
	}
	return j.wholeReplicas(s, func(member *pod) bool { return member.Replica == p.Replica && j.available(member, s) })[p.Replica]
}

// outOfService returns how many replicas are out of service once t is done.
func (j *Judge) outOfService(t takedown, s *spec) int {
	replicas := j.inService(s)
	delete(replicas, t.Replica)
	return s.Replicas - len(replicas)
}

func (j *Judge) overBudget(t takedown, s *spec) string {
	if j.rules.Manual {
		return fmt.Sprintf("The controller %s, though in this mode it replaces only pods that someone else deletes.", t)
	}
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
	if len(down) == 0 {
		down = []string{"another pod was missing"}
	}
	return fmt.Sprintf("The controller %s, which was available, while %s. That put %d of %d replicas out of service, and maxUnavailable is %d.",
		t, strings.Join(down, " and "), out, s.Replicas, s.MaxUnavailable)
}

func (j *Judge) outOfOrder(t takedown, s *spec) string {
	if !j.healthy(t.pod, s) || s.wants(&t.Pod) {
		return ""
	}
	skipped := func(p *pod) bool { return p.Ordinal > t.Ordinal && j.available(p, s) && !s.wants(&p.Pod) }
	// Pods that the budget lets go down together may go in any order.
	if len(j.wholeReplicas(s, skipped)) <= max(s.MaxUnavailable-j.outOfService(t, s), 0) {
		return ""
	}
	return fmt.Sprintf("The controller %s before %s, which was healthy and outdated too.", t, j.pods[slices.IndexFunc(j.pods, skipped)].Name)
}

func (j *Judge) belowPartition(t takedown, s *spec) string {
	if !s.protects(t.Ordinal) {
		return ""
	}
	return fmt.Sprintf("The controller %s, which is below the partition of %d.", t, s.Partition)
}

func (j *Judge) surplus(s *spec) bool {
	return !j.rules.Ordinals && j.count(func(p *pod) bool { return p.Live() }) > s.Replicas*j.rules.GroupSize
}

func (j *Judge) needless(t takedown, s *spec) string {
	// A group is replaced as a whole, so once one member is down its fellows may follow.
	groupBroken := j.rules.GroupSize > 1 && j.count(func(p *pod) bool { return p.Replica == t.Replica && p.Live() }) < j.rules.GroupSize
	switch {
	case !t.replaced, j.surplus(s), groupBroken, s.protects(t.Ordinal):
		return ""
	case s.wants(&t.Pod):
		return fmt.Sprintf("The controller %s, which was already on the wanted revision %s.", t, t.Revision)
	case j.rules.InPlace && t.deleted && j.healthy(t.pod, s):
		return fmt.Sprintf("The controller %s, though this mode updates pods in place.", t)
	}
	return ""
}

func (j *Judge) countReplacement(t takedown) {
	key, limit := t.Name, loopLength
	if !j.rules.Ordinals {
		key, limit = "its pods", loopLength*max(j.latest().Replicas, 1)*j.rules.GroupSize
	}
	if j.replacements[key]++; j.replacements[key] == limit && !j.decided() {
		j.find(scenario.NoChurn, t.Name, "The controller replaced %s %d times after %s.", key, limit, j.latest().change)
		j.looping = j.rules.Checks(scenario.NoChurn)
	}
}

// checkPlacement checks a pod that has just appeared on a revision.
func (j *Judge) checkPlacement(p *pod) {
	j.findings = append(j.findings, j.objectTo(scenario.Partition, &p.Pod, func(s *spec) string {
		if !s.protects(p.Ordinal) || s.wants(&p.Pod) {
			return ""
		}
		return fmt.Sprintf("%s came up on %s. It is below the partition of %d, and should have kept %s.", p.Name, p.Revision, s.Partition, s.old)
	})...)
	for _, other := range j.pods {
		if other.Revision != p.Revision && !other.Terminal && !p.Terminal {
			j.find(scenario.NoOverlap, p.Name, "%s came up on %s while %s had not ended on %s.", p.Name, p.Revision, other.Name, other.Revision)
			return
		}
	}
}

func (j *Judge) checkInheritance(p *pod) {
	if before := j.predecessors[p.Name]; before != nil {
		for _, claim := range before.Claims {
			// A claim that only a faulty template mounts goes away with that template.
			if missing, _ := before.Fault.Missing(); claim != missing.Name && !slices.Contains(p.Claims, claim) {
				j.find(scenario.Storage, p.Name, "The new %s does not mount %s, which its predecessor had.", p.Name, claim)
			}
		}
	}
}

func (j *Judge) checkClaimDeletion(claim *timeline.Claim) {
	scaledAway := false
	for _, p := range j.departed {
		scaledAway = scaledAway || slices.Contains(p.Claims, claim.Name) && slices.ContainsFunc(j.specs, func(s *spec) bool { return !j.belongs(p, s) })
	}
	for _, p := range j.pods {
		scaledAway = scaledAway || slices.Contains(p.Claims, claim.Name) && !j.belongs(p, j.latest())
	}
	if !j.removed[claim.UID] && !scaledAway {
		j.find(scenario.Storage, "", "The claim %s was deleted during the rollout.", claim.Name)
	}
}

func (j *Judge) checkQuota(p *pod) {
	admitted := func(p *pod) bool { return p.Live() && len(p.SchedulingGates) == 0 }
	if j.quota == nil || !admitted(p) || p.admitted {
		return
	}
	p.admitted = true
	if n := j.count(admitted); n > *j.quota {
		j.find(scenario.Quota, p.Name, "%s was let through as pod number %d, with a quota of %d.", p.Name, n, *j.quota)
	}
}

// checkStatus covers the next span. The status gets a moment, since it and the pods arrive on separate watches.
func (j *Judge) checkStatus(span timeline.Time) {
	s := j.latest()
	if s.finished || !j.rules.Checks(scenario.Status) || !j.claimsDone() {
		j.falseDone = 0
		return
	}
	unfinished := len(j.wholeReplicas(s, func(p *pod) bool { return j.available(p, s) && s.wants(&p.Pod) })) < s.Replicas
	if !unfinished {
		// What happens to a pod afterwards does not make the status a lie.
		s.finished = true
		return
	}
	// A pod's own stamp says when it will be available, however far a watch trails.
	early := slices.IndexFunc(j.pods, func(p *pod) bool { return p.Serving() && s.wants(&p.Pod) && p.availableAt(s) > j.now+timeline.Second })
	if early >= 0 {
		s.finished = true
		p := j.pods[early]
		j.find(scenario.Status, p.Name, "The status called %s complete %s before %s had been Ready for minReadySeconds.", s.change, p.availableAt(s)-j.now, p.Name)
		return
	}
	if len(j.stalls) > 0 {
		return
	}
	if j.falseDone += span; j.falseDone >= notice {
		s.finished = true
		blocker, why := j.obstacle()
		for _, lie := range j.finding(scenario.Status, blocker.name(), fmt.Sprintf("The status called %s complete, and %s later %s.", s.change, notice, why)) {
			lie.At = j.now + span - j.falseDone
			j.findings = append(j.findings, lie)
		}
	}
}
