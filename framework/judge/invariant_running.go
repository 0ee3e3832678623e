package judge

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
)

var _ = define(invariant{
	name:  scenario.RunningBudget,
	start: func() check { return check{takedown: overRunningBudget} },
})

// overRunningBudget is the budget as a node feels it. A daemon that fails its readiness probe gets no traffic through
// a Service, but goes on with its work on the node, such as its network or its logs. One that crashes does not.
func overRunningBudget(v *view, t takedown) string {
	onlyUnready := t.Fault == scenario.FailingReadiness || t.Fault == scenario.TurnedUnready
	if !onlyUnready || !t.showed || !t.Running || !v.counts(t.pod) {
		return ""
	}
	running := map[int]bool{}
	for _, p := range v.pods {
		if p.UID != t.UID && p.Live() && p.Running && v.counts(p) {
			running[p.replica] = true
		}
	}
	out := v.budgeted() - v.shape.excludedReplicas(v) - len(running)
	if running[t.replica] || out <= max(v.spec.MaxUnavailable, 1) {
		return ""
	}
	return fmt.Sprintf("%s %s, which was unready but running. That left %d of %d nodes with no running pod, and maxUnavailable is %d.",
		t.by, t, out, v.budgeted(), v.spec.MaxUnavailable)
}
