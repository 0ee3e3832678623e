package target_test

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAStatusOrPodsThatCouldNeverMatchAreRefused(t *testing.T) {
	for workload, fault := range map[string]string{
		"status: {observedGeneration: status.conditions.0.observedGeneration}":    "write an item of a list as status.conditions[0]",
		"status: {readyReplicas: readyReplicas}":                                  "a path starts at the top of the object",
		"status: {readyReplicas: 'status.shards[*].ready'}":                       "must name one field",
		"status: {done: {status.ready: spek.replicas}}":                           "spek.replicas would never match",
		"status: {done: {status.phase: ''}}":                                      "needs a field or a value",
		"status: {conditions: {Ready: 'true'}}":                                   `did you mean "True"`,
		"status: {expression: status.ready}":                                      "in which the object is `self`",
		"status: {expression: size(self.status.shards)}":                          "must be true or false",
		"promote: {patch: '{\"spec\": {}}'}":                                      "promote needs `when`",
		"promote: {when: self.spec.paused, patch: paused}":                        "patch must be a JSON object",
		"pods: {serial: true, unnumbered: true}":                                  "either serial or unnumbered",
		"pods: {firstOrdinal: 1, serial: true}":                                   "is for pods that have ordinals",
		"pods: {sharedBudget: true}":                                              "sharedBudget needs sets",
		"pods: {sets: 2, unnumbered: true}":                                       "nothing tells the sets apart",
		"pods: {countedPartition: true}":                                          "is for one set of unnumbered or serial pods",
		"pods: {sets: 2, unnumbered: true, sharedBudget: true, revisionLabel: h}": "each set has a hash of its own",
		"pods: {keepsSurge: true}":                                                "needs paths.maxSurge",
		"pods: {revisionLabel: a b}":                                              "is not the name of a label",
	} {
		NewWithT(t).Expect(load(t, "t.yaml", "extends: statefulset\nworkload:\n  "+workload)).Error().
			To(MatchError(And(ContainSubstring("t.yaml:6: "), ContainSubstring(fault))), workload)
	}
}

func TestAStatusNeedsNoPlaceInTheSample(t *testing.T) {
	for _, status := range []string{
		"{observedGeneration: 'status.conditions[0].observedGeneration'}",
		"{done: {'status.conditions[type=Ready].status': 'True', status.phase: Cluster in healthy state}}",
		"{done: {status.unavailable: 0, status.ready: true}}",
	} {
		NewWithT(t).Expect(load(t, "t.yaml", "extends: statefulset\nworkload: {status: "+status+"}")).Error().NotTo(HaveOccurred(), status)
	}
}

func TestAWayToSayCompleteReplacesTheParents(t *testing.T) {
	NewWithT(t).Expect(load(t, "t.yaml", "extends: statefulset\nworkload: {status: {conditions: {Ready: 'True'}}}")).To(HaveField("Workload.Status",
		And(HaveField("Done", BeEmpty()), HaveField("ObservedGeneration", BeEquivalentTo("status.observedGeneration")))))
}
