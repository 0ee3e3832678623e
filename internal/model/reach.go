package model

import "slices"

// Reach bounds where the rollout gets with no further step, in replicas.
type Reach struct {
	// Sure is how many come to be Ready on the latest revision and stay so, under every correct controller. It is 0 if that is in doubt.
	Sure int
	// No controller has more than Updated on that revision, or more than Ready that are Ready on it, or fewer than Outdated on another.
	Updated, Ready, Outdated int
}

// Reach is for a step that waits for a condition of its own. It changes nothing.
func (w *Workload) Reach() Reach {
	s := w.spec
	sure := s.Revision != nil && (s.Revision.Fault == "" || w.objects[s.Revision.Cure]) && w.converges().Answer == Sure
	reach := Reach{Updated: s.Surge}
	for _, p := range w.places {
		if sure && (!s.protects(p.ordinal) || p.on.only(s.Revision)) {
			reach.Sure++
		}
		// Pods that have yet to be scaled away may be on any revision, and a broken pod may get another try.
		if w.shrinking || slices.Contains(p.on, s.Revision) {
			reach.Updated++
		} else if !p.vacant && w.allSound(p) {
			reach.Outdated++
		}
	}
	if reach.Ready = min(reach.Updated, w.most); w.keepsLostPods() {
		reach.Ready = min(reach.Ready, s.Replicas+s.Surge-w.lostNodes())
	}
	return reach
}
