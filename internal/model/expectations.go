package model

import (
	"fmt"
	"slices"
)

// This file has the steps that expect something. Each returns its outlook, and then goes on as if the expectation was met.

// Converged expects every pod to be available on the revision that it should have.
func (w *Workload) Converged() Outlook {
	outlook := w.converges()
	for _, p := range w.places {
		if p.vacant, p.olds = false, 0; w.spec.protects(p.ordinal) {
			p.on = slices.DeleteFunc(p.on, func(r *Revision) bool { return w.doomed(r, p.ordinal) })
		} else {
			p.on = revisions{w.spec.Revision}
		}
	}
	w.strays, w.shrinking, w.renumbering, w.brokenStrays = nil, false, false, 0
	w.broken, w.unready, w.atRest = nil, nil, true
	// With no pod to show for it, the controller need not have seen the spec.
	if w.spec.Replicas > 0 {
		if w.catchUp(); w.spec.Partition == 0 {
			w.olds = revisions{w.spec.Revision}
		}
	}
	return outlook
}

func (w *Workload) converges() Outlook {
	const nobody = "no controller can converge: "
	s, outlook := w.spec, Outlook{}
	switch seen := w.broken; {
	case len(w.held) > 0:
		return never(nobody + "a pod is held; release it first")
	case w.neverHasRoom() != "":
		return never(nobody+"%s", w.neverHasRoom())
	case w.most < s.Replicas:
		return never(nobody+"the quota lets in %d of the %d replicas", w.most, s.Replicas)
	case seen != nil && s.protects(slices.Max(seen.among)) && w.doomed(seen.revision, seen.among[0]):
		which := "one of the pods"
		if len(seen.among) == 1 {
			which = fmt.Sprint("pod ", seen.among[0])
		}
		return never(nobody+"%s has the fault %s, and the partition protects it", which, seen.revision.Fault)
	case w.cramped():
		outlook = maybe("the quota or the nodes may keep a pod out")
	case w.brokenStrays > 1 && w.terms.Strategy != Parallel && !w.terms.unnumbered():
		// Kubernetes documents this, and its own conformance tests ask for it.
		outlook = maybe("an ordered scale-down may halt while a lower pod is broken")
	case s.Surge > 0 && s.Partition > 0:
		outlook = maybe("a controller may keep its surge until the partition is lifted")
	}
	for _, p := range w.places {
		switch {
		case w.terms.Strategy == OnDelete && !slices.Contains(p.on, s.Revision):
			return never(nobody+"under on-delete, pod %d stays on %s until a step deletes it", p.ordinal, p.on[0].Name)
		case s.protects(p.ordinal) && len(p.on) > 0 && p.on.all(func(r *Revision) bool { return w.doomed(r, p.ordinal) }):
			return never(nobody+"pod %d has the fault %s, and the partition protects it", p.ordinal, p.on[0].Fault)
		case !s.protects(p.ordinal) && w.doomed(s.Revision, p.ordinal):
			return never(nobody+"revision %s has the fault %s", s.Revision.Name, s.Revision.Fault)
		case outlook.Answer == Maybe:
		case !w.endsSound(p):
			outlook = maybe("pod %d may be left broken", p.ordinal)
		case p.adrift, w.terms.Strategy == OnDelete && !p.on.only(s.Revision):
			outlook = maybe("which revision pod %d is left on depends on timing", p.ordinal)
		}
	}
	return outlook
}

// FaultVisible expects a pod of the latest revision to show its fault.
func (w *Workload) FaultVisible() Outlook {
	s := w.spec
	var among []int
	for _, p := range w.places {
		if slices.Contains(p.on, s.Revision) && !w.sound(s.Revision, p.ordinal) {
			among = append(among, p.ordinal)
		}
	}
	outlook := w.shows(among)
	// The pod that was seen may also be one without a place, such as a surge.
	if w.catchUp(); len(among) > 0 && !w.shrinking && s.Surge == 0 {
		w.broken = &sighting{s.Revision, among}
	}
	return outlook
}

func (w *Workload) shows(among []int) Outlook {
	const nobody = "no pod can show the fault: "
	s := w.spec
	otherwiseBroken := func(p *place) bool {
		return !p.on.all(func(r *Revision) bool { return r == s.Revision || w.sound(r, p.ordinal) })
	}
	getsIt := func(ordinal int) bool {
		p := w.at(ordinal)
		return w.updates(s, ordinal) || p.on.only(s.Revision) || p.renewed && w.terms.Strategy == OnDelete
	}
	switch {
	case len(among) == 0 && w.terms.Strategy == OnDelete:
		return never(nobody + "under on-delete the pods stay as they are until a step deletes one")
	case len(among) == 0 && len(w.strays) == 0:
		return never(nobody + "it reaches none of those that get the revision")
	case w.most == 0:
		return never(nobody + "the quota lets none in")
	case len(among) == 0, len(w.held) > 0, w.cramped(), s.Revision.Effect == Starves, !slices.ContainsFunc(among, getsIt):
		return maybe("the faulty revision may reach no pod")
	case w.some(otherwiseBroken) != nil, w.shrinking && slices.ContainsFunc(w.strays, func(r *Revision) bool { return r.Fault != "" }):
		return maybe("a controller may hold a faulty revision back while a pod is broken already")
	}
	return Outlook{}
}

// Settled expects the controller to catch up and come to rest, which any correct one does.
func (w *Workload) Settled() Outlook {
	w.catchUp()
	return Outlook{}
}

// StatusDone expects the status to call the rollout complete. What that takes is the target's to say, so it is never ruled out.
func (w *Workload) StatusDone() Outlook {
	if w.converges().Answer != Sure || w.spec.Partition > 0 || w.spec.Replicas == 0 {
		return maybe("the status need not call this rollout complete")
	}
	return Outlook{}
}

// StatusReady expects the status to count the replicas that are Ready.
func (w *Workload) StatusReady() Outlook {
	erratic := func(p *place) bool {
		return slices.ContainsFunc(p.on, func(r *Revision) bool { return r.Effect == Flickers })
	}
	if w.removed {
		return never("a workload that has been deleted has no status")
	}
	if w.shrinking || w.thinned || w.spec.Surge > 0 || len(w.held) > 0 || w.some(erratic) != nil {
		return maybe("controllers differ on which of these pods they count")
	}
	return Outlook{}
}

// Gated expects a pod to wait for the queue.
func (w *Workload) Gated() Outlook {
	unsound := func(p *place) bool { return !w.allSound(p) }
	if w.queue >= w.spec.Replicas || w.most > w.queue || w.refusesPods() || len(w.held) > 0 || w.some(unsound) != nil {
		return maybe("no pod may have to wait")
	}
	return Outlook{}
}

// QuotaBalanced expects the queue to count exactly the workload's pods.
func (w *Workload) QuotaBalanced() Outlook {
	switch {
	case w.queue < w.spec.Replicas && w.most < w.spec.Replicas:
		return never("no queue can count %d replicas against a quota of %d", w.spec.Replicas, w.queue)
	case !w.atRest:
		return maybe("the pods may not all exist")
	}
	return Outlook{}
}

// BudgetUsed expects as many replicas to be out of service at once as the budget allows.
func (w *Workload) BudgetUsed() Outlook {
	// Pods that stop at once can come back before the next one has gone.
	const overlap = 2
	s, before := w.spec, w.rested
	plain := before != nil && before.Replicas == s.Replicas && before.Start == s.Start && before.Partition+s.Partition == 0 && s.Surge == 0
	if !plain || before.Revision == s.Revision || w.terms.Strategy != Parallel || s.Budget == 0 || s.StopSeconds < overlap || w.converges().Answer != Sure {
		return maybe("a controller need not use its whole budget here")
	}
	return Outlook{}
}

// ClaimsRemoved expects the claims of the pods that were scaled away to be gone.
func (w *Workload) ClaimsRemoved() Outlook {
	if !w.atRest || w.keepsClaims {
		return maybe("a claim may rightly stay")
	}
	return Outlook{}
}

// PodReady expects one pod to be Ready, on the given revision or, with nil, on any.
func (w *Workload) PodReady(ordinal int, revision *Revision) Outlook {
	p := w.at(ordinal)
	switch outlook := w.PodOn(ordinal, revision); {
	case outlook.Answer == Never || p == nil:
		return outlook
	case w.troubles[ordinal].lost && w.terms.Identity == ByOrdinal:
		return never("pod %d cannot be Ready while its node is lost", ordinal)
	case p.on.all(func(r *Revision) bool { return revision != nil && r != revision || w.doomed(r, ordinal) }):
		return never("pod %d cannot be Ready: it can only be on a revision with a fault", ordinal)
	case revision != nil && (revision != w.spec.Revision || w.spec.protects(ordinal) || w.converges().Answer != Sure):
		return maybe("pod %d need not come to be on %s", ordinal, revision.Name)
	case !w.allSound(p) || w.cramped():
		return maybe("pod %d may be left broken or waiting", ordinal)
	}
	return w.exists(ordinal)
}

// PodOn says whether a pod can be on a revision at all. It is never Sure, since the pod may be there for only a moment.
func (w *Workload) PodOn(ordinal int, revision *Revision) Outlook {
	if p := w.at(ordinal); p != nil && revision != nil && !slices.Contains(p.on, revision) {
		return never("pod %d cannot be on %s: %s", ordinal, revision.Name, w.stays(ordinal))
	}
	return maybe("pod %d may pass through that state unseen, or not at all", ordinal)
}

// PodTakenDown expects the controller to have begun to replace or remove one pod since the last apply.
func (w *Workload) PodTakenDown(ordinal int) Outlook {
	p, before := w.at(ordinal), w.rested
	// A controller may give a broken pod another try.
	if p != nil && !p.touched && !w.shrinking && w.allSound(p) {
		return never("no controller may take pod %d down: %s", ordinal, w.stays(ordinal))
	}
	due := before != nil && before.covers(ordinal) && before.Partition == 0 && (p == nil || w.updates(w.spec, ordinal) && before.Revision != w.spec.Revision)
	if !due || w.removed || w.converges().Answer != Sure {
		return maybe("the controller need not take pod %d down", ordinal)
	}
	return Outlook{}
}

// stays says why the controller leaves a pod alone.
func (w *Workload) stays(ordinal int) string {
	switch {
	case w.terms.Strategy == OnDelete:
		return "under on-delete it stays as it is until a step deletes it"
	case w.spec.protects(ordinal):
		return "the partition protects it"
	}
	return "it is on " + w.spec.Revision.Name + ", as it should be"
}
