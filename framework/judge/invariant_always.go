package judge

import (
	"cmp"
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

var _ = define(invariant{
	name: scenario.Always,
	start: func() check {
		b := &bounds{}
		return check{entry: b.note, takedown: b.belowFloor, bindsScaleDowns: true}
	},
})

// bounds are those of the latest expectAlways step, from the moment that they first hold.
type bounds struct {
	inForce scenario.Bounds
	// awaited is that step until then.
	awaited *scenario.Step
}

func (b *bounds) note(v *present, entry timeline.Entry) *breach {
	if b.awaited != nil && v.meets(b.awaited) {
		b.inForce, b.awaited = *b.awaited.ExpectAlways, nil
	}
	switch test, most := b.inForce.Condition, b.inForce.Revisions; {
	case entry.Step != nil && entry.Step.Until != nil && entry.Step.Until.ExpectAlways != nil:
		*b = bounds{awaited: entry.Step.Until}
	case entry.Condition != nil && test != "" && entry.Condition.Type == test.Type() && !test.Allows(entry.Condition.Status):
		c := entry.Condition
		found := v.breach(nil, noPod, "The condition %s became %s%s after %s, and the scenario expects %s.",
			c.Type, cmp.Or(c.Status, "absent"), when(c.Reason != "", " (%s)", c.Reason), v.spec.change, test)
		// A condition may rightly tell of a cluster that was slow.
		found.mayBeDelay = v.clock.activeSince(v.spec.appliedAt) < v.clock.now-v.spec.appliedAt
		return found
	case most != nil && entry.Revisions > *most:
		return v.breach(nil, noPod, "The workload has %d revisions, and the scenario expects at most %d.", entry.Revisions, *most)
	}
	return nil
}

// belowFloor blames the controller only for its own takedowns, since a step or a node may take pods away too.
func (b *bounds) belowFloor(v *view, t takedown) string {
	if b.inForce.Available == nil || !v.healthy(t.pod) {
		return ""
	}
	left, floor := v.availableWithout(t.pod), *b.inForce.Available*v.shape.sets()
	if left >= floor {
		return ""
	}
	return fmt.Sprintf("%s %s, which left %d available, and the scenario expects at least %d.", t.by, t, left, floor)
}

// availableWithout returns how many replicas are available once this pod is down. Those that are to be scaled away still serve.
func (v *view) availableWithout(down *pod) int {
	members := map[int]int{}
	return v.count(func(p *pod) bool {
		if p.UID == down.UID || !v.available(p) {
			return false
		}
		members[p.replica]++
		return members[p.replica] == v.shape.groupSize()
	})
}
