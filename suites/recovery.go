package suites

import (
	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/rollout"
	"github.com/rollcall/rollcall/framework/scenario"
)

// describeRecovery asks whether a rollout gets where it should, with no human to help it.
func describeRecovery(specs *catalogue) {
	ginkgo.Describe("recovery", func() {
		specs.It("rolling-update", func(web *rollout.Workload) {
			web.Apply("v1")
			Expect(web).To(rollout.Converge())

			web.Apply("v2")
			Expect(web).To(rollout.Recover())
		})

		// An OrderedReady StatefulSet waits for its broken pod to be Ready before it replaces any pod, that one included.
		// The next four break the pod at each stage of its life. See https://github.com/kubernetes/kubernetes/issues/67250.

		specs.It("unschedulable-resources", func(web *rollout.Workload) {
			web.Apply("v1")
			Expect(web).To(rollout.Converge())

			web.Break("v2", scenario.Unschedulable)
			Expect(web).To(rollout.ShowTheFault())

			web.RollBack()
			Expect(web).To(rollout.Recover())
		})

		specs.It("bad-image-rollback", func(web *rollout.Workload) {
			web.Apply("v1")
			Expect(web).To(rollout.Converge())

			web.Break("v2", scenario.BadImage)
			Expect(web).To(rollout.ShowTheFault())

			web.RollBack()
			Expect(web).To(rollout.Recover())
		})

		specs.It("missing-secret", func(web *rollout.Workload) {
			web.Apply("v1")
			Expect(web).To(rollout.Converge())

			web.Break("v2", scenario.MissingSecret)
			Expect(web).To(rollout.ShowTheFault())

			web.RollBack()
			Expect(web).To(rollout.Recover())
		})

		specs.It("crashloop-rollback", func(web *rollout.Workload) {
			web.Apply("v1")
			Expect(web).To(rollout.Converge())

			web.Break("v2", scenario.Crashloop)
			Expect(web).To(rollout.ShowTheFault())

			web.RollBack()
			Expect(web).To(rollout.Recover())
		})

		specs.TheRestOf(scenario.Recovery)
	})
}
