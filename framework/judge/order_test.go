package judge_test

import (
	"testing"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

func TestOrder(t *testing.T) {
	const skipped = "order/outdated/update"
	verdicts{
		{"from the top", ordered().to("v2").expectLast().roll(2, 1, 0), pass},
		{"from the bottom", ordered().to("v2").roll(0), unsafe(skipped, "order: The controller deleted web-0 before web-2, which was healthy and outdated too.")},
		{"skipping one", ordered().to("v2").roll(2, 0), unsafe(skipped, "web-0 before web-1")},
		{"a pod that is down may go first", ordered().change("web-0", unready).to("v2").seen().roll(0), pass},
		{"a higher pod that is down may be passed over", ordered(maxUnavailable(2)).change("web-2", unready).to("v2").seen().roll(1), pass},
		{"pods that may go together go in any order", ordered(maxUnavailable(2)).to("v2").remove("web-1", "web-2"), pass},
		{"but not past them", ordered(maxUnavailable(2)).to("v2").remove("web-0"), unsafe(skipped, "")},
		{"a higher pod that a scale-down will remove is not skipped", ordered().to("v2", replicas(2)).roll(1), pass},
		{"a pod on the wanted revision has no turn", parallel(only(scenario.Order)).to("v2").lose("web-0").start(0, "v2").seen().remove("web-0"), pass},
	}.check(t)
}

func TestAControllerThatRollsBackByItselfPassesOverPodsThatAreBack(t *testing.T) {
	const skipped = "order/outdated/update"
	// web-0 has got v2 by being lost, and web-2 has been on the next revision and come back to v1.
	back := func(fault ...podEdit) *story {
		return ordered().to("v2").lose("web-0").start(0, "v2").to("v3").seen().replace(2, "v3", fault...).seen().lose("web-2").start(2, "v1").seen()
	}
	verdicts{
		{"to a pod on another revision", back(crashing).replace(0, "v1"), pass},
		{"but not while the revision has shown no fault", back().replace(0, "v1"), unsafe(skipped, "web-0 before web-2")},
		{"nor to a pod that is back itself", back(crashing).replace(1, "v1"), unsafe(skipped, "web-1 before web-2")},
		{"nor past one that is not", back(crashing).lose("web-1").start(1, "v2").seen().replace(0, "v1"), unsafe(skipped, "web-0 before web-2")},
	}.check(t)
}

func TestOrderedReadyCreatesOnePodAtATime(t *testing.T) {
	const early = "ordered-ready/new/creation"
	pair := func() *story { return ordered(maxUnavailable(2)).to("v2") }
	verdicts{
		{"each after the last is Ready", unborn(inOrder).expectLast().start(0, "v1", starting).ready("web-0").start(1, "v1").start(2, "v1"), pass},
		{"all at once", unborn(inOrder).start(0, "v1", starting).start(1, "v1", starting), unsafe(early,
			"ordered-ready: The controller created web-1 while web-0 was down (ContainerCreating). This mode starts a pod only when all lower ones are available.")},
		{"from the top", unborn(inOrder).start(2, "v1"), unsafe(early, "while pod 1 was missing")},
		{"past a gap", unborn(inOrder).start(0, "v1", starting).start(2, "v1"), unsafe(early, "while pod 1 was missing")},
		{"before minReadySeconds", unborn(inOrder, minReadySeconds(5)).start(0, "v1").wait(4).start(1, "v1"), unsafe(early, "web-0 was Ready for less")},
		{"above any pod that is down", ordered().change("web-0", unready).set(replicas(4)).seen().start(3, "v1"), unsafe("ordered-ready/new/scaling", "web-0 was down")},
		{"unless it has only just failed", ordered().set(replicas(4)).change("web-0", unready).wait(1).start(3, "v1"), pass},
		{"or has only just been lost", ordered().set(replicas(4)).lose("web-0").wait(1).start(3, "v1"), pass},
		{"the count begins at the start ordinal", ordered(startOrdinal(5)), pass},
		{"the reason names the member that is down", ordered(inPairs).change("web-2-worker", unready).set(replicas(4)).seen().start(3, "v1"),
			unsafe("ordered-ready/new/scaling", "created web-3 while web-2-worker was down")},
		{"the rest of a group follows its first pod",
			ordered(inPairs).set(replicas(4)).startMember("web-3", 3, "v1").change("web-0", unready).seen().startMember("web-3-worker", 3, "v1"), pass},
		{"but not a predecessor's", ordered(inPairs).change("web-0", unready).doom("web-2-worker").change("web-2-worker", stopping).lose("web-2").seen().
			startMember("web-2", 2, "v1"), unsafe("ordered-ready/new/pod-loss", "")},
		{"a surge pod has no turn", ordered().change("web-0", unready).to("v2").seen().start(3, "v2"), pass},
		{"an update in place creates nothing", ordered(inPlace, maxUnavailable(2)).to("v2").change("web-1", patched("v2")).seen().change("web-2", patched("v2")), pass},
		{"the controller's cache may lack its own takedown", pair().remove("web-2").change("web-1", stopping).wait(2).start(2, "v2"), pass},
		{"whatever became of that pod's predecessor", pair().roll(2, 1, 0).to("v3").seen().remove("web-2").change("web-1", stopping).start(2, "v3"), pass},
		{"but not for long", pair().remove("web-2").change("web-1", stopping).wait(2.001).start(2, "v2"), unsafe("ordered-ready/new/update", "web-1 was terminating")},
		{"nor once it has seen a later event", pair().change("web-1", stopping).remove("web-2").start(2, "v2"), unsafe("ordered-ready/new/update", "")},
		{"a new name shows nothing of what it has seen", ordered().to("v2", replicas(4), maxUnavailable(2)).remove("web-2").start(3, "v2"), pass},
		{"a pod that was down before its takedown never looked available",
			ordered().change("web-2", unready).to("v2", replicas(4)).seen().remove("web-2").start(3, "v2"), unsafe("ordered-ready/new/update", "")},
	}.check(t)
}

func TestOrderedReadyScalesDownFromTheTopOneAtATime(t *testing.T) {
	early := unsafe("ordered-ready/surplus/scaling", "ordered-ready: The controller deleted web-1 in a scale-down before web-2 had stopped.")
	grown := func(seconds float64) *story {
		return ordered(replicas(2)).set(replicas(3)).start(2, "v1", starting).wait(seconds).set(replicas(1))
	}
	verdicts{
		{"in turn", ordered().set(replicas(1)).expectLast().remove("web-2", "web-1"), pass},
		{"all at once", ordered().set(replicas(1)).change("web-2", stopping).change("web-1", stopping), early},
		{"from the bottom", ordered().set(replicas(1)).remove("web-1"), early},
		{"once the higher pod has stopped", ordered().set(replicas(1)).change("web-2", stopping, ended).remove("web-1"), pass},
		{"a pod that is down may go at any time", ordered().change("web-1", unready).set(replicas(1)).remove("web-1"), pass},
		{"an outdated pod in a surge pod's place may be replaced", ordered(maxSurge(1)).to("v2", replicas(1)).change("web-2", stopping).change("web-1", stopping), pass},
		{"but not one that is up to date", ordered(maxSurge(1)).set(replicas(1)).change("web-2", stopping).change("web-1", stopping), early},
		{"nor one with no such place", ordered().to("v2", replicas(1)).change("web-2", stopping).change("web-1", stopping), unsafe("ordered-ready/surplus/update", "deleted web-1")},
		{"a group goes as one", ordered(inPairs).set(replicas(2)).remove("web-2", "web-2-worker"), pass},
		{"a new start ordinal leaves the pods above alone", ordered().set(startOrdinal(1)).remove("web-0"), pass},
		{"a pod created just before the change may be unseen", grown(0.499).wait(1.501).remove("web-1"), pass},
		{"but not for long", grown(0.499).wait(1.502).remove("web-1"), early},
		{"nor if it came half a second before", grown(0.5).remove("web-1"), early},
		{"nor if the controller has deleted it", grown(0).change("web-2", stopping).remove("web-1"), early},
		{"parallel promises none of it", parallel().set(replicas(0)).remove("web-0", "web-1", "web-2"), pass},
	}.check(t)
}

func TestNoOverlap(t *testing.T) {
	recreating := func() *story { return parallel(only(scenario.NoOverlap), replicas(1)).to("v2") }
	verdicts{
		{"the old pod goes first", recreating().roll(0), pass},
		{"or has at least ended", recreating().change("web-0", stopping, ended).start(1, "v2"), pass},
		{"terminating is not enough", recreating().change("web-0", stopping).start(1, "v2"),
			unsafe("no-overlap/new/update", "web-1 came up on v2 while web-0 had not ended on v1.")},
		{"a pod that never ran overlaps nothing", recreating().start(1, "v2", ended), pass},
		{"nor does one that is first seen gone", recreating().start(1, "v2", vanished), pass},
		{"an update in place overlaps too", parallel(only(scenario.NoOverlap)).to("v2").change("web-2", patched("v2")), unsafe("no-overlap/new/update", "")},
	}.check(t)
}

func TestAnOldStateOfAPodIsIgnored(t *testing.T) {
	unversioned := func(p *timeline.Pod) { p.Version = 0 }
	versionless := parallel().to("v2").remove("web-2")
	versionless.version = 0
	verdicts{
		{"after a newer one", parallel().change("web-0", finalized).change("web-0", unready).deliveredLate().to("v2").seen().roll(2), pass},
		{"after the pod has gone", parallel().set(replicas(2)).expectLast().remove("web-2").change("web-2", func(p *timeline.Pod) { p.Gone = false }), pass},
		{"or was first seen gone", parallel().expectLast().start(3, "v1", vanished).change("web-3", func(p *timeline.Pod) { p.Gone = false }), pass},
		{"a state with no version is taken as new", versionless.change("web-1", stopping, unversioned), unsafe("budget/outdated/update", "")},
	}.check(t)
}

func TestOrderDoesNotApplyToAPodThatIsScaledAway(t *testing.T) {
	verdicts{
		{"it may go before a higher one", parallel(only(scenario.Order)).to("v2", replicas(1)).seen().remove("web-1"), pass},
		{"one that stays may not", parallel(only(scenario.Order)).to("v2").seen().remove("web-1"), unsafe("order/outdated/update", "")},
	}.check(t)
}
