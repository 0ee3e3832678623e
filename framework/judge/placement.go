package judge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
)

// checkPlacement checks a pod that has just appeared on a revision, by being created or updated in place.
func (j *Judge) checkPlacement(p *pod, created bool) {
	j.record(j.objections(&p.Pod, func(s *spec) bool { return j.wantsPlaced(p, s) }, func(s *spec) []Finding {
		findings := j.breach(scenario.Partition, p.Name, newPod, when(s.protects(p.Ordinal) && !s.wants(&p.Pod),
			"%s came up on %s. It is below the partition of %d, and should have kept %s.", p.Name, p.Revision, s.Partition, s.old))
		if !created {
			return findings
		}
		return slices.Concat(findings,
			j.breach(scenario.FreshTemplate, p.Name, newPod, when(!s.protects(p.Ordinal) && !s.wants(&p.Pod),
				"%s was created on %s, though the template had changed to %s.", p.Name, p.Revision, s.Revision)),
			j.breach(scenario.OrderedReady, p.Name, newPod, j.createdOutOfTurn(p, s)))
	})...)
	if other := j.find(func(other *pod) bool { return other.Revision != p.Revision && !other.Terminal }); other != nil && !p.Terminal {
		j.record(j.breach(scenario.NoOverlap, p.Name, newPod,
			fmt.Sprintf("%s came up on %s while %s had not ended on %s.", p.Name, p.Revision, other.Name, other.Revision))...)
	}
}

// wantsPlaced reports whether a controller that had this spec would have had cause to put this pod on its revision.
func (j *Judge) wantsPlaced(p *pod, s *spec) bool {
	if j.rules.Ordinals {
		return s.wants(&p.Pod) && (p.extra || s.covers(p.Ordinal))
	}
	return s.wants(&p.Pod) && j.count(func(other *pod) bool { return other.Live() && other.Revision == p.Revision }) <= s.Replicas*j.rules.GroupSize
}

// createdOutOfTurn holds a new replica to OrderedReady: every lower one is available first.
func (j *Judge) createdOutOfTurn(p *pod, s *spec) string {
	joinsGroup := j.find(func(other *pod) bool { return other != p && other.Replica == p.Replica && other.Live() }) != nil
	if !j.rules.Checks(scenario.OrderedReady) || joinsGroup || !s.covers(p.Ordinal) {
		return ""
	}
	inService, up := j.inService(s), map[int]bool{}
	for _, lower := range slices.AppendSeq(slices.Clone(j.pods), maps.Values(j.predecessors)) {
		up[lower.Ordinal] = up[lower.Ordinal] || inService[lower.replica] || j.takedownUnseen(lower, p)
	}
	for ordinal := p.Ordinal - 1; ordinal >= s.StartOrdinal; ordinal-- {
		if up[ordinal] {
			continue
		}
		why := fmt.Sprintf("pod %d was missing", ordinal)
		if lower := j.find(func(lower *pod) bool { return lower.Ordinal == ordinal && !j.available(lower, s) }); lower != nil {
			why = fmt.Sprintf("%s was %s", lower.Name, lower.unavailability())
		}
		return fmt.Sprintf("The controller created %s while %s. This mode starts a pod only when all lower ones are available.", p.Name, why)
	}
	return ""
}
