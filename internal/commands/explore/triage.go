package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/commands/explore/generate"
	"github.com/rollcall/rollcall/internal/commands/explore/shrink"
)

// confirmations is how often a shrunk failure is run under the full rules.
const confirmations = 3

// triage looks into a candidate in the background, unless its kind is no news.
func (e *exploration) triage(ctx context.Context, cand candidate) (taken bool) {
	taken = e.tracker.take(cand)
	if taken {
		e.triaging.Go(func() {
			if end := e.investigate(ctx, cand); end != unfinished {
				e.tracker.close(cand.kind, end)
			}
		})
	}
	return taken
}

// investigate shrinks a candidate and confirms it.
func (e *exploration) investigate(ctx context.Context, cand candidate) resolution {
	cand, end := e.reduce(cand)
	e.tracker.update(cand)
	switch {
	case end == duplicate, e.tracker.found(cand.kind):
		return duplicate
	case ctx.Err() != nil:
		return unfinished
	case end == dropped:
		return e.drop(cand, "when it was run again")
	case e.shrinking.Err() != nil && e.tracker.foundInFamily(cand.kind):
		// Only shrinking can tell a new failure from one that has been found already, under a signature that ends in another change.
		return unfinished
	}
	return e.confirm(ctx, cand)
}

func (e *exploration) drop(cand candidate, when string) resolution {
	e.dropped.Add(1)
	e.findings.saveUnconfirmed(cand, fmt.Sprintf("It did not come back %s, so it is a rare race or no bug.", when))
	e.say("Dropped %s (%s), which did not come back %s.", cand.signature, cand.mode, when)
	return dropped
}

func (e *exploration) confirm(ctx context.Context, cand candidate) resolution {
	doublings := e.labs.doublings.Load()
	cand.Case = e.findings.name(cand)
	crash := cand.rule() == judge.Crashed
	options := quietOptions{alone: crash || cand.Scenario.AffectsOtherCases(), inTurn: crash}
	attempts, err := e.labs.runQuietly(ctx, slices.Repeat([]plan.Case{cand.Case}, confirmations), options)
	failed := slices.DeleteFunc(slices.Clone(attempts), func(t attempt) bool { return !t.shows(cand.signature) })
	switch {
	case ctx.Err() != nil:
		return unfinished
	case err != nil:
		e.stop(fmt.Errorf("confirming a failure: %w", err))
		return unfinished
	case len(failed) > 0:
		for _, failure := range failed[0].failures() {
			e.tracker.markFound(kind{cand.mode, failure.Signature})
		}
		if e.findings.add(ctx, cand.kind, failed[0], len(failed)) && e.options.FailFast {
			e.stop(errEnough)
		}
		return confirmed
	}
	if !slices.Contains(scenario.Invariants(), scenario.Invariant(cand.rule())) {
		e.labs.lengthen(doublings)
	}
	// The full rules may give the failure another name.
	for _, t := range attempts {
		e.triageAll(ctx, t)
	}
	return e.drop(cand, "under the full rules")
}

// reduce returns a candidate in its smallest form. It may find on the way that the candidate is a duplicate, or has to be dropped.
func (e *exploration) reduce(cand candidate) (_ candidate, end resolution) {
	shrinking, enough := context.WithCancel(e.shrinking)
	defer enough()
	judged := false
	test := func(ctx context.Context, cases []plan.Case) []bool {
		verdicts := make([]bool, len(cases))
		for i, t := range e.tryEdits(ctx, cand.kind, cases) {
			verdicts[i], judged = t.shows(cand.signature), judged || t.judged()
			// A smaller case that fails in the same way, after another change, shows that the candidate's last one took no part.
			for _, failure := range t.failures() {
				if other := (kind{cand.mode, failure.Signature}); !verdicts[i] && other.family() == cand.family() {
					end = duplicate
					enough()
					e.triage(e.working, candidate{other, t.upTo(t.stepAt(failure.At)), t})
				}
			}
		}
		return verdicts
	}
	// What fails in one mode often fails in the next for the same reason, and has been shrunk already.
	if same, exists := e.findings.inAnotherMode(cand.kind); exists && generate.Fair(same) && test(shrinking, []plan.Case{same})[0] {
		return candidate{cand.kind, same, cand.first}, end
	}
	if e.cannotConverge(shrinking, cand) {
		return cand, duplicate
	}
	// Most candidates with a relative are only its duplicate, and one try can show that.
	if shorter, fair := shrink.WithoutLastAct(cand.Case); fair && e.tracker.foundInFamily(cand.kind) {
		test(shrinking, []plan.Case{shorter})
	}
	// Shrinking takes dozens of tries, which are wasted on a failure that was only the load.
	comesBack := func(c plan.Case) bool {
		judged = false
		return slices.Contains(test(shrinking, []plan.Case{c, c}), true) || shrinking.Err() != nil
	}
	if !comesBack(cand.Case) {
		if !judged {
			// The busy cluster is too slow to tell, so the candidate goes to the quiet one as it is.
			return cand, end
		}
		// Another case's restart may be what the failure needs. One restart can fail every case that is under way, and one of them shows that.
		restarted, felt := cand.first.withFeltRestart(cand.Case)
		if !felt || !e.tryingRestart.TryLock() {
			return cand, dropped
		}
		defer e.tryingRestart.Unlock()
		if !comesBack(restarted) {
			return cand, dropped
		}
		cand.Case = restarted
	}
	if e.options.FailFast && withGapFor(cand.first) == e.target {
		// One bug often gives many candidates, and the first that is confirmed ends it all.
		e.deciding.Lock()
		defer e.deciding.Unlock()
	}
	cand.Case = shrink.Case(shrinking, cand.Case, test)
	return cand, end
}

// cannotConverge reports whether a candidate's rollout is stuck as a whole. Any other expectation that it misses only follows from that.
func (e *exploration) cannotConverge(ctx context.Context, cand candidate) bool {
	steps := cand.Scenario.Steps
	whole := generate.With(cand.Case, steps[:len(steps)-1], []scenario.Step{{Expect: scenario.Converged}})
	if !slices.Contains(partOfARollout, scenario.Expectation(cand.rule())) || !generate.Fair(whole) {
		return false
	}
	t := e.tryEdits(ctx, cand.kind, []plan.Case{whole})[0]
	if !strings.HasPrefix(t.Outcome.Signature, string(scenario.Converged)+"/") {
		return false
	}
	e.triageAll(e.working, t)
	return true
}

var partOfARollout = []scenario.Expectation{scenario.OnePod, scenario.StatusDone, scenario.BudgetUsed}

// tryEdits runs a shrinker's cases.
func (e *exploration) tryEdits(ctx context.Context, k kind, cases []plan.Case) []attempt {
	if ctx.Err() != nil || len(cases) == 0 {
		return make([]attempt, len(cases))
	}
	e.retries.Add(int64(len(cases)))
	if crash := k.rule() == judge.Crashed; crash || slices.ContainsFunc(cases, func(c plan.Case) bool { return c.Scenario.AffectsOtherCases() }) {
		return e.tryApart(ctx, cases, crash)
	}
	attempts := e.labs.runFast(ctx, cases)
	if slices.ContainsFunc(attempts, attempt.crashed) {
		// Some case of the search has taken the controller down with it.
		return e.tryApart(ctx, cases, false)
	}
	return attempts
}

// tryApart keeps the cases that stop the controller away from all others.
func (e *exploration) tryApart(ctx context.Context, cases []plan.Case, crash bool) []attempt {
	attempts := make([]attempt, len(cases))
	for _, restarts := range []bool{false, true} {
		var indexes []int
		var some []plan.Case
		for i, c := range cases {
			if c.Scenario.AffectsOtherCases() == restarts {
				indexes, some = append(indexes, i), append(some, c)
			}
		}
		if len(some) == 0 {
			continue
		}
		ran, _ := e.labs.runQuietly(ctx, some, quietOptions{short: true, alone: true, inTurn: crash})
		for i, t := range ran {
			attempts[indexes[i]] = t
		}
	}
	return attempts
}

// triageAll makes a candidate of each way in which a case failed. It returns the indexes of the steps at which that was no news.
func (e *exploration) triageAll(ctx context.Context, t attempt) (stale []int) {
	for _, failure := range t.failures() {
		index := t.stepAt(failure.At)
		if !e.triage(ctx, candidate{kind{t.Mode, failure.Signature}, t.upTo(index), t}) {
			stale = append(stale, index)
		}
	}
	return stale
}

// findCrasher looks among the cases that were under way at a crash for one that brings it about alone.
func (e *exploration) findCrasher(ctx context.Context, suspects []plan.Case) {
	for len(suspects) > 0 && ctx.Err() == nil {
		half := suspects[:(len(suspects)+1)/2]
		attempts, _ := e.labs.runQuietly(ctx, half, quietOptions{short: true, alone: true})
		var crashed []plan.Case
		for _, t := range attempts {
			if t.crashed() {
				crashed = append(crashed, t.Case)
			}
		}
		switch {
		case len(crashed) == 0:
			suspects = suspects[len(half):]
		case len(half) == 1:
			e.triageAll(ctx, attempts[0])
			return
		default:
			suspects = crashed
		}
	}
}
