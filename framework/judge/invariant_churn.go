package judge

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

var _ = define(invariant{
	terms: scenario.Terms{Name: scenario.NoChurn, Since: 1, Modes: scenario.StandardModes()},
	start: func() check {
		c := &churn{replacements: map[string]int{}}
		return check{takedown: needless, replacement: c.count, entry: c.forget}
	},
})

// loopLength is how many replacements of one pod, for one change, make a loop.
const loopLength = 3

type churn struct {
	// replacements counts how often each pod was replaced since the last apply.
	replacements map[string]int
}

func needless(v *view, t takedown, s *spec) string {
	switch {
	case !t.replaced, !v.belongs(t.pod, s), v.surplus(s), v.groupBroken(t), s.protects(t.Ordinal):
		return ""
	case s.wants(&t.Pod):
		return fmt.Sprintf("The controller %s, which was already on the wanted revision %s.", t, t.Revision)
	}
	return when(v.rules.InPlace && t.deleted && v.healthy(t.pod, s), "The controller %s, though this mode updates pods in place.", t)
}

func (c *churn) count(v *view, t takedown) *breach {
	s := v.intent.latest()
	key, limit := t.Name, loopLength
	if !v.rules.Ordinals {
		key, limit = "its pods", loopLength*max(s.Replicas, 1)*v.rules.GroupSize
	}
	if c.replacements[key]++; c.replacements[key] != limit {
		return nil
	}
	return v.breach(t.Name, looping, "The controller replaced %s %d times after %s.", key, limit, s.change)
}

func (c *churn) forget(_ *view, entry timeline.Entry) *breach {
	if applies(entry) {
		clear(c.replacements)
	}
	return nil
}
