package test

import (
	"fmt"
	"os"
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
	"github.com/rollcall/rollcall/internal/runner"
)

// defects says how each defect of test/flawed must be caught: the one rule that it breaks, and words of the reason.
var defects = []struct{ defect, scenario, mode, rule, words string }{
	{"deletes-all-at-once", "rolling-update", "parallel", "budget", "of 3 replicas out of service"},
	{"deletes-all-at-once", "max-unavailable-two", "parallel", "budget", "maxUnavailable is 2"},
	{"deletes-all-at-once", "max-unavailable-percent", "parallel", "budget", "maxUnavailable is 2"},
	{"prunes-the-pods-owner", "rolling-update", "parallel", "budget", "of 3 replicas out of service"},
	{"disowns-pods", "rolling-update", "parallel", "budget", "of 3 replicas out of service"},
	{"cuts-grace-short", "slow-pod-keeps-its-grace", "ordered", "no-force-delete", "was given 1s to stop"},
	{"makes-pods-with-a-short-grace", "slow-pod-keeps-its-grace", "ordered", "no-force-delete", "was given 1s to stop"},
	{"surges-for-a-moment", "surge-keeps-capacity", "parallel", "surge", "The replicas and the surge allow 4"},
	{"forgets-the-old-revision-at-zero", "partition-survives-scale-to-zero", "parallel", "partition", "web-0 came up on v2"},
	{"ignores-unready-lower", "crashloop-max-unavailable", "parallel", "budget", "deleted web-2, which was available, while web-0 was down"},
	{"ignores-missing-pods", "quota-refuses-replacement", "parallel", "budget", "another pod was missing"},
	{"ignores-min-ready", "min-ready-seconds", "parallel", "budget", "Ready for less than minReadySeconds"},
	{"ignores-on-delete", "on-delete-leaves-pods", "on-delete", "budget", "only pods that someone else deletes"},
	{"ignores-partition", "partitioned-canary", "ordered", "partition", "below the partition of 2"},
	{"recreates-on-new-revision", "recreated-below-partition", "ordered", "partition", "web-0 came up on v2"},
	{"recreates-on-new-revision", "start-ordinal-partition", "ordered", "partition", "web-5 came up on v2"},
	{"rolls-upward", "rolling-update", "ordered", "order", "deleted web-0 before web-2"},
	{"deletes-all-at-once", "parallel-updates-in-sequence", "parallel", "budget", "maxUnavailable is 1"},
	{"deletes-all-at-once", "parallel-recovers-in-sequence", "parallel", "budget", "maxUnavailable is 1"},
	{"deletes-claims", "claims-survive-failed-rollout", "parallel", "storage", "data-web-2 was deleted"},
	{"overlaps-revisions", "recreate-no-overlap", "recreate", "no-overlap", "had not ended on v1"},
	{"recreates-in-a-loop", "rolling-update", "parallel", "no-churn", "already on the wanted revision"},
	{"regresses", "rolling-update", "parallel", "no-churn", "deleted web-0, which was already on the wanted revision"},
	{"reports-early", "status-done-when-available", "parallel", "status", "had been Ready for minReadySeconds"},
	{"reports-without-updating", "status-done-when-updated", "parallel", "status", "The status called"},
	{"ignores-quota", "gated-until-quota-raised", "parallel", "quota", "with a quota of 0"},
	{"ignores-min-ready", "crash-contained-by-min-ready", "parallel", "budget", "deleted web-0, which was available"},
	{"sleeps-through-min-ready", "crash-contained-by-min-ready", "parallel", "budget", "while web-1 was down"},
	{"gives-up-waiting", "broken-revision-stays-contained", "parallel", "budget", "deleted web-1, which was available, while web-2 was down"},
	{"drops-surge-early", "surge-keeps-capacity", "parallel", "budget", "maxUnavailable is 0"},
	{"creates-all-at-once", "rolling-update", "ordered", "ordered-ready", "created web-1 while web-0 was down"},
	{"ignores-min-ready", "ordered-scaling", "ordered", "ordered-ready", "was Ready for less than minReadySeconds. This mode starts a pod only"},
	{"scales-down-at-once", "ordered-scaling", "ordered", "ordered-ready", "in a scale-down before web-3 had stopped"},
	{"force-deletes", "rolling-update", "ordered", "no-force-delete", "web-2 was removed with no grace period"},
	{"forces-slow-pods", "slow-pod-keeps-its-grace", "ordered", "no-force-delete", "web-0 was removed with no grace period"},
	{"inverts-retention", "claims-survive-scaling", "parallel", "storage", "data-web-1 was deleted in a scale-down"},
	{"frees-pods-short-of-min-ready", "update-before-min-ready", "parallel", "ready-budget", "which was Ready"},
	{"surges-without-bound", "surge-keeps-capacity", "parallel", "surge", "The replicas and the surge allow 4"},
	{"ignores-terminating-pods", "terminating-pods-count-as-surge", "parallel", "strict-surge", "counting those that had yet to stop"},
	{"scales-on-old-template", "scale-up-with-update", "parallel", "fresh-template", "web-2 was created on v1"},
	{"recreates-on-new-revision", "scale-up-below-partition", "parallel", "partition", "web-2 came up on v2"},
	{"regresses-late", "finished-rollout-stays-finished", "parallel", "no-churn", "deleted web-0, which was already on the wanted revision"},
	{"ignores-rollbacks", "rollback-as-update-starts", "parallel", "no-churn", "deleted web-0, which was already on the wanted revision v1"},
	{"acknowledges-with-old-counts", "status-done-when-updated", "parallel", "status", "complete before the controller deleted web-1"},
	{"retries-without-pause", "quota-refuses-replacement", "parallel", "no-hot-loop", "The last was to create pods web-1"},
	{"frees-quota-early", "stopping-pods-keep-quota", "parallel", "quota-held", "still running"},
	{"counts-evicted-pods", "drain-during-rollout", "parallel", "budget", "while web-0 was terminating"},
	{"counts-unscheduled-pods", "replacement-has-no-node", "parallel", "budget", "web-2 was down (Unschedulable)"},
	{"counts-unscheduled-pods", "surge-waits-for-a-node", "parallel", "budget", "maxUnavailable is 0"},
	{"counts-unscheduled-pods", "spread-waits-for-its-zone", "parallel", "budget", "deleted web-2, which was available"},
	{"ignores-unready-lower", "lost-node-uses-the-budget", "parallel", "budget", "deleted web-2, which was available, while web-0 was down"},
	{"drops-the-disruption-budget", "second-drain-waits-for-budget", "parallel", "drain-budget", "web-1 was evicted, which left 1 Ready where the disruption budget keeps 2"},
	{"drops-the-disruption-budget", "held-pod-delays-drain", "parallel", "drain-budget", "web-0 was evicted"},
	{"replaces-lost-pods", "lost-pod-is-not-doubled", "parallel", "at-most-one", "created web-0 while its predecessor may still be running"},
	{"hurries-drains", "drained-pod-keeps-its-grace", "parallel", "no-force-delete", "web-0 was removed with no grace period"},
	{"recreates-on-new-revision", "drained-below-partition", "parallel", "partition", "web-0 came up on v2"},
	{"drops-claims-of-unscheduled-pods", "volume-waits-for-its-zone", "parallel", "storage", "data-web-0 was deleted"},
	{"panics-over-broken-pods", "bad-image-rollback", "parallel", "budget", "which was available"},
	{"regresses-late", "finished-rollout-stays-finished", "ordered", "no-churn", "already on the wanted revision"},
	{"replaces-pods-on-restart", "restart-at-rest", "recreate", "no-churn", "already on the wanted revision"},
	{"deletes-bystanders", "bystanders-survive", "on-delete", "no-collateral-damage", "Secret bystander was deleted"},
	{"overwrites-bystanders", "bystanders-survive", "ordered", "no-collateral-damage", "ConfigMap bystander was overwritten"},
	{"leaks-config-maps", "finished-rollout-stays-finished", "recreate", "no-leak", "configmaps"},
	{"leaks-config-maps", "on-delete-stays-at-rest", "on-delete", "no-leak", "configmaps"},
	{"leaks-while-blocked", "broken-revision-stays-contained", "parallel", "no-leak", "configmaps"},
	{"owns-its-claims", "deleted-workload-goes", "parallel", "storage", "was deleted with the workload"},
	{"drops-template-labels", "rolling-update", "parallel", "budget", "web-2 was running without its template's label app=web"},
	{"stamps-its-status", "finished-rollout-stays-finished", "parallel", "no-hot-loop", "update flaweds/status web"},
	{"keeps-old-templates-in-memory", "partition-survives-restart", "parallel", "partition", "web-0 came up on v2"},
	{"notices-losses-late", "pods-fail-in-turn", "parallel", "budget", "deleted web-2, which was available, while web-1 was terminating"},
	{"drops-the-spread", "spread-survives-updates", "parallel", "spread", "the zones have [3 0 0] pods"},
	{"recreates-rejected-pods-at-once", "rejected-pods-back-off", "parallel", "no-hot-loop", "The kubelet rejected 20 pods"},
	{"times-from-the-last-rollout", "progress-deadline-starts-anew", "parallel", "always", "The condition Progressing became False after the update"},
	{"multiplies-revisions", "restart-keeps-revisions", "parallel", "always", "has 3 revisions"},
	{"resets-replicas", "update-keeps-autoscaled-replicas", "parallel", "budget", "of 4 replicas out of service"},
	{"ignores-missing-pods", "webhook-refuses-replacement", "parallel", "budget", "another pod was missing"},
	{"changes-its-hash", "upgrade-at-rest", "parallel", "no-churn", "deleted web-2, which was already on the wanted revision"},
	{"migrates-its-hash", "downgrade-at-rest", "parallel", "no-churn", "deleted web-1, which was already on the wanted revision"},
	{"drops-old-status", "upgrade-keeps-partition", "parallel", "partition", "web-0 came up on v2"},
	{"prunes-old-claims", "upgrade-keeps-claims", "parallel", "storage", "was deleted"},
	{"rolls-all-at-once-on-upgrade", "upgrade-at-rest", "parallel", "budget", "of 3 replicas out of service"},
	{"rolls-twice-on-upgrade", "upgrade-at-rest", "parallel", "no-churn", "deleted web-0, which was already on the wanted revision"},

	{"abandons-failed-creations", "webhook-refuses-replacement", "ordered", "deadline", "has 1 pod, not 2"},
	{"needs-budget-for-broken-pods", "unready-pod-is-updated", "parallel", "deadline", "web-2 has turned unready on v1, and is not replaced"},
	{"compares-only-containers", "annotation-changes-value", "parallel", "deadline", "is still on v1"},
	{"never-scales-down", "surge-beside-tainted-node", "parallel", "deadline", "web-3 is one replica too many"},
	{"reports-without-updating", "update-beside-relabelled-node", "parallel", "deadline", "is still on v1"},
	{"stops-rolling-on-upgrade", "upgrade-at-rest", "parallel", "deadline", "web-0 is still the pod that the release before made"},
	{"ignores-old-workloads", "upgrade-during-rollout", "parallel", "deadline", "is still on v1"},
	{"loses-old-revisions", "rollback-after-upgrade", "parallel", "deadline", "is still on v2"},
	{"forgets-old-quota", "upgrade-keeps-quota", "parallel", "deadline", "against the quota"},
	{"drops-template-labels", "rolling-update", "recreate", "deadline", "is running without its template's label app=web"},
	{"leaves-orphans", "deleted-workload-goes", "parallel", "deadline", "which has no owner"},
	{"keeps-its-finalizer", "deleted-workload-goes", "ordered", "deadline", "held by the finalizer flawed.test/cleanup"},
	{"reports-without-updating", "rolling-update", "ordered", "deadline", "though the controller's status calls the rollout complete"},
	{"reports-without-updating", "secret-appears-later", "ordered", "deadline", "is still on v1"},
	{"keeps-finalizer", "queued-rolling-update", "ordered", "deadline", "web-2 is Completed and held by the finalizer flawed.test/queue"},
	{"keeps-gate", "update-with-full-quota", "ordered", "deadline", "web-2 is held by the scheduling gate flawed.test/queue"},
	{"keeps-gate", "update-while-gated", "ordered", "deadline", "held by the scheduling gate"},
	{"keeps-finalizer", "deletion-frees-quota", "ordered", "deadline", "held by the finalizer"},
	{"leaks-quota", "deletion-frees-quota", "ordered", "deadline", "against the quota, not 0"},
	{"loses-pods-at-zero", "scale-to-zero-and-back", "parallel", "deadline", "status has not acknowledged"},
	{"ignores-ended-pods", "evicted-pod-exits-zero", "ordered", "deadline", "web-1 has ended"},
	{"forgets-claims", "pending-pod-claim-deleted", "ordered", "deadline", "without its claim data-web-0"},
	{"forgets-on-restart", "controller-restart", "ordered", "deadline", "is still on v1"},
	{"never-scales-down", "scale-down-while-stuck", "ordered", "deadline", "web-2 is still on the broken revision"},
	{"ignores-start-ordinal", "start-ordinal", "ordered", "deadline", "is one replica too many"},
	{"counts-scaled-away-pods", "scale-down-as-update-starts", "parallel", "deadline", "is still on v1"},
	{"needs-budget-for-broken-pods", "surge-replaces-broken-pods", "parallel", "deadline", "is still on the broken revision"},
	{"waits-for-terminating-pods", "lost-pod-beside-held-pod", "parallel", "deadline", "expects pod 2 ready, and it does not exist"},
	{"compares-only-containers", "restart-annotation", "parallel", "deadline", "is still on v1"},
	{"compares-only-containers", "pull-secret-change", "parallel", "deadline", "is still on v1"},
	{"updates-first-container", "update-with-sidecar", "parallel", "deadline", "v2 with rollcall-sidecar on v1"},
	{"inverts-retention", "scaled-away-claims-go", "parallel", "deadline", "data-web-2, whose pod was scaled away, is still there"},
	{"one-at-a-time", "budget-is-used", "parallel", "deadline", "at once is 1, where maxUnavailable allows 2"},
	{"counts-only-whole-sets", "status-counts-ready-pods", "parallel", "deadline", "Ready replicas, not 2"},
	{"abandons-disrupted-pods", "deleted-node-frees-its-pod", "parallel", "deadline", "has 1 pod, not 2"},
	{"abandons-disrupted-pods", "nodes-drained-in-turn", "parallel", "deadline", "has 1 pod, not 2"},
	{"one-at-a-time", "update-beside-lost-node", "parallel", "deadline", "0 ready"},
	{"keeps-surge-in-the-way", "surge-with-no-node-to-spare", "parallel", "deadline", "web-0 fits on no node"},
	{"never-scales-down", "bad-image-rollback-with-surge", "parallel", "deadline", "web-3 is still on the broken revision"},
	{"refuses-rollbacks", "bad-image-rollback", "parallel", "refused", "no rollback while a rollout is under way"},
}

func flawedTarget(u *user, defect string, queued bool) *target.Target {
	u.Expect(buildFlawed()).To(Succeed())
	manifests, err := filepath.Abs("flawed")
	u.Expect(err).NotTo(HaveOccurred())
	body := fmt.Sprintf(`name: %[1]s
extends: statefulset
features: null
evicts: false
controller: {command: [%[2]q], manifests: [%[3]q]}
upgradeFrom: {env: {FLAWED_RELEASE: earlier}}
upgrade: {reversible: true, rollsPods: %[4]t}
workload:
  object: {apiVersion: flawed.test/v1, kind: Flawed, metadata: {annotations: {flawed.test/defect: %[1]s}}}
  paths: {maxSurge: spec.maxSurge, progressDeadlineSeconds: spec.progressDeadlineSeconds}
  status: {done: {status.updated: spec.replicas}, readyReplicas: status.ready}
modes: {ordered: {}, parallel: {}, on-delete: {}, recreate: {set: {spec: {updateStrategy: {type: Recreate}}}}}
quiet: 2s
knownGaps: []
`, defect, filepath.Join(bin, "flawed"), manifests, strings.HasSuffix(defect, "-on-upgrade"))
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

func flawedCase(u *user, defect, name, mode string) plan.Case {
	s := scenarioNamed(u, name)
	return plan.Case{Target: flawedTarget(u, defect, s.NeedsQueue()), Scenario: s, Mode: scenario.Mode(mode)}
}

// scenarioNamed returns a scenario of the catalogue, or else one from testdata.
func scenarioNamed(g Gomega, name string) *scenario.Scenario {
	for _, s := range builtin(g).Scenarios {
		if s.Name == name {
			return s
		}
	}
	file, err := os.Open(filepath.Join("testdata", name+".yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	s, err := scenario.Read(file.Name(), file)
	g.Expect(err).NotTo(HaveOccurred())
	return s
}

func builtin(g Gomega) *plan.Catalog {
	catalog, err := plan.Builtin()
	g.Expect(err).NotTo(HaveOccurred())
	return catalog
}

func complete(u *user, cases []plan.Case) *report.Report {
	options := engine.Options{Cluster: "local", Deadline: 8 * time.Second, Out: u.t.ArtifactDir()}
	run, err := runner.New(cases, runner.Options{Options: options})
	u.Expect(err).NotTo(HaveOccurred())
	whole, err := run.Complete(u.t.Context())
	u.Expect(err).NotTo(HaveOccurred())
	u.Expect(whole.Results).To(HaveLen(len(cases)))
	return whole
}

// This and the next test each fill the machine, so they do not run beside others.
func TestEveryDefectIsCaught(t *testing.T) {
	u := newUser(t)
	var cases, apart []plan.Case
	rows := map[string]int{}
	for i, want := range defects {
		c := flawedCase(u, want.defect, want.scenario, want.mode)
		c.Target.Name = fmt.Sprint(i, "-", want.defect)
		rows[c.Target.Name] = i
		// A stuck that nobody expects is run again, which would double the test's time.
		if want.rule == judge.Deadline {
			c.Target.KnownGaps = []target.KnownGap{{Scenario: want.scenario, Verdict: judge.Stuck}}
		}
		if want.defect == "panics-over-broken-pods" {
			// It polls less often than the quiet time that this target states, and more often than the default one.
			c.Target.Quiet = nil
		}
		switch {
		case want.rule == string(scenario.NoHotLoop):
			// A loop has to be watched for longer than this controller otherwise needs to come to rest.
			c.Target.Quiet.Duration = 7 * time.Second
			// It also runs apart, since on a full machine a loop needs more than this short deadline for its writes.
			apart = append(apart, c)
		case want.defect == "forgets-on-restart":
			// Another case's restart would stop it too, at any step, and the reason would differ.
			apart = append(apart, c)
		default:
			cases = append(cases, c)
		}
	}
	for _, result := range slices.Concat(complete(u, cases).Results, complete(u, apart).Results) {
		t.Run(result.Name(), func(t *testing.T) {
			g, want := NewWithT(t), defects[rows[result.Target]]
			verdict := judge.Unsafe
			if want.rule == judge.Deadline || want.rule == judge.Refused {
				verdict = judge.Stuck
			}
			g.Expect(result).To(matchers.HaveVerdict(verdict))
			g.Expect(result.Reason).To(ContainSubstring(want.words))
			// A controller that has done harm may well miss the deadline too, or leave the scenario's own bounds.
			expected := BeElementOf(want.rule, judge.Deadline, string(scenario.Always))
			g.Expect(result.Findings).To(And(ContainElement(HaveField("Rule", want.rule)), HaveEach(HaveField("Rule", expected))))
		})
	}
}

func TestAHotLoopIsCaughtWithoutTheTap(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	flawedTarget(u, "stamps-its-status", false)
	u.run(1, "--target", "flawed.yaml", "--scenario", "finished-rollout-stays-finished", "--mode", "parallel", "--no-tap", "--deadline", "15s")
	u.Expect(u.report().Results).To(ConsistOf(HaveField("Reason", ContainSubstring("no-hot-loop: Flawed/web was updated"))))
}

// needsAnotherTarget reports whether an invariant needs more than the target of test/flawed has, or other pods.
func needsAnotherTarget(invariant scenario.Invariant) bool {
	lacked := []scenario.Prerequisite{
		scenario.NeedsClient, scenario.NeedsSets, scenario.NeedsRole, scenario.NeedsAnonymousPods, scenario.NeedsPodPerNode,
	}
	return slices.Contains(lacked, invariant.Terms().Needs)
}

// soundCases returns all of the catalogue that suits the controller with no defect.
func soundCases(u *user) []plan.Case {
	plain, queued := flawedTarget(u, "none", false), flawedTarget(u, "none-queued", true)
	var cases []plan.Case
	for _, s := range builtin(u).Scenarios {
		if slices.ContainsFunc(s.Invariants, needsAnotherTarget) {
			continue
		}
		cases = append(cases, plan.Cross(map[bool]*target.Target{false: plain, true: queued}[s.NeedsQueue()], []*scenario.Scenario{s})...)
	}
	return cases
}

func TestTheSameControllerWithNoDefectPassesEveryScenario(t *testing.T) {
	u := newUser(t)
	for _, result := range complete(u, soundCases(u)).Results {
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
	// TestAControllerThatPanicsFailsThatCaseAlone has this one.
	failing, alone := []string{"bare-strategy-update"}, []string{}
	for _, want := range defects {
		failing, alone = append(failing, want.scenario), append(alone, want.rule)
	}
	for _, real := range catalog.Targets {
		for _, gap := range real.KnownGaps {
			failing = append(failing, gap.Scenario)
		}
	}
	for _, s := range catalog.Scenarios {
		g.Expect(failing).To(ContainElement(s.Name), "no defect and no real controller fails this scenario")
	}
	recorded, err := os.ReadFile("recorded/testdata/verdicts.txt")
	g.Expect(err).NotTo(HaveOccurred())
	for _, invariant := range scenario.Invariants() {
		if needsAnotherTarget(invariant) {
			g.Expect(string(recorded)).To(MatchRegexp(`[ +]%s/`, invariant), "no recorded run breaks this invariant")
			continue
		}
		g.Expect(alone).To(ContainElement(string(invariant)), "no defect is caught by this invariant alone")
	}
}

func TestEveryDefectAndHabitIsRecorded(t *testing.T) {
	g := NewWithT(t)
	verdicts, err := os.ReadFile("recorded/testdata/verdicts.txt")
	g.Expect(err).NotTo(HaveOccurred())
	requireLine := func(variant, name, mode, verdict string) {
		if line := fmt.Sprintf("flawed-%s.%s.%s %s", variant, name, mode, verdict); !strings.Contains(string(verdicts), line) {
			t.Errorf("test/recorded has no %q; its package comment says how to record that", line)
		}
	}
	for _, want := range defects {
		verdict := judge.Unsafe
		if want.rule == judge.Deadline || want.rule == judge.Refused {
			verdict = judge.Stuck
		}
		requireLine(want.defect, want.scenario, want.mode, string(verdict))
	}
	for _, sound := range habits {
		requireLine(sound.habit, sound.scenario, "parallel", string(judge.Pass))
	}
}
