package generate_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/commands/explore/generate"
)

func targets(g Gomega) []*target.Target {
	catalog, err := plan.Builtin()
	g.Expect(err).NotTo(HaveOccurred())
	return catalog.Targets
}

func draw(t *target.Target, seed uint64) (plan.Case, bool) {
	modes := t.ModeNames()
	return generate.Draw(t, modes[int(seed)%len(modes)], seed%4 == 3 && t.Workload.Pods.Size < 2 && len(t.Workload.Paths.Templates) > 0, rand.New(rand.NewPCG(seed, 0)))
}

func TestEachCaseIsAFileThatLoadsAndThatItsTargetSupports(t *testing.T) {
	g := NewWithT(t)
	seeds := uint64(40)
	if testing.Short() {
		seeds = 8
	}
	for _, tg := range targets(g) {
		drawn := 0
		for seed := range seeds {
			c, fair := draw(tg, seed)
			if !fair {
				continue
			}
			drawn++
			c.Scenario.Rule, c.Scenario.Basis = "It holds: #1, `quoted`.", scenario.Stricter
			text, err := c.Scenario.YAML("A remark\nof two lines")
			g.Expect(err).NotTo(HaveOccurred())
			read, err := scenario.Read("s.yaml", bytes.NewReader(text), c.Mode)
			g.Expect(err).NotTo(HaveOccurred(), string(text))
			g.Expect(read).To(Equal(c.Scenario), string(text))
			g.Expect(len(read.Steps)).To(BeNumerically("<=", 10))
			g.Expect(plan.Case{Target: tg, Scenario: read, Mode: c.Mode}.Unsupported()).To(BeEmpty())

			again, _ := draw(tg, seed)
			g.Expect(again.Scenario.Steps).To(Equal(c.Scenario.Steps), "the same seed gave other steps")
		}
		g.Expect(drawn).To(BeNumerically(">=", seeds*3/4), tg.Name)
	}
}

func plain(g Gomega, name string, mode scenario.Mode) plan.Case {
	all := targets(g)
	return generate.Plain(all[slices.IndexFunc(all, func(tg *target.Target) bool { return tg.Name == name })], mode)
}

func TestAnOperatorThatRewritesTheTemplateNeedNotCompleteUnderOnDelete(t *testing.T) {
	g := NewWithT(t)
	more := []scenario.Step{{Apply: &scenario.Apply{Settings: scenario.Settings{MinReadySeconds: new(4)}}}, {Expect: scenario.StatusDone}}
	for name, fair := range map[string]bool{"statefulset": true, "prometheus-operator": false} {
		c := plain(g, name, scenario.OnDelete)
		g.Expect(generate.Fair(generate.With(c, c.Scenario.Steps, more))).To(Equal(fair), name)
	}
}

func TestATargetThatSurgesNeedNotUseItsBudget(t *testing.T) {
	g := NewWithT(t)
	c := plain(g, "deployment", scenario.Parallel)
	c.Scenario.Workload.StopSeconds = new(2)
	c = generate.With(c, c.Scenario.Steps, []scenario.Step{{Apply: &scenario.Apply{Revision: "v2"}}, {Expect: scenario.BudgetUsed}})
	g.Expect(generate.Fair(c)).To(BeFalse())
	c.Scenario.Workload.MaxSurge = new(intstr.FromInt32(0))
	g.Expect(generate.Fair(c)).To(BeTrue())
}

// A new step, fault or expectation fails this test until the generator knows it.
func TestTheWholeVocabularyIsDrawn(t *testing.T) {
	if testing.Short() {
		t.Skip("SKIPPED: this draws 2,400 scenarios. `make test` runs it.")
	}
	g := NewWithT(t)
	var all bytes.Buffer
	for _, tg := range targets(g) {
		for seed := uint64(0); seed < 1200 && slices.Contains([]string{"statefulset", "kueue"}, tg.Name); seed++ {
			if c, fair := draw(tg, seed); fair {
				text, _ := c.Scenario.YAML("")
				all.Write(text)
			}
		}
	}
	var wanted []string
	for _, kind := range scenario.StepKinds() {
		// The model cannot be sure of anything after a plain object has been deleted. The others are for `run --disturb`.
		// An upgrade would cost a new cluster for each case.
		swaps := strings.HasSuffix(kind.Key, "gradeController")
		if !swaps && !slices.Contains([]string{"delete", "crashAfter", "failWrite", "holdWatch"}, kind.Key) {
			wanted = append(wanted, "- "+kind.Key+":")
		}
	}
	for _, fault := range scenario.Faults() {
		wanted = append(wanted, "fault: "+string(fault))
	}
	for _, expectation := range scenario.Expectations() {
		wanted = append(wanted, "expect: "+string(expectation))
	}
	for _, words := range wanted {
		g.Expect(bytes.Contains(all.Bytes(), []byte(words))).To(BeTrue(), "no case has %q", words)
	}
}
