// Package model says what a correct controller can make of a scenario's steps, with no cluster.
//
// Correct controllers differ, and so does the timing of two runs. The model therefore keeps, for each pod, every revision
// that it could be on. What fails in all those states is Never, and what holds in all of them is Sure. Where the model
// lacks detail it keeps too many states, which can only turn either answer into Maybe.
package model

import (
	"fmt"
	"math"
	"slices"
)

// Answer says which correct controllers get past a step.
type Answer int

// The answers.
const (
	// Sure means all of them, whatever the timing. Only such a step can be held against a controller that nobody has studied.
	Sure Answer = iota
	// Maybe means that it depends on the controller or the timing, or that the model cannot tell.
	Maybe
	// Never means none of them.
	Never
)

// Outlook is an answer, with the reason unless it is Sure.
type Outlook struct {
	Answer Answer
	Why    string
}

func maybe(format string, args ...any) Outlook { return Outlook{Maybe, fmt.Sprintf(format, args...)} }
func never(format string, args ...any) Outlook { return Outlook{Never, fmt.Sprintf(format, args...)} }

// worst returns the first outlook that is furthest from Sure.
func worst(outlooks ...Outlook) Outlook {
	return slices.MaxFunc(outlooks, func(a, b Outlook) int { return int(a.Answer - b.Answer) })
}

// Strategy is how the controller replaces pods.
type Strategy int

// The strategies.
const (
	Ordered Strategy = iota
	Parallel
	Recreate
	OnDelete
)

// Identity is what a pod hands down to its successor.
type Identity int

// The identities.
const (
	AnyIdentity Identity = iota
	ByOrdinal
	ByNode
	NoIdentity
)

// unnumbered reports whether a step cannot tell which pod it removes.
func (t Terms) unnumbered() bool { return t.Identity == ByNode || t.Identity == NoIdentity }

// Terms are what stays the same through a scenario.
type Terms struct {
	Strategy Strategy
	Identity Identity
	// Nodes is 0 for a case that has none of its own.
	Nodes, Zones int
	// Status says that the status is held to the truth, and FreshTemplate that new pods are held to the latest revision.
	Status, FreshTemplate bool
}

// Effect is what a fault does to a pod.
type Effect int

// The effects.
const (
	// Fails keeps the pod from ever being Ready.
	Fails Effect = iota
	// Pends keeps it from being scheduled at all.
	Pends
	// Flickers lets it be Ready for a moment at each start.
	Flickers
	// Starves leaves no room for the last of the pods.
	Starves
	// Rejected has the kubelet end the pod before it starts.
	Rejected
	// Lapses turns a pod that was Ready unready. Its successor is sound.
	Lapses
)

// flicker is the longest that a flickering pod can seem to have been Ready, in the whole seconds of its timestamps.
const flicker = 3

// Revision is one pod template. The model tells two apart by their address.
type Revision struct {
	Name string
	// Fault is empty for a sound template.
	Fault  string
	Effect Effect
	// Ordinals limits the fault to some pods, and Cure names the object that ends it.
	Ordinals map[int]bool
	Cure     string
}

// Spec is the workload that a step asks for.
type Spec struct {
	Revision                   *Revision
	Replicas, Start, Partition int
	// Budget is maxUnavailable. It is 0 for a percentage, which controllers round either way.
	Budget int
	// MayRoundToZero says that it is a percentage of less than one replica.
	MayRoundToZero bool
	// Surge is maxSurge, where the scenario sets it.
	Surge                        int
	MinReadySeconds, StopSeconds int
	Storage, DeletesClaims       bool
	// OnePerNode and Spread are rules on where pods go, and LeavesLostNodes says that the cluster soon evicts them from a lost node.
	OnePerNode, Spread, LeavesLostNodes bool
	// MinAvailable is the PodDisruptionBudget's.
	MinAvailable int
}

func (s Spec) covers(ordinal int) bool { return ordinal >= s.Start && ordinal < s.Start+s.Replicas }

func (s Spec) protects(ordinal int) bool { return s.covers(ordinal) && ordinal-s.Start < s.Partition }

// revisions is a small set.
type revisions []*Revision

func (set *revisions) add(more ...*Revision) {
	for _, revision := range more {
		if !slices.Contains(*set, revision) {
			*set = append(*set, revision)
		}
	}
}

func (set revisions) only(revision *Revision) bool { return len(set) == 1 && set[0] == revision }

func (set revisions) all(match func(*Revision) bool) bool {
	return !slices.ContainsFunc(set, func(revision *Revision) bool { return !match(revision) })
}

// place is an ordinal that the workload wants a pod for.
type place struct {
	ordinal int
	// on holds each revision that the pod may be on now, or may come to be on with no further step.
	on revisions
	// olds is how many of Workload.olds are in on already.
	olds int
	// vacant says that there may be no pod at this moment.
	vacant bool
	// adrift says that the partition came to protect the pod while it may have been changing.
	adrift bool
	// Since the last apply: the controller may have had cause to take the pod down, and it has had to make one on the latest revision.
	touched, renewed bool
}

// sighting is the knowledge that one of some pods is broken, though not which.
type sighting struct {
	revision *Revision
	among    []int
}

const unlimited = math.MaxInt

// Workload is all that may be true of one workload, after the steps so far.
type Workload struct {
	terms Terms
	spec  Spec
	// heard holds the specs that the controller may be acting on, and started says that it has seen at least one.
	heard   []Spec
	started bool
	// places is in order of ordinal.
	places []*place
	held   map[int]bool
	// olds holds what the controller may take for the last revision to be rolled out, which pods below the partition get.
	olds revisions
	// strays holds the revisions of pods that may exist without a place: surge, and what a scale-down has yet to remove.
	strays revisions
	// shrinking says that some pod has lost its place since they last converged, and renumbering that a new start ordinal was the cause.
	shrinking, renumbering bool
	// brokenStrays counts the pods among those that may be broken.
	brokenStrays int
	broken       *sighting
	// unready is the pod that a step has turned unready, while that may still exist.
	unready *sighting
	// bounds are those in force, and applies counts the specs so far.
	bounds  Bounds
	applies int
	// first is the revision that the workload was created on.
	first *Revision

	// objects is true for those that exist, and false for those that did.
	objects map[string]bool
	// quotas limits the pods that can be created, by name, and queue those that can run. most is how many may have got past both.
	quotas      map[string]int
	queue, most int

	// nodes counts those that exist, and troubles holds what is wrong with some, by the ordinal that names each.
	nodes    int
	troubles map[int]trouble
	// thinned says that a node has been deleted.
	thinned bool

	// atRest says that the pods have converged since the last change, and rested is the spec that they had converged on at the last apply.
	atRest bool
	rested *Spec
	// keepsClaims says that the claim of some pod that lost its place may rightly stay.
	keepsClaims bool
	// removed says that the workload has been deleted.
	removed bool
	// meddled says that a step has done something whose effect the model does not know.
	meddled bool
}

// New returns the model of a workload that has yet to be created.
func New(terms Terms) *Workload {
	return &Workload{terms: terms, held: map[int]bool{}, objects: map[string]bool{}, quotas: map[string]int{}, queue: unlimited, nodes: terms.Nodes, troubles: map[int]trouble{}}
}

// Trusted weakens an outlook to Maybe, if a step has been beyond the model.
func (w *Workload) Trusted(outlook Outlook) Outlook {
	if w.meddled {
		return maybe("a step changes an object that may bear on the workload")
	}
	return outlook
}

// Replicas returns how many the latest spec asks for.
func (w *Workload) Replicas() int { return w.spec.Replicas }

func (w *Workload) at(ordinal int) *place {
	if !w.spec.covers(ordinal) {
		return nil
	}
	return w.places[ordinal-w.spec.Start]
}

func (w *Workload) some(match func(*place) bool) *place {
	if i := slices.IndexFunc(w.places, match); i >= 0 {
		return w.places[i]
	}
	return nil
}

// sound reports whether a pod on the revision is sure to become Ready and stay so.
func (w *Workload) sound(r *Revision, ordinal int) bool {
	return r.Fault == "" || len(r.Ordinals) > 0 && !r.Ordinals[ordinal] || w.objects[r.Cure]
}

// doomed reports whether it is sure never to be Ready. A pod that started before its cure was deleted goes on running.
func (w *Workload) doomed(r *Revision, ordinal int) bool {
	_, everCured := w.objects[r.Cure]
	return !w.sound(r, ordinal) && !everCured && (r.Effect == Fails || r.Effect == Pends || r.Effect == Rejected)
}

func (w *Workload) allSound(p *place) bool {
	return p.on.all(func(r *Revision) bool { return w.sound(r, p.ordinal) })
}

// updates reports whether the controller brings this pod to the spec's revision by itself.
func (w *Workload) updates(s Spec, ordinal int) bool {
	return w.terms.Strategy != OnDelete && !s.protects(ordinal)
}

// endsSound reports whether the pod is sure to be Ready in the end, if nothing holds the controller up.
func (w *Workload) endsSound(p *place) bool {
	if w.staysUnready(p) {
		return false
	}
	if w.updates(w.spec, p.ordinal) {
		return w.sound(w.spec.Revision, p.ordinal)
	}
	return w.allSound(p)
}

func (w *Workload) limit() int {
	limit := w.queue
	for _, quota := range w.quotas {
		limit = min(limit, quota)
	}
	return limit
}

// cramped reports whether a quota, or a lack of nodes, may keep out a pod that the controller wants. Pods that are on their way out may count against it.
func (w *Workload) cramped() bool {
	// After a change of the start ordinal, a controller may make the new pods before it removes the old ones.
	overlaps := w.spec.Surge > 0 || w.renumbering
	return w.queue < w.spec.Replicas || w.queue != unlimited && overlaps || w.refusesPods() || w.lacksRoom()
}

func (w *Workload) refusesPods() bool {
	// An update can need a second set of pods, and a rollback a third.
	const room = 3
	for _, quota := range w.quotas {
		if quota < room*max(w.spec.Replicas, w.most) {
			return true
		}
	}
	return false
}

// advance adds all that the controller may do from here.
func (w *Workload) advance() {
	s := w.spec
	if s.Revision == nil {
		return
	}
	for _, p := range w.places {
		w.reach(p, s)
	}
	pods := s.Replicas
	if len(w.strays) > 0 {
		pods += max(pods, s.Surge)
	}
	w.most = max(w.most, min(pods, w.limit()))
	cannotFinish := func(p *place) bool { return !slices.Contains(p.on, s.Revision) || w.doomed(s.Revision, p.ordinal) }
	// With no replicas there is no pod to show it, and a partition still holds the update back.
	heldBack := s.Replicas == 0 && s.Partition > 0
	if !w.started || w.some(cannotFinish) == nil && !heldBack {
		w.olds.add(s.Revision)
	}
}

// reach adds what a controller that has the spec may do to one pod.
func (w *Workload) reach(p *place, s Spec) {
	if w.updates(s, p.ordinal) && len(p.on) > 0 && !p.on.only(s.Revision) {
		p.vacant, p.touched = true, true
		w.strays.add(s.Revision)
	}
	switch {
	case !p.vacant:
	case w.terms.Strategy == OnDelete && w.sound(s.Revision, p.ordinal):
		p.on.add(s.Revision)
	default:
		// Above the partition too, a controller may fill a gap from the old revision and update it later, or keep a faulty revision away.
		if !s.protects(p.ordinal) {
			p.on.add(s.Revision)
		}
		p.on.add(w.olds[p.olds:]...)
		p.olds = len(w.olds)
	}
}

// catchUp notes that the controller has seen the latest spec.
func (w *Workload) catchUp() { w.heard, w.started = []Spec{w.spec}, true }
