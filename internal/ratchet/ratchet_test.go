package ratchet_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/fixtures"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/ratchet"
)

func TestGapsFollowTheRunAndTheRestOfTheFileStays(t *testing.T) {
	const gaps = "[{scenario: fixed, verdict: stuck, reason: r}, {scenario: not-run, verdict: stuck, reason: r}]"
	const block = "# mine\napiVersion: rollcall/v1\nkind: Target\nknownGaps: " + gaps + "\n# the name\nname: x\nextends: deployment"
	const reason = "a: b # \"c\"\n- d"
	run := &report.Report{Targets: []report.Target{{}}, Results: []report.Result{
		{Scenario: "fixed", Mode: "parallel", Verdict: judge.Pass, Expected: judge.Stuck},
		{Scenario: "new", Mode: "parallel", Verdict: judge.Unsafe, Expected: judge.Pass, Reason: reason, Verdicts: []judge.Verdict{judge.Pass, judge.Unsafe}},
		{Scenario: "unjudged", Mode: "parallel", Verdict: judge.Error, Expected: judge.Pass},
	}}
	for text, kept := range map[string]string{
		block:                                   "# the name\nname: x\n",
		strings.ReplaceAll(block, "\n", "\r\n"): "# mine\r\n",
		"{apiVersion: rollcall/v1, kind: Target, name: x, extends: deployment, knownGaps: " + gaps + "}": "deployment",
	} {
		g, path, loader := NewWithT(t), filepath.Join(t.TempDir(), "t.yaml"), target.Loader{Builtin: fixtures.Targets()}
		g.Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
		before, err := loader.Load(path)
		g.Expect(err).NotTo(HaveOccurred())
		rewritten, err := ratchet.Rewrite(path, ratchet.Gaps(before, run))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(rewritten)).To(ContainSubstring(kept))
		g.Expect(os.WriteFile(path, rewritten, 0o644)).To(Succeed())
		g.Expect(loader.Load(path)).To(HaveField("KnownGaps", HaveExactElements(
			target.KnownGap{Scenario: "fixed", Mode: "recreate", Verdict: judge.Stuck, Reason: "r"},
			target.KnownGap{Scenario: "not-run", Verdict: judge.Stuck, Reason: "r"},
			And(HaveField("Scenario", "new"), HaveField("Verdict", judge.Unsafe), HaveField("Intermittent", true), HaveField("Reason", HavePrefix(`a: b # "c"`))))))
	}
}
