package judge

import "github.com/rollcall/rollcall/framework/timeline"

// distance is how far the pods are from the latest spec, by several measures. None can fall below 0,
// so a controller that keeps moving and never arrives soon has no new best to show, and runs out of time.
type distance [5]int

func (j *Judge) distance() distance {
	s := j.latest()
	wanted := func(p *pod) bool { return p.Live() && j.belongs(p, s) && s.wants(&p.Pod) }
	all := s.Replicas * j.rules.GroupSize
	short := func(match func(*pod) bool) int { return max(all-j.count(match), 0) }
	// Unnumbered pods on the right revision can be too many as well.
	spare := max(j.count(wanted)-all, 0)
	return distance{
		spare + j.count(func(p *pod) bool { return p.Live() && !wanted(p) }),
		spare + j.count(func(p *pod) bool { return !wanted(p) }),
		short(wanted),
		short(func(p *pod) bool { return wanted(p) && len(p.SchedulingGates) == 0 }),
		short(func(p *pod) bool { return wanted(p) && j.available(p, s) }),
	}
}

// renew starts both clocks of a wait again if the rollout has come closer to its goal than it ever was.
func (j *Judge) renew(w *wait) {
	if j.rules.Clock == timeline.Fixed {
		return
	}
	for i, now := range j.distance() {
		if now < w.best[i] {
			w.best[i], w.longest = now, max(w.longest, w.controller-w.held)
			w.controller, w.environment, w.moved = 0, 0, 0
		}
	}
}
