package judge_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

func (s *story) expectAlways(bounds scenario.Bounds) *story {
	return s.step(timeline.Step{Expect: scenario.WithinBounds, Until: &scenario.Step{ExpectAlways: &bounds}})
}

func (s *story) condition(kind, status string) *story {
	return s.add(timeline.Entry{Condition: &timeline.Condition{Type: kind, Status: status, Reason: "Why"}})
}

func (s *story) revisions(count int) *story { return s.add(timeline.Entry{Revisions: count}) }

func TestAFloorOfAvailablePods(t *testing.T) {
	floor := func(least int, options ...option) *story {
		return parallel(append(options, also(scenario.Always), maxUnavailable(2))...).expectAlways(scenario.Bounds{Available: &least}).wait(1)
	}
	verdicts{
		{"lets the controller go down to it", floor(2).to("v2").seen().expectLast().roll(2, 1, 0), pass},
		{
			"and no lower, whatever the budget",
			floor(2).to("v2").seen().remove("web-2", "web-1"),
			unsafe("always/outdated/update", "deleted web-1, which left 1 available"),
		},
		{
			"does not count a pod that was down already",
			floor(2).doom("web-0").remove("web-0").change("web-2", unready).to("v2").seen().remove("web-2"),
			pass,
		},
		{"does not blame the controller for a step", floor(3).lose("web-0").start(0, "v1").expectLast(), pass},
		{
			"holds in a scale-down",
			floor(2, unnumbered).set(replicas(1)).seen().remove("web-2", "web-1"),
			unsafe("always/updated/scaling", "at least 2"),
		},
		{"counts pods that have yet to be scaled away", floor(2).to("v2", replicas(1), maxUnavailable(1)).seen().remove("web-0"), pass},
		{
			"ends at the next such step",
			floor(3).expectAlways(scenario.Bounds{Available: new(0)}).wait(1).to("v2").seen().expectLast().roll(2, 1, 0),
			pass,
		},
		{
			"is waited for",
			parallel(also(scenario.Always)).lose("web-0").expectAlways(scenario.Bounds{Available: new(3)}).timeOut(),
			stuck("within-bounds/no-pod/pod-loss", "has 2 available"),
		},
	}.check(t)
}

func TestBoundsOnTheStatusAndOnRevisions(t *testing.T) {
	bound := func(test scenario.ConditionTest) *story {
		return parallel(also(scenario.Always)).condition("Progressing", "True").expectAlways(scenario.Bounds{Condition: test}).wait(1).to("v2")
	}
	counted := func() *story {
		return parallel(also(scenario.Always)).expectAlways(scenario.Bounds{Revisions: new(2)})
	}
	verdicts{
		{"a condition may have any status but the one ruled out", bound("Progressing!=False").condition("Progressing", "Unknown"), pass},
		{
			"and not that one, however briefly",
			bound("Progressing!=False").condition("Progressing", "False").condition("Progressing", "True"),
			unsafe("always/no-pod/update", "Progressing became False (Why) after the update"),
		},
		{"another condition may", bound("Progressing!=False").condition("Available", "False"), pass},
		{
			"a status that is asked for must not go",
			bound("Progressing=True").condition("Progressing", ""),
			unsafe("always/no-pod/update", "became absent"),
		},
		{"and is waited for", bound("Available=True").timeOut(), stuck("within-bounds/outdated/update", "has the condition Available as absent")},
		{"revisions may reach their bound", counted().revisions(1).wait(1).revisions(2), pass},
		{"and not pass it", counted().revisions(2).wait(1).revisions(3), unsafe("always/no-pod/creation", "has 3 revisions")},
		{"a history may be pruned to it first", counted().revisions(3).wait(1).revisions(2), pass},
		{"no count is no pass", counted().timeOut(), stuck("within-bounds/no-pod/creation", "has 0 revisions")},
	}.check(t)

	g := NewWithT(t)
	g.Expect(bound("Progressing!=False").wait(1).condition("Progressing", "False").outcome().Crowded).To(BeFalse())
	g.Expect(bound("Progressing!=False").stall(false).wait(9).stall(true).condition("Progressing", "False").outcome().Crowded).To(BeTrue())
}

func TestAScaleDownKeepsTheLastWorkingPod(t *testing.T) {
	broken := func() *story { return parallel(unnumbered, also(scenario.LastReadyPod)).breakTop() }
	verdicts{
		{
			"rather than a broken one",
			broken().set(replicas(1)).seen().remove("web-1", "web-0"),
			unsafe("last-ready-pod/outdated/update", "deleted web-0, the last available pod, in a scale-down after v2 had shown its fault"),
		},
		{"by removing the broken one", broken().set(replicas(1)).seen().remove("web-2", "web-1"), pass},
		{"after which the budget decides", broken().set(replicas(1)).seen().remove("web-2", "web-1", "web-0"), pass},
		{
			"unless a surge could try the revision",
			broken().set(replicas(1), maxSurge(1)).seen().remove("web-2", "web-1", "web-0"),
			unsafe("last-ready-pod/outdated/update", "deleted web-0"),
		},
		{"a scale to zero takes it", broken().set(replicas(0)).seen().remove("web-1", "web-0"), pass},
		{"an update may take it", broken().to("v3", replicas(1)).seen().remove("web-1", "web-0"), pass},
		{"and so may a new budget", broken().set(replicas(4), maxUnavailable(4)).seen().remove("web-1", "web-0"), pass},
	}.check(t)
}

func failsProbe(p *timeline.Pod) { unready(p); p.Fault, p.Symptom = scenario.FailingReadiness, true }

func TestDaemonsThatAreOnlyUnreadyGoInTurn(t *testing.T) {
	all := func(state podEdit, options ...option) *story {
		s := onNodes(append(options, perNode, also(scenario.RunningBudget))...)
		return s.change("web-0", state).change("web-1", state).change("web-2", state).to("v2").seen()
	}
	verdicts{
		{"one at a time", all(failsProbe).replace(2, "v2", on(2)).replace(1, "v2", on(1)), pass},
		{"not two at once", all(failsProbe).remove("web-2", "web-1"), unsafe("running-budget/broken/update", "2 of 3 nodes with no running pod")},
		{
			"though they could pass for restarts",
			all(failsProbe).to("v1").seen().to("v2").remove("web-2", "web-1"),
			unsafe("running-budget/broken/rollback", "2 of 3 nodes"),
		},
		{
			"nor before the successor runs",
			all(failsProbe).replace(2, "v2", on(2), starting).seen().remove("web-1"),
			unsafe("running-budget/broken/update", "deleted web-1"),
		},
		{"unless the budget allows it", all(failsProbe, maxUnavailable(2)).remove("web-2", "web-1"), pass},
		{"or each has a successor beside it", all(failsProbe, maxSurge(1)).surgeOn(2).surgeOn(1).remove("web-2", "web-1"), pass},
		{"those that crash may all go", all(crashing).remove("web-2", "web-1", "web-0"), pass},
	}.check(t)
}

func TestAnUpdateKeepsTheSpread(t *testing.T) {
	spread := func() *story { return onNodes(placed(scenario.SpreadOverZones), also(scenario.Spread)) }
	rollTo := func(s *story, nodes ...int) *story {
		for number, node := range nodes {
			s.replace(number, "v2", on(node))
		}
		return s.expectLast()
	}
	verdicts{
		{"whichever zone each pod gets", rollTo(spread().to("v2").seen(), 1, 2, 0), pass},
		{
			"and fails if one is left empty",
			rollTo(spread().to("v2").seen(), 0, 0, 1),
			unsafe("spread/no-pod/update", "the zones have [2 1 0] pods"),
		},
		{"a skew of 1 is allowed", rollTo(spread().to("v2").seen(), 0, 1, 2).set(replicas(4)).start(3, "v2", on(0)), pass},
		{"a node in trouble explains a skew", rollTo(spread().toNode0(stepapi.Cordon).to("v2").seen(), 1, 1, 2), pass},
		{"and so does a scale-down", rollTo(spread().to("v2", replicas(2)).seen().remove("web-2"), 0, 0), pass},
		{"none was asked for", rollTo(onNodes(also(scenario.Spread)).to("v2").seen(), 0, 0, 1), pass},
	}.check(t)
}

func turnedUnready(p *timeline.Pod) { unready(p); p.Fault, p.Symptom = scenario.TurnedUnready, true }

func TestAPodThatHasTurnedUnready(t *testing.T) {
	sick := func(name string) *story { return parallel().change(name, turnedUnready).seen() }
	verdicts{
		{"may be given another try", sick("web-0").replace(0, "v1").expectLast(), pass},
		{
			"is no cause to replace the others",
			sick("web-0").replace(0, "v1").replace(1, "v1"),
			unsafe("no-churn/updated/creation", "deleted web-1"),
		},
		{"uses the budget", sick("web-0").to("v2").seen().remove("web-2"), unsafe("budget/outdated/update", "while web-0 was down (NotReady)")},
		{
			"is the controller's to update",
			sick("web-2").to("v2").expectLast().timeOut(),
			stuck("converged/broken/update", "web-2 has turned unready on v1"),
		},
	}.check(t)
}

func rejected(p *timeline.Pod) {
	ended(p)
	p.Fault, p.Symptom, p.Rejected, p.State = scenario.ForbiddenSysctl, true, true, "SysctlForbidden"
}

func TestPodsThatAKubeletRejects(t *testing.T) {
	tries := func(count int, pause float64, options ...option) *story {
		s := parallel(append(options, replicas(1), also(scenario.NoHotLoop))...).to("v2").expect(scenario.FaultVisible).seen()
		return s.times(count, func(s *story, _ int) { s.replace(0, "v2", rejected).wait(pause) })
	}
	verdicts{
		{"show the fault", tries(1, 0), pass},
		{"may be tried again", tries(19, 0.1), pass},
		{"but not without a backoff", tries(20, 2), unsafe("no-hot-loop/looping/any", "rejected 20 pods in 38s (SysctlForbidden)")},
		{"whatever their names", tries(20, 0.1, unnumbered), unsafe("no-hot-loop/looping/any", "rejected 20 pods")},
		{
			"and are no cause to take a sound pod down",
			parallel().to("v2").seen().replace(2, "v2", rejected).seen().remove("web-1"),
			unsafe("budget/outdated/update", "deleted web-1"),
		},
		{"a steady pause is a backoff", tries(40, 2.2), pass},
		{
			"and leaves the controller at rest",
			tries(1, 1).settle().times(9, func(s *story, _ int) { s.wait(3).replace(0, "v2", rejected) }),
			pass,
		},
	}.check(t)
	g := NewWithT(t)
	g.Expect(tries(20, 0.1).pause(60).judge().Progress()).To(Equal(judge.Over))
	// Other cases may be all that has kept a loop so short.
	g.Expect(tries(7, 5).outcome()).To(And(HaveField("Verdict", judge.Pass), HaveField("Crowded", true)))
	g.Expect(tries(6, 5).outcome().Crowded).To(BeFalse())
}

// closeNode0 has the scenario taint or relabel n0, which leaves a workload with a pod on each node two replicas.
func (s *story) closeNode0(act stepapi.NodeAct) *story {
	if s.Rules.PerNode {
		s.spec.Replicas--
	}
	s.step(timeline.Step{Spec: new(s.spec), Node: &stepapi.NodeChange{Node: "n0", Act: act}}).add(timeline.Entry{Accepted: &timeline.Accepted{}})
	return s.node(timeline.Node{Name: "n0", Zone: "0", Tainted: act == stepapi.Taint, Relabelled: act == stepapi.Relabel}).seen()
}

func TestADaemonOnANodeThatHasBeenClosed(t *testing.T) {
	closed := func(act stepapi.NodeAct) *story { return onNodes(perNode).closeNode0(act) }
	updated := func(s *story) *story {
		return s.to("v2").seen().expectLast().replace(2, "v2", on(2)).replace(1, "v2", on(1))
	}
	forNode0 := func(p *timeline.Pod) { turnedDown(p); p.Replica = "n0" }
	verdicts{
		{"may outstay a taint", updated(closed(stepapi.Taint)), pass},
		{"or go, at no cost to the budget", updated(closed(stepapi.Taint).remove("web-0")), pass},
		{
			"which still holds on the other nodes",
			closed(stepapi.Taint).to("v2").seen().remove("web-2", "web-1"),
			unsafe("budget/outdated/update", "2 of 2 replicas"),
		},
		{
			"and they must be updated",
			closed(stepapi.Taint).to("v2").expectLast().timeOut(),
			stuck("converged/outdated/update", "web-1 is still on v1"),
		},
		{
			"a successor that cannot start is in the way",
			updated(closed(stepapi.Taint)).startMember("new-0", 0, "v2", forNode0).timeOut(),
			stuck("converged/no-node/update", "new-0 fits on no node"),
		},
		{
			"must go once the selector misses its node",
			closed(stepapi.Relabel).expectLast().timeOut(),
			stuck("converged/surplus/node-change", "web-0 is one replica too many"),
		},
		{"and may then", closed(stepapi.Relabel).expectLast().remove("web-0"), pass},
		{
			"any other pod stays a replica",
			updated(onNodes().closeNode0(stepapi.Taint)).timeOut(),
			stuck("converged/outdated/update", "web-0 is still on v1"),
		},
	}.check(t)
}

func TestPlacementIsCountedForEachSet(t *testing.T) {
	// The nodes are full of the pods of one set, and a pod that is turned down is of the set with this name.
	turnedDownIn := func(set string) *story {
		s := onNodes(placed(scenario.OnePerNode))
		for number := range 3 {
			s.change(fmt.Sprint("web-", number), func(p *timeline.Pod) { p.Set = "full" })
		}
		return s.set(replicas(4)).expectLast().start(3, "v1", turnedDown, func(p *timeline.Pod) { p.Set = set })
	}
	verdicts{
		{"a pod fits beside those of another set", turnedDownIn("other").wait(130), invalid("waits for the scheduler")},
		{"and not beside those of its own", turnedDownIn("full").timeOut(), stuck("converged/no-node/scaling", "web-3 fits on no node")},
	}.check(t)
}

func TestAdmittingPodsAgainAllowsForABackoff(t *testing.T) {
	refusedFor := func(seconds float64) *story {
		return parallel().to("v2").remove("web-2").wait(seconds).step(timeline.Step{AdmitsPods: true}).expectLast()
	}
	timings{{"twice as long as they were refused", refusedFor(10), 50, judge.NeedsCanary}}.check(t)
}
