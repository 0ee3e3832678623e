package judge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
)

// environmentsMove says what the cluster has yet to do, or "" if the move is the controller's.
func (j *Judge) environmentsMove(w *wait) string {
	if len(j.stalls) > 0 {
		return slices.Min(slices.Collect(maps.Keys(j.stalls)))
	}
	settling := w.expect == scenario.Settled
	for _, p := range j.pods {
		if move := j.podAwaits(p); move != "" && (!settling || !j.keepsRestarting(p)) {
			return fmt.Sprintf("%s %s (%s)", p.Name, move, p.condition())
		}
	}
	return when(settling && !w.alive, "the canary has not answered")
}

func (j *Judge) podAwaits(p *pod) string {
	switch {
	case p.Live() && j.removed[p.UID]:
		// The garbage collector can take half a minute to learn of a new kind of owner.
		return "waits for the cluster to delete it"
	case p.Deleting && p.Scheduled && !p.Terminal:
		return "waits for its node to stop it"
	case p.Deleting && len(p.Finalizers) == 0:
		return "waits for its node to remove it"
	case !p.Live(), len(p.SchedulingGates) > 0, j.faulty(p) && p.showed:
		return ""
	case !j.faulty(p) && !p.Scheduled && j.missingClaim(p) != "":
		return ""
	case !p.Scheduled:
		return "waits for the scheduler"
	case j.faulty(p):
		return fmt.Sprintf("carries the fault %s and does not show it", p.Fault)
	case len(p.ReadinessGates) > 0 && p.ContainersReady && !p.OldImage:
		return ""
	case !p.Serving():
		return "waits for its node to make it Ready"
	case !j.available(p, j.latest()):
		return "waits out minReadySeconds"
	}
	return ""
}

// keepsRestarting reports whether the pod is a broken one that the controller gives one try
// after another. That is all the rest that such a controller comes to.
func (j *Judge) keepsRestarting(p *pod) bool {
	s := j.latest()
	return s.restartsBroken && j.faulty(p) && s.wants(&p.Pod)
}
