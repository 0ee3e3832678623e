package judge

// distance is how far the pods are from the latest spec, by several measures. None can fall below 0,
// so a controller that keeps moving and never arrives soon has no new best to show, and runs out of time.
type distance [6]int

func (v *view) distance() distance {
	wanted := func(p *pod) bool { return p.Live() && v.belongs(p) && v.wants(p) }
	all := v.allPods()
	short := func(match func(*pod) bool) int { return max(all-v.count(match), 0) }
	// Unnumbered pods on the right revision can be too many as well.
	spare := max(v.count(wanted)-all, 0)
	return distance{
		spare + v.count(func(p *pod) bool { return p.Live() && !wanted(p) }),
		spare + v.count(func(p *pod) bool { return !wanted(p) }),
		short(wanted),
		short(func(p *pod) bool { return wanted(p) && len(p.SchedulingGates) == 0 }),
		short(func(p *pod) bool { return wanted(p) && v.available(p) }),
		v.count(func(p *pod) bool { return v.predates(p) || v.rollsWithRelease(p) }),
	}
}

// renew starts both clocks of a wait again if the rollout has come closer to its goal than it ever was.
func (j *Judge) renew(w *wait) {
	for i, now := range j.present.distance() {
		if now < w.best[i] {
			w.best[i], w.longest = now, max(w.longest, w.controller-w.held)
			w.controller, w.environment, w.moved = 0, 0, 0
		}
	}
}
