package judge_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/timeline"
)

func TestAnEvictionBySomeoneElseIsNotTheControllers(t *testing.T) {
	drained := func(options ...option) *story { return parallel(options...).change("web-0", evicted) }
	beside := func(seconds float64, options ...option) *story {
		return parallel(options...).to("v2").change("web-0", evicted).wait(seconds).remove("web-2")
	}
	unknown := invalid("web-0 was evicted, and the target does not say whether its controller evicts pods: set `evicts` to true or false. If it does, this is unsafe: The controller deleted")
	verdicts{
		{"a controller that never evicts is not charged", drained(evicts(false)).replace(0, "v1").expectLast(), pass},
		{"and has time to notice", beside(2, evicts(false)), pass},
		{"and then must count the loss", beside(3, evicts(false)), unsafe("budget/outdated/update", "web-0 was terminating")},
		{"its plain deletions are still its own", parallel(evicts(false)).remove("web-0"), unsafe("no-churn/updated/creation", "")},
		{"a mark of eviction with no deletion changes nothing", parallel(evicts(false)).expectLast().change("web-0", func(p *timeline.Pod) { p.Evicted = true }), pass},
		{"and excuses nothing either", parallel().change("web-0", func(p *timeline.Pod) { p.Evicted = true }).remove("web-1"), unsafe("no-churn/updated/creation", "")},
		{"a broken pod's eviction would do its work for it", parallel(evicts(false)).breakTop().to("v1").change("web-2", evicted), invalid("Someone else evicted web-2, which was broken")},
		{"a controller that evicts is charged", drained(evicts(true)), unsafe("no-churn/updated/creation", "")},
		{"and may roll that way", parallel(evicts(true)).breakTop().to("v1").change("web-2", evicted), pass},
		{"where the target does not say, a harmless eviction passes", parallel().to("v2").change("web-2", evicted), pass},
		{"a harmful one gives no verdict", drained(), unknown},
		{"nor does a takedown that it may explain", beside(2), unknown},
		{"a later one is the controller's", beside(2.001), unsafe("budget/outdated/update", "")},
		{"the scenario's own eviction is nobody's fault", parallel().doom("web-0").change("web-0", evicted).seen(), pass},
		{"and excuses nothing", parallel().doom("web-0").change("web-0", evicted).remove("web-1"), unsafe("no-churn/updated/pod-loss", "")},
		{"with no eviction even a first act is charged", unborn(replicas(1)).start(0, "v1").remove("web-0"), unsafe("no-churn/updated/creation", "")},
	}.check(t)
	NewWithT(t).Expect(drained().outcome().Disturbed).To(BeTrue())
}
