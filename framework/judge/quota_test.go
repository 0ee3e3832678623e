package judge_test

import (
	"testing"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

func queued() *story { return parallel(also(scenario.Quota, scenario.QuotaHeld)).quota(3).used(3) }

func TestQuota(t *testing.T) {
	over := unsafe("quota/new/scaling", "quota: web-3 was let through as pod number 4, with a quota of 3.")
	verdicts{
		{"a pod past the quota waits at the gate", queued().set(replicas(4)).start(3, "v1", gated), pass},
		{"is let through", queued().set(replicas(4)).start(3, "v1", gated).change("web-3", ungated), over},
		{"or has no gate", queued().set(replicas(4)).start(3, "v1"), over},
		{"the quota has grown", queued().set(replicas(4)).start(3, "v1", gated).quota(4).change("web-3", ungated), pass},
		{"a gated pod uses none", queued().set(replicas(5)).start(4, "v1", gated).quota(4).start(3, "v1"), pass},
		{"nor does a terminating one", queued().set(replicas(4)).doom("web-0").change("web-0", stopping).start(3, "v1"), pass},
		{"pods that were let through before it shrank may stay", queued().set(replicas(4)).quota(4).start(3, "v1").quota(1).change("web-3", unready), pass},
	}.check(t)
}

func TestQuotaIsHeldUntilThePodsHaveStopped(t *testing.T) {
	shrinking := func() *story { return queued().set(replicas(2)).change("web-2", stopping) }
	early := func(change string) want { return unsafe("quota-held/running/"+change, "") }
	verdicts{
		{"it is freed after", shrinking().change("web-2", ended).used(2), pass},
		{"it is freed before", shrinking().used(2).wait(1.5).change("web-2", ended),
			unsafe("quota-held/running/scaling", "The used quota fell to 2 with 3 pods still running. web-2 stopped 1.5s later.")},
		{"before the pod is even deleted", queued().set(replicas(2)).used(2).remove("web-2"), early("scaling")},
		{"and the pod is then removed by force", parallel(only(scenario.QuotaHeld)).used(3).set(replicas(2)).used(2).change("web-2", vanished), early("scaling")},
		{"while a replaced pod stops", queued().to("v2").change("web-2", stopping).used(2).change("web-2", starting), early("update")},
		{"while a lost pod's phase ends", queued().doom("web-2").used(2).change("web-2", func(p *timeline.Pod) { p.Terminal = true }), early("pod-loss")},
		{"the pod's stop only arrived later", shrinking().used(2).change("web-2", ended).deliveredLate().change("web-0", starting), pass},
		{"a pod that still runs has shown nothing yet", shrinking().used(2).change("web-2", unready), pass},
		{"nor has one that never ran", shrinking().used(2).start(3, "v1", gated).change("web-3", finalized), pass},
		{"what is freed was not in use", queued().used(4).set(replicas(2)).used(3).remove("web-2"), pass},
		{"or belongs to a pod that is not running", queued().change("web-1", starting).set(replicas(1)).used(2).remove("web-1", "web-2"), pass},
		{"a rise frees nothing", queued().used(0).set(replicas(2)).used(1).remove("web-2"), pass},
		{"or whose phase has ended", queued().change("web-1", func(p *timeline.Pod) { p.Terminal = true }).set(replicas(1)).used(2).remove("web-2"), pass},
		{"a fall with no pod on its way out is a preemption", queued().used(0).change("web-2", starting), pass},
		{"or with none that is running", queued().change("web-2", starting).set(replicas(2)).used(0).change("web-0", starting), pass},
	}.check(t)
	if findings := queued().set(replicas(0)).used(0).remove("web-2", "web-1", "web-0").outcome().Findings; len(findings) != 1 {
		t.Errorf("one release gave these findings: %v", findings)
	}
}
