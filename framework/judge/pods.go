package judge

import (
	"cmp"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// observed is one state of a pod.
type observed struct {
	timeline.Pod
	// servingSince is when it was first seen serving.
	servingSince timeline.Time
}

// pod is a pod's state, and what the judge remembers about it.
type pod struct {
	observed
	// replica is its replica's number in world.replicas.
	replica int
	// showed says that it has shown its fault. A crashing pod looks well between crashes.
	showed bool
	// served says that it has been Ready at some time.
	served bool
	// minReadyWait is how long, outside stalls, an update has had to wait for it to be available.
	minReadyWait timeline.Time
	// bornAt is when it appeared, bornVersion its first version, and askedFor the entry of the request that made it.
	bornAt      timeline.Time
	bornVersion uint64
	askedFor    int
	// scalableFrom is the index of the first spec that may have scaled it away.
	scalableFrom int
	// extra says that no spec had a place for its ordinal, so the controller made it as surge.
	extra bool
	gone  moment
	// removedUnscheduled says that its deletion was asked for before it had a node.
	removedUnscheduled bool
	// leftBehind says that another pod of its group has gone, which it may follow at any time.
	leftBehind bool
	// standsForSibling says that a ReplicaSet removed another pod in its place, as it came up.
	standsForSibling bool
	// ownersChangedBy is the request with which a controller last changed its owner references.
	ownersChangedBy *timeline.Write
}

func (j *Judge) observePod(next *timeline.Pod) {
	switch p := j.present.pod(next.UID); {
	case j.world.departed[next.UID] != nil:
	case p == nil:
		j.addPod(next)
	case next.Version >= p.Version || next.Version == 0:
		j.changePod(p, next)
	}
}

func (j *Judge) addPod(state *timeline.Pod) {
	now, request := j.present, j.history.creation(state.Name)
	p := &pod{
		observed:     observed{Pod: *state, servingSince: j.clock.now},
		served:       state.Serving(),
		bornAt:       j.clock.now,
		bornVersion:  state.Version,
		askedFor:     cmp.Or(request.entry, j.clock.entries),
		scalableFrom: min(now.spec.index, now.firstUnseen(state)),
	}
	if p.Gone {
		j.world.departed[p.UID] = p
		return
	}
	if _, known := j.world.replicas[p.Replica]; !known {
		j.world.replicas[p.Replica] = len(j.world.sets)
		j.world.sets = append(j.world.sets, p.Set)
	}
	p.replica = j.world.replicas[p.Replica]
	j.noteOwner(p)
	if now.shape.groupSize() > 1 {
		j.orphanLatecomer(p)
	}
	p.extra = !slices.ContainsFunc(now.possibleSpecs(state), func(s *spec) bool { return now.shape.hasPlace(p, s) })
	for _, claim := range p.Claims {
		j.world.claimUsers[claim] = p
	}
	j.world.stillRefused = false
	now.pods = withPod(now.pods, p)
	j.history.pods = append(j.history.pods, podEvent{pod: p, version: p.Version, at: j.clock.now, cameUp: true, acts: placing})
	j.noteSymptom(p)
	j.movedPod(p)
	j.noteTemplate(p)
	j.checkPlacement(p, true, request.Write)
	needed := when(now.belongs(p) && now.wants(p), "created %s", p.Name)
	j.checkPod(podChange{pod: p, created: true, by: author(request.Write), needed: needed})
}

func (j *Judge) changePod(p *pod, next *timeline.Pod) {
	deleted := !p.Deleting && (next.Deleting || next.Gone)
	updated := p.Revision != next.Revision
	withdrawn := j.present.withdraws(p, next)
	if !slices.Equal(p.Owners, next.Owners) {
		p.ownersChangedBy = j.history.edit(p)
	}
	who, request := j.present.attribute(p, next)
	j.noteActor(who, p, next)
	if p.Live() && !next.Live() {
		j.orphanFellows(p)
	}

	change := podChange{pod: p, updated: updated, by: author(request)}
	var acts actKind
	if p.Live() && p.Ready && next.Evicted && !next.Live() {
		acts |= evicting
		j.checkEviction(p)
	}
	if (who == byController || who == byUnknown) && p.Live() && (deleted || updated || withdrawn) {
		acts |= takingDown
		t := takedown{pod: p, after: next, deleted: deleted, replaced: deleted || updated, by: change.by}
		if deleted && request != j.history.removal(p) {
			t.cause = request
		}
		change.needed = when(!j.present.wants(p), "%s", t)
		j.checkTakedown(t, request)
	}
	if updated {
		acts |= placing
	}
	switch {
	case deleted || updated || withdrawn || len(next.SchedulingGates) < len(p.SchedulingGates):
		j.movedPod(p)
	case len(next.Finalizers) < len(p.Finalizers), len(next.ReadinessGates) < len(p.ReadinessGates),
		next.Gone && len(p.Finalizers) > 0:
		j.moved()
	}

	j.setState(p, next, acts)
	if updated {
		j.noteTemplate(p)
		j.checkPlacement(p, false, request)
	}
	j.checkPod(change)
	if p.Gone {
		j.removePod(p)
	}
}

// setState gives a pod its next state, and adds the change to the history.
func (j *Judge) setState(p *pod, next *timeline.Pod, acts actKind) {
	event := podEvent{pod: p, before: new(p.observed), version: next.Version, at: j.clock.now, gone: next.Gone, acts: acts}
	event.cameUp = next.Serving() && !p.Serving()
	j.history.pods = append(j.history.pods, event)
	if event.cameUp {
		p.servingSince, p.served = j.clock.now, true
	}
	p.showed = p.showed && p.Revision == next.Revision
	p.Pod = *next
	j.noteOwner(p)
	j.bindVolumes(p)
	j.noteSymptom(p)
}

func (j *Judge) removePod(p *pod) {
	p.gone = j.clock.moment()
	j.present.pods = withoutPod(j.present.pods, p.UID)
	j.world.departed[p.UID] = p
	j.world.predecessors[p.Name] = p
	j.leaveFellows(p)
}

func (j *Judge) noteSymptom(p *pod) {
	p.showed = p.showed || p.Symptom || j.world.events[eventKey{p.UID, p.SymptomEvent}]
	if p.showed {
		j.world.shownIn[replicaRevision{p.Replica, p.Revision}] = true
	}
	// A pod that a step has turned unready says nothing against its revision.
	if p.showed && p.Fault != scenario.TurnedUnready {
		j.world.faults[p.Revision] = p.Fault
	}
	if p.Rejected {
		// It has ended, so all that any controller can do is to give it another try.
		j.intent.latest().restartsBroken = true
	}
}
