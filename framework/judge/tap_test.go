package judge_test

import (
	"fmt"
	"testing"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

func tapped(s *story) { s.Rules.Tapped = true }

// asks records a write by a controller that has taken in all that has happened, unless the edits say otherwise.
func (s *story) asks(verb, resource, name string, edits ...func(*timeline.Write)) *story {
	w := &timeline.Write{By: scenario.OwnController, Verb: verb, Resource: resource, Name: name, Delivered: map[string]uint64{"pods": s.version}, Digested: s.version}
	for _, edit := range edits {
		edit(w)
	}
	return s.add(timeline.Entry{Write: w})
}

func (s *story) deletesTop(edits ...func(*timeline.Write)) *story {
	return s.asks("delete", "pods", "web-2", edits...).remove("web-2")
}

// The last change to a pod has been sent too late for this write, or not at all.
func undigested(w *timeline.Write) { w.Digested -= 10 }
func unsent(w *timeline.Write)     { w.Digested -= 10; w.Delivered["pods"] -= 10 }
func unwatched(w *timeline.Write)  { w.Digested, w.Delivered = 0, nil }

func (s *story) spins(writes int, every float64) *story {
	return s.times(writes, func(s *story, _ int) { s.asks("create", "pods", "web-3").wait(every) })
}

func TestADeletionIsChargedToWhoeverMadeIt(t *testing.T) {
	churn := unsafe("no-churn/updated/creation", "")
	verdicts{
		{"the controller", parallel(tapped).deletesTop(), churn},
		{"by eviction, whatever its target says", parallel(tapped, evicts(false)).asks("create", "pods/eviction", "web-2").change("web-2", evicted), churn},
		{"with all its pods", parallel(tapped).asks("deletecollection", "pods", "").remove("web-2"), churn},
		{"someone else", parallel(tapped).remove("web-2"), pass},
		{"by eviction, though the target does not say", parallel(tapped).change("web-2", evicted), pass},
		{"after the controller has deleted its predecessor", parallel(tapped).to("v2").deletesTop().asks("create", "pods", "web-2").start(2, "v2").remove("web-2"), pass},
		{"whose request spared this pod", parallel(tapped).asks("delete", "pods", "web-2", func(w *timeline.Write) { w.IfUID = "other" }).remove("web-2"), pass},
		{"who does the controller's work", parallel(tapped).to("v2").deletesTop().start(2, "v2", crashing).remove("web-2"), invalid("Someone else deleted web-2")},
		{"with no tap, the controller", parallel().remove("web-2"), churn},
	}.check(t)
}

func TestWhatTheControllerHasSeenGoesByWhatItWasSent(t *testing.T) {
	failed := func() *story { return parallel(tapped).to("v2").change("web-0", unready) }
	rose := func() *story {
		return parallel(tapped).change("web-2", unready).change("web-0", unready).seen().to("v2").wait(1).ready("web-2")
	}
	roseBefore := func(seconds float64) *story {
		return parallel(tapped).change("web-2", unready).change("web-0", unready).seen().ready("web-2").wait(seconds).to("v2")
	}
	budget := unsafe("budget/outdated/update", "")
	verdicts{
		{"a failure that it has taken in, however recent", failed().wait(0.6).deletesTop(), budget},
		{"one that has only just reached it", failed().deletesTop(undigested), pass},
		{"one that has not reached it, however old", failed().wait(20).deletesTop(unsent), pass},
		{"one that reached it on a stalled machine", failed().stall(false).wait(1).stall(true).deletesTop(), pass},
		{"with no watch it has 2 seconds", failed().wait(2).deletesTop(unwatched), pass},
		{"and no more", failed().wait(2.1).deletesTop(unwatched), budget},
		{"an outdated pod that it knows to be up", rose().wait(0.6).deletesTop(), budget},
		{"or does not", rose().deletesTop(undigested), pass},
		{"a pod that came up before the update, unknown to it", roseBefore(1).deletesTop(unsent), pass},
		{"or sent to it at once", roseBefore(1).deletesTop(undigested), budget},
		{"or as late as a busy watch may be", roseBefore(4).deletesTop(undigested), budget},
		{"or long before, and only now let through", roseBefore(4.1).deletesTop(undigested), pass},
		{"or let through in time", roseBefore(10).deletesTop(), budget},
	}.check(t)
}

func TestASetHasASpecOnlyOnceItsOperatorHasPassedItOn(t *testing.T) {
	indirect := func(p *timeline.Pod) { p.Indirect = true }
	acknowledged := func() *story { return parallel(tapped, reporting).change("web-2", indirect).to("v2").to("v1").ack() }
	silent := func(options ...option) *story {
		return parallel(options...).change("web-2", indirect).to("v2").to("v1")
	}
	verdicts{
		{"it has not", acknowledged().wait(20).deletesTop(), pass},
		{"it has just done so", acknowledged().wait(20).asks("update", "statefulsets", "web").deletesTop(), pass},
		{"it did long ago", acknowledged().asks("update", "statefulsets", "web").wait(20).deletesTop(), unsafe("no-churn/updated/rollback", "")},
		{"nor has one that reports no generation", silent(tapped).wait(20).deletesTop(), pass},
		{"which did long ago", silent(tapped).asks("update", "statefulsets", "web").wait(10.1).deletesTop(), unsafe("no-churn/updated/rollback", "")},
		{"or whose set has acted on it", parallel(tapped).change("web-2", indirect).to("v2").lose("web-0").start(0, "v2", indirect).to("v1").seen().
			asks("delete", "pods", "web-0").replace(0, "v1").seen().deletesTop(), unsafe("no-churn/updated/rollback", "")},
		{"without the tap it has 10 seconds", silent().wait(10).remove("web-2"), pass},
		{"and no more", silent().wait(10.1).remove("web-2"), unsafe("no-churn/updated/rollback", "")},
	}.check(t)
}

func TestAPodWithNoNodeGetsNoGracePeriod(t *testing.T) {
	pending := func(options ...option) *story {
		return parallel(options...).set(replicas(4)).start(3, "v1", unscheduled)
	}
	noGrace := func(w *timeline.Write) { w.Grace = new(int64(0)) }
	verdicts{
		{"if it starts while the scenario's request is handled", pending().doom("web-3").ready("web-3").change("web-3", vanished), pass},
		{"or the controller's", pending(tapped).set(replicas(3)).asks("delete", "pods", "web-3").ready("web-3").change("web-3", vanished), pass},
		{"which is no excuse for asking for none", pending(tapped).set(replicas(3)).change("web-3", unready, func(p *timeline.Pod) { p.Running = true }).
			asks("delete", "pods", "web-3", noGrace).change("web-3", vanished), unsafe("no-force-delete/running/scaling", "")},
	}.check(t)
}

func TestAHotLoop(t *testing.T) {
	watched := func() *story { return parallel(tapped, only(scenario.NoHotLoop)) }
	streak := unsafe("no-hot-loop/no-pod/creation", "The controller asked to create pods web-3")
	slowlyAnswered := func(s *story, _ int) {
		s.asks("create", "pods", "web-3", func(w *timeline.Write) { w.Latency = timeline.Second }).wait(1.1)
	}
	flips := func(s *story, _ int) {
		s.spins(1, 0.1).change("web-0", finalized).spins(1, 0.1).change("web-0", func(p *timeline.Pod) { p.Finalizers = nil })
	}
	verdicts{
		{"ten writes a second for four seconds", watched().spins(40, 0.1), unsafe("no-hot-loop/no-pod/creation", "The controller made 10 or more writes a second")},
		{"one write fewer", watched().spins(39, 0.1), pass},
		{"fewer a second, with no pause", watched().spins(40, 0.499), streak},
		{"one write fewer of those", watched().spins(39, 0.499), pass},
		{"a controller that polls", watched().spins(200, 0.5), pass},
		{"one that only waits for a slow API server", watched().times(40, slowlyAnswered), streak},
		{"one write to each of many objects", watched().times(100, func(s *story, i int) { s.asks("create", "secrets", fmt.Sprint(i)).wait(0.2) }), pass},
		{"a burst", watched().spins(1000, 0.001), pass},
		{"bursts with a pause between", watched().times(8, func(s *story, _ int) { s.spins(20, 0.01).wait(2) }), pass},
		{"a second with no write starts the count again", watched().times(4, func(s *story, _ int) { s.spins(10, 0.01).wait(1.9) }), pass},
		{"a wait for something is no change", watched().spins(30, 0.1).expect(scenario.Converged).spins(30, 0.1), unsafe("no-hot-loop/no-pod/creation", "")},
		{"while pods change", watched().times(8, func(s *story, _ int) { s.spins(30, 0.1).ready("web-0") }), pass},
		{"while a pod is flipped back and forth", watched().times(40, flips), unsafe("no-hot-loop/no-pod/creation", "")},
		{"during a stall", watched().stall(false).spins(100, 0.1).stall(true), streak},
		{"polls during a stall", watched().stall(false).spins(100, 1).stall(true), pass},
	}.check(t)
}

func TestAHotLoopShowsInUpdatesWithoutTheTap(t *testing.T) {
	updated := func(times int, every float64) *story {
		return parallel(only(scenario.NoHotLoop)).times(times, func(s *story, _ int) {
			s.add(timeline.Entry{Update: &timeline.Update{Object: "StatefulSet/web"}}).wait(every)
		})
	}
	verdicts{
		{"with no pause", updated(40, 0.2), unsafe("no-hot-loop/no-pod/creation", "StatefulSet/web was updated 40 times with no pause")},
		{"a heartbeat", updated(100, 1), pass},
		{"a watch that catches up", updated(100, 0.001), pass},
	}.check(t)
}

func TestAWorkloadWithNoPodsCanBeDeleted(t *testing.T) {
	empty := parallel(reporting).set(replicas(0)).ack().remove("web-0", "web-1", "web-2")
	verdicts{{"nothing is left to acknowledge that", empty.step(timeline.Step{Spec: &timeline.Spec{Revision: "v1"}, Expect: scenario.Converged, Last: true}), pass}}.check(t)
}

func TestAChangeOfAnyObjectEndsAHotLoop(t *testing.T) {
	for name, change := range map[string]timeline.Entry{
		"a claim": {Claim: &timeline.Claim{Name: "data"}},
		"a queue": {Queue: &timeline.Queue{Used: 1}},
		"a node":  {Node: &timeline.Node{Name: "n0"}},
		"a step":  {Step: &timeline.Step{Quota: new(1)}},
	} {
		verdicts{{name, parallel(tapped, only(scenario.NoHotLoop)).spins(30, 0.1).add(change).spins(30, 0.1), pass}}.check(t)
	}
}

func TestACreationIsMatchedToItsOwnRequest(t *testing.T) {
	stock := func(w *timeline.Write) { w.By = scenario.StockControllers }
	asked := func() *story { return unborn(tapped, inOrder).asks("create", "pods", "web-1", stock) }
	early := unsafe("ordered-ready/new/creation", "kube-controller-manager created web-1")
	verdicts{
		{"not to another pod's", asked().asks("create", "pods", "web-0").start(1, "v1"), early},
		{"nor to a namesake's", asked().asks("create", "services", "web-1").start(1, "v1"), early},
		{"nor to an edit", asked().asks("patch", "pods", "web-1").start(1, "v1"), early},
		{"a request from before the pod had a node is remembered", parallel(tapped).set(replicas(4)).start(3, "v1", unscheduled).set(replicas(3)).
			asks("delete", "pods", "web-3").ready("web-3").asks("patch", "pods", "web-0").change("web-3", vanished), pass},
	}.check(t)
}

func TestAStallExcusesOnlyARecentEventThatWasSent(t *testing.T) {
	stalled := func(s *story) *story { return s.stall(false).wait(1).stall(true) }
	failed := func() *story { return parallel(tapped).to("v2").change("web-0", unready) }
	budget := unsafe("budget/outdated/update", "")
	verdicts{
		{"a failure just before it", stalled(failed()).deletesTop(), pass},
		{"but not one that came long before", stalled(failed().wait(3)).deletesTop(), budget},
	}.check(t)
}
