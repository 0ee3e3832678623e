package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/internal/plural"
)

// schedule runs a cluster's cases. Known gaps bear on when a case runs and on nothing else: the driver and the judge never see them.
func (s *session) schedule(ctx context.Context, cases []plan.Case) {
	var waiting, others, racy, restarting []plan.Case
	slices.SortStableFunc(cases, func(a, b plan.Case) int { return len(b.Scenario.Steps) - len(a.Scenario.Steps) })
	for _, c := range cases {
		switch gap := c.Target.Gap(c.Scenario.Name, c.Mode, s.version); {
		case c.Scenario.Restarts():
			restarting = append(restarting, c)
		case gap != nil && gap.Intermittent:
			racy = append(racy, c)
		case gap != nil && gap.Verdict == judge.Stuck:
			waiting = append(waiting, c)
		default:
			others = append(others, c)
		}
	}
	// Those likely to wait out the deadline go first, so that their waiting overlaps the others' work.
	late := s.runAll(ctx, append(waiting, others...), max(s.site.cases, s.options.Parallel))
	if len(late) > 0 && ctx.Err() == nil {
		s.say("Running %s of %s again with less beside, since the load of the others may have spoilt the verdict.", plural.Of(len(late), "case"), s.title())
	}
	// How a race comes out should not depend on what else was selected.
	s.runAll(ctx, append(late, racy...), few)
	// Every case on the cluster would feel a restart.
	s.runAll(ctx, restarting, few)
}

// few is how many cases at once cannot keep a controller busy.
const few = 4

// runAll starts each case when the machine has room for it, and waits for
// them all. It returns those that got no result, because the crowd may have spoilt it.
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
