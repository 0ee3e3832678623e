package scenario_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/model"
)

const (
	threeUp    = "apply: {revision: v1}; expect: converged; "
	stalled    = threeUp + "apply: {revision: v2, fault: bad-image}; expect: fault-visible; "
	oneUnready = "apply: {revision: v1, readinessProbe: true}; expect: converged; unreadyPod: 0; "
	settles    = "expect: settled"
	secret     = "{apiVersion: v1, kind: Secret, metadata: {name: app-secret}}"
)

func podQuota(verb string, pods int) string {
	return fmt.Sprintf("%s: {apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: %d}}}; ", verb, pods)
}

func TestWhatNoCorrectControllerCanReachIsRefused(t *testing.T) {
	for _, test := range []struct{ mode, steps, fault string }{
		{"parallel", stalled + "apply: {revision: v1, partition: 3}; " + converges, "13: no controller can converge: one of the pods has the fault bad-image"},
		{"ordered", "apply: {revision: v1, fault: crashloop}; expect: settled; apply: {revision: v2, partition: 1}; " + converges, "11: no controller can converge: pod 0 has the fault crashloop"},
		{"parallel", "apply: {revision: v1, fault: crashloop, ordinals: [0]}; expect: settled; apply: {revision: v2, partition: 1}; deletePod: 0; " + converges, "12: no controller can converge: pod 0"},
		{"parallel", threeUp + "apply: {revision: v2, fault: crashloop, ordinals: [0], partition: 3}; expect: settled; apply: {partition: 1}; expectPod: {ordinal: 0, state: unready, revision: v2}", "13: pod 0 cannot be on v2: the partition protects it"},
		{"on-delete", threeUp + "apply: {revision: v2, fault: crashloop, ordinals: [0]}; expect: settled; deletePod: 1; expect: fault-visible", "13: no pod can show the fault"},
		{"on-delete", threeUp + "apply: {revision: v2}; deletePod: 0; deletePod: 2; " + converges, "13: no controller can converge: under on-delete, pod 1 stays on v1"},
		{"on-delete", threeUp + "apply: {revision: v2, replicas: 5}; " + converges, "11: no controller can converge: under on-delete, pod 0 stays on v1"},
		{"on-delete", threeUp + "apply: {revision: v2}; expectPod: {ordinal: 2, state: taken-down}", "11: no controller may take pod 2 down: under on-delete"},
		{"ordered", threeUp + "apply: {revision: v2, partition: 2}; expectPod: {ordinal: 1, state: taken-down}", "11: no controller may take pod 1 down: the partition"},
		{"ordered", threeUp + "apply: {minReadySeconds: 1}; expectPod: {ordinal: 1, state: taken-down}", "11: no controller may take pod 1 down: it is on v1"},
		{"recreate", stalled + "expectPod: {ordinal: 2, state: ready, revision: v2}", "12: pod 2 cannot be Ready"},
		{"parallel", "setQuota: 2; apply: {revision: v1}; " + converges, "10: no controller can converge: the quota lets in 2 of the 3 replicas"},
		{"parallel", "setQuota: 3; " + threeUp + "apply: {replicas: 4}; expect: quota-balanced", "12: no queue can count 4 replicas against a quota of 3"},
		{"ordered", podQuota("create", 0) + "apply: {revision: v1, fault: bad-image}; expect: fault-visible", "10: no pod can show the fault: the quota lets none in"},
		{"ordered", threeUp + podQuota("create", 3) + "apply: {replicas: 4}; " + converges, "12: no controller can converge: the quota lets in 3 of the 4"},
		{"parallel", threeUp + "deleteWorkload: true; expect: status-ready", "11: a workload that has been deleted has no status"},
		{"parallel", threeUp + "holdPod: 0; deleteWorkload: true", "11: no controller can converge: a pod is held"},
	} {
		_, err := read(test.mode, test.steps)
		NewWithT(t).Expect(err).To(MatchError(HavePrefix("s.yaml:"+test.fault)), test.steps)
	}
}

// Each of these loads, since some correct controller passes it. Those with a doubt are not fair to every one.
func TestWhatDependsOnTimingOrOnTheControllerIsUncertain(t *testing.T) {
	for _, test := range []struct{ mode, steps, doubt string }{
		{"ordered", stalled + "apply: {revision: v1}; " + converges, ""},
		{"ordered", stalled + "apply: {revision: v1}; expect: settled; deletePod: 2; " + converges, ""},
		{"parallel", stalled + "apply: {replicas: 0}; " + converges, ""},
		{"parallel", threeUp + "apply: {revision: v2, partition: 2}; deletePod: 0; " + converges, "timing"},
		{"parallel", threeUp + "apply: {revision: v2, partition: 2}; expect: settled; deletePod: 0; " + converges, ""},
		{"parallel", threeUp + "apply: {revision: v2}; apply: {partition: 2}; " + converges, "which revision was rolled out last"},
		{"parallel", threeUp + "apply: {revision: v2, partition: 1}; apply: {partition: 2}; " + converges, "pod 1 is left on"},
		{"parallel", threeUp + "apply: {revision: v2, replicas: 0}; " + converges + "; apply: {revision: v3, replicas: 2, partition: 1}; " + converges, "rolled out last"},
		{"parallel", stalled + "apply: {revision: v1, partition: 2}; " + converges, "may be left broken"},
		{"parallel", stalled + "apply: {revision: v3}; apply: {partition: 3}; " + converges, "rolled out last"},
		{"parallel", stalled + "apply: {revision: v3, fault: crashloop}; expect: fault-visible", "may hold a faulty revision back"},
		{"parallel", "apply: {revision: v1, fault: bad-image}; apply: {revision: v2, partition: 1}; " + converges, "rolled out last"},
		{"parallel", "apply: {revision: v1, fault: oversized}; expect: settled; apply: {revision: v2, partition: 1}; " + converges, "may be left broken"},
		{"parallel", threeUp + "apply: {revision: v2, fault: crash-without-probe}; " + settles, "looks available"},
		{"parallel", threeUp + "apply: {revision: v2, fault: crash-without-probe, minReadySeconds: 4}; expect: fault-visible", ""},
		{"parallel", threeUp + "apply: {revision: v2, partition: 1, maxSurge: 1}; " + converges, "keep its surge"},
		{"parallel", stalled + "deletePod: 2; expectPod: {ordinal: 2, state: ready}", "may be left broken"},
		{"parallel", threeUp + "holdPod: 0; deletePod: 2; expectPod: {ordinal: 2, state: ready}", ""},
		{"ordered", threeUp + "holdPod: 0; deletePod: 2; expectPod: {ordinal: 2, state: ready}", "may not exist"},
		{"ordered", "apply: {revision: v1, fault: bad-image}; deletePod: 1; " + settles, "may not exist"},
		{"ordered", threeUp + "apply: {revision: v2}; expectPod: {ordinal: 0, state: taken-down}", ""},
		{"ordered", threeUp + "apply: {revision: v2, fault: bad-image}; expectPod: {ordinal: 2, state: taken-down}", "need not take"},
		{"ordered", threeUp + "deleteWorkload: true; expectPod: {ordinal: 0, state: taken-down}", "need not take"},
		{"parallel", "apply: {revision: v1, bareStrategy: true, stopSeconds: 2}; " + converges + "; apply: {revision: v2}; expect: budget-used", "whole budget"},
		{"on-delete", up + "apply: {revision: v2}; deletePod: 0; " + converges, "timing"},
		{"on-delete", up + "apply: {revision: v2}; expect: settled; deletePod: 0; " + converges, ""},
		{"on-delete", "apply: {revision: v1}; apply: {revision: v2}; " + converges, "timing"},
		{"on-delete", up + "apply: {replicas: 0}; " + converges + "; apply: {revision: v2, replicas: 1}; " + converges, ""},
		{"on-delete", up + "apply: {revision: v2}; delete: {kind: Pod, name: web-0}; " + converges, "may bear on the workload"},
		{"parallel", threeUp + "apply: {revision: v2, partition: 1, replicas: 0}; " + converges + "; apply: {replicas: 3}; " + converges, ""},
		{"parallel", threeUp + "expectAlways: {available: 2}; apply: {revision: v2}; " + converges, ""},
		{"parallel", threeUp + "expectAlways: {available: 3}; apply: {revision: v2}; " + converges, "fewer than 3"},
		{"recreate", threeUp + "expectAlways: {available: 1}; apply: {revision: v2}; " + converges, "fewer than 1"},
		{"parallel", threeUp + "expectAlways: {revisions: 1}; apply: {revision: v2}; " + converges, "a revision for each change"},
		{"parallel", threeUp + "apply: {revision: v2, fault: forbidden-sysctl}; deletePod: 2; " + settles, "may not exist"},
		{"ordered", oneUnready + "apply: {revision: v2}; " + converges, ""},
		{"ordered", oneUnready + "deletePod: 0; " + converges, ""},
		{"ordered", oneUnready + converges, "may be left broken"},
		{"ordered", oneUnready + "apply: {revision: v2}; apply: {revision: v1}; " + converges, "may be left broken"},
		{"parallel", threeUp + "setQuota: 1; " + converges, "before the quota fell"},
		{"parallel", "setQuota: 0; apply: {revision: v1}; expect: gated; setQuota: 3; " + converges + "; expect: quota-balanced", ""},
		{"ordered", stalled + "deletePod: 0; apply: {replicas: 0}; " + converges, "may halt"},
		{"ordered", stalled + "apply: {revision: v1, replicas: 2}; " + converges, ""},
		{"parallel", "apply: {revision: v1, replicas: 1, maxUnavailable: 50%}; " + converges, "rounds maxUnavailable down"},
		{"parallel", "apply: {revision: v1, replicas: 2, maxUnavailable: 50%}; " + converges, ""},
		{"parallel", threeUp + "holdPod: 0; apply: {replicas: 0}; apply: {replicas: 1}; " + settles, "refuse a scale-up"},
		{"parallel", "apply: {revision: v1}; " + podQuota("create", 1) + "apply: {revision: v2}; " + podQuota("update", 100) + converges, "back off for longer"},
		{"ordered", "setQuota: 3; " + threeUp + "apply: {startOrdinal: 1}; " + converges, "may keep a pod out"},
		{"parallel", threeUp + podQuota("create", 0) + "apply: {revision: v2}; " + converges, "may keep a pod out"},
		{"parallel", podQuota("create", 0) + "apply: {revision: v1}; expect: settled; " + podQuota("update", 100) + converges, ""},
		{"parallel", podQuota("create", 0) + "apply: {revision: v1}; delete: {kind: ResourceQuota, name: q}; " + converges, "was deleted"},
		{"parallel", "create: " + secret + "; apply: {revision: v1, fault: missing-secret}; " + converges +
			"; delete: {kind: Secret, name: app-secret}; apply: {revision: v2, partition: 1}; " + converges, "was deleted"},
	} {
		g := NewWithT(t)
		s, err := read(test.mode, test.steps)
		g.Expect(err).NotTo(HaveOccurred(), test.steps)
		wanted := Succeed()
		if test.doubt != "" {
			wanted = MatchError(ContainSubstring(test.doubt))
		}
		_, err = s.Uncertain(scenario.Mode(test.mode), model.ByOrdinal)
		g.Expect(err).To(wanted, test.steps)
	}
}

func TestARequestedInvariantCanMakeAStepUncertain(t *testing.T) {
	for steps, wanted := range map[string]OmegaMatcher{
		threeUp + "apply: {minReadySeconds: 4}; " + settles:                                                  MatchError(ContainSubstring("before minReadySeconds rose")),
		threeUp + "apply: {revision: v2, minReadySeconds: 4}; " + settles:                                    Succeed(),
		"apply: {revision: v1, fault: bad-image}; apply: {replicas: 4}; apply: {revision: v2}; " + converges: Succeed(),
		threeUp + "apply: {revision: v2, fault: bad-image, replicas: 4}; " + settles:                         MatchError(ContainSubstring("keep a faulty revision away")),
	} {
		g := NewWithT(t)
		s, err := read("parallel", steps)
		g.Expect(err).NotTo(HaveOccurred())
		s.Invariants = []scenario.Invariant{scenario.FreshTemplate, scenario.Status}
		_, err = s.Uncertain(scenario.Parallel, model.ByOrdinal)
		g.Expect(err).To(wanted, steps)
	}
}

// The controller of test/flawed passes each of these on a cluster, so the model must not rule one out.
func TestTheCatalogueIsPossibleInEachOfItsModes(t *testing.T) {
	g := NewWithT(t)
	catalog, err := plan.Builtin()
	g.Expect(err).NotTo(HaveOccurred())
	for _, s := range catalog.Scenarios {
		for _, mode := range s.Modes {
			_, err := s.Impossible(mode, model.AnyIdentity)
			g.Expect(err).NotTo(HaveOccurred(), "%s (%s)", s.Name, mode)
		}
	}
}

func TestTheLargestScenarioLoads(t *testing.T) {
	var steps []string
	for i := range scenario.MaxSteps - 1 {
		steps = append(steps, fmt.Sprintf("apply: {revision: v%d, replicas: %d, partition: %d}", i, scenario.MaxReplicas-i%2, i%3))
	}
	_, err := read("ordered", strings.Join(append(steps, converges), "; "))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
}
