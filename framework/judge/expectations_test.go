package judge_test

import (
	"testing"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

func TestConverged(t *testing.T) {
	rolled := func(options ...option) *story {
		return parallel(append(options, only())...).to("v2").expectLast().roll(2, 1, 0)
	}
	verdicts{
		{"every pod is on the revision", rolled(), pass},
		{"one is missing", rolled().remove("web-0").timeOut(), stuck("converged/no-pod/update", "The workload has 2 pods, not 3, 30s after the update.")},
		{"one of a group is", rolled(inPairs).remove("web-0-worker").timeOut(), stuck("converged/no-pod/update", "has 5 pods, not 6,")},
		{"the pods are enough, and a group is not whole", rolled(inPairs).remove("web-0-worker").startMember("extra", 1, "v2").timeOut(), stuck("converged/no-pod/update", "")},
		{"the groups are whole, and one has a pod too many", rolled(inPairs).startMember("extra", 1, "v2").timeOut(), stuck("converged/no-pod/update", "has 7 pods, not 6,")},
		{"a surge pod has another's place", rolled().start(3, "v2").remove("web-0").timeOut(), stuck("converged/surplus/update", "")},
		{"an unnumbered one is too many", rolled(unnumbered).start(3, "v2").timeOut(), stuck("converged/no-pod/update", "has 4 pods, not 3,")},
		{"one that has ended may stay", rolled(unnumbered).start(3, "v1", ended), pass},
		{"unless it has a finalizer", rolled(unnumbered).start(3, "v1", ended, finalized).timeOut(), stuck("converged/finalizer/update", "")},
		{"or is on its way out", rolled(unnumbered).start(3, "v1", ended, stopping).wait(130), invalid("to remove it")},
		{"or is numbered", rolled().start(3, "v1", ended).timeOut(), stuck("converged/ended/update", "web-3 has ended (Completed) and is not replaced")},
		{"one container is left on the old revision", rolled().replace(0, "v2 with sidecar on v1").timeOut(), stuck("converged/outdated/update", "with sidecar on v1, not v2,")},
		{"at the end a move shows that the controller has the spec", rolled(reporting), pass},
		{"and so does its status", parallel(reporting).set().expectLast().ack(), pass},
		{"before the end neither is needed", parallel(reporting).set().expect(scenario.Converged), pass},
	}.check(t)
}

func TestFaultVisible(t *testing.T) {
	unmet := invalid("The timeline ends before the scenario does.")
	failedMount := timeline.Event{UID: "unmounted", Reason: "FailedMount"}
	unmounted := func(p *timeline.Pod) {
		starting(p)
		p.UID, p.Fault, p.SymptomEvent = failedMount.UID, scenario.MissingSecretVolume, failedMount.Reason
	}
	again := func() *story { return parallel().breakTop().doom("web-2").expect(scenario.FaultVisible) }
	verdicts{
		{"a pod shows it", parallel().breakTop(), pass},
		{"or showed it before it was restarted", parallel().breakTop().remove("web-2").expect(scenario.FaultVisible), pass},
		{"or before a change that keeps the revision", parallel().breakTop().set(replicas(4)).expect(scenario.FaultVisible), pass},
		{"an event about it shows it", parallel().to("v2").expect(scenario.FaultVisible).replace(2, "v2", unmounted).event(failedMount), pass},
		{"though the event arrives first", parallel().to("v2").expect(scenario.FaultVisible).event(failedMount).replace(2, "v2", unmounted), pass},
		{"a pod only carries it", parallel().to("v2").expect(scenario.FaultVisible).replace(2, "v2", willCrash), unmet},
		{"or shows it on its way out", parallel().to("v2").expect(scenario.FaultVisible).replace(2, "v2", crashing, stopping), unmet},
		{"or shows that of another revision", parallel().breakTop().to("v3").expect(scenario.FaultVisible), unmet},
		{"the scenario has taken away the pod that showed it", again().remove("web-2"), unmet},
		{"and its successor shows it", again().replace(2, "v2", crashing), pass},
		{"every pod has the revision, and none its fault", parallel().to("v2").expect(scenario.FaultVisible).roll(2, 1, 0).timeOut(),
			stuck("fault-visible/no-pod/update", "No pod has been given the faulty revision 30s after the update.")},
	}.check(t)
}

func TestAControllerThatUsesLessThanItsBudgetIsStuck(t *testing.T) {
	allowed := func(changes ...option) *story { return parallel().to("v2", changes...).expect(scenario.BudgetUsed) }
	verdicts{
		{"two at once", allowed(maxUnavailable(2)).remove("web-2", "web-1"), pass},
		{"before the step began", parallel().to("v2", maxUnavailable(2)).remove("web-2", "web-1").start(2, "v2").expect(scenario.BudgetUsed), pass},
		{"one at a time", allowed(maxUnavailable(2)).roll(2, 1, 0).timeOut(),
			stuck("budget-used/no-pod/update", "The most replicas out of service at once is 1, where maxUnavailable allows 2, 30s after the update.")},
		{"a pod that a scale-down will remove is no cover", allowed(maxUnavailable(2), replicas(2)).remove("web-1", "web-0"), pass},
		{"all that the partition leaves", allowed(maxUnavailable(2), partition(2)).roll(2), pass},
	}.check(t)
}

func TestStatusExpectations(t *testing.T) {
	updated := func() *story { return parallel(reporting).to("v2").ack().roll(2, 1, 0) }
	counting := func(ready int, options ...option) *story {
		return parallel(append(options, reporting)...).change("web-0", crashing).expect(scenario.StatusReady).status(timeline.Workload{Ready: ready})
	}
	verdicts{
		{"done", updated().expect(scenario.StatusDone).done(), pass},
		{"never done", updated().expect(scenario.StatusDone).timeOut(),
			stuck("status-done/no-pod/update", "The status does not call the rollout complete 30s after the update, and the controller has seen the update.")},
		{"done with the spec before", updated().done().set().expect(scenario.StatusDone).timeOut(), stuck("status-done/no-pod/settings", "has not acknowledged.")},
		{"Ready replicas are counted", counting(2), pass},
		{"by group", counting(2, inPairs), pass},
		{"or miscounted", counting(3).timeOut(), stuck("status-ready/no-pod/creation", "The status has 3 as the number of Ready replicas, not 2, 30s")},
	}.check(t)
}

func TestQueueExpectations(t *testing.T) {
	grown := func() *story { return parallel(reporting).set(replicas(4)).expect(scenario.Gated) }
	ungatedPods := stuck("gated/no-pod/scaling", "No pod waits behind a scheduling gate 30s after the change of replicas")
	verdicts{
		{"a pod is gated", grown().ack().start(3, "v1", gated), pass},
		{"none is", grown().ack().start(3, "v1").timeOut(), ungatedPods},
		{"only one that is on its way out", grown().ack().start(3, "v1", gated, stopping, finalized).timeOut(), ungatedPods},
		{"or before the controller has the spec", grown().start(3, "v1", gated).timeOut(), stuck("gated/no-pod/scaling", "has not acknowledged")},
		{"the quota balances", parallel(inPairs).expect(scenario.QuotaBalanced).used(6), pass},
		{"or does not", parallel(inPairs).expect(scenario.QuotaBalanced).used(7).timeOut(),
			stuck("quota-balanced/no-pod/creation", "The queue counts 7 pods against the quota, not 6, 30s")},
	}.check(t)
}

func TestGone(t *testing.T) {
	verdicts{
		{"the pod goes, whatever follows it", parallel().expectGone().replace(0, "v1"), pass},
		{"a finalizer holds it", parallel(reporting).expectGone().change("web-0", stopping, ended, finalized).timeOut(),
			stuck("gone/finalizer/pod-loss", "web-0 is Completed and held by the finalizer example.com/hold 30s after its deletion.")},
	}.check(t)
}

func TestOnePod(t *testing.T) {
	expecting := func(state scenario.PodState, revision string, options ...option) *story {
		return parallel(options...).to("v2").expectPod(1, state, revision)
	}
	unmet := func(words string) want { return stuck("pod/no-pod/update", words) }
	verdicts{
		{"ready on any revision", expecting(scenario.PodReady, ""), pass},
		{"on the one named", expecting(scenario.PodReady, "v2").roll(1), pass},
		{"on another", expecting(scenario.PodReady, "v2").roll(2).timeOut(), unmet("The scenario expects pod 1 ready on v2, and it is Running on v1 30s after")},
		{"not ready", expecting(scenario.PodReady, "v2").replace(1, "v2", gated).timeOut(), unmet("and it is Pending on v2")},
		{"half a group", expecting(scenario.PodReady, "v2", inPairs).remove("web-1").startMember("web-1", 1, "v2").timeOut(), unmet("")},
		{"unready", expecting(scenario.PodUnready, "v2").replace(1, "v2", crashing), pass},
		{"ready instead", expecting(scenario.PodUnready, "").timeOut(), unmet("")},
		{"ended instead", expecting(scenario.PodUnready, "").change("web-1", ended).timeOut(), unmet("")},
		{"missing instead", expecting(scenario.PodUnready, "").remove("web-1").timeOut(), unmet("expects pod 1 unready, and it does not exist")},
		{"absent", expecting(scenario.PodAbsent, "").remove("web-1"), pass},
		{"present instead", expecting(scenario.PodAbsent, "").remove("web-2").timeOut(), unmet("")},
		{"taken down, if only for a moment", expecting(scenario.PodTakenDown, "").roll(1), pass},
		{"another pod instead", expecting(scenario.PodTakenDown, "").roll(2).timeOut(), unmet("")},
		{"before the last change", parallel().to("v2").roll(1).to("v3").expectPod(1, scenario.PodTakenDown, "").timeOut(), unmet("")},
		{"a step that names no pod", parallel().to("v2").expect(scenario.OnePod).timeOut(), unmet("The step names no pod")},
	}.check(t)
}
