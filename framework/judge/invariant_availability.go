package judge

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

var _ = define(invariant{
	name:  scenario.Availability,
	start: func() check { return check{entry: (&outage{}).observe} },
})

// outage is the present run of failed writes.
type outage struct {
	// charged is how much of it counts against the target's promise.
	charged timeline.Time
	// excused says that the scenario has cost the application its quorum, which has yet to come back.
	excused bool
	// podsTaken says that the scenario has taken a pod or a node away since every replica was last Ready.
	podsTaken bool
}

func (o *outage) observe(v *present, entry timeline.Entry) *breach {
	allBack := v.readyReplicas() >= v.allReplicas() && v.find(func(p *pod) bool { return v.intent.removed[p.UID] }) == nil
	takesPods := entry.Step != nil && (len(entry.Step.Removes) > 0 || entry.Step.Node != nil)
	o.podsTaken = takesPods || o.podsTaken && !allBack
	if v.hasQuorum() {
		o.excused = false
	} else if o.podsTaken || !v.promisesQuorum() {
		o.excused = true
	}

	write, before := entry.Operation, v.world.traffic
	if write == nil {
		return nil
	}
	if write.Result == timeline.Acknowledged {
		o.charged = 0
		return nil
	}
	// A client that was itself kept waiting has seen nothing of that time.
	span := write.Ended - write.Began
	if before.last.Result != timeline.Acknowledged {
		span += min(max(write.Began-before.last.Ended, 0), v.rules.Client.Interval)
	}
	promised := before.acknowledged > 0 && !o.excused && v.promisesQuorum() && !v.faultTakesTraffic()
	if !promised || v.clock.stalledWithin(span) {
		return nil
	}
	limit := v.rules.Client.MaxOutage
	wasWithin := o.charged <= limit
	o.charged += span
	if !wasWithin || o.charged <= limit {
		return nil
	}
	found := v.breach(nil, noPod, "%s", sentences(
		fmt.Sprintf("Writes have failed for more than %s, with %d of %d replicas Ready.", limit, v.readyReplicas(), v.allReplicas()),
		when(write.Message != "", "The last said: %s", write.Message)))
	// On a busy machine, an application that has its quorum can be too slow for the client's timeout.
	found.mayBeDelay = v.hasQuorum()
	return found
}

// promisesQuorum reports whether the spec keeps a quorum in service even while an update uses all of its budget.
func (v *view) promisesQuorum() bool {
	budgets := v.shape.sets() / v.shape.setsPerBudget()
	if v.rules.Checks(scenario.OneSetAtATime) {
		budgets = 1
	}
	return !v.spec.deleted && v.allReplicas()-budgets*v.spec.MaxUnavailable >= v.rules.Client.Quorum
}
