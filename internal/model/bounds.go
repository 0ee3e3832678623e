package model

// Bounds are what a step holds the workload to from then on. The zero value holds it to nothing.
type Bounds struct {
	// Available is the least number of available replicas, and Revisions the most revisions.
	Available, Revisions int
	// OnStatus says that they are about a condition of the status too.
	OnStatus bool
}

// Bound expects the workload to come within the bounds, and then to stay within them.
func (w *Workload) Bound(bounds Bounds) Outlook {
	w.bounds = bounds
	switch {
	case bounds.Available > w.spec.Replicas+w.spec.Surge && w.terms.Identity != AnyIdentity:
		return never("%d replicas cannot be available, where the workload has %d", bounds.Available, w.spec.Replicas)
	case bounds.OnStatus:
		return maybe("each controller has conditions of its own")
	case !w.atRest || w.removed || bounds.Available > w.spec.Replicas:
		return maybe("the workload may not come within the bounds")
	case bounds.Revisions > 0 && bounds.Revisions < w.applies:
		return maybe("a controller may keep a revision for each change")
	}
	return Outlook{}
}

// keepsBounds says whether the controller is sure to stay within the bounds, under a spec that has just replaced another.
func (w *Workload) keepsBounds(before Spec) Outlook {
	s, floor := w.spec, w.bounds.Available
	budgetKeepsFloor := w.terms.Strategy != Recreate && s.Budget > 0 && floor <= s.Replicas-s.Budget
	switch {
	case w.bounds.Revisions > 0 && w.bounds.Revisions < w.applies:
		return maybe("a controller may keep a revision for each change")
	case floor > 0 && (!budgetKeepsFloor || w.shrinking || floor > before.Replicas-before.Budget):
		return maybe("the spec lets the controller leave fewer than %d replicas available", floor)
	}
	return Outlook{}
}
