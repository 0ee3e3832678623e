package main

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
)

func TestOnlyAWholeRunReplacesARow(t *testing.T) {
	g := NewWithT(t)
	catalog, err := plan.Builtin()
	g.Expect(err).NotTo(HaveOccurred())
	const plain, mended = "statefulset", "enforcer"
	// run passes every case, but for the ordered ones that are listed by target and scenario.
	run := func(verdicts map[string]judge.Verdict, targets ...string) *report.Report {
		cases, err := plan.Selection{Targets: targets}.Cases()
		g.Expect(err).NotTo(HaveOccurred())
		saved := report.New()
		for _, c := range cases {
			result := report.Result{Target: c.Target.Name, Scenario: c.Scenario.Name, Mode: c.Mode, Suite: c.Scenario.Suite, Verdict: judge.Pass, Expected: judge.Pass}
			if verdict, listed := verdicts[result.Target+" "+result.Scenario]; listed && c.Mode == "ordered" {
				result.Verdict, result.Expected, result.KnownGap = verdict, verdict, &report.Gap{Reason: "It waits | for <ever>."}
			}
			saved.Results = append(saved.Results, result)
		}
		saved.Complete()
		return saved
	}
	page := "Before.\n\n" + heading + rowStart(plain) + " old |\n" + rowStart(mended) + " old |\n\nAfter.\n"
	rewrite := func(saved *report.Report) (text, said string) {
		text, err := table{catalog, []string{plain, mended}, []*report.Report{saved}, func(message string) { said += message }}.rewrite(page)
		g.Expect(err).NotTo(HaveOccurred())
		return text, said
	}

	whole := run(map[string]judge.Verdict{
		plain + " bad-image-rollback": judge.Stuck, plain + " crashloop-rollback": judge.Stuck,
		mended + " crashloop-rollback": judge.Stuck, mended + " rolling-update": judge.Unsafe,
	}, plain, mended)
	text, said := rewrite(whole)
	g.Expect(said).To(BeEmpty())
	g.Expect(text).To(And(HavePrefix("Before.\n\n"+heading), HaveSuffix(" |\n\nAfter.\n"), Not(ContainSubstring(" old |"))))
	rows := strings.Split(text, "\n")[4:6]
	g.Expect(rows[0]).To(HaveSuffix("| **2 cases.** It waits \\| for &lt;ever&gt;.<br>`rollcall run --target statefulset --scenario bad-image-rollback --mode ordered` |"))
	g.Expect(rows[1]).To(ContainSubstring("**Cures 1 of the 2 stuck cases of `statefulset`.** bad-image-rollback (ordered)<br><br>" +
		"**Does worse in 1 case.** rolling-update (ordered) from pass to unsafe<br>"))

	text, _ = rewrite(run(nil, plain))
	g.Expect(text).To(ContainSubstring("| None. |\n" + rowStart(mended) + " old |\n"))

	whole.Results = whole.Results[1:]
	for cause, saved := range map[string]*report.Report{
		"the run has": whole, "1 case ended in error": run(map[string]judge.Verdict{plain + " rolling-update": judge.Error}, plain), "it is compared with": run(nil, mended),
	} {
		text, said = rewrite(saved)
		g.Expect(text).To(Equal(page))
		g.Expect(said).To(ContainSubstring(cause))
	}
}
