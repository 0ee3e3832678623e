package scenario_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/model"
)

// withNodes reads a scenario that has these top-level keys, and that converges before its steps.
func withNodes(keys, steps string) (*scenario.Scenario, error) {
	text := "{apiVersion: rollcall/v1, kind: Scenario, name: s, suite: safety, rule: r, modes: [parallel], " + keys + ", steps: [{" +
		strings.ReplaceAll(threeUp+steps, "; ", "}, {") + "}]}"
	return scenario.Read("s.yaml", strings.NewReader(text))
}

const (
	threeNodes = "nodes: {count: 3}"
	apart      = threeNodes + ", workload: {placement: one-per-node, evictAfterSeconds: 0}"
)

func TestAFaultAboutNodesIsRefused(t *testing.T) {
	for _, test := range []struct{ keys, steps, fault string }{
		{"basis: stricter", "drainNode: 0; " + settles, "this needs nodes of the case's own"},
		{"workload: {placement: one-per-node}", settles, "need nodes of the case's own"},
		{"nodes: {count: 2, zones: 3}", settles, "zones must be between 1 and the count"},
		{"nodes: {count: 20}", "addNode: true; " + settles, "at most 20 nodes"},
		{threeNodes + ", workload: {placement: one-per-nod}", settles, `did you mean "one-per-node"`},
		{threeNodes + ", workload: {disruptionBudget: {}}", settles, "needs a minAvailable"},
		{threeNodes + ", workload: {disruptionBudget: {minAvailable: 2}}", "evictPod: 0; " + settles, "use drainNode"},
		{threeNodes, "apply: {placement: one-per-node}; " + settles, "cannot change once the workload exists"},
		{threeNodes, "restoreNode: 1; " + settles, "the node of pod 1 has not been lost"},
		{threeNodes, "drainNode: 1; drainNode: 1; " + settles, "is being drained already"},
		{threeNodes, "loseNode: 3; " + settles, "no pod has ordinal 3"},
		{threeNodes, "cordonNode: 0; expect: drained", "no node is being drained"},
	} {
		NewWithT(t).Expect(withNodes(test.keys, test.steps)).Error().To(MatchError(ContainSubstring(test.fault)), test.steps)
	}
}

func TestWhatAControllerOwesDependsOnItsPodsIdentity(t *testing.T) {
	const sure, maybe, never = "sure", "maybe", "never"
	const sharedClaim = "create: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: app-scratch}}; apply: {revision: v2, fault: missing-claim}; "
	spare := strings.Replace(apart, "workload: {", "workload: {replicas: 2, ", 1)
	for _, test := range []struct{ keys, steps, byOrdinal, byNode, without string }{
		{spare, "loseNode: 0; " + converges, never, never, sure},
		{spare, "loseNode: 0; deleteNode: 0; " + converges, sure, sure, sure},
		{apart, "loseNode: 0; restoreNode: 0; " + converges, sure, sure, sure},
		{apart, "deleteNode: 0; " + converges, never, sure, never},
		{apart, "deleteNode: 0; addNode: true; " + converges, sure, sure, sure},
		{apart, "drainNode: 0; " + converges, maybe, sure, maybe},
		{apart, "drainNode: 0; expect: drained", sure, sure, sure},
		{apart, "loseNode: 0; expectRollout: {ready: 3}", never, never, maybe},
		{"nodes: {count: 3, zones: 2}, workload: {replicas: 2, placement: one-per-node}", sharedClaim + converges, maybe, maybe, maybe},
		{spare, sharedClaim + converges, sure, sure, sure},
		{threeNodes + ", workload: {disruptionBudget: {minAvailable: 3}}", "drainNode: 0; expect: drained", maybe, sure, maybe},
	} {
		g := NewWithT(t)
		s, err := withNodes(test.keys, test.steps)
		g.Expect(err).NotTo(HaveOccurred(), test.steps)
		for identity, want := range map[model.Identity]string{model.ByOrdinal: test.byOrdinal, model.ByNode: test.byNode, model.NoIdentity: test.without} {
			got := sure
			if _, err := s.Impossible(scenario.Parallel, identity); err != nil {
				got = never
			} else if _, err := s.Uncertain(scenario.Parallel, identity); err != nil {
				got = maybe
			}
			g.Expect(got).To(Equal(want), "%s, with identity %d", test.steps, identity)
		}
	}
}

func TestALaterStepMeansTheSameNodeWhileItsTroubleLasts(t *testing.T) {
	g := NewWithT(t)
	s, err := withNodes(threeNodes, "drainNode: 1; uncordonNode: 1; cordonNode: 1; "+settles)
	g.Expect(err).NotTo(HaveOccurred())
	script := &fakeScript{}
	for index := 2; index <= 4; index++ {
		s.StepAt(index).Reproduce(script)
	}
	picks := []string{"node=node-1", "node1=$node", "node=$node1"}
	g.Expect(script.lines).To(HaveExactElements(picks[0], picks[1], picks[2], `drain "$node"`, picks[2], `open_node "$node"`, picks[0], picks[1], picks[2], `kubectl cordon "$node"`))
}
