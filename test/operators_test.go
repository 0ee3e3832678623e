package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/matchers"
)

// zonesTarget writes zones.yaml: a StatefulSet for each of two zones, which nothing coordinates.
func zonesTarget(u *user, mode string) {
	zone := func(name string) string {
		return strings.ReplaceAll(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: ZONE}, spec: {podManagementPolicy: Parallel,
          selector: {matchLabels: {zone: ZONE}}, template: {metadata: {labels: {zone: ZONE}}}}}`, "ZONE", name)
	}
	u.write("zones.yaml", targetFile(fmt.Sprintf(`name: zones
evicts: false
workload:
  object:
    apiVersion: v1
    kind: List
    items:
      - %s
      - %s
  paths:
    replicas: items[*].spec.replicas
    templates: ["items[0].spec.template", "items[1].spec.template"]
  status:
    observedGeneration: items[*].status.observedGeneration
    readyReplicas: items[*].status.readyReplicas
  pods: {sets: 2, setLabel: zone}
modes: {parallel: %s}
`, zone("zone-a"), zone("zone-b"), mode)))
}

func TestAWorkloadOfSeveralObjects(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	zonesTarget(u, "{}")
	scenarios := "rolling-update,bad-image-rollback,deleted-workload-goes,status-counts-ready-pods,nodes-drained-in-turn,spread-waits-for-its-zone"
	u.run(0, "--target", "zones.yaml", "--scenario", scenarios, "--mode", "parallel")
	u.Expect(u.report().Results).To(And(HaveLen(6), HaveEach(matchers.Pass())))
}

func TestUncoordinatedSetsBreakTheRuleOnSets(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	zonesTarget(u, "{adds: [one-set-at-a-time]}")
	u.run(1, "--target", "zones.yaml", "--scenario", "slow-pod-keeps-its-grace", "--mode", "parallel")
	u.Expect(u.report().Results).To(ConsistOf(HaveField("Signature", "one-set-at-a-time/outdated/update")))
}

func TestAStatefulSetLeavesOnlyItsLowestPodUntilLast(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	primaryAt := func(ordinal int) string {
		const body = "name: primary-%d\nextends: statefulset\nworkload: {pods: {last: apps.kubernetes.io/pod-index=%[1]d}}\nmodes: {ordered: {adds: [role-last]}}\n"
		return u.write(fmt.Sprint(ordinal, ".yaml"), targetFile(fmt.Sprintf(body, ordinal)))
	}
	u.run(1, "--target", primaryAt(0), "--target", primaryAt(1), "--scenario", "rolling-update")
	u.Expect(u.report().Results).To(HaveExactElements(matchers.Pass(), HaveField("Signature", "role-last/outdated/update")))
}

func TestAControllerForEachCase(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	flawedTarget(u, "panics-on-bare-strategy", false)
	u.write("each.yaml", targetFile(fmt.Sprintf("name: each\nextends: flawed.yaml\ncontroller: {command: [%q, '${NAMESPACE}'], perCase: true}\n",
		filepath.Join(bin, "flawed"))))
	u.run(1, "--target", "each.yaml", "--scenario", "bare-strategy-update,rolling-update,restart-at-rest", "--mode", "parallel")
	u.Expect(u.report().Results).To(ConsistOf(
		And(matchers.HaveVerdict(judge.Unsafe), HaveField("Reason", ContainSubstring("nil pointer dereference"))),
		matchers.Pass(), matchers.Pass()))
	u.Expect(u.report().Results).To(HaveEach(HaveField("Attempts", BeEmpty())), "one case's crash is nothing to the others")
}
