package runner

import (
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
)

// group is the cases that can share a lab.
type group []plan.Case

func (g group) target() *target.Target { return g[0].Target }

// groupsOf sorts cases into groups. That of the first target leads, since its verdicts are wanted first.
func groupsOf(cases []plan.Case, shares func(a, b *target.Target) bool) (groups []group) {
	for _, t := range targetsOf(cases) {
		i := slices.IndexFunc(groups, func(g group) bool { return shares(g.target(), t) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		own, _ := partition(cases, func(c plan.Case) bool { return c.Target == t })
		groups[i] = append(groups[i], own...)
	}
	if len(groups) > 0 {
		slices.SortStableFunc(groups[1:], func(a, b group) int { return b.weight() - a.weight() })
	}
	return groups
}

func partition(cases []plan.Case, match func(plan.Case) bool) (matching, rest []plan.Case) {
	for _, c := range cases {
		if match(c) {
			matching = append(matching, c)
		} else {
			rest = append(rest, c)
		}
	}
	return matching, rest
}

func supported(cases []plan.Case) []plan.Case {
	return slices.DeleteFunc(slices.Clone(cases), func(c plan.Case) bool { return c.Unsupported() != "" })
}

// weight is highest for the groups that take longest: those that install manifests, then those that start
// a controller, whose every fault is held for its quiet time, then those that wait out deadlines.
func (g group) weight() int {
	weight := len(g.target().KnownGaps)
	if controller := g.target().Controller; controller != nil {
		weight += 100 + 1000*len(controller.Manifests)
	}
	return weight
}

func targetsOf(cases []plan.Case) (targets []*target.Target) {
	for _, c := range cases {
		if !slices.Contains(targets, c.Target) {
			targets = append(targets, c.Target)
		}
	}
	return targets
}

func title(targets []*target.Target) string {
	var all []string
	for _, t := range targets {
		all = append(all, t.Name)
	}
	return strings.Join(all, ", ")
}
