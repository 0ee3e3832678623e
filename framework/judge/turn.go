package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
)

// environmentsMove says what the cluster has yet to do, or "" if the move is the controller's.
func (v *present) environmentsMove(w *wait) string {
	if v.clock.stalled() {
		return slices.Min(slices.Collect(maps.Keys(v.clock.stalls)))
	}
	if v.world.workload.Paused {
		return "the rollout is paused, and the target's workload.promote has not moved it on"
	}
	settling := w.expect == scenario.Settled
	for _, p := range v.pods {
		move := v.podAwaits(p)
		if v.onLostNode(p) {
			move = v.lostNodeAwaits(p, w)
		}
		if move != "" && (!settling || !v.keepsRestarting(p)) {
			return fmt.Sprintf("%s %s (%s)", p.Name, move, p.condition())
		}
	}
	if move := cmp.Or(v.drainAwaits(), v.jobAwaited()); move != "" {
		return move
	}
	return when(settling && !w.alive, "the canary has not answered")
}

func (v *view) podAwaits(p *pod) string {
	switch {
	case v.nodeOf(p).deleted:
		return "waits for the cluster to collect it, since its node has gone"
	case p.Live() && !v.collectorWillDelete(p):
		return ""
	case p.Live() && v.intent.removed[p.UID]:
		// The garbage collector can take half a minute to learn of a new kind of owner.
		return "waits for the cluster to delete it"
	case p.Deleting && p.Scheduled && !p.Terminal:
		return "waits for its node to stop it"
	case p.Deleting && len(p.Finalizers) == 0:
		return "waits for its node to remove it"
	case !p.Live(), len(p.SchedulingGates) > 0, v.faulty(p) && p.showed:
		return ""
	case !v.faulty(p) && !p.Scheduled && v.missingClaim(p) != "", v.fitsNoNode(p), v.claimHolder(p) != nil:
		return ""
	case !p.Scheduled:
		return "waits for the scheduler"
	case v.faulty(p):
		return fmt.Sprintf("carries the fault %s and does not show it", p.Fault)
	case len(p.ReadinessGates) > 0 && p.ContainersReady && !p.OldImage, p.Ready && len(p.Lacks) > 0:
		return ""
	case !p.Serving():
		return "waits for its node to make it Ready"
	case !v.available(p):
		return "waits out minReadySeconds"
	}
	return ""
}

// keepsRestarting reports whether the pod is a broken one that the controller gives one try
// after another. That is all the rest that such a controller comes to.
func (v *view) keepsRestarting(p *pod) bool {
	s := v.spec
	return s.restartsBroken && v.faulty(p) && v.wants(p)
}
