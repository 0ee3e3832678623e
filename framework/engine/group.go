package engine

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/lab/drive"
)

// group is the cases that can share a cluster, because their targets have the same gates and controller.
type group struct {
	*Run
	gates      map[string]bool
	controller *target.Controller
	cases      []plan.Case
}

func (r *Run) gates(t *target.Target) map[string]bool {
	gates := map[string]bool{}
	maps.Copy(gates, t.FeatureGates)
	maps.Copy(gates, r.options.FeatureGates)
	return gates
}

func (r *Run) group(cases []plan.Case) (groups []*group) {
	for _, t := range targetsOf(cases) {
		gates := r.gates(t)
		i := slices.IndexFunc(groups, func(g *group) bool {
			return maps.Equal(g.gates, gates) && reflect.DeepEqual(g.controller, t.Controller)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, &group{Run: r, gates: gates, controller: t.Controller})
		}
		for _, c := range cases {
			if c.Target == t {
				groups[i].cases = append(groups[i].cases, c)
			}
		}
	}
	// The groups that take longest start first: those that install manifests, then those that wait out deadlines.
	weight := func(g *group) int {
		waits := len(g.cases[0].Target.KnownGaps)
		if g.controller != nil {
			waits += 100 * len(g.controller.Manifests)
		}
		return waits
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return weight(b) - weight(a) })
	return groups
}

// run runs one round of the group's cases on a fresh cluster. Every case gets a result, unless ctx ends.
func (g *group) run(ctx context.Context, round int) {
	// A group that fails before it needs a cluster may be the only one.
	defer g.site.trial.discard()
	s, err := g.prepare(ctx)
	if err == nil {
		var free func()
		free, err = g.clusters.take(ctx)
		defer free()
	}
	if err == nil {
		// A cluster costs CPU even while idle, so the next one starts only when this one has begun all of its cases.
		s.fed, err = g.feeding.take(ctx)
		defer s.fed()
	}
	if err == nil {
		s.round = round
		defer s.close(ctx)
		err = s.open(ctx)
	}
	var cases []plan.Case
	for _, t := range targetsOf(g.cases) {
		targetErr := err
		if err == nil {
			targetErr = s.admit(ctx, t)
		}
		for _, c := range g.cases {
			if c.Target != t {
				continue
			}
			caseErr := targetErr
			if caseErr == nil && s.preflight != nil {
				caseErr = s.preflight.checkCase(ctx, c)
			}
			switch {
			case ctx.Err() != nil:
			case caseErr == nil:
				cases = append(cases, c)
			case drive.IsUnsupported(caseErr):
				g.record(c, g.result(c, judge.Outcome{Verdict: judge.Unsupported, Reason: drive.Sentence(caseErr)}))
			default:
				if s != nil {
					s.failed.Store(true)
				}
				g.record(c, g.result(c, judge.Outcome{Verdict: judge.Error, Reason: drive.Sentence(caseErr)}))
			}
		}
	}
	if len(cases) > 0 {
		s.schedule(ctx, cases)
	}
}
