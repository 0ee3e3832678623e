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

// schedule runs a cluster's cases. Known gaps bear on when a case runs, and how often: the driver and the judge never see them.
func (s *session) schedule(ctx context.Context, cases []plan.Case) {
	var waiting, others, racy, restarting []plan.Case
	slices.SortStableFunc(cases, func(a, b plan.Case) int { return len(b.Scenario.Steps) - len(a.Scenario.Steps) })
	for _, c := range cases {
		switch gap := c.Target.Gap(c.Scenario.Name, c.Mode, s.version); {
		case c.Scenario.Restarts():
			restarting = append(restarting, c)
		// A queue that is behind frees its quota late, which would hide that it frees it too soon.
		case gap != nil && gap.Intermittent, c.Target.Queue != nil && c.Scenario.Shrinks():
			racy = append(racy, c)
		case gap != nil && gap.Verdict == judge.Stuck:
			waiting = append(waiting, c)
		default:
			others = append(others, c)
		}
	}
	// Those likely to wait out the deadline go first, so that their waiting overlaps the others' work.
	again := s.runAll(ctx, append(waiting, others...), max(s.site.cases, s.options.Parallel), false)
	if len(again) > 0 && ctx.Err() == nil {
		s.say("Running %s of %s again on a quiet controller, since the other cases may have swayed the verdict.", plural.Of(len(again), "case"), s.title())
		s.driver.Quieten(ctx)
		for _, t := range targetsOf(again) {
			// This only waits for the controller to be back at work. If it never is, the cases say so.
			_ = s.driver.Probe(ctx, t)
		}
	}
	// How a race comes out should not depend on what else was selected.
	again = s.runAll(ctx, append(again, racy...), few, false)
	// Every case on the cluster would feel a restart.
	again = append(again, s.runAll(ctx, restarting, few, false)...)
	if len(again) > 0 && ctx.Err() == nil {
		s.say("Running %s of %s again, one at a time, after a crash or an eviction.", plural.Of(len(again), "case"), s.title())
	}
	s.runAll(ctx, again, 1, true)
}

// few is how many cases at once cannot keep a controller busy.
const few = 4

// company is what runs beside a case.
type company int

const (
	aCrowd company = iota
	aFew
	nothing
)

// mayHaveSpoilt reports whether an outcome has to be seen again in better company before it counts.
func (c company) mayHaveSpoilt(outcome judge.Outcome, expected judge.Verdict, foreseen bool) bool {
	// One case's retries can wait behind those of the others, with nothing in its timeline to show it.
	missedDeadline := slices.ContainsFunc(outcome.Findings, func(f judge.Finding) bool { return f.Rule == judge.Deadline })
	// A broken invariant stands whatever the load, so there only the deadline's part in a known gap is in doubt.
	provisionallyUnsafe := outcome.Established != nil && outcome.Established.Verdict == judge.Stuck
	atStake := outcome.Verdict == judge.Stuck || provisionallyUnsafe || expected == judge.Unsafe
	surprising := missedDeadline && atStake && !foreseen
	return c == aCrowd && (outcome.Crowded || surprising) || c != nothing && outcome.Disturbed
}

// runAll starts each case when the machine has room for it, and waits for them
// all. It returns those that have to run again, which on the last try is none.
func (s *session) runAll(ctx context.Context, cases []plan.Case, atOnce int, last bool) (crowded []plan.Case) {
	var running sync.WaitGroup
	var mu sync.Mutex
	own := make(slots, atOnce)
	beside := aFew
	if last {
		beside = nothing
	} else if min(len(cases), atOnce, cap(s.parallel)) > few {
		beside = aCrowd
	}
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
			if !s.runCase(ctx, c, begun, beside) {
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
