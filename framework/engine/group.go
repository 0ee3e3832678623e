package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/driver"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
)

// group is the cases that can share a cluster, because their targets have the same gates and controller.
type group struct {
	*Run
	key        string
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
		controller, _ := json.Marshal(t.Controller)
		key := clusters.FormatGates(r.gates(t)) + string(controller)
		i := slices.IndexFunc(groups, func(g *group) bool { return g.key == key })
		if i < 0 {
			i, groups = len(groups), append(groups, &group{Run: r, key: key, gates: r.gates(t), controller: t.Controller})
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
			switch {
			case c.Target != t || ctx.Err() != nil:
			case targetErr == nil:
				cases = append(cases, c)
			case driver.IsUnsupported(targetErr):
				g.record(c, g.result(c, judge.Outcome{Verdict: judge.Unsupported, Reason: driver.Sentence(targetErr)}))
			default:
				if s != nil {
					s.failed.Store(true)
				}
				g.record(c, g.result(c, judge.Outcome{Verdict: judge.Error, Reason: driver.Sentence(targetErr)}))
			}
		}
	}
	if len(cases) == 0 {
		return
	}
	// Those likely to wait out the deadline go first, so that their waiting overlaps the others' work.
	// That is all a known gap does here: the driver and the judge never see it.
	slices.SortStableFunc(cases, func(a, b plan.Case) int { return cmp.Compare(s.length(b), s.length(a)) })
	restarts := func(c plan.Case) bool { return c.Scenario.Restarts() }
	crowded := s.runAll(ctx, slices.DeleteFunc(slices.Clone(cases), restarts), max(s.site.cases, s.options.Parallel))
	if len(crowded) > 0 && ctx.Err() == nil {
		s.say("The deadline ran out on %d cases of %s while the controller was still at work. Running those again, with less beside them.", len(crowded), s.title())
		s.runAll(ctx, crowded, few)
	}
	// Every case on the cluster would feel a restart, so these wait until the others are done.
	s.runAll(ctx, slices.DeleteFunc(cases, func(c plan.Case) bool { return !restarts(c) }), few)
}

// length guesses how long a case takes, in steps.
func (s *session) length(c plan.Case) int {
	if gap := c.Target.Gap(c.Scenario.Name, c.Mode, s.version); gap != nil && gap.Verdict == judge.Stuck {
		return len(c.Scenario.Steps) + 100
	}
	return len(c.Scenario.Steps)
}

// few is how many cases at once cannot keep a controller busy.
const few = 4

// runAll starts each case when the machine has room for it, and waits for
// them all. It returns those that got no result, because the crowd may have made them late.
func (s *session) runAll(ctx context.Context, cases []plan.Case, atOnce int) (crowded []plan.Case) {
	var running sync.WaitGroup
	var mu sync.Mutex
	own := make(slots, atOnce)
	crowd := min(len(cases), atOnce, cap(s.parallel)) > few
	for _, c := range cases {
		freeOwn, ownErr := own.take(ctx)
		freeShared, sharedErr := s.parallel.take(ctx)
		begun, paceErr := s.pacer.admit(ctx)
		if errors.Join(ownErr, sharedErr, paceErr, ctx.Err()) != nil {
			begun()
			break
		}
		running.Go(func() {
			defer freeOwn()
			defer freeShared()
			if !s.runCase(ctx, c, begun, crowd) {
				mu.Lock()
				defer mu.Unlock()
				crowded = append(crowded, c)
			}
		})
	}
	s.fed()
	running.Wait()
	return crowded
}
