package model

import (
	"cmp"
	"slices"
)

// This file has the steps that change something. Each returns Maybe if a correct controller could be blamed for what follows from it.

// Apply creates or updates the workload.
func (w *Workload) Apply(s Spec) Outlook {
	if w.terms.Strategy == Recreate || w.terms.Strategy == OnDelete {
		s.Partition = 0
	}
	before := w.spec
	w.first, w.applies = cmp.Or(w.first, s.Revision), w.applies+1
	refused := w.refusesPods() && w.some(func(p *place) bool { return p.vacant }) != nil
	if w.rested = nil; w.atRest {
		w.rested = &before
	}
	w.rearrange(s)
	if w.broken != nil && slices.ContainsFunc(w.broken.among, func(ordinal int) bool {
		return !s.covers(ordinal) || w.updates(s, ordinal) && s.Revision != w.broken.revision
	}) {
		w.broken = nil
	}
	if !w.started {
		w.olds.add(s.Revision)
	}
	w.spec, w.heard, w.atRest = s, append(w.heard, s), false
	w.advance()

	flickers := func(p *place) bool {
		return slices.ContainsFunc(p.on, func(r *Revision) bool { return r.Effect == Flickers && !w.sound(r, p.ordinal) })
	}
	switch {
	case s.MinReadySeconds <= flicker && w.some(flickers) != nil:
		return maybe("a pod that crashes after it is Ready looks available, with so short a minReadySeconds")
	case refused:
		return maybe("each change makes a controller whose pods are being refused back off for longer")
	case s.MayRoundToZero && s.Surge == 0:
		return maybe("a controller that rounds maxUnavailable down may refuse it, since no pod could be replaced")
	case s.Replicas > before.Replicas && w.shrinking && len(w.held) > 0:
		return maybe("a controller may refuse a scale-up until the scale-down has finished, and a pod is held")
	case w.terms.FreshTemplate && s.Revision.Fault != "" && s.Revision != w.first:
		return maybe("a controller may keep a faulty revision away, and make pods from an earlier one")
	case w.terms.Status && s.Revision == before.Revision && s.MinReadySeconds > before.MinReadySeconds:
		return maybe("a status may go on counting pods that were available before minReadySeconds rose")
	case w.terms.Status && w.shrinking:
		return maybe("a status may call a rollout complete while pods that were scaled away remain")
	}
	return worst(w.keepsBounds(before), w.oldIsKnown())
}

// Remove deletes the workload, which leaves a spec with no replicas.
func (w *Workload) Remove(s Spec) {
	w.Apply(s)
	w.removed = true
}

// rearrange makes the places those of the next spec.
func (w *Workload) rearrange(next Spec) {
	for _, p := range w.places {
		if !next.covers(p.ordinal) {
			if w.strays.add(p.on...); !w.allSound(p) {
				w.brokenStrays++
			}
			w.shrinking, w.renumbering = true, w.renumbering || next.Start != w.spec.Start
			w.keepsClaims = w.keepsClaims || !w.spec.DeletesClaims || next.Start != w.spec.Start
		}
	}
	w.keepsClaims = w.keepsClaims || w.shrinking && !next.DeletesClaims
	places := make([]*place, next.Replicas)
	for i := range places {
		p := w.at(next.Start + i)
		if p == nil {
			p = &place{ordinal: next.Start + i, on: slices.Clone(w.strays), vacant: true}
		}
		// The last spec may yet put the pod on its revision, after the next one has come to protect it.
		changing := p.vacant && !w.spec.protects(p.ordinal) && len(p.on) > 0 && !w.olds.only(w.spec.Revision)
		p.adrift = next.protects(p.ordinal) && (p.adrift || changing)
		p.touched, p.renewed, places[i] = p.vacant, false, p
	}
	w.places = places
}

// oldIsKnown doubts a pod that is created below the partition, unless there is only one revision that it could be given.
func (w *Workload) oldIsKnown() Outlook {
	if p := w.some(func(p *place) bool { return p.vacant && w.spec.protects(p.ordinal) }); p != nil && len(w.olds) > 1 {
		return maybe("pod %d is below the partition, and which revision was rolled out last depends on timing", p.ordinal)
	}
	return Outlook{}
}

// Lose takes away the pod with this ordinal, by deleting it, evicting it or ending it.
func (w *Workload) Lose(ordinal int) Outlook {
	outlook := w.exists(ordinal)
	if w.lostNodes() > 0 {
		outlook = maybe("pod %d may be on a lost node, where nothing stops it", ordinal)
	}
	return w.takeAway(ordinal, true, false, outlook)
}

// takeAway takes in that one pod is removed, surely or perhaps, and that others may be.
func (w *Workload) takeAway(ordinal int, surely, others bool, outlook Outlook) Outlook {
	switch {
	case w.terms.Status && w.terms.Strategy != OnDelete:
		outlook = maybe("a status may be written just before the controller sees that a pod is lost")
	case w.terms.FreshTemplate && !w.atRest:
		outlook = maybe("a pod that is lost during an update may come back on the revision that it had")
	}
	for _, p := range w.places {
		if ours := p.ordinal == ordinal && !w.terms.unnumbered(); ours || w.terms.unnumbered() || others {
			w.vacate(p, ours && surely)
		}
	}
	w.atRest, w.rested = false, nil
	w.advance()
	return worst(outlook, w.oldIsKnown())
}

// vacate takes in that the place has lost its pod, or only that it may have.
func (w *Workload) vacate(p *place, surely bool) {
	if surely {
		p.on, p.olds, p.adrift, p.renewed = nil, 0, false, len(w.heard) == 1
		if w.unready != nil && slices.Equal(w.unready.among, []int{p.ordinal}) {
			w.unready = nil
		}
	}
	p.vacant, p.touched = true, true
	for _, s := range w.heard {
		if s.covers(p.ordinal) {
			w.reach(p, s)
		}
		p.adrift = p.adrift || w.spec.protects(p.ordinal) && !s.protects(p.ordinal)
	}
	if w.broken != nil && slices.Contains(w.broken.among, p.ordinal) {
		w.broken = nil
	}
}

// exists says whether a step is sure to find the pod, if it waits for it.
func (w *Workload) exists(ordinal int) Outlook {
	p := w.at(ordinal)
	blocks := func(lower *place) bool {
		return lower.ordinal < ordinal && (w.held[lower.ordinal] || !w.endsSound(lower))
	}
	rejected := func(p *place) bool {
		return slices.ContainsFunc(p.on, func(r *Revision) bool { return r.Effect == Rejected })
	}
	switch {
	case p == nil || w.held[ordinal] || w.terms.unnumbered() && len(w.held) > 0:
	case w.some(rejected) != nil, w.terms.Identity == ByNode && w.hasClosedNode():
	case !p.vacant:
		return Outlook{}
	case w.cramped(), w.terms.Strategy != Parallel && (len(w.held) > 0 || w.some(blocks) != nil):
	default:
		return Outlook{}
	}
	return maybe("pod %d may not exist", ordinal)
}

// Hold deletes the pod under a finalizer, so that it stops and stays.
func (w *Workload) Hold(ordinal int) Outlook {
	outlook := w.Lose(ordinal)
	w.held[ordinal] = true
	return outlook
}

// Release lets a held pod go.
func (w *Workload) Release(ordinal int) Outlook {
	delete(w.held, ordinal)
	return Outlook{}
}

// LoseClaim deletes a pod's claim.
func (w *Workload) LoseClaim(ordinal int) Outlook {
	w.atRest = false
	pends := func(r *Revision) bool { return r.Effect == Pends && w.doomed(r, ordinal) }
	if p := w.at(ordinal); p == nil || !p.on.all(pends) {
		return maybe("pod %d may be using its claim, which then stays until the pod goes", ordinal)
	}
	return w.exists(ordinal)
}

// Create makes a plain object, which may cure a fault.
func (w *Workload) Create(object string) Outlook {
	w.objects[object] = true
	w.advance()
	return Outlook{}
}

// Delete removes a plain object.
func (w *Workload) Delete(object string) Outlook {
	delete(w.quotas, object)
	w.objects[object] = false
	w.advance()
	return maybe("pods may or may not have started before %s was deleted", object)
}

// Limit makes or changes a ResourceQuota on the number of pods.
func (w *Workload) Limit(object string, pods int) Outlook {
	w.quotas[object] = pods
	w.advance()
	return Outlook{}
}

// deadWebhook is the name among the quotas of admission that refuses every pod.
const deadWebhook = "a webhook that is down"

// RefusePods has admission refuse every new pod.
func (w *Workload) RefusePods() Outlook { return w.Limit(deadWebhook, 0) }

// AdmitPods undoes RefusePods.
func (w *Workload) AdmitPods() Outlook {
	delete(w.quotas, deadWebhook)
	w.advance()
	return Outlook{}
}

// Queue sets how many replicas the queue lets run.
func (w *Workload) Queue(replicas int) Outlook {
	lowered := replicas < w.queue && replicas < w.most
	w.queue = replicas
	w.advance()
	if lowered {
		return maybe("a queue may let a workload keep what it was given before the quota fell")
	}
	return Outlook{}
}

// Meddle stands for a step whose effect on the workload is unknown.
func (w *Workload) Meddle() Outlook {
	w.meddled = true
	return w.Trusted(Outlook{})
}
