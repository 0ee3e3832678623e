package lab

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
)

func TestAControllerThatTalksToItsPodsNeedsRealOnes(t *testing.T) {
	g := NewWithT(t)
	cases, err := plan.Selection{Targets: []string{"statefulset"}, Scenarios: []string{"rolling-update"}}.Cases()
	g.Expect(err).NotTo(HaveOccurred())
	cases[0].Target.TalksToPods = true
	simulated := &Lab{config: Config{Source: clusters.Source{Traits: clusters.TraitsOf(clusters.Local)}}}
	g.Expect(simulated.Run(t.Context(), cases[0], Terms{}).Outcome).To(Equal(judge.Outcome{
		Verdict: judge.Unsupported, Reason: "The controller talks to its pods, and nothing runs in them on this cluster. Use kind.",
	}))
}
