package scenario_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/scenario"
)

// read takes steps that are separated by semicolons. The first is on line 8.
func read(modes, steps string) (*scenario.Scenario, error) {
	file := strings.Replace(head, "[ordered]", "["+modes+"]", 1) + "- " + strings.ReplaceAll(steps, "; ", "\n- ")
	return scenario.Read("s.yaml", strings.NewReader(file))
}

const (
	up        = "apply: {revision: v1, replicas: 1}; expect: converged; "
	breaks    = "apply: {revision: v2, fault: missing-secret}; expect: fault-visible; "
	converges = "expect: converged"
)

func TestStepsThatNoControllerCouldPassAreRefused(t *testing.T) {
	for _, test := range []struct{ modes, steps, fault string }{
		{"parallel", up + breaks + "apply: {revision: v3, partition: 1}; " + converges, "s.yaml:13: no controller can converge: pod 0 has the fault missing-secret"},
		{"parallel", up + breaks + "apply: {revision: v3, partition: 1}; deletePod: 0; " + converges, ""},
		{"parallel", up + breaks + "apply: {revision: v3, partition: 1}; create: {apiVersion: v1, kind: Secret, metadata: {name: app-secret}}; " + converges, ""},
		{"parallel", up + breaks + "apply: {revision: v3}; " + converges + "; apply: {partition: 1}; " + converges, ""},
		{"on-delete", up + "apply: {revision: v2}; " + converges, "s.yaml:11: no controller can converge: under on-delete, pod 0 stays on v1"},
		{"on-delete", up + breaks + "expect: settled", "s.yaml:11: no pod can show the fault"},
		{"on-delete", up + "apply: {revision: v2}; evictPod: 0; " + converges, ""},
		{"on-delete", up + "apply: {revision: v2}; apply: {revision: v1}; " + converges, ""},
		{"on-delete, parallel", up + "apply: {revision: v2}; " + converges, ""},

		{"parallel", up + "upgradeController: true; downgradeController: true; " + converges, ""},
		{"parallel", up + "downgradeController: true; " + converges, "s.yaml:10: downgradeController needs an upgradeController before it"},
		{"parallel", up + "upgradeController: true; upgradeController: true; " + converges, "s.yaml:11: a scenario can upgrade the controller once"},
		{"parallel", up + "restartController: true; upgradeController: true; " + converges, "s.yaml:10: a scenario that upgrades the controller cannot also restart"},

		{"parallel", up + "autoscale: 1; " + converges, "s.yaml:10: the workload has that many replicas already"},
		{"parallel", up + "autoscale: 0; " + converges, "s.yaml:10: an autoscaler can ask for between 1 and 500"},
		{"parallel", up + "autoscale: 2; apply: {replicas: 1}; " + converges, "s.yaml:11: the autoscaler of an earlier step would undo this"},
		{"parallel", up + "admitPods: true; " + converges, "s.yaml:10: no earlier step has pods refused"},
		{"parallel", "refusePods: true; apply: {revision: v1}; " + converges, "s.yaml:10: no controller can converge"},
		{"parallel", up + "unreadyPod: 0; expect: settled", "s.yaml:10: this needs `readinessProbe: true`"},
		{"parallel", up + "expectAlways: {}", "s.yaml:10: expectAlways needs available, condition or revisions"},
		{"parallel", up + "expectAlways: {available: 2}", "s.yaml:10: available must be between 0 and the replicas"},
		{"parallel", up + "expectAlways: {condition: Available}", "s.yaml:10: condition is a type, then = or !="},
		{"parallel", up + "taintNode: 0; " + converges, "s.yaml:10: this needs nodes of the case's own"},

		{"parallel", "apply: {revision: v1, maxUnavailable: 0}; " + converges, ""},
		{"parallel", "apply: {revision: v1, maxUnavailable: 0%, maxSurge: 0}; " + converges, "s.yaml:8: with both maxUnavailable and maxSurge at 0"},
		{"parallel", "apply: {revision: v1, bareStrategy: true, partition: 1}; " + converges, "s.yaml:8: bareStrategy leaves out"},
		{"parallel", "apply: {revision: v1, whenScaled: Delete}; " + converges, "s.yaml:8: whenScaled needs"},
		{"parallel", up + "apply: {stopSeconds: 3}; " + converges, "s.yaml:10: sidecar, stopSeconds and bareStrategy cannot change"},
		{"parallel", up + "create: {apiVersion: v1, kind: Node, metadata: {name: a}}; " + converges, "s.yaml:10: a Node is cluster-scoped"},
		{"parallel", up + "create: {apiVersion: example.com/v1, kind: Node, metadata: {name: a}}; " + converges, ""},
		{"parallel", up + "expect: claims-removed", "s.yaml:10: claims are kept"},
		{"parallel", up + "wait: soon; " + converges, "s.yaml:10: wait is a time"},
		{"parallel", up + "wait: -1s; " + converges, "s.yaml:10: wait is a time"},
		{"parallel", up + "holdPod: 0; " + converges, "s.yaml:11: no controller can converge while a pod is held"},
		{"parallel", up + "releasePod: 0; " + converges, "s.yaml:10: no earlier holdPod"},
		{"parallel", up + "expectPod: {ordinal: 1, state: ready}", "s.yaml:10: no pod has ordinal 1"},
		{"parallel", up + "expectPod: {ordinal: 1, state: absent}", ""},
		{"parallel", up + "expectPod: {ordinal: 0, state: redy}", `s.yaml:10: unknown state "redy"`},
		{"parallel", up + "expectPod: {ordinal: 0, state: ready, revision: v2}", "s.yaml:10: no earlier step has applied v2"},
		{"parallel", up + "apply: {revision: v2, only: {spec: {hostnam: a}}}; " + converges, "s.yaml:10: only must be part of a pod template"},
		{"parallel", up + "apply: {revision: v1, sameImage: true}; " + converges, "s.yaml:10: an earlier step has defined v1"},
		{"parallel", "apply: {revision: v1, sameImage: true}; " + converges, "s.yaml:8: sameImage needs a sound revision before it"},
	} {
		wanted := Succeed()
		if test.fault != "" {
			wanted = MatchError(HavePrefix(test.fault))
		}
		_, err := read(test.modes, test.steps)
		NewWithT(t).Expect(err).To(wanted, test.steps)
	}
}

func TestAnEarlierNameIsARollbackEvenToAFault(t *testing.T) {
	const broken = "apply: {revision: v1, fault: bad-image}; "
	for steps, id := range map[string]string{
		broken + "apply: {revision: v2}; apply: {revision: v1}":                   "v1+bad-image",
		broken + "apply: {revision: v2}; apply: {revision: v1, fault: crashloop}": "v1+crashloop",
		broken + "apply: {revision: v1}":                                          "v1",
		up + broken + "apply: {revision: v2}; apply: {revision: v1}":              "v1",
	} {
		g := NewWithT(t)
		s, err := read("parallel", steps+"; expect: settled")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(s.States()[len(s.Steps)-1].Revision.ID()).To(Equal(id), steps)
	}
}

func TestStepsImplyFeatures(t *testing.T) {
	for steps, features := range map[string][]scenario.Feature{
		"apply: {revision: v2}":                      nil,
		"apply: {replicas: 2}":                       {scenario.FeatureScaleUp},
		"apply: {replicas: 3}; apply: {replicas: 2}": {scenario.FeatureScaleUp, scenario.FeatureScaleDown},
		"apply: {replicas: 0}":                       {scenario.FeatureScaleToZero},
		"apply: {maxUnavailable: 0}":                 {scenario.FeatureMaxUnavailable, scenario.FeatureMaxSurge},
		"apply: {revision: v2, fault: unschedulable}; apply: {revision: v1}": {scenario.FeatureResourceChanges},
	} {
		s, err := read("parallel", up+steps+"; "+converges)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(s.Needs()).To(ConsistOf(features), steps)
	}
}
