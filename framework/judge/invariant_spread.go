package judge

import (
	"maps"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

var _ = define(invariant{
	name:  scenario.Spread,
	start: func() check { return check{elapse: leftUneven} },
})

// leftUneven looks at the spread once an update has finished. The scheduler places each pod well, but
// counts the old pods beside it, and the controller chooses which of those go.
func leftUneven(v *present, _ timeline.Time) *breach {
	s := v.spec
	// A change of size, or a node in trouble, can leave a skew that only a needless replacement would mend.
	resized := func(earlier *spec) bool {
		return earlier.Replicas != s.Replicas || earlier.StartOrdinal != s.StartOrdinal
	}
	if s.Placement != scenario.SpreadOverZones || len(v.intent.nodes) > 0 || slices.ContainsFunc(v.earlierSpecs(), resized) {
		return nil
	}
	if s.revisionChange == creation || s.Partition > 0 || !v.converged() {
		return nil
	}
	for _, set := range slices.Compact(slices.Sorted(slices.Values(v.world.sets))) {
		counts := slices.Sorted(maps.Values(v.podsByZone(set)))
		if len(counts) > 0 && counts[len(counts)-1]-counts[0] > 1 {
			slices.Reverse(counts)
			return v.breach(nil, noPod, "After %s the zones have %v pods, and the workload asks for a skew of at most 1.", s.change, counts)
		}
	}
	return nil
}

// podsByZone counts the live pods of a set in each zone.
func (v *view) podsByZone(set string) map[string]int {
	pods := map[string]int{}
	for _, node := range v.nodes {
		pods[node.Zone] += v.count(func(p *pod) bool { return p.Node == node.Name && p.Set == set && p.Live() })
	}
	return pods
}
