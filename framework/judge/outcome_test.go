package judge_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var refusal = timeline.Entry{Refusal: &timeline.Refusal{Reason: "The webhook denied it."}}

func crash(alone bool) timeline.Entry {
	return timeline.Entry{Crash: &timeline.Crash{Alone: alone, Reason: "The controller panicked."}}
}

func abort(unsupported bool) timeline.Entry {
	return timeline.Entry{Abort: &timeline.Abort{Unsupported: unsupported, Reason: "It cannot go on."}}
}

// A new invariant fails here until it has a story that breaks it.
func TestEveryInvariantFiresOnlyWherePromised(t *testing.T) {
	breaks := map[scenario.Invariant]func(*story) *story{
		scenario.Budget:        func(s *story) *story { return s.to("v2").remove("web-2", "web-1") },
		scenario.Order:         func(s *story) *story { return s.to("v2").roll(0) },
		scenario.Partition:     func(s *story) *story { return s.to("v2", partition(3)).remove("web-0") },
		scenario.Storage:       func(s *story) *story { return s.claim(timeline.Claim{Name: "data"}).deleteClaim("data") },
		scenario.NoOverlap:     func(s *story) *story { return s.to("v2").roll(2) },
		scenario.NoChurn:       func(s *story) *story { return s.remove("web-2") },
		scenario.Status:        func(s *story) *story { return s.to("v2").done() },
		scenario.Quota:         func(s *story) *story { return s.quota(3).start(3, "v1") },
		scenario.OrderedReady:  func(s *story) *story { return s.set(replicas(5)).start(4, "v1") },
		scenario.ReadyBudget:   func(s *story) *story { return s.to("v2", minReadySeconds(20)).remove("web-2", "web-1") },
		scenario.NoForceDelete: func(s *story) *story { return s.change("web-2", vanished) },
		scenario.Surge:         func(s *story) *story { return s.set(maxSurge(0)).seen().start(3, "v1") },
		scenario.StrictSurge:   func(s *story) *story { return s.set(maxSurge(0)).seen().start(3, "v1") },
		scenario.FreshTemplate: func(s *story) *story { return s.to("v2").seen().replace(2, "v1") },
		scenario.NoHotLoop:     func(s *story) *story { return s.spins(50, 0.1) },
		scenario.AtMostOne: func(s *story) *story {
			return s.change("web-0", on(0)).toNode0(stepapi.Lose).remove("web-0").start(0, "v1")
		},
		scenario.DrainBudget: func(s *story) *story {
			return s.set(minAvailable(3)).change("web-0", on(0)).toNode0(stepapi.Drain).evict("web-0")
		},
		scenario.NoLeak:             (*story).leaks,
		scenario.NoCollateralDamage: func(s *story) *story { return s.damages("") },
		scenario.QuotaHeld:          func(s *story) *story { return s.used(3).set(replicas(2)).used(2).remove("web-2") },
		scenario.Data:               func(s *story) *story { return s.withQuorum().recovers().recovers().readsBack([2]int{2, 2}) },
		scenario.Availability:       func(s *story) *story { return s.withQuorum().recovers().fails(11) },
		scenario.RoleLast:           func(s *story) *story { return s.change("web-2", primary).to("v2").seen().roll(2) },
		scenario.Always: func(s *story) *story {
			return s.expectAlways(scenario.Bounds{Available: new(3)}).wait(1).to("v2").roll(2)
		},
		scenario.Spread: func(s *story) *story {
			return onNodes(only(s.Rules.Invariants...), placed(scenario.SpreadOverZones)).to("v2").times(3, func(s *story, i int) { s.replace(i, "v2", on(0)) })
		},
		scenario.LastReadyPod: func(s *story) *story {
			return parallel(unnumbered, only(s.Rules.Invariants...)).breakTop().set(replicas(1)).seen().remove("web-1", "web-0")
		},
		scenario.RunningBudget: func(s *story) *story {
			return s.change("web-2", failsProbe).change("web-1", failsProbe).to("v2").seen().remove("web-2", "web-1")
		},
		scenario.OneSetAtATime: func(s *story) *story {
			return inSets(only(s.Rules.Invariants...)).to("v2").remove("a-1", "b-1")
		},
	}
	g := NewWithT(t)
	for _, invariant := range scenario.Invariants() {
		g.Expect(breaks).To(HaveKey(invariant))
		outcome := func(options ...option) judge.Outcome { return breaks[invariant](parallel(options...)).outcome() }
		g.Expect(outcome(only()).Verdict).To(Equal(judge.Pass), "%s", invariant)
		g.Expect(outcome(only(invariant))).To(And(HaveField("Verdict", judge.Unsafe),
			HaveField("Findings", ConsistOf(HaveField("Rule", string(invariant))))))
	}
}

func TestHowACaseEnds(t *testing.T) {
	rushed := func() *story { return parallel().to("v2").remove("web-2", "web-1") }
	idle := func() *story { return parallel().to("v2").expectLast() }
	cutShort := invalid("The timeline ends before the scenario does.")
	verdicts{
		{"a promised change is refused", parallel().breakTop().to("v1").add(refusal), stuck("refused/no-pod/rollback", "The webhook denied it.")},
		{"after an invariant broke", rushed().add(refusal), unsafe("budget/outdated/update+refused/no-pod/update", "refused: The webhook denied it.")},
		{"after the experiment failed", parallel().add(abort(false)).add(refusal), invalid("It cannot go on.")},
		{"by a target with no generation in its status", unborn(reporting).expect(scenario.Settled).add(refusal), stuck("refused/no-pod/creation", "")},
		{"a change that was not promised is refused", parallel().add(abort(true)), want{verdict: judge.Unsupported, words: "It cannot go on."}},
		{"the controller crashes over this case", idle().add(crash(true)), unsafe("crashed/no-pod/update", "crashed: The controller panicked.")},
		{"or beside others", idle().add(crash(false)), invalid("The controller panicked.")},
		{"or after the verdict", idle().timeOut().add(crash(true)), stuck("converged/outdated/update", "")},
		{"a broken invariant outlasts a failed experiment", rushed().add(abort(false)), unsafe("budget/outdated/update", "")},
		{"nothing after one counts", idle().add(abort(false)).add(abort(true)).remove("web-2", "web-1").timeOut(), invalid("It cannot go on.")},
		{"nor after the end", parallel().add(timeline.Entry{Finished: true}).remove("web-2").add(abort(false)), pass},
		{"time after the end meets nothing", parallel().expectLast().add(timeline.Entry{Finished: true}), cutShort},
		{"the cluster takes away a pod that the scenario had removed", parallel().doom("web-0").change("web-0", func(p *timeline.Pod) { p.Disruption = "Evicted" }), pass},
		{"no step expected anything", unborn(), cutShort},
		{"an expectation is still open", idle(), cutShort},
		{"an earlier one is", idle().pause(1), cutShort},
		{"a canary before the deadline makes nothing stuck", idle().canary(0), cutShort},
		{"nor one before any expectation", unborn().canary(0), cutShort},
		{"the run gave up on a step that this judge takes as met", parallel().canary(0), cutShort},
		{"but went on", parallel().canary(0).expectLast(), pass},
		{"or had no more steps", parallel().expectLast().wait(3).canary(0), pass},
		{"a status with no generation leaves the pods to judge by", unborn(reporting).expectLast().timeOut(), stuck("converged/no-pod/creation", "")},
		{"but not whether they are settled", unborn(reporting).settle().timeOut(), invalid("observedGeneration")},
		{"or gated", unborn(reporting).expect(scenario.Gated).timeOut(), invalid("observedGeneration")},
		{"and is no cause to wait", unborn(reporting, replicas(0)).expectLast().timeOut(), invalid("observedGeneration")},
		{"the slowest step is the one reported", parallel().to("v2").expect(scenario.Converged).wait(7).roll(2, 1, 0).wait(1).set(replicas(4)).expectLast().wait(3).start(3, "v2"),
			passSaying("Every expectation was met and no invariant broke. The slowest step took 7s of the controller's 30s.")},
	}.check(t)
	timings{
		{"an abort ends the wait", idle().add(abort(false)), 0, judge.Over},
		{"so does a refusal", idle().add(refusal), 0, judge.Over},
		{"and a crash", idle().add(crash(true)), 0, judge.Over},
	}.check(t)
}

func TestAnOutcomeSaysWhenAnotherTryMayDiffer(t *testing.T) {
	idle := func(options ...option) *story { return parallel(options...).to("v2").ack().expectLast() }
	for _, row := range []struct {
		name               string
		story              *story
		crowded, disturbed bool
	}{
		{"a pass", parallel(), false, false},
		{"a withheld revision", parallel().to("v2").expect(scenario.FaultVisible).timeOut(), true, false},
		{"a crash beside other cases", idle().add(crash(false)), false, true},
		{"and a second", idle().add(crash(false)).add(crash(false)), false, true},
		{"after the case had failed by itself", idle().add(abort(false)).add(crash(false)), false, false},
		{"a slow node", idle().change("web-0", unready).wait(200), false, false},
		{"one long stall", idle().stall(false).wait(200), true, false},
		{"stalls for most of the time", idle().change("web-0", unready).wait(61).stall(false).wait(200), true, false},
		{"stalls for half of it", idle().change("web-0", unready).wait(61.5).stall(false).wait(200), false, false},
		{"stalls after the verdict", idle().timeOut().remedy().stall(false).wait(200), false, false},
		{"a canary that got no answer", idle().wait(31).add(abort(false)), true, false},
		{"nor one that was to show a controller at rest", parallel().to("v2").expect(scenario.Settled).add(abort(false)), true, false},
		{"an abort before the deadline", idle().wait(29).add(abort(false)), false, false},
		{"a canary that took a quarter of a short deadline", idle(deadline(4)).wait(20).canary(timeline.Second), true, false},
		{"one that took less", idle(deadline(4)).wait(20).canary(timeline.Second - 1), false, false},
		{"a move in the second half of the deadline", idle().wait(15.001).done().timeOut(), true, false},
		{"one in the first", idle().wait(15).done().timeOut(), false, false},
		{"a pod that its node lets go is no move", idle().change("web-2", stopping).wait(60).change("web-2", ended).change("web-2", vanished).timeOut(), false, false},
		{"a move while the canary flies", idle().wait(31).done().canary(0), true, false},
		{"a late move before a long wait for the node", idle().wait(15.001).done().change("web-0", unready).wait(60).ready("web-0").timeOut(), true, false},
		{"a new count of Ready replicas", idle().wait(20).status(timeline.Workload{Ready: 1}).timeOut(), true, false},
		{"a status that repeats itself", idle().wait(20).ack().timeOut(), false, false},
		{"a slow acknowledgement, early in the deadline", parallel().to("v2").expectLast().wait(12).ack().timeOut(), true, false},
		{"a slow canary after the verdict", idle().timeOut().canary(5 * timeline.Second), false, false},
		{"no chance to ignore minReadySeconds", parallel().to("v2", minReadySeconds(2)).stall(false).roll(2).wait(3).stall(true), true, false},
		{"a late deletion under a surge", parallel(unnumbered, maxSurge(0)).to("v2").start(3, "v2").wait(2.2).remove("web-0"), true, false},
		{"a slow controller out of order", ordered().to("v2").wait(4).ack().roll(0), true, false},
		{"a quick one", ordered().to("v2").ack().roll(0), false, false},
		{"a breach that no delay explains", parallel().to("v2").remove("web-2", "web-1"), false, false},
	} {
		if got := row.story.outcome(); got.Crowded != row.crowded || got.Interference != row.disturbed {
			t.Errorf("%s: %+v", row.name, got)
		}
	}
}

func TestOnlyStuckAndUnsafeBlameTheController(t *testing.T) {
	failed := map[judge.Verdict]bool{}
	for _, verdict := range judge.Verdicts() {
		failed[verdict] = verdict.Failed()
	}
	NewWithT(t).Expect(failed).To(Equal(map[judge.Verdict]bool{judge.Pass: false, judge.Stuck: true, judge.Unsafe: true, judge.Unsupported: false, judge.Error: false}))
}

func TestFindingsComeInTheOrderInWhichTheyFellDue(t *testing.T) {
	both := parallel(reporting, unnumbered, maxSurge(0), also(scenario.Status)).to("v2").ack().start(3, "v2").wait(1).done()
	verdicts{{"an overshoot before a false status", both, unsafe("status/outdated/update+surge/new/update", "allow 3. status: ")}}.check(t)
}
