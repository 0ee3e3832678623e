package test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/matchers"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
)

// habits are ways in which test/flawed differs from upstream and is sound all the same, with words of the reason.
var habits = []struct{ habit, scenario, words string }{
	{"checks-first", "bad-image-rollback", "gave no pod the faulty revision"},
	{"checks-first", "secret-appears-later", "gave no pod the faulty revision"},
	{"restarts-crashing-pods", "crashloop-max-unavailable", ""},
	{"restarts-crashing-pods", "crash-contained-by-min-ready", ""},
	{"owns-pods-through-revisions", "rolling-update", ""},
	{"rolls-back-by-itself", "crash-contained-by-min-ready", ""},
	// Four pods at 4 seconds each take twice the deadline.
	{"paces-itself", "parallel-updates-in-sequence", ""},
	// Only the mode ordered promises an order.
	{"rolls-upward", "parallel-updates-in-sequence", ""},
	{"rolls-upward", "parallel-recovers-in-sequence", ""},
	{"rotates-config-maps", "finished-rollout-stays-finished", ""},
	{"cleans-up-before-it-goes", "deleted-workload-goes", ""},
	{"switches-whole-sets", "rolling-update", ""},
	{"switches-whole-sets", "bad-image-rollback", ""},
	{"never-scales-down", "scale-up-with-update", ""},
	{"rolls-once-on-upgrade", "upgrade-at-rest", ""},
	{"rolls-once-on-upgrade", "upgrade-during-rollout", ""},
	{"rolls-once-on-upgrade", "upgrade-keeps-partition", ""},
	{"rolls-once-on-upgrade", "downgrade-at-rest", ""},
}

// narrowerPromises holds what the target of a habit has to say, where the habit keeps fewer promises than a StatefulSet.
var narrowerPromises = map[string]string{
	"switches-whole-sets": "features: [scaling]\nworkload: {pods: {unnumbered: true}}\nmodes: {parallel: {}}\n",
	"never-scales-down":   "features: [scale-up]\n",
	"rolls-upward":        "modes: {parallel: {}, on-delete: {}, recreate: {}}\n",
}

// habitTarget writes habit.yaml, a target that promises no more than the habit keeps.
func habitTarget(u *user, habit string, queued bool) *target.Target {
	flawedTarget(u, habit, queued)
	body := "name: " + habit + "\nextends: flawed.yaml\n" + narrowerPromises[habit]
	loaded, err := builtin(u).Loader().Load(u.write("habit.yaml", targetFile(body)))
	u.Expect(err).NotTo(HaveOccurred())
	return loaded
}

func habitCase(u *user, habit, name string) plan.Case {
	return plan.Case{Target: habitTarget(u, habit, false), Scenario: scenarioNamed(u, name), Mode: "parallel"}
}

func TestAHabitIsSparedWhatItsTargetDoesNotPromise(t *testing.T) {
	u := newQuickUser(t)
	for _, want := range []struct{ habit, scenario, words string }{
		{"switches-whole-sets", "replacement-has-no-node", "no node for a second set"},
		{"never-scales-down", "scale-down-while-stuck", "does not declare the feature scale-down"},
	} {
		u.Expect(habitCase(u, want.habit, want.scenario).Unsupported()).To(ContainSubstring(want.words))
	}
}

func habitCases(u *user) []plan.Case {
	var cases []plan.Case
	for i, want := range habits {
		c := habitCase(u, want.habit, want.scenario)
		c.Target.Name = fmt.Sprint(i, "-", want.habit)
		cases = append(cases, c)
	}
	return cases
}

func TestSoundHabitsPass(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for i, result := range complete(u, habitCases(u)).Results {
		t.Run(result.Name(), func(t *testing.T) {
			NewWithT(t).Expect(result).To(And(matchers.Pass(), HaveField("Reason", ContainSubstring(habits[i].words))))
		})
	}
}

func TestAControllerThatPanicsFailsThatCaseAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	flawedTarget(u, "panics-on-bare-strategy", false)
	u.run(1, "--target", "flawed.yaml", "--scenario", "bare-strategy-update,rolling-update,start-ordinal", "--mode", "parallel")
	for _, result := range u.report().Results {
		if result.Scenario != "bare-strategy-update" {
			u.Expect(result).To(matchers.Pass())
			continue
		}
		u.Expect(result).To(matchers.HaveVerdict(judge.Unsafe))
		u.Expect(result.Findings).To(ConsistOf(And(HaveField("Rule", judge.Crashed), HaveField("Message", ContainSubstring("nil pointer dereference")))))
	}
}
