package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// world is the cluster as the timeline has shown it so far.
type world struct {
	// pods holds the pods that exist, highest ordinal first.
	pods []*pod
	// replicas numbers the replicas by name. They are counted on every entry, which maps are too slow for.
	replicas map[string]int
	// sets holds the set of each replica, by its number.
	sets []string
	// templates holds the index of the spec that first gave a pod each template.
	templates map[string]int
	// departed holds the last state of the pods that are gone, by UID.
	departed map[string]*pod
	// predecessors holds the last pod of each name that is gone.
	predecessors map[string]*pod
	claims       map[string]timeline.Claim
	// claimUsers holds the last pod to mount each claim.
	claimUsers map[string]*pod
	// nodes holds the case's own. volumeZones holds the zone of each claim, and refusals why each pod could not be evicted, by UID.
	nodes                 map[string]timeline.Node
	volumeZones, refusals map[string]string
	// recovered holds when each node last stopped being unready, by the calm clock.
	recovered map[string]timeline.Time
	// owners holds the pods' owners, by UID.
	owners map[string]*owner
	// shownIn holds each replica and revision of which some pod has shown its fault.
	shownIn map[[2]string]bool
	// faults holds the fault that each revision has shown.
	faults   map[string]scenario.Fault
	events   map[[2]string]bool
	warning  *timeline.Event
	workload timeline.Workload
	// wasDone says that the status has called some rollout complete.
	wasDone   bool
	quotaUsed float64
	// evicted is the last pod whose eviction may or may not have been the controller's.
	evicted   string
	evictedAt timeline.Time
	// writes holds the controllers' requests, and cause the one behind the change of a pod that is being judged.
	writes []write
	cause  *timeline.Write
	// entries is how many entries there have been, which orders those of one millisecond.
	entries int

	now    timeline.Time
	stalls map[string]bool
	// calm is a clock that stands still during stalls.
	calm     timeline.Time
	readings []reading
}

func newWorld() *world {
	return &world{
		departed: map[string]*pod{}, predecessors: map[string]*pod{}, claims: map[string]timeline.Claim{},
		events: map[[2]string]bool{}, stalls: map[string]bool{},
		claimUsers: map[string]*pod{}, shownIn: map[[2]string]bool{}, replicas: map[string]int{}, owners: map[string]*owner{},
		templates: map[string]int{}, nodes: map[string]timeline.Node{}, volumeZones: map[string]string{}, refusals: map[string]string{},
		recovered: map[string]timeline.Time{}, faults: map[string]scenario.Fault{},
	}
}

// pod is a pod's latest state, and what the judge remembers about it.
type pod struct {
	timeline.Pod
	// replica is its replica's number in world.replicas.
	replica int
	// showed says that it has shown its fault. A crashing pod looks well between crashes.
	showed bool
	// servingSince is when it was first seen serving.
	servingSince timeline.Time
	// tempted is how long, outside stalls, an update has had to wait for it to be available.
	tempted timeline.Time
	drops   []drop
	// bornAt is when it appeared, and askedFor the entry of the request that made it.
	bornAt   timeline.Time
	askedFor int
	// bornVersion is its first version, and servingVersion the one in which it began to serve.
	bornVersion, servingVersion uint64
	// atRiskFrom is the index of the first spec that may have scaled it away.
	atRiskFrom int
	// extra says that no spec had a place for its ordinal, so the controller made it as surge.
	extra bool
	// takenDown is when the controller took it out of service, and gone when it went.
	takenDown *moment
	gone      moment
	// removedUnscheduled says that its deletion was asked for before it had a node.
	removedUnscheduled bool
	// leftBehind says that another pod of its group has gone, which it may follow at any time.
	leftBehind bool
}

// moment is a time by the calm clock, and the entry that came then.
type moment struct {
	calm  timeline.Time
	entry int
}

// drop is a moment at which a pod stopped serving through no act of the controller.
type drop struct {
	// at is by the calm clock.
	at timeline.Time
	// availableAt is when the pod was available, or would have been had it gone on serving.
	availableAt timeline.Time
	version     uint64
}

func (j *Judge) observePod(next *timeline.Pod) {
	j.world.cause = j.world.lastWrite(func(w write) bool { return w.OnPod(next.Name) })
	defer func() { j.world.cause = nil }()
	i := slices.IndexFunc(j.world.pods, func(p *pod) bool { return p.UID == next.UID })
	switch {
	case j.world.departed[next.UID] != nil:
	case i < 0:
		j.addPod(next)
	case next.Version >= j.world.pods[i].Version || next.Version == 0:
		j.changePod(j.world.pods[i], next)
	}
}

func (j *Judge) addPod(state *timeline.Pod) {
	s := j.intent.latest()
	p := &pod{Pod: *state, servingSince: j.world.now, bornAt: j.world.now, atRiskFrom: min(s.index, j.view.firstUnseen(state))}
	p.askedFor, p.bornVersion, p.servingVersion = j.world.creation(p.Name), p.Version, p.Version
	if p.Gone {
		j.world.departed[p.UID] = p
		return
	}
	if _, known := j.world.replicas[p.Replica]; !known {
		j.world.replicas[p.Replica], j.world.sets = len(j.world.sets), append(j.world.sets, p.Set)
	}
	p.replica = j.world.replicas[p.Replica]
	j.noteOwner(p)
	if j.rules.GroupSize > 1 {
		j.orphanLatecomer(p)
	}
	p.extra = j.rules.Ordinals && !slices.ContainsFunc(j.view.sight.specs(state), func(s *spec) bool { return s.covers(p.Ordinal) })
	for _, claim := range p.Claims {
		j.world.claimUsers[claim] = p
	}
	j.world.pods = slices.Insert(j.world.pods, j.view.count(func(other *pod) bool { return other.Ordinal >= p.Ordinal }), p)
	j.noteSymptom(p)
	j.movedPod(p)
	j.noteTemplate(p)
	j.checkPlacement(placement{p, true})
	j.checkPod(podChange{pod: p, created: true, needed: when(j.view.belongs(p, s) && j.view.wants(p, s), "created %s", p.Name)})
}

func (j *Judge) changePod(p *pod, next *timeline.Pod) {
	deleted := !p.Deleting && (next.Deleting || next.Gone)
	updated := p.Revision != next.Revision
	withdrawn := p.Serving() && len(next.ReadinessGates) > 0
	switch {
	case j.intent.removed[p.UID]:
	case j.view.takenWithItsNode(p, next):
		j.intent.removed[p.UID] = true
	case next.Disruption != "":
		j.disturb("The cluster itself took %s away (%s), so the rollout was disturbed.", p.Name, next.Disruption)
	case deleted && next.Evicted && !j.rules.Tapped:
		j.observeEviction(p)
	case deleted && !next.Evicted && j.view.collected(p):
		j.intent.removed[p.UID] = true
	case deleted && j.view.byAStranger(p):
		j.observeInterference(p, "deleted")
	}
	if p.Live() && !next.Live() {
		j.orphanFellows(p)
	}

	wasServing, availableAt := p.Serving(), p.availableAt(j.intent.latest())
	tookDown := !j.intent.removed[p.UID] && p.Live() && (deleted || updated || withdrawn)
	needed := ""
	if tookDown {
		t := takedown{pod: p, after: next, deleted: deleted, replaced: deleted || updated}
		needed = when(!j.view.wants(p, j.intent.latest()), "%s", t)
		j.checkTakedown(t)
		if j.view.available(p, j.intent.latest()) {
			p.takenDown = &moment{j.world.calm, j.world.entries}
		}
	}
	switch {
	case deleted || updated || withdrawn || len(next.SchedulingGates) < len(p.SchedulingGates):
		j.movedPod(p)
	case len(next.Finalizers) < len(p.Finalizers), len(next.ReadinessGates) < len(p.ReadinessGates), next.Gone && len(p.Finalizers) > 0:
		j.moved()
	}

	if next.Serving() && !p.Serving() {
		p.servingSince, p.servingVersion = j.world.now, next.Version
	}
	p.Pod, p.showed = *next, p.showed && !updated
	j.noteOwner(p)
	j.bindVolumes(p)
	j.noteSymptom(p)
	if wasServing && !tookDown && (!p.Serving() || p.availableAt(j.intent.latest()) > availableAt) {
		p.drops = append(p.drops, drop{j.world.calm, availableAt, next.Version})
	}
	if updated {
		j.noteTemplate(p)
		j.checkPlacement(placement{p, false})
	}
	j.checkPod(podChange{pod: p, updated: updated, needed: needed})
	if p.Gone {
		j.world.pods = slices.DeleteFunc(j.world.pods, func(other *pod) bool { return other == p })
		j.world.departed[p.UID], j.world.predecessors[p.Name], p.gone = p, p, moment{j.world.calm, j.world.entries}
		j.leaveFellows(p)
	}
}

func (j *Judge) noteSymptom(p *pod) {
	if p.showed = p.showed || p.Symptom || j.world.events[[2]string{p.UID, p.SymptomEvent}]; p.showed {
		j.world.shownIn[[2]string{p.Replica, p.Revision}], j.world.faults[p.Revision] = true, p.Fault
	}
}

func (j *Judge) observeEvent(event *timeline.Event) {
	if event.Reason == "" {
		return
	}
	j.world.events[[2]string{event.UID, event.Reason}] = true
	for _, p := range j.world.pods {
		j.noteSymptom(p)
	}
	if event.Warning && event.Reason == "FailedCreate" {
		j.world.warning = event
	}
}

func (j *Judge) observeWorkload(workload *timeline.Workload) {
	if workload.ObservedGeneration != j.world.workload.ObservedGeneration || workload.Done != j.world.workload.Done || workload.Ready != j.world.workload.Ready {
		j.moved()
	}
	j.world.workload, j.world.wasDone = *workload, j.world.wasDone || workload.Done
	j.markSeen()
}

func (j *Judge) observeQueue(queue *timeline.Queue) {
	if queue.Used != j.world.quotaUsed {
		j.moved()
	}
	j.world.quotaUsed = queue.Used
}
