package runner

import (
	"slices"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/lab"
	"github.com/rollcall/rollcall/internal/runner/admission"
)

// maxBarrier is how many cases share one restart, upgrade or held watch. The first must not wait so long for the last that the cluster's patience runs out.
const maxBarrier = 40

var (
	shared = admission.Isolation{}
	few    = admission.Isolation{Max: admission.Few}
	alone  = admission.Isolation{Max: 1}
	// Cases that restart the controller can bear each other's restarts, and no other case can.
	restarting = admission.Isolation{Max: admission.Few, Group: "restarting"}
)

func afterReset(isolation admission.Isolation) admission.Isolation {
	isolation.Reset = true
	return isolation
}

// attemptsFor returns the isolation of each attempt that a case may need.
// Known gaps bear on when a case runs, and how often. The driver and the judge never see them.
func attemptsFor(c plan.Case, kubernetes string) []admission.Isolation {
	switch s := c.Scenario; {
	case s.Upgrades():
		return inBatches(upgradeGroup{downgrades: s.Downgrades()})
	case s.AffectsOtherCases() && s.Disturbance() != nil:
		return inBatches(barrierGroupOf(s))
	case s.Restarts():
		return []admission.Isolation{restarting, alone}
	case isHeavy(c.Target):
		return []admission.Isolation{shared, alone}
	case isRacy(c, kubernetes):
		// How a race comes out should not depend on what else was selected.
		return []admission.Isolation{few, alone}
	}
	return []admission.Isolation{shared, afterReset(few), alone}
}

// inBatches returns attempts in ever smaller batches of a group, each of which shares a barrier.
func inBatches(group any) (attempts []admission.Isolation) {
	for _, size := range []int{maxBarrier, admission.Few, 1} {
		attempts = append(attempts, admission.Isolation{Max: size, Group: group, Barrier: true})
	}
	return attempts
}

// upgradeGroup keeps the cases that go back to the earlier release from those that stay on the later one.
type upgradeGroup struct{ downgrades bool }

// barrierGroup is what cases must have in common to share a barrier.
type barrierGroup struct {
	by, heldResource string
	restart          bool
}

func barrierGroupOf(s *scenario.Scenario) barrierGroup {
	disturbance := s.Disturbance()
	group := barrierGroup{by: disturbance.By, restart: disturbance.Restart}
	if disturbance.Hold {
		group.heldResource = disturbance.Resource
	}
	return group
}

// isRacy reports whether how busy the controller is could decide a case.
func isRacy(c plan.Case, kubernetes string) bool {
	gap := c.Target.Gap(c.Scenario.Name, c.Mode, kubernetes)
	if gap != nil && gap.Intermittent {
		return true
	}
	// A queue that is behind frees its quota late, which would hide that it frees it too soon.
	return c.Target.Queue != nil && c.Scenario.Shrinks()
}

// The reasons for a retry.
const (
	outsideError = "the error came from outside the case"
	showsLoad    = "its timeline shows that the controller or the cluster was slow"
	// These two are for a failure whose record shows neither that load caused it nor that it did not.
	missedDeadline = "it missed its deadline while other cases kept the controller at work"
	needsPromptTap = "a busy controller may not yet have read what the tap had sent it"
	mayComeBack    = "an earlier attempt failed, and that may come back"
)

// maxRechecks is how many quiet attempts in a row must be free of a failure that load may have caused, before it is put down to load.
const maxRechecks = 5

// retryReason says why an attempt has to be seen again in more isolation, or returns "".
// expected is the verdict of the case's known gap, and foreseen says that this very failure is no surprise.
func retryReason(record lab.Record, neighbours admission.Neighbours, expected judge.Verdict, foreseen bool) string {
	outcome := record.Outcome
	// A broken invariant stands whatever the load, so there only the deadline's part in a known gap is in doubt.
	deadlineDecides := outcome.Verdict == judge.Stuck || expected == judge.Unsafe
	late := slices.ContainsFunc(outcome.Findings, func(f judge.Finding) bool { return f.Rule == judge.Deadline })
	switch {
	case outcome.Interference:
		return outsideError
	case !neighbours.Many:
		return ""
	case outcome.Crowded:
		return showsLoad
	case foreseen, outcome.Idle:
		return ""
	case late && deadlineDecides:
		// One case's retries can wait behind those of the others, with nothing in its timeline to show it.
		return missedDeadline
	case failsOnlyWithTap(record):
		return needsPromptTap
	}
	return ""
}

// failsOnlyWithTap reports whether a failure would be excused by the tolerances that apply without the tap.
func failsOnlyWithTap(record lab.Record) bool {
	if record.Outcome.Verdict != judge.Unsafe || !record.Evidence.Timeline.Rules.Tapped {
		return false
	}
	untapped := *record.Evidence.Timeline
	untapped.Rules.Tapped = false
	return judge.Timeline(&untapped).Signature != record.Outcome.Signature
}
