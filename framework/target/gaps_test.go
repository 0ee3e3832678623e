package target_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/fixtures"
	"github.com/rollcall/rollcall/framework/target"
)

func TestAGapsSignatureHasTheFormOfOne(t *testing.T) {
	for signature, valid := range map[string]bool{
		"converged/broken/rollback": true, "budget/available/update+converged/broken/roll-forward": true,
		"converged": false, "converged/web-2/rollback": false, "Converged/broken/rollback": false,
		"converged/broken/rollback+": false, "budget/available/update converged/broken/rollback": false,
	} {
		g, path := NewWithT(t), filepath.Join(t.TempDir(), "t.yaml")
		g.Expect(os.WriteFile(path, []byte("apiVersion: rollcall/v1\nkind: Target\nname: t\nextends: statefulset\nknownGaps:\n"+
			"  - scenario: s\n    verdict: stuck\n    signature: "+signature+"\n    reason: r\n"), 0o644)).To(Succeed())
		loaded, err := target.Loader{Builtin: fixtures.Targets()}.Load(path)
		if valid {
			g.Expect(loaded, err).To(HaveField("KnownGaps", ConsistOf(HaveField("Signature", signature))))
		} else {
			g.Expect(err).To(MatchError(ContainSubstring("t.yaml:8: a signature is")), signature)
		}
	}
}

func TestEveryGapOfACaseApplies(t *testing.T) {
	g, gaps := NewWithT(t), []target.KnownGap{
		{Scenario: "s", Kubernetes: "<1.37"}, {Scenario: "s", Mode: "ordered"}, {Scenario: "s", Mode: "parallel"}, {Scenario: "other"}, {Scenario: "s"},
	}
	subject := &target.Target{KnownGaps: gaps}
	g.Expect(subject.Gaps("s", "ordered", "v1.37.2")).To(HaveExactElements(gaps[1], gaps[4]))
	g.Expect(subject.Gap("s", "ordered", "v1.36.1-eks-1")).To(Equal(&gaps[0]))
	g.Expect(subject.Gap("none", "ordered", "v1.37.2")).To(BeNil())
}
