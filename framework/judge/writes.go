package judge

import (
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/timeline"
)

// This file says what the controllers' own requests show, where a tap has recorded them.

// write is a request, and when it came.
type write struct {
	*timeline.Write
	moment
}

func (j *Judge) observeWrite(w *timeline.Write) {
	j.world.writes = append(j.world.writes, write{w, moment{j.world.calm, j.world.entries}})
	j.noteRemoval(func(p *pod) bool { return w.Removes() && w.OnPod(p.Name) })
	// An operator passes a spec on by writing the object beneath it.
	if s := j.intent.latest(); s.passedOn == nil && !strings.Contains(w.Resource, "/") && w.Resource != timeline.Pods {
		s.passedOn = new(j.world.now)
	}
}

// noteRemoval takes in a request, by anyone, to delete the pods that match.
func (j *Judge) noteRemoval(match func(*pod) bool) {
	for _, p := range j.world.pods {
		p.removedUnscheduled = p.removedUnscheduled || match(p) && !p.Scheduled
	}
}

// lastWrite returns the latest write that matches, or nil.
func (w *world) lastWrite(match func(write) bool) *timeline.Write {
	for _, one := range slices.Backward(w.writes) {
		if match(one) {
			return one.Write
		}
	}
	return nil
}

// removal returns the last request to delete or evict the pod, or nil.
func (w *world) removal(p *pod) *timeline.Write {
	// The pod may have been asked for by name, and deleted, before the watch has shown it.
	return w.lastWrite(func(one write) bool {
		return one.Removes() && one.OnPod(p.Name) && (one.IfUID == p.UID || one.IfUID == "" && one.entry > p.askedFor)
	})
}

// creation returns the entry of the request that made a pod, or else the present one.
func (w *world) creation(name string) int {
	for _, one := range slices.Backward(w.writes) {
		if one.Verb == "create" && one.Resource == timeline.Pods && one.OnPod(name) {
			return one.entry
		}
	}
	return w.entries
}

// byAStranger reports whether a pod's deletion is known to be none of the controllers' doing.
func (v *view) byAStranger(p *pod) bool {
	// The garbage collector deletes a pod on behalf of whoever deleted its owner, which in a group may be another pod.
	ownerRemoved := v.world.lastWrite(func(one write) bool {
		ownsNoPod := one.OnPod(one.Name) && v.rules.GroupSize == 1 || one.Resource == "controllerrevisions" || one.Resource == "persistentvolumeclaims"
		return one.Removes() && !ownsNoPod && one.entry > p.askedFor
	})
	return v.rules.Tapped && v.world.removal(p) == nil && ownerRemoved == nil
}

// deliveries is the sight of a controller whose watches run through the tap. It answers for the write that is being judged.
type deliveries struct{ allowances }

// knowledge returns the newest versions of the pods that the writer had been sent, and had had time to take in.
// A controller that has no watch of pods reads them when it likes, so there the allowances are all that there is.
func (d deliveries) knowledge() (delivered, digested uint64, known bool) {
	if cause := d.world.cause; cause != nil && cause.Delivered[timeline.Pods] > 0 {
		return cause.Delivered[timeline.Pods], cause.Digested, true
	}
	return 0, 0, false
}

// heldUp reports whether a version of a pod, which dates from a moment, had not reached the writer, or only just and far too late.
// A watch that has been held back brings old news, and the controller acts on each piece of it in turn.
func (d deliveries) heldUp(version uint64, at timeline.Time) bool {
	delivered, digested, known := d.knowledge()
	return known && (version > delivered || version > digested && d.world.now-at > 2*notice)
}

// missed reports whether the writer may not have taken in a version of a pod. guess is what the allowances say.
func (d deliveries) missed(version uint64, guess bool) bool {
	_, digested, known := d.knowledge()
	// On a stalled machine, what was sent may lie unread for any time.
	shaky := d.world.calmSince(d.world.now-notice) < notice
	return known && version > digested || guess && (!known || shaky)
}

func (d deliveries) missedDrop(p *pod, s *spec) bool {
	return slices.ContainsFunc(p.drops, func(drop drop) bool { return d.outlasts(drop, s) && d.missed(drop.version, d.recent(drop)) })
}

func (d deliveries) missedRise(p *pod, s *spec) bool {
	guess := d.allowances.missedRise(p, s)
	if s.MinReadySeconds > 0 || p.servingSince <= d.intent.latest().appliedAt {
		// The end of minReadySeconds is no event that could be sent. And a scenario gives a rise time to sink in before its next step.
		return guess || d.heldUp(p.servingVersion, p.servingSince)
	}
	return d.missed(p.servingVersion, guess)
}

func (d deliveries) missedBirth(p *pod, s *spec) bool {
	return d.allowances.missedBirth(p, s) || d.heldUp(p.bornVersion, p.bornAt)
}

func (d deliveries) missedLoss(p *pod) bool {
	return d.allowances.missedLoss(p) || d.missed(p.Version, false)
}
