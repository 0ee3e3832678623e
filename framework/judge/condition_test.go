package judge_test

import (
	"testing"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

func until(point scenario.RolloutPoint) timeline.Step {
	return timeline.Step{Expect: scenario.Converged, Until: &scenario.Step{ExpectRollout: &point}}
}

func TestAStepsOwnConditionIsMetAtOnce(t *testing.T) {
	oneReady := until(scenario.RolloutPoint{Ready: new(1)})
	last := oneReady
	last.Last = true
	timings{
		{"with the rollout unfinished", parallel().to("v2").step(oneReady).roll(2), 0, judge.Met},
		{"in a stall too", parallel().to("v2").step(oneReady).stall(false).roll(2), 0, judge.Met},
		{"but it must last if it ends the scenario", parallel().to("v2").step(last).roll(2), 2, judge.Met},
		{"not by a pod that is starting", parallel().to("v2").step(oneReady).replace(2, "v2", starting), 0, judge.Waiting},
		{"nor by one that is stopping", parallel().to("v2").roll(2).change("web-2", stopping).step(oneReady), 0, judge.Waiting},
		{"nor by half of a group", parallel(inPairs).to("v2").step(oneReady).remove("web-2", "web-2-worker").startMember("web-2", 2, "v2"), 0, judge.Waiting},
	}.check(t)
}

func TestAStepsOwnConditionHasADeadline(t *testing.T) {
	blocked := func() *story {
		return ordered().breakTop().to("v3").step(until(scenario.RolloutPoint{Ready: new(1)})).timeOut()
	}
	verdicts{
		{"the failure is that of the expectation which the step names", blocked(), stuck("converged/broken/update",
			`At the step "expect rollout ready=1", the workload has 0 updated, 0 ready and 3 outdated, and web-2 is still on the broken revision (CrashLoopBackOff) 30s after the update`)},
		{"the remedy has only to get as far", blocked().remedy().replace(2, "v3"), stuck("converged/broken/update", "Deleting web-2 by hand got it past this step")},
		{"no pod need be in the way", unborn().step(until(scenario.RolloutPoint{Updated: new(1)})).timeOut(),
			stuck("converged/no-pod/creation", "the workload has 0 updated, 0 ready and 0 outdated 30s after")},
	}.check(t)
}
