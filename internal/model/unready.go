package model

import "slices"

// TurnUnready makes a running pod fail its readiness probe, until it is replaced.
func (w *Workload) TurnUnready(ordinal int) Outlook {
	p, outlook := w.at(ordinal), Outlook{}
	switch {
	case p == nil || !w.atRest || len(w.troubles) > 0:
		w.meddled = true
		return maybe("pod %d may not be Ready, or may be about to go", ordinal)
	case w.terms.Status:
		outlook = maybe("a status may be written just before the controller sees that a pod is unready")
	case w.spec.Partition > 0 || w.refusesPods():
		outlook = maybe("a controller may replace pod %d or leave it, with different results", ordinal)
	}
	// The rest of the model takes the pod for one of a faulty revision. A controller may give it another try.
	failing := &Revision{Name: w.spec.Revision.Name, Fault: "of a probe that a step has made fail", Effect: Lapses}
	w.unready = &sighting{revision: w.spec.Revision}
	for _, other := range w.places {
		if other == p || w.terms.unnumbered() {
			other.on.add(failing)
			other.vacant, other.touched = true, true
			w.unready.among = append(w.unready.among, other.ordinal)
		}
	}
	w.atRest, w.rested = false, nil
	return outlook
}

// staysUnready reports whether a step may have turned the pod unready, and nothing obliges the controller to replace it.
func (w *Workload) staysUnready(p *place) bool {
	if w.unready == nil || !slices.Contains(w.unready.among, p.ordinal) {
		return false
	}
	return !w.updates(w.spec, p.ordinal) || w.spec.Revision == w.unready.revision
}
