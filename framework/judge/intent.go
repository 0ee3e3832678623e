package judge

import (
	"cmp"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

const (
	// notice is how long a controller may go on acting without having seen a change.
	notice = 2 * timeline.Second
	// watchSkew bounds how far one watch is believed to trail another, outside stalls.
	watchSkew = 10 * timeline.Second
)

// intent is what the scenario has asked for and done.
type intent struct {
	specs []*spec
	// rolledOut is the last revision that every replica ran.
	rolledOut string
	// removed holds the UIDs of what the scenario took away itself.
	removed map[string]bool
	// created holds the plain objects that the scenario has made.
	created map[scenario.ObjectName]bool
	// shed is how many unnumbered pods a scale-down may still remove.
	shed  int
	quota *int
	// backoff is the time that a controller may spend waiting to retry a refused request.
	backoff timeline.Time
}

func newIntent() intent {
	return intent{removed: map[string]bool{}, created: map[scenario.ObjectName]bool{}}
}

// spec is one state of the workload that the scenario asked for.
type spec struct {
	timeline.Spec
	// change is a name for it in a sentence, such as "the rollback".
	change    string
	appliedAt timeline.Time
	// old is the revision of the pods below the partition, and kept what each of them ran when it was set.
	old  string
	kept map[int]string

	accepted   bool
	acceptedAt timeline.Time
	generation int64
	// acted says that the controller has moved a pod since this was applied, first at actedAt by the calm clock.
	acted   bool
	actedAt timeline.Time
	// seen is the first status to show that the controller has this spec.
	seen   *timeline.Workload
	seenAt timeline.Time
	// finished says that the status's claim to have rolled it out has been checked.
	finished bool
}

func (s *spec) covers(ordinal int) bool {
	return ordinal >= s.StartOrdinal && ordinal < s.StartOrdinal+s.Replicas
}

func (s *spec) protects(ordinal int) bool {
	return s.covers(ordinal) && ordinal-s.StartOrdinal < s.Partition
}

// wants reports whether the pod is on the revision that it should have.
func (s *spec) wants(p *timeline.Pod) bool {
	if s.protects(p.Ordinal) {
		return p.Revision == s.old || p.Revision == s.kept[p.Ordinal]
	}
	return p.Revision == s.Revision
}

// latest returns the newest spec. Before the first, no pod is wanted.
func (i *intent) latest() *spec {
	if len(i.specs) == 0 {
		return &spec{}
	}
	return i.specs[len(i.specs)-1]
}

func (j *Judge) beginStep(step *timeline.Step) {
	for _, uid := range step.Removes {
		j.removed[uid] = true
	}
	if step.Creates != nil {
		j.created[*step.Creates] = true
	}
	if step.Deletes != nil {
		delete(j.created, *step.Deletes)
	}
	if object := cmp.Or(step.Creates, step.Deletes); object != nil && object.Kind == "ResourceQuota" && len(j.specs) > 0 {
		// Nothing tells a controller that a quota has changed. Its retries back off by
		// doubling, so how long the next one takes depends on how long we kept it waiting.
		j.backoff = 2 * (j.now - j.latest().appliedAt)
	}
	if step.Quota != nil {
		j.quota = step.Quota
	}
	if step.Spec != nil {
		j.addSpec(*step.Spec)
	}
	if step.Expect != "" {
		j.beginWait(step)
	}
}

func (j *Judge) addSpec(wanted timeline.Spec) {
	previous, converged := j.latest(), j.converged()
	if len(j.specs) == 0 {
		j.rolledOut = wanted.Revision
	} else if previous.Partition == 0 && converged {
		j.rolledOut = previous.Revision
	}
	next := &spec{Spec: wanted, change: "the update", appliedAt: j.now, old: j.rolledOut, kept: map[int]string{}}
	switch {
	case len(j.specs) == 0:
		next.change = "the workload's creation"
	case wanted.Revision == previous.Revision:
		next.change = "the change of settings"
	case slices.ContainsFunc(j.specs, func(s *spec) bool { return s.Revision == wanted.Revision }):
		next.change = "the rollback"
	}
	for _, p := range j.pods {
		next.kept[p.Ordinal] = p.Revision
	}
	if converged {
		j.shed = 0
	}
	j.shed += max(previous.Replicas-wanted.Replicas, 0) * j.rules.GroupSize
	j.specs = append(j.specs, next)
	j.backoff, j.falseDone = 0, 0
	clear(j.replacements)
}

func (j *Judge) accept(accepted *timeline.Accepted) {
	if s := j.latest(); !s.accepted {
		s.accepted, s.acceptedAt, s.generation = true, j.calm, accepted.Generation
		j.markSeen()
	}
}

func (j *Judge) observeWorkload(workload *timeline.Workload) {
	if workload.ObservedGeneration != j.workload.ObservedGeneration || workload.Done != j.workload.Done {
		j.moved()
	}
	j.workload = *workload
	j.markSeen()
}

func (j *Judge) markSeen() {
	for _, s := range j.specs {
		if s.accepted && s.seen == nil && s.generation > 0 && j.workload.ObservedGeneration >= s.generation {
			s.seen, s.seenAt = new(j.workload), j.now
			j.timeReaction(s)
		}
	}
}

// caughtUp reports whether the controller has the latest spec, as far as its status tells.
func (j *Judge) caughtUp() bool {
	s := j.latest()
	return s.accepted && (s.seen != nil || s.generation == 0 || !j.rules.ReportsGeneration)
}

// blind reports whether the status has never shown the generation that the target says it does. The judge
// would then wait for the controller to catch up for ever, and would excuse any act that an older spec allows.
func (j *Judge) blind() bool { return j.rules.ReportsGeneration && j.workload.ObservedGeneration == 0 }

// plausibleSpecs returns the specs that the controller may have been acting on
// when it wrote this pod: the last that it is known to have seen, and all later ones.
func (j *Judge) plausibleSpecs(p *timeline.Pod) []*spec {
	for i, s := range slices.Backward(j.specs) {
		known := s.accepted && j.calm-s.acceptedAt > notice
		if j.rules.ReportsGeneration && s.generation > 0 {
			// Pods and workloads arrive on separate watches. Resource versions tell the true order.
			known = s.seen != nil && (p.Version >= s.seen.Version || j.calmSince(s.seenAt) > watchSkew)
		}
		if known {
			return j.specs[i:]
		}
	}
	return j.specs
}
