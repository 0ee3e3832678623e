package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/matchers"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
)

// defects says how each defect of test/flawed must be caught: the rules of all findings, and words of the reason.
var defects = []struct{ defect, scenario, mode, rules, words string }{
	{"deletes-all-at-once", "rolling-update", "parallel", "budget", "of 3 replicas out of service"},
	{"deletes-all-at-once", "max-unavailable-two", "parallel", "budget", "maxUnavailable is 2"},
	{"deletes-all-at-once", "max-unavailable-percent", "parallel", "budget", "maxUnavailable is 2"},
	{"ignores-unready-lower", "crashloop-max-unavailable", "parallel", "budget", "deleted web-2, which was available, while web-0 was down"},
	{"ignores-missing-pods", "quota-refuses-replacement", "parallel", "budget", "another pod was missing"},
	{"ignores-min-ready", "min-ready-seconds", "parallel", "budget", "Ready for less than minReadySeconds"},
	{"ignores-on-delete", "on-delete-leaves-pods", "on-delete", "budget", "only pods that someone else deletes"},
	{"ignores-partition", "partitioned-canary", "ordered", "deadline partition", "below the partition of 2"},
	{"recreates-on-new-revision", "recreated-below-partition", "ordered", "deadline partition", "web-0 came up on v2"},
	{"recreates-on-new-revision", "start-ordinal-partition", "ordered", "deadline partition", "web-5 came up on v2"},
	{"rolls-upward", "rolling-update", "ordered", "order", "deleted web-0 before web-2"},
	{"rolls-upward", "parallel-updates-in-sequence", "parallel", "order", "deleted web-0 before web-3"},
	{"rolls-upward", "parallel-recovers-in-sequence", "parallel", "order", "deleted web-0 before web-3"},
	{"deletes-claims", "claims-survive-failed-rollout", "parallel", "storage", "data-web-2 was deleted"},
	{"overlaps-revisions", "recreate-no-overlap", "recreate", "no-overlap", "had not ended on v1"},
	{"recreates-in-a-loop", "rolling-update", "parallel", "no-churn", "already on the wanted revision"},
	{"regresses", "rolling-update", "parallel", "no-churn", "deleted web-0, which was already on the wanted revision"},
	{"reports-early", "status-done-when-available", "parallel", "status", "had been Ready for minReadySeconds"},
	{"reports-without-updating", "status-done-when-updated", "parallel", "deadline status", "The status called"},
	{"ignores-quota", "gated-until-quota-raised", "parallel", "deadline quota", "with a quota of 0"},
	{"ignores-min-ready", "crash-contained-by-min-ready", "parallel", "budget", "deleted web-0, which was available"},

	{"reports-without-updating", "rolling-update", "ordered", "deadline", "though the controller's status calls the rollout complete"},
	{"reports-without-updating", "secret-appears-later", "ordered", "deadline", "is still on v1"},
	{"keeps-finalizer", "queued-rolling-update", "ordered", "deadline", "web-2 is Completed and held by the finalizer flawed.test/queue"},
	{"keeps-gate", "update-with-full-quota", "ordered", "deadline", "web-2 is held by the scheduling gate flawed.test/queue"},
	{"keeps-gate", "update-while-gated", "ordered", "deadline", "held by the scheduling gate"},
	{"keeps-finalizer", "deletion-frees-quota", "ordered", "deadline", "held by the finalizer"},
	{"leaks-quota", "deletion-frees-quota", "ordered", "deadline", "against the quota, not 0"},
	{"loses-pods-at-zero", "scale-to-zero-and-back", "ordered", "deadline", "status has not acknowledged"},
	{"ignores-ended-pods", "evicted-pod-exits-zero", "ordered", "deadline", "web-1 has ended"},
	{"forgets-claims", "pending-pod-claim-deleted", "ordered", "deadline", "without its claim data-web-0"},
	{"forgets-on-restart", "controller-restart", "ordered", "deadline", "is still on v1"},
	{"never-scales-down", "scale-down-while-stuck", "ordered", "deadline", "web-2 is still on the broken revision"},
	{"ignores-start-ordinal", "start-ordinal", "ordered", "deadline", "is one replica too many"},
}

func flawedTarget(u *user, defect string, queued bool) *target.Target {
	crd, err := filepath.Abs("flawed/crd.yaml")
	u.Expect(err).NotTo(HaveOccurred())
	body := fmt.Sprintf(`name: %[1]s
extends: statefulset
controller: {command: [%[2]q], manifests: [%[3]q]}
workload:
  object: {apiVersion: flawed.test/v1, kind: Flawed, metadata: {annotations: {flawed.test/defect: %[1]s}}}
  status: {done: {status.updated: spec.replicas}}
modes: {ordered: {}, parallel: {}, on-delete: {}, recreate: {set: {spec: {updateStrategy: {type: Recreate}}}}}
quiet: 2s
knownGaps: []
`, defect, filepath.Join(bin, "flawed"), crd)
	if queued {
		body += fmt.Sprintf(`queue:
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: queue}, data: {defect: %s}}]
  quota: {kind: ConfigMap, limit: data.limit, used: data.used}
`, defect)
	}
	loaded, err := builtin(u).Loader().Load(u.write("flawed.yaml", targetFile(body)))
	u.Expect(err).NotTo(HaveOccurred())
	return loaded
}

func builtin(g Gomega) *plan.Catalog {
	catalog, err := plan.Builtin()
	g.Expect(err).NotTo(HaveOccurred())
	return catalog
}

func complete(u *user, cases []plan.Case) *report.Report {
	run, err := engine.New(cases, engine.Options{Cluster: "local", Deadline: 8 * time.Second, Out: u.t.ArtifactDir()})
	u.Expect(err).NotTo(HaveOccurred())
	whole, err := run.Complete(u.t.Context())
	u.Expect(err).NotTo(HaveOccurred())
	u.Expect(whole.Results).To(HaveLen(len(cases)))
	return whole
}

// This and the next test each fill the machine, so they do not run beside others.
func TestEveryDefectIsCaught(t *testing.T) {
	u := newUser(t)
	scenarios := builtin(u).Scenarios
	var cases []plan.Case
	for i, want := range defects {
		s := scenarios[slices.IndexFunc(scenarios, func(s *scenario.Scenario) bool { return s.Name == want.scenario })]
		flawed := flawedTarget(u, want.defect, s.NeedsQueue())
		flawed.Name = fmt.Sprint(i, "-", want.defect)
		cases = append(cases, plan.Case{Target: flawed, Scenario: s, Mode: scenario.Mode(want.mode)})
	}
	for i, result := range complete(u, cases).Results {
		t.Run(result.Name(), func(t *testing.T) {
			g, want := NewWithT(t), defects[i]
			verdict := judge.Unsafe
			if want.rules == judge.Deadline {
				verdict = judge.Stuck
			}
			g.Expect(result).To(matchers.HaveVerdict(verdict))
			g.Expect(result.Reason).To(ContainSubstring(want.words))
			for _, finding := range result.Findings {
				g.Expect(strings.Fields(want.rules)).To(ContainElement(finding.Rule), result.Details())
			}
		})
	}
}

func TestTheSameControllerWithNoDefectPassesEveryScenario(t *testing.T) {
	u := newUser(t)
	plain, queued := flawedTarget(u, "none", false), flawedTarget(u, "none-queued", true)
	var cases []plan.Case
	for _, s := range builtin(u).Scenarios {
		cases = append(cases, plan.Cross(map[bool]*target.Target{false: plain, true: queued}[s.NeedsQueue()], []*scenario.Scenario{s})...)
	}
	for _, result := range complete(u, cases).Results {
		t.Run(result.Name(), func(t *testing.T) { NewWithT(t).Expect(result).To(matchers.Pass()) })
	}
}

func TestAControllerThatIsBehindIsTriedAgainAndNotBlamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	flawedTarget(u, "starts-late", false)
	// Five cases are the fewest that make a crowd. Each gets its first pod some seconds after the deadline.
	u.run(3, "--target", "flawed.yaml", "--scenario", "rolling-update,start-ordinal", "--deadline", "1s")
	behind := u.report().Select(func(result report.Result) bool { return result.SetAside != nil })
	u.Expect(behind).NotTo(BeEmpty())
	for _, result := range behind {
		u.Expect(result.SetAside.Reason).To(ContainSubstring("too far behind"))
		u.Expect(u.read(filepath.Join("_artifacts", result.Artifacts, "set-aside", "verdict.txt"))).To(ContainSubstring(result.SetAside.Reason))
	}
}

func TestEveryScenarioCanFailAndEveryInvariantIsNeeded(t *testing.T) {
	g := NewWithT(t)
	catalog := builtin(g)
	var failing, alone []string
	for _, want := range defects {
		failing, alone = append(failing, want.scenario), append(alone, strings.TrimPrefix(want.rules, "deadline "))
	}
	for _, real := range catalog.Targets {
		for _, gap := range real.KnownGaps {
			failing = append(failing, gap.Scenario)
		}
	}
	for _, s := range catalog.Scenarios {
		g.Expect(failing).To(ContainElement(s.Name), "no defect and no real controller fails this scenario")
	}
	for _, invariant := range scenario.Invariants() {
		g.Expect(alone).To(ContainElement(string(invariant)), "no defect is caught by this invariant alone")
	}
}
