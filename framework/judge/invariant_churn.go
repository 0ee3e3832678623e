package judge

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

var _ = define(invariant{
	name: scenario.NoChurn,
	start: func() check {
		c := &churn{replacements: map[string]int{}, unproven: map[string]string{}, rolledBack: map[string]*takedown{}}
		return check{takedown: needless, replacement: c.count, pod: c.succeed, entry: c.forget}
	},
})

type churn struct {
	// replacements counts how often each pod was replaced since the last apply.
	replacements map[string]int
	// unproven holds the template of each pod that was replaced for no other cause than that its template may have changed.
	unproven map[string]string
	// rolledBack holds each working pod that was deleted for no other cause than that its revision may have been given up.
	rolledBack map[string]*takedown
}

func needless(v *view, t takedown) string {
	switch {
	case !t.replaced || v.protects(t.pod):
		// Below the partition, that rule says what is wrong.
		return ""
	case v.wants(t.pod) && !v.predates(t.pod) && !v.knownFaulty(t.Revision):
		return alreadyWanted(t)
	}
	return when(v.deletesInsteadOfUpdating(t), "%s %s, though this mode updates pods in place.", t.by, t)
}

func alreadyWanted(t takedown) string {
	return fmt.Sprintf("%s %s, which was already on the wanted revision %s.", t.by, t, t.Revision)
}

func (c *churn) count(v *present, t takedown) *breach {
	key, limit := lineage(&v.view, t.pod), v.rules.Tolerances.LoopLength*v.podsPerLineage()
	specs := v.possibleSpecs(t.after)
	hadCause := func(s *spec) bool { return !v.under(s).wants(t.pod) || s != v.spec && !s.templates[t.Template] }
	if v.predates(t.pod) && !v.surplus() && !v.groupBroken(t) && !slices.ContainsFunc(specs, hadCause) {
		c.unproven[key] = t.Template
	}
	hadOtherCause := func(s *spec) bool { return v.under(s).hadOtherCause(t) }
	if t.deleted && v.knownFaulty(t.Revision) && !slices.ContainsFunc(specs, hadOtherCause) {
		c.rolledBack[key] = new(t.of(new(*t.pod)))
	}
	c.replacements[key]++
	if c.replacements[key] != limit {
		return nil
	}
	return v.breach(t.pod, looping, "%s replaced %s %d times after %s.", t.by, key, limit, v.spec.change)
}

// hadOtherCause reports whether anything but a faulty revision explains a replacement.
func (v *view) hadOtherCause(t takedown) bool {
	return !v.belongs(t.pod) || v.wantsDown(t) || v.protects(t.pod) || v.onLostNode(t.pod) || v.hasDuplicate(t)
}

// succeed looks at a new pod, which shows whether there was cause to replace the one before it.
func (c *churn) succeed(v *present, p podChange) *breach {
	if !p.created {
		return nil
	}
	key := lineage(&v.view, p.pod)
	template, trusted := c.unproven[key]
	before := c.rolledBack[key]
	delete(c.unproven, key)
	delete(c.rolledBack, key)
	switch {
	case before != nil && before.Revision == p.Revision:
		return v.objection(before.pod, v.stateOf(before.pod), alreadyWanted(*before))
	case trusted && template == p.Template:
		return v.breach(p.pod, updated, "%s replaced a pod on the wanted revision %s, and the new %s has the very same template.",
			p.by, p.Revision, p.Name)
	}
	return nil
}

// lineage names a pod together with its successors. Without ordinals, any pod may succeed any other.
func lineage(v *view, p *pod) string {
	if v.shape.reusesNames() {
		return p.Name
	}
	return "its pods"
}

// podsPerLineage returns how many of the workload's pods have the same lineage.
func (v *view) podsPerLineage() int {
	if v.shape.reusesNames() {
		return 1
	}
	return max(v.allPods(), v.shape.groupSize())
}

func (c *churn) forget(_ *present, entry timeline.Entry) *breach {
	if applies(entry) {
		clear(c.replacements)
		clear(c.unproven)
		clear(c.rolledBack)
	}
	return nil
}
