//go:build campaign

package test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/matchers"
)

func TestCalibration(t *testing.T) {
	for _, bug := range []struct {
		scenario, old, fixed string
		verdict              judge.Verdict
		diagnosis            string
	}{
		{"queued-rolling-update", "kueue-0.9.1", "kueue", judge.Stuck, `held by the finalizer kueue\S+ .* Removing the finalizer .* held by the scheduling gate kueue`},
		{"crashloop-max-unavailable", "kruise-1.5.1", "kruise", judge.Unsafe, `deleted web-2, which was available, while web-0 was down`},
	} {
		t.Run(bug.old, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.run(1, "--strict", "--mode", "ordered,parallel", "--scenario", bug.scenario, "--target", bug.old, "--target", bug.fixed)
			u.Expect(os.ReadDir(u.tmp)).To(BeEmpty())
			results := u.report().Results
			u.Expect(results).To(And(ContainElement(HaveField("Target", bug.old)), ContainElement(HaveField("Target", bug.fixed))))
			for _, result := range results {
				t.Logf("%s: %s. %s", result.Name(), result.Verdict, result.Reason)
				if result.Target == bug.old {
					u.Expect(result).To(And(matchers.HaveVerdict(bug.verdict), HaveField("Reason", MatchRegexp(bug.diagnosis))))
				} else {
					u.Expect(result).To(matchers.Pass())
				}
			}
		})
	}
}

func TestCalibrationOfTheUpgradeSuite(t *testing.T) {
	for version, verdict := range map[string]judge.Verdict{"1.34.0": judge.Unsafe, "1.34.3": judge.Pass} {
		u := newUser(t)
		u.run(map[judge.Verdict]int{judge.Unsafe: 1}[verdict], "--target", "statefulset", "--scenario", "upgrade-at-rest", "--mode", "ordered,parallel",
			"--kubernetes-version", version, "--upgrade-from-kubernetes", "1.33.4")
		u.Expect(u.report().Results).To(And(HaveLen(2), HaveEach(matchers.HaveVerdict(verdict))))
	}
}
