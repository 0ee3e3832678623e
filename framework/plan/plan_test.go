package plan_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/plan"
)

func names(g *WithT, selection plan.Selection) (all []string) {
	cases, err := selection.Cases()
	g.Expect(err).NotTo(HaveOccurred())
	for _, c := range cases {
		all = append(all, fmt.Sprint(c))
	}
	return all
}

func TestShardsAreEvenStableAndWhole(t *testing.T) {
	g, targets := NewWithT(t), []string{"statefulset", "kruise", "kueue"}
	whole := names(g, plan.Selection{Targets: targets})
	var joined []string
	for index := 1; index <= 3; index++ {
		shard := plan.Shard{Index: index, Count: 3}
		part := names(g, plan.Selection{Targets: targets, Shard: shard})
		g.Expect(len(part)).To(BeNumerically("~", len(whole)/3, 1))
		slices.Reverse(targets)
		g.Expect(names(g, plan.Selection{Targets: targets, Shard: shard})).To(ConsistOf(part), "the order of flags must not matter")
		joined = append(joined, part...)
	}
	g.Expect(slices.Sorted(slices.Values(joined))).To(Equal(slices.Sorted(slices.Values(whole))))
}

func TestAModeOfATargetsOwnRunsTheScenariosOfTheModeThatItIsLike(t *testing.T) {
	g := NewWithT(t)
	g.Expect(names(g, plan.Selection{Targets: []string{"kruise"}, Scenarios: []string{"rolling-*"}})).To(Equal([]string{
		"kruise rolling-update (ordered)", "kruise rolling-update (parallel)", "kruise rolling-update (in-place)",
	}))
}

func TestBuiltinsAreComplete(t *testing.T) {
	g := NewWithT(t)
	catalog, err := plan.Builtin()
	g.Expect(err).NotTo(HaveOccurred())
	var scenarios []string
	for _, s := range catalog.Scenarios {
		g.Expect(s.References).NotTo(BeEmpty(), s.Name)
		scenarios = append(scenarios, s.Name)
	}
	for _, target := range catalog.Targets {
		for _, gap := range target.KnownGaps {
			g.Expect(scenarios).To(ContainElement(gap.Scenario), target.Name)
		}
	}
}

func TestAStatusIsNotJudgedWithoutItsGeneration(t *testing.T) {
	g := NewWithT(t)
	cases, err := plan.Selection{Targets: []string{"statefulset"}, Scenarios: []string{"status-done-when-updated"}}.Cases()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cases[0].Unsupported()).To(BeEmpty())
	cases[0].Target.Workload.Status.ObservedGeneration = ""
	g.Expect(cases[0].Unsupported()).To(ContainSubstring("no observedGeneration"))
}
