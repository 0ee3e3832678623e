package suites

import (
	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/rollout"
	"github.com/rollcall/rollcall/framework/scenario"
)

// describeSafety asks whether a controller keeps its promises on the way. The invariants
// are checked on every event of every case, and these scenarios tempt a controller to break one.
func describeSafety(specs *catalogue) {
	ginkgo.Describe("safety", func() {
		// Pod 0 is down and maxUnavailable is 1, so the budget is spent before the update begins.
		// Kruise once took a healthy pod down all the same. See https://github.com/openkruise/kruise/pull/1480.
		specs.It("crashloop-max-unavailable", func(web *rollout.Workload) {
			web.Break("v1", scenario.Crashloop, 0)
			Expect(web).To(rollout.ShowTheFault())
			Expect(web).To(rollout.Settle())

			web.Break("v2", scenario.Crashloop, 0)
			Expect(web).To(rollout.StaySafe())
		})

		specs.TheRestOf(scenario.Safety)
	})
}
