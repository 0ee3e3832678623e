package judge

import (
	"iter"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/framework/timeline"
)

// This file holds all that the judge allows for lag when it weighs an act. A controller reads from a cache, which a watch fills
// with a prefix of history. So what it saw is one of a short list of states: a spec, a prefix of the pods' events, and a time.

// possibleSpecs returns the specs that the controller may have had when it wrote this pod:
// the last that it is known to have seen, and all later ones.
func (v *present) possibleSpecs(p *timeline.Pod) []*spec {
	for i, s := range slices.Backward(v.intent.specs) {
		if v.hasSeenSpec(s, p) {
			return v.intent.specs[i:]
		}
	}
	if len(v.intent.specs) == 0 {
		return []*spec{v.spec}
	}
	return v.intent.specs
}

func (v *present) hasSeenSpec(s *spec, p *timeline.Pod) bool {
	tolerances := v.rules.Tolerances
	// An operator can be far behind, while the set beneath it goes on with the spec before.
	setMayLag := p.Indirect && !s.actedOnBy[p.Set]
	switch {
	case !v.rules.ReportsGeneration && setMayLag && v.rules.Tapped:
		return s.passedOn != nil && v.clock.activeSince(*s.passedOn) > tolerances.WatchSkew
	case !v.rules.ReportsGeneration && setMayLag:
		return s.accepted && v.clock.active-s.acceptedAt > tolerances.WatchSkew
	case !v.rules.ReportsGeneration || s.generation == 0:
		return s.accepted && v.clock.active-s.acceptedAt > tolerances.CacheLag
	case s.seen == nil:
		return false
	case p.Version >= s.seen.Version && !setMayLag:
		// Pods and workloads arrive on separate watches, and resource versions tell the true order. An operator may
		// acknowledge a spec before the set beneath it has it. An act that only the spec explains shows that the set has.
		return true
	case v.rules.Tapped && p.Indirect:
		// The tap shows when the spec was passed on, however long after its acknowledgement.
		return s.passedOn != nil && v.clock.activeSince(max(s.seenAt, *s.passedOn)) > tolerances.WatchSkew
	}
	return v.clock.activeSince(s.seenAt) > tolerances.WatchSkew
}

// hasSeen reports whether the writer of a request must have taken in a pod's event, and so all the events before it.
// The request is nil where the tap cannot tell what its writer had been sent.
func (v *present) hasSeen(request *timeline.Write, e podEvent) bool {
	tolerances := v.rules.Tolerances
	// A scenario holds a state before its next change, so that a controller cannot take all its pods for still starting.
	held := e.cameUp && e.at <= max(v.spec.appliedAt, v.world.release.swappedAt)-tolerances.Hold
	old := v.clock.activeSince(e.at) > tolerances.CacheLag
	switch {
	case request == nil:
		return held || old
	case e.version > request.Delivered[timeline.Pods]:
		return false
	case e.version > request.Digested:
		// A watch that has been held back brings old news, and the controller acts on each piece of it in turn.
		return held && v.clock.now-e.at <= tolerances.LateDelivery
	}
	// On a stalled machine, what was sent may lie unread for any time.
	return held || old || !v.clock.stalledWithin(tolerances.CacheLag)
}

// watchedRequest returns the act's request if the writer's watch is how it learns of the pods, and otherwise nil.
// One that has no such watch, or takes down a pod that it was never sent, reads the pods when it likes.
func (a act) watchedRequest() *timeline.Write {
	if a.request == nil || a.request.Delivered[timeline.Pods] == 0 {
		return nil
	}
	if a.kind == takingDown && a.request.Delivered[timeline.Pods] < a.pod.bornVersion {
		return nil
	}
	return a.request
}

// possiblePods yields each state of the pods that the author of an act may have seen, the newest first.
// The newest is the present, since anyone can read that. Each list is valid until the next.
//
// Every state has the act's own pod, and the author's earlier acts of the same kind: a controller must count the pods that it
// has taken down itself before it takes another, whatever its cache shows.
func (v *present) possiblePods(a act) iter.Seq[[]*pod] {
	return func(yield func([]*pod) bool) {
		if !yield(v.pods) {
			return
		}
		pods, request := slices.Clone(v.pods), a.watchedRequest()
		remembered := map[*pod]bool{}
		for _, e := range slices.Backward(v.history.pods) {
			if v.hasSeen(request, e) {
				return
			}
			remembered[e.pod] = remembered[e.pod] || e.acts&a.kind != 0 || e.pod.standsForSibling
			nameReused := e.gone && slices.ContainsFunc(pods, func(p *pod) bool { return p.Name == e.pod.Name })
			switch {
			case nameReused:
				// Whoever made the successor had seen the name free.
				return
			case remembered[e.pod]:
				continue
			case e.before == nil && e.pod == a.pod:
				return
			}
			pods = undo(pods, e)
			if !yield(pods) {
				return
			}
		}
	}
}

// undo turns the pods after an event into those before it.
func undo(pods []*pod, e podEvent) []*pod {
	if e.before == nil {
		return withoutPod(pods, e.pod.UID)
	}
	earlier := *e.pod
	earlier.observed = *e.before
	at := slices.IndexFunc(pods, func(p *pod) bool { return p.UID == earlier.UID })
	if at < 0 {
		return withPod(pods, &earlier)
	}
	pods[at] = &earlier
	return pods
}

// possibleTimes returns now, and the moment before each pod became available lately. No event tells a controller
// that minReadySeconds has run out, so it may have looked just before.
func (v *present) possibleTimes(pods []*pod, s *spec) []timeline.Time {
	times := []timeline.Time{v.clock.now}
	for _, p := range pods {
		at := p.availableAt(s)
		sinceTheChange := v.spec.appliedAt < at && at <= v.clock.now
		if s.MinReadySeconds > 0 && p.Serving() && sinceTheChange && v.clock.activeSince(at) <= v.rules.Tolerances.CacheLag {
			times = append(times, at-1)
		}
	}
	return slices.Compact(times)
}

// laggingNodes returns the nodes as a cache may have them that has missed their recovery.
func (v *present) laggingNodes() map[string]timeline.Node {
	nodes := maps.Clone(v.nodes)
	for name, at := range v.history.recovered {
		if node, exists := nodes[name]; exists && v.clock.active-at <= v.rules.Tolerances.CacheLag {
			node.Unready = true
			nodes[name] = node
		}
	}
	return nodes
}

// possibleViews yields each state that the author of an act may have seen, if it had this spec.
func (v *present) possibleViews(a act, s *spec) iter.Seq[*view] {
	return func(yield func(*view) bool) {
		seen := v.under(s)
		seen.nodes = v.laggingNodes()
		for pods := range v.possiblePods(a) {
			for _, at := range v.possibleTimes(pods, s) {
				seen.pods, seen.at = pods, at
				if !yield(seen) {
					return
				}
			}
		}
	}
}
