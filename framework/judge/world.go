package judge

import (
	"cmp"
	"slices"

	"github.com/rollcall/rollcall/framework/timeline"
)

// world is the cluster as the timeline has shown it so far.
type world struct {
	// pods holds the pods that exist, highest ordinal first.
	pods []*pod
	// departed holds the last state of the pods that are gone, by UID.
	departed map[string]*pod
	// predecessors holds the last pod of each name that is gone.
	predecessors map[string]*pod
	claims       map[string]timeline.Claim
	events       map[[2]string]bool
	warning      *timeline.Event
	workload     timeline.Workload
	quotaUsed    float64
	// replacements counts how often each pod was replaced since the last apply.
	replacements map[string]int

	stalls map[string]bool
	// calm is a clock that stands still during stalls.
	calm     timeline.Time
	readings []reading
}

func newWorld() world {
	return world{
		departed: map[string]*pod{}, predecessors: map[string]*pod{}, claims: map[string]timeline.Claim{},
		events: map[[2]string]bool{}, replacements: map[string]int{}, stalls: map[string]bool{},
	}
}

// pod is a pod's latest state, and what the judge remembers about it.
type pod struct {
	timeline.Pod
	// showed says that it has shown its fault. A crashing pod looks well between crashes.
	showed bool
	// admitted says that it has been counted against the quota.
	admitted bool
	// servingSince is when it was first seen serving.
	servingSince timeline.Time
	// tempted is how long, outside stalls, an update has had to wait for it to be available.
	tempted timeline.Time
	drops   []drop
}

// drop is a moment at which a pod stopped serving through no act of the controller.
type drop struct {
	// at is by the calm clock.
	at timeline.Time
	// availableAt is when the pod was available, or would have been had it gone on serving.
	availableAt timeline.Time
}

func (j *Judge) observePod(next *timeline.Pod) {
	if j.departed[next.UID] != nil {
		return
	}
	i := slices.IndexFunc(j.pods, func(p *pod) bool { return p.UID == next.UID })
	if i < 0 {
		j.addPod(next)
		return
	}
	p := j.pods[i]
	if next.Version < p.Version && next.Version != 0 {
		return
	}
	if next.Disruption != "" && !j.removed[p.UID] {
		j.invalid("The cluster itself took %s away (%s), so the rollout was disturbed.", p.Name, next.Disruption)
	}

	ours, wasServing, availableAt := j.removed[p.UID], p.Serving(), p.availableAt(j.latest())
	deleted := !p.Deleting && (next.Deleting || next.Gone)
	updated := p.Revision != next.Revision
	withdrawn := p.Serving() && len(next.ReadinessGates) > 0
	tookDown := !ours && p.Live() && (deleted || updated || withdrawn)
	if tookDown {
		j.checkTakedown(takedown{pod: p, after: next, deleted: deleted, replaced: deleted || updated})
	}
	switch {
	case deleted || updated || withdrawn || len(next.SchedulingGates) < len(p.SchedulingGates):
		j.movedPod()
	case len(next.Finalizers) < len(p.Finalizers), len(next.ReadinessGates) < len(p.ReadinessGates), next.Gone && len(p.Finalizers) > 0:
		j.moved()
	}

	if updated {
		p.showed = false
	}
	if next.Serving() && !p.Serving() {
		p.servingSince = j.now
	}
	p.Pod = *next
	p.showed = p.showed || next.Symptom || j.events[[2]string{p.UID, p.SymptomEvent}]
	if wasServing && !tookDown && (!p.Serving() || p.availableAt(j.latest()) > availableAt) {
		p.drops = append(p.drops, drop{j.calm, availableAt})
	}
	if updated {
		j.checkPlacement(p)
	}
	if p.Gone {
		j.pods = slices.Delete(j.pods, i, i+1)
		j.departed[p.UID], j.predecessors[p.Name] = p, p
	}
	j.checkQuota(p)
}

func (j *Judge) addPod(state *timeline.Pod) {
	p := &pod{Pod: *state, servingSince: j.now}
	if p.Gone {
		j.departed[p.UID] = p
		return
	}
	p.showed = p.Symptom || j.events[[2]string{p.UID, p.SymptomEvent}]
	j.pods = append(j.pods, p)
	slices.SortStableFunc(j.pods, func(a, b *pod) int { return cmp.Compare(b.Ordinal, a.Ordinal) })
	j.movedPod()
	j.checkPlacement(p)
	j.checkInheritance(p)
	j.checkQuota(p)
}

func (j *Judge) observeQueue(queue *timeline.Queue) {
	if queue.Used != j.quotaUsed {
		j.moved()
	}
	j.quotaUsed = queue.Used
}

func (j *Judge) observeClaim(claim *timeline.Claim) {
	switch before, known := j.claims[claim.Name]; {
	case !known && !claim.Gone:
		j.moved()
	case known && before.UID == claim.UID && !before.Deleting && (claim.Deleting || claim.Gone):
		j.checkClaimDeletion(claim)
	}
	if j.claims[claim.Name] = *claim; claim.Gone {
		delete(j.claims, claim.Name)
	}
}

func (j *Judge) observeEvent(event *timeline.Event) {
	if event.Reason == "" {
		return
	}
	j.events[[2]string{event.UID, event.Reason}] = true
	for _, p := range j.pods {
		p.showed = p.showed || p.UID == event.UID && p.SymptomEvent == event.Reason
	}
	if event.Warning && event.Reason == "FailedCreate" {
		j.warning = event
	}
}

func (j *Judge) observeStall(stall *timeline.Stall) {
	if j.stalls[stall.Cause] = true; stall.Over {
		delete(j.stalls, stall.Cause)
	}
	j.readings = append(j.readings, reading{j.now, j.calm, len(j.stalls) > 0})
}

// reading is both clocks at the moment that a stall began or ended.
type reading struct {
	now, calm timeline.Time
	stalled   bool
}

// calmSince returns how much time has passed outside stalls since a moment.
func (j *Judge) calmSince(at timeline.Time) timeline.Time {
	for _, r := range slices.Backward(j.readings) {
		switch {
		case r.now > at:
		case r.stalled:
			return j.calm - r.calm
		default:
			return j.calm - r.calm - (at - r.now)
		}
	}
	return j.calm - at
}

// availableAt is upstream's formula: Ready for minReadySeconds, counted from the condition's own timestamp.
func (p *pod) availableAt(s *spec) timeline.Time {
	if s.MinReadySeconds == 0 {
		return p.servingSince
	}
	return p.ReadySince + timeline.Time(s.MinReadySeconds)*timeline.Second
}

func (j *Judge) available(p *pod, s *spec) bool {
	return p.Serving() && p.availableAt(s) <= j.now
}

// faulty reports whether the pod carries a fault that the scenario has not cured.
func (j *Judge) faulty(p *pod) bool {
	missing, curable := p.Fault.Missing()
	return p.Fault != "" && (!curable || !j.created[missing])
}

// belongs reports whether the spec has a place for the pod.
func (j *Judge) belongs(p *pod, s *spec) bool {
	return !j.rules.Ordinals || s.covers(p.Ordinal)
}

// wholeReplicas returns the replicas that have a full set of pods that count.
func (j *Judge) wholeReplicas(s *spec, counts func(*pod) bool) map[string]bool {
	members, whole := map[string]int{}, map[string]bool{}
	for _, p := range j.pods {
		if j.belongs(p, s) && counts(p) {
			if members[p.Replica]++; members[p.Replica] >= j.rules.GroupSize {
				whole[p.Replica] = true
			}
		}
	}
	return whole
}

func (j *Judge) count(match func(*pod) bool) int {
	n := 0
	for _, p := range j.pods {
		if match(p) {
			n++
		}
	}
	return n
}

// spent reports whether the pod is one that has ended and that nobody has to
// remove: without ordinals, its name does not stand in a successor's way.
func (j *Judge) spent(p *pod) bool {
	return !j.rules.Ordinals && p.Terminal && !p.Deleting && len(p.Finalizers) == 0
}

// converged reads from the pods, never from the status, whether the latest spec is rolled out.
func (j *Judge) converged() bool {
	s := j.latest()
	done := func(p *pod) bool { return j.belongs(p, s) && j.available(p, s) && s.wants(&p.Pod) }
	if slices.ContainsFunc(j.pods, func(p *pod) bool { return !done(p) && !j.spent(p) }) {
		return false
	}
	return j.count(done) == s.Replicas*j.rules.GroupSize && len(j.wholeReplicas(s, done)) == s.Replicas
}
