package suites

import (
	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/rollout"
	"github.com/rollcall/rollcall/framework/scenario"
)

// describeQueueing asks whether a workload still rolls out when a queue admits its pods.
func describeQueueing(specs *catalogue) {
	ginkgo.Describe("queueing", func() {
		// Kueue once kept its finalizer on the old pod, and then its scheduling gate on the new one.
		// See https://github.com/kubernetes-sigs/kueue/issues/3690.
		specs.It("queued-rolling-update", func(web *rollout.Workload) {
			web.Apply("v1")
			Expect(web).To(rollout.Converge())
			Expect(web).To(rollout.Reach(scenario.QuotaBalanced))

			web.Apply("v2")
			Expect(web).To(rollout.Converge())
			Expect(web).To(rollout.Finally(scenario.QuotaBalanced))
		})

		specs.TheRestOf(scenario.Queueing)
	})
}
