package report_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/report"
)

func TestMergedShardsKeepEachExploration(t *testing.T) {
	g := NewWithT(t)
	shard := func(which string) *report.Report {
		r := report.New()
		r.Shard, r.Explorations = which, []report.Exploration{{Target: "a", Seed: 7, Shard: which, Cases: 10}}
		return r
	}
	merged, err := report.Merge(shard("1/2"), shard("2/2"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(merged.Setting()).To(And(ContainSubstring("with seed 7 in shard 1/2: 10 generated cases"), ContainSubstring("in shard 2/2")))
}
