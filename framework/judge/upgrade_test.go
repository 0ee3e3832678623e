package judge_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// onEarlierRelease gives each entry a resource version, by which an upgrade tells the pods that it found.
func onEarlierRelease(s *story) { s.Rules.Upgrades, s.version = true, 10 }

func (s *story) swap(swap timeline.Swap) *story { return s.add(timeline.Entry{Swap: &swap}).wait(3) }

func (s *story) upgrade() *story { return s.swap(timeline.Swap{}) }

// upgradeRolling is an upgrade of a target that says that it rolls its pods.
func (s *story) upgradeRolling() *story { return s.swap(timeline.Swap{RollsPodsUpTo: s.version}) }

func (s *story) renew(numbers ...int) *story {
	for _, number := range numbers {
		s.replace(number, s.spec.Revision).wait(3)
	}
	return s
}

func TestAnUpgradeReplacesNoPodOrEachOnce(t *testing.T) {
	const needless = "no-churn/updated/upgrade"
	earlier := func(options ...option) *story { return parallel(append(options, onEarlierRelease)...) }
	rolling := func(options ...option) *story { return earlier(options...).upgradeRolling() }
	verdicts{
		{"none", earlier().upgrade().expectLast(), pass},
		{"one", earlier().upgrade().renew(2), unsafe(needless, "deleted web-2")},
		{"one after the way back", earlier().upgrade().swap(timeline.Swap{Back: true}).renew(2), unsafe("no-churn/updated/downgrade", "")},
		{"each once, where the target says so", rolling().renew(2, 1, 0).expectLast(), pass},
		{"or none after all", rolling().expectLast(), pass},
		{"and once more on the way back", rolling().renew(2, 1, 0).upgradeRolling().renew(2, 1, 0).expectLast(), pass},
		{"but not twice", rolling().renew(2, 1, 0, 0), unsafe(needless, "deleted web-0")},
		{"nor two at once", rolling().remove("web-2", "web-1"), unsafe("budget/outdated/upgrade", "")},
		{"nor out of order", rolling(inOrder).renew(0), unsafe("order/outdated/upgrade", "deleted web-0 before web-2")},
		{"nor only some", rolling().renew(2, 1).expectLast().timeOut(),
			stuck("converged/outdated/upgrade", "web-0 is still the pod that the release before made 30s after the upgrade.")},
		{"a scale-down begins no roll", rolling().set(replicas(2)).seen().remove("web-2").expectLast(), pass},
		{"nor does a pod that the scenario takes", rolling().lose("web-2").start(2, "v1").expectLast(), pass},
		{"nor one that is down", rolling().change("web-2", unready).wait(5).renew(2).expectLast(), pass},
		{"nor an update of the pods above a partition", rolling().to("v2", partition(2)).seen().renew(2).expectLast(), pass},
		{"the pods below a partition stay", earlier().to("v2", partition(2)).seen().renew(2).upgradeRolling().renew(2).expectLast(), pass},
	}.check(t)

	g := NewWithT(t)
	g.Expect(rolling(onDelete).renew(2).outcome().Signature).To(ContainSubstring("no-churn"), "under OnDelete no pod is replaced")
	belowPartition := earlier().to("v2", partition(2)).seen().renew(2).upgradeRolling().replace(1, "v1")
	g.Expect(belowPartition.outcome().Signature).To(ContainSubstring(string(scenario.Partition)))
}

func TestAFailureBeforeTheUpgradeIsTheEarlierReleases(t *testing.T) {
	const blamesEarlier = "The earlier release failed before the upgrade"
	verdicts{
		{"harm", parallel(onEarlierRelease).renew(2).upgrade().expectLast(), invalid(blamesEarlier)},
		{"whatever follows", parallel(onEarlierRelease).renew(2).upgrade().swap(timeline.Swap{Back: true}).renew(1), invalid(blamesEarlier)},
		{"a missed deadline", parallel(onEarlierRelease).to("v2").expectLast().timeOut(), invalid(blamesEarlier)},
		{"but not harm between an upgrade and a downgrade", parallel(onEarlierRelease).upgrade().renew(2).swap(timeline.Swap{Back: true}),
			unsafe("no-churn/updated/upgrade", "")},
	}.check(t)
}
