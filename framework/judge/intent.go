package judge

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// intent is what the scenario has asked for and done.
type intent struct {
	specs []*spec
	// replicas is the number that the scenario itself last asked for.
	replicas int
	// change is what the scenario did last, as a signature puts it.
	change change
	// expects is what the scenario waits for, or last did.
	expects scenario.Expectation
	// rolledOut is the last revision that every replica ran for long enough that the controller must have seen it.
	// maybeRolledOut holds those that every replica has run since, if only for a moment.
	rolledOut      string
	maybeRolledOut map[string]bool
	// removed holds the UIDs of what was taken away through no act of the controller's, and removedBy the step that led to it, if any.
	removed   map[string]bool
	removedBy map[string]change
	// created holds the plain objects that the scenario has made.
	created map[scenario.ObjectName]bool
	// nodes holds what it has done to each node.
	nodes map[string]nodeHistory
	// pendingScaleDown is how many unnumbered pods a scale-down may still remove.
	pendingScaleDown int
	quota            *int
	// backoff is the time that a controller may spend waiting to retry a refused request.
	backoff timeline.Time
}

func newIntent() *intent {
	return &intent{
		change:         creation,
		maybeRolledOut: map[string]bool{},
		removed:        map[string]bool{},
		removedBy:      map[string]change{},
		created:        map[scenario.ObjectName]bool{},
		nodes:          map[string]nodeHistory{},
	}
}

func (i *intent) remove(uid string, cause change) {
	i.removed[uid] = true
	i.removedBy[uid] = cause
}

// spec is one state of the workload that the scenario asked for.
type spec struct {
	timeline.Spec
	index int
	// kind is what sort of change it was, and revisionChange the last that changed the revision.
	kind, revisionChange change
	// change is a name for it in a sentence, such as "the rollback".
	change    string
	appliedAt timeline.Time
	// old is the revision of the pods below the partition, and maybeOld those that the controller may take for it.
	// kept is what each pod ran when the spec was set.
	old      string
	maybeOld map[string]bool
	kept     map[place]string
	// ran counts the live pods of each revision at that moment.
	ran map[string]int
	// closedNodes holds the nodes that a taint or a label has closed to the workload.
	closedNodes map[string]bool
	// readyBefore is how many replicas were Ready when it was set.
	readyBefore int

	// deleted says that there is no workload any more, so nothing will acknowledge this.
	deleted       bool
	accepted      bool
	acceptedAt    timeline.Time
	acceptedEntry int
	generation    int64
	// acted says that the controller has moved a pod since this was applied, first at actedAt by the active clock.
	acted   bool
	actedAt timeline.Time
	// seen is the first status to show that the controller has this spec.
	seen   *timeline.Workload
	seenAt timeline.Time
	// passedOn is when a controller first wrote an object that may stand between the workload and its pods.
	passedOn *timeline.Time

	// What has happened since it was set: the pods have converged, a pod has shown the fault, the controller has
	// restarted such a pod, so many replicas were out of service at once, and it has taken these ordinals down.
	reached, shown, restartsBroken bool
	mostOut                        int
	takenDown                      map[int]bool
	// actedOnBy holds the sets that have made or taken down a pod for it, and templates those that its pods had once they converged.
	actedOnBy, templates map[string]bool
}

func (s *spec) covers(ordinal int) bool {
	return ordinal >= s.StartOrdinal && ordinal < s.StartOrdinal+s.Replicas
}

// latest returns the newest spec. Before the first, no pod is wanted.
func (i *intent) latest() *spec {
	if len(i.specs) == 0 {
		return &spec{
			kind: creation, revisionChange: creation,
			takenDown: map[int]bool{}, actedOnBy: map[string]bool{}, templates: map[string]bool{},
		}
	}
	return i.specs[len(i.specs)-1]
}

func (j *Judge) beginStep(step *timeline.Step) {
	j.abandoned = false
	for _, uid := range step.Removes {
		j.intent.remove(uid, podLoss)
	}
	j.noteRemoval(func(p *pod) bool { return slices.Contains(step.Removes, p.UID) })
	if j.present.find(func(p *pod) bool { return slices.Contains(step.Removes, p.UID) }) != nil {
		// A fault that was seen on a pod which the scenario takes away has to be seen again.
		j.intent.change, j.intent.latest().shown = podLoss, false
	}
	if step.Creates != nil {
		j.intent.created[*step.Creates] = true
	}
	if step.Deletes != nil {
		delete(j.intent.created, *step.Deletes)
	}
	if object := cmp.Or(step.Creates, step.Deletes); step.AdmitsPods || object != nil && object.Kind == "ResourceQuota" {
		// Nothing tells a controller that a quota or a webhook has changed. Its retries back off by
		// doubling, so how long the next one takes depends on how long we kept it waiting.
		j.intent.backoff = 2 * (j.clock.now - j.intent.latest().appliedAt)
	}
	if step.Quota != nil {
		j.intent.quota = step.Quota
	}
	if step.Spec != nil {
		wanted := *step.Spec
		if j.rules.SharesReplicas && wanted.Replicas == j.intent.replicas && len(j.intent.specs) > 0 {
			// A change that leaves the replicas alone keeps those that the other writer has stored.
			wanted.Replicas = j.present.spec.Replicas
		}
		j.intent.replicas = step.Spec.Replicas
		j.addSpec(wanted)
		// Only the deletion of the workload sets a spec and waits in one step.
		if s := j.intent.latest(); step.Expect != "" {
			s.deleted, s.change = true, "the workload's deletion"
		}
	}
	if step.Node != nil {
		j.beginNodeChange(step.Node)
	}
	if step.Expect != "" {
		j.intent.expects = step.Expect
		j.beginWait(step)
	}
}

// noteRollout records the latest spec as rolled out, if it is. The pods that have a place in it are no surge.
// Nor are they scaled away, unless the controller has yet to act on a scale-down that the spec took back.
func (j *Judge) noteRollout() {
	if !j.present.converged() {
		return
	}
	s := j.intent.latest()
	j.intent.pendingScaleDown = 0
	unseen := len(j.intent.specs)
	if !s.acted {
		unseen = j.present.firstUnseen(&timeline.Pod{Version: math.MaxUint64})
	}
	for _, p := range j.present.pods {
		p.extra, p.scalableFrom = j.present.keptSurge(p), max(p.scalableFrom, unseen)
		s.templates[p.Template] = true
	}
	if s.Partition == 0 {
		j.intent.rolledOut = s.Revision
		clear(j.intent.maybeRolledOut)
	}
}

func (j *Judge) addSpec(wanted timeline.Spec) {
	previous := j.intent.latest()
	if j.present.converged() {
		j.forgetOrphans()
	}
	j.noteRollout()
	if len(j.intent.specs) == 0 {
		j.intent.rolledOut = wanted.Revision
	}
	next := &spec{
		Spec: wanted, index: len(j.intent.specs), appliedAt: j.clock.now, readyBefore: j.present.readyReplicas(),
		closedNodes: previous.closedNodes,
		old:         j.intent.rolledOut, maybeOld: maps.Clone(j.intent.maybeRolledOut), kept: map[place]string{}, ran: map[string]int{},
		takenDown: map[int]bool{}, actedOnBy: map[string]bool{}, templates: map[string]bool{},
	}
	switch {
	case len(j.intent.specs) == 0:
		next.change, j.intent.change = "the workload's creation", creation
	case wanted.Revision == previous.Revision && wanted.Replicas != previous.Replicas:
		next.change, j.intent.change = "the change of replicas", scaling
	case wanted.Revision == previous.Revision:
		next.change, j.intent.change = "the change of settings", newSettings
	case slices.ContainsFunc(j.intent.specs, func(s *spec) bool { return s.Revision == wanted.Revision }):
		next.change, j.intent.change = "the rollback", rollback
	default:
		next.change, j.intent.change = "the update", update
	}
	for _, p := range j.present.pods {
		next.kept[p.place()] = p.Revision
		if p.Live() {
			next.ran[p.Revision]++
		}
	}
	if !j.present.shape.hasIdentity() {
		j.intent.pendingScaleDown += max(j.present.allPods()-j.present.under(next).allPods(), 0)
	}
	next.kind, next.revisionChange = j.intent.change, j.intent.change
	if wanted.Revision == previous.Revision {
		next.revisionChange = previous.revisionChange
	}
	j.intent.specs = append(j.intent.specs, next)
	j.present.spec = next
	j.cutWaitShort()
	j.intent.backoff = 0
	j.world.stillRefused = false
}

func (j *Judge) accept(accepted *timeline.Accepted) {
	if s := j.intent.latest(); !s.accepted {
		s.accepted, s.acceptedAt, s.generation = true, j.clock.active, accepted.Generation
		s.acceptedEntry = j.clock.entries
		j.followStoredReplicas()
		j.markSeen()
	}
}

// followStoredReplicas takes in a number of replicas that another writer has stored, as a spec of its own.
// A controller that changes the number itself is still held to the scenario's.
func (j *Judge) followStoredReplicas() {
	s, stored := j.intent.latest(), j.world.workload
	current := s.accepted && !s.deleted && s.generation > 0 && stored.Generation >= s.generation
	if !current || !stored.Replicas.Known || stored.Replicas.Value == s.Replicas {
		return
	}
	// The write may be to another kind of object with the workload's name, which errs towards the scenario's number.
	mayBeOnWorkload := func(w *timeline.Write) bool { return w.OnOwner(timeline.Owner{Name: j.rules.Workload}) }
	ownWrite := j.history.lastWrite(s.acceptedEntry, mayBeOnWorkload)
	byStranger := j.rules.Tapped && stored.Generation > s.generation && ownWrite == nil
	if !j.rules.SharesReplicas && !byStranger {
		return
	}
	scaled := s.Spec
	scaled.Replicas = stored.Replicas.Value
	j.addSpec(scaled)
	j.accept(&timeline.Accepted{Generation: stored.Generation})
}

func (j *Judge) markSeen() {
	for _, s := range j.intent.specs {
		if s.seen == nil && s.generation > 0 && j.world.workload.ObservedGeneration >= s.generation {
			s.seen, s.seenAt = new(j.world.workload), j.clock.now
			j.timeReaction(s)
		}
	}
}

// caughtUp reports whether the controller has the latest spec, as far as its status tells.
func (v *view) caughtUp() bool {
	s := v.spec
	return s.deleted || s.accepted && (s.seen != nil || s.generation == 0 || !v.rules.ReportsGeneration)
}

// firstUnseen returns the index of the first spec that the controller may not have come to when it wrote this pod.
func (v *present) firstUnseen(p *timeline.Pod) int {
	if v.noObservedGeneration() {
		return len(v.intent.specs)
	}
	return len(v.intent.specs) - max(len(v.possibleSpecs(p))-1, 0)
}

// noObservedGeneration reports whether the status has never shown the generation that the target says it does. The judge
// would then wait for the controller to catch up for ever, and would excuse any act that an older spec allows.
func (v *view) noObservedGeneration() bool {
	return v.rules.ReportsGeneration && v.world.workload.ObservedGeneration == 0
}
