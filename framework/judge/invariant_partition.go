package judge

import "github.com/rollcall/rollcall/framework/scenario"

var _ = define(invariant{
	terms: scenario.Terms{Name: scenario.Partition, Since: 1, Modes: []scenario.Mode{scenario.Ordered, scenario.Parallel}, Needs: scenario.NeedsPartition},
	start: func() check { return check{takedown: belowPartition, placement: updatedBelowPartition} },
})

func belowPartition(v *view, t takedown, s *spec) string {
	return when(s.protects(t.Ordinal) && !v.groupBroken(t), "The controller %s, which is below the partition of %d.", t, s.Partition)
}

func updatedBelowPartition(_ *view, p placement, s *spec) string {
	return when(s.protects(p.Ordinal) && !s.wants(&p.Pod),
		"%s came up on %s. It is below the partition of %d, and should have kept %s.", p.Name, p.Revision, s.Partition, s.old)
}
