package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/matchers"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
)

// fragile says how each defect that only a disturbance shows must be caught.
var fragile = []struct{ defect, kind, disturbance, signature string }{
	{"remembers-what-it-owes", "crash", "crashAfter: {verb: delete, resource: pods}", "converged/no-pod/update"},
	{"leaves-a-lock", "crash", "crashAfter: {verb: delete, resource: pods}", "converged/outdated/update"},
	{"trusts-its-cache", "stale", "holdWatch: {resource: pods}", "no-churn/"},
	{"repeats-a-lost-deletion", "conflict", "failWrite: {verb: delete, resource: pods, with: lost-reply}", "no-churn/"},
}

// update is a scenario with the given steps just before its update.
func update(replicas int, steps ...string) string {
	return fmt.Sprintf("{apiVersion: rollcall/v1, kind: Scenario, name: update, suite: recovery, rule: It updates., modes: [parallel], workload: {replicas: %d}, steps: [{%s}]}",
		replicas, strings.Join(append(append([]string{"apply: {revision: v1}", "expect: converged"}, steps...), "apply: {revision: v2}", "expect: converged"), "}, {"))
}

func TestADisturbanceCatchesWhatARunWithoutItPasses(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var cases []plan.Case
	for i, want := range fragile {
		for j, one := range [][]string{{want.defect, want.disturbance}, {want.defect}, {"none", want.disturbance}} {
			s, err := scenario.Read("update.yaml", strings.NewReader(update(2, one[1:]...)))
			u.Expect(err).NotTo(HaveOccurred())
			c := plan.Case{Target: flawedTarget(u, one[0], false), Scenario: s, Mode: scenario.Parallel}
			c.Target.Name = fmt.Sprint(i, j, one[0])
			if j == 0 {
				// A stuck that nobody expects is run again.
				c.Target.KnownGaps = []target.KnownGap{{Scenario: s.Name, Verdict: judge.Stuck}}
			}
			cases = append(cases, c)
		}
	}
	results := complete(u, cases).Results
	for i, want := range fragile {
		// A pod that is deleted once too often also breaks the budget, if it had become available by then.
		u.Expect(strings.Split(results[3*i].Signature, "+")).To(ContainElement(HavePrefix(want.signature)), results[3*i].Details())
		u.Expect(results[3*i+1 : 3*i+3]).To(HaveEach(matchers.Pass()))
	}
}

func TestDisturbSavesAFailureAsAScenarioThatReplays(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	flawedTarget(u, "trusts-its-cache", false)
	u.write("update.yaml", update(1))
	u.run(1, "--target", "flawed.yaml", "--scenario", "update.yaml", "--disturb", "stale")
	whole := u.report()
	u.Expect(whole.Targets[0].Tapped).To(BeTrue())
	u.Expect(whole.Select(func(result report.Result) bool { return result.Verdict != judge.Pass })).To(
		ConsistOf(And(HaveField("Scenario", "update.step-3-stale-pods"), HaveField("Disturbs", "update"))))

	saved := filepath.Join("_artifacts", report.FindingsFolder, "trusts-its-cache")
	u.Expect(u.read(filepath.Join(saved, "*.yaml"))).To(ContainSubstring("- holdWatch: {by: controller, resource: pods}"))
	u.run(1, "--target", "flawed.yaml", "--scenario", saved)
}

func TestAFailureThatNeedsNoDisturbanceIsNoFinding(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	flawedTarget(u, "force-deletes", false)
	u.run(1, "--target", "flawed.yaml", "--scenario", u.write("update.yaml", update(1)), "--disturb", "stale")
	u.Expect(u.findings()).To(ContainElement(And(HaveField("Disturbs", "update"), HaveField("Signature", "no-force-delete/running/update"))))
	u.Expect(filepath.Join(u.dir, "_artifacts", report.FindingsFolder)).NotTo(BeADirectory())
}

func TestRBACNamesTheRightThatIsMissing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	flawedTarget(u, "none", false)
	u.write("update.yaml", update(1))
	u.write("rbac.yaml", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: flawed}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: flawed},
  rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch, create, update, patch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: flawed},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flawed}, subjects: [{kind: ServiceAccount, name: flawed, namespace: default}]}`)
	u.write("flawed.yaml", strings.Replace(u.read("flawed.yaml"), "manifests: [", "manifests: [rbac.yaml, ", 1))
	u.run(1, "--target", "flawed.yaml", "--scenario", "update.yaml", "--rbac", "--deadline", "6s")
	u.Expect(u.report().Results[0]).To(And(matchers.HaveVerdict(judge.Stuck), HaveField("Reason", ContainSubstring(`cannot delete resource "pods"`))))
}

func TestWhatNeedsATapIsRefusedWhereThereIsNone(t *testing.T) {
	u := newQuickUser(t)
	u.write("kubeconfig", "{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]}")
	for words, args := range map[string]string{
		`unknown disturbance "crush"`:     "run --disturb crush",
		"would run in a pod":              "run --disturb crash --cluster kind --target kruise",
		"no tap on an existing cluster":   "run --disturb stale --target statefulset --kubeconfig kubeconfig",
		"cannot go with --no-tap":         "run --rbac --no-tap",
		"cannot go with --repeat":         "run --disturb crash --repeat 2",
		"takes exactly one --target":      "explore",
		"each say when to stop":           "explore --target statefulset --for 1m --cases 5",
		`target deployment: unknown mode`: "explore --target deployment --mode ordered",
	} {
		u.Expect(u.rollcall(2, strings.Fields(args)...)).To(ContainSubstring(words))
	}
}
