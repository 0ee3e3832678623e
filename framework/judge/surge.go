package judge

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// overshoot is a creation that took the workload past its surge. It becomes a finding only if it lasts: where one
// controller deletes and another creates, as under a Deployment, either of two writes that belong together may come first.
type overshoot struct {
	findings []Finding
	// most is the number of pods that was allowed, and since when by the calm clock there have been more.
	most  int
	since timeline.Time
}

// ceiling returns how many pods may exist. Where nobody has said, a second full set is the most that any rollout needs.
func (j *Judge) ceiling(s *spec) int {
	if s.MaxSurge == nil {
		return 2 * s.Replicas * j.rules.GroupSize
	}
	return (s.Replicas + *s.MaxSurge) * j.rules.GroupSize
}

// crowd counts the live pods, and with stopping those that are terminating too. What a scale-down has yet to remove is no surge.
func (j *Judge) crowd(stopping bool) int {
	return j.count(func(p *pod) bool { return !p.Terminal && (stopping || !p.Deleting) && j.counts(p, j.latest()) }) - j.shed
}

func (j *Judge) checkSurge(p *pod) {
	most := 0
	for _, s := range j.plausibleSpecs(&p.Pod) {
		most = max(most, j.ceiling(s))
	}
	message := func(pods int, counting string) string {
		return fmt.Sprintf("The controller created %s as pod number %d%s. The replicas and the surge allow %d.", p.Name, pods, counting, most)
	}
	if pods := j.crowd(true); pods > most {
		j.record(j.breach(scenario.StrictSurge, p.Name, newPod, message(pods, ", counting those that had yet to stop"))...)
	}
	if pods := j.crowd(false); pods > most && j.overshoot == nil {
		j.overshoot = &overshoot{j.breach(scenario.Surge, p.Name, newPod, message(pods, "")), most, j.calm}
	}
}

// watchSurge follows an overshoot as time passes.
func (j *Judge) watchSurge() {
	switch o := j.overshoot; {
	case o == nil:
	case j.crowd(false) <= o.most:
		j.overshoot = nil
	case j.overshootLeft() <= 0:
		j.record(o.findings...)
	}
}

// overshootLeft returns how much longer an overshoot may last, or 0 if there is none.
func (j *Judge) overshootLeft() timeline.Time {
	if j.overshoot == nil {
		return 0
	}
	return j.overshoot.since + notice + j.backlog() - j.calm
}
