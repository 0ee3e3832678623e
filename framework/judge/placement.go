package judge

// placement is a pod that has just appeared on a revision, by being created or updated in place.
type placement struct {
	*pod
	created bool
}

func (j *Judge) checkPlacement(p placement) {
	j.record(j.objections(&p.Pod, func(s *spec) bool { return j.view.wantsPlaced(p.pod, s) }, func(s *spec) []Finding {
		return j.ask(func(c check) *breach {
			if c.placement == nil {
				return nil
			}
			return j.view.objection(p.Name, newPod, c.placement(j.view, p, s))
		})
	})...)
}

// wantsPlaced reports whether a controller that had this spec would have had cause to put this pod on its revision.
func (v *view) wantsPlaced(p *pod, s *spec) bool {
	if v.rules.Ordinals {
		return v.wants(p, s) && (p.extra || s.covers(p.Ordinal) || v.inSurgeRange(p, s))
	}
	return v.wants(p, s) && v.count(func(other *pod) bool { return other.Live() && other.Revision == p.Revision }) <= v.allPods(s)
}
