package judge

import (
	"github.com/rollcall/rollcall/framework/timeline"
)

// releaseChange is what is known of the controller's upgrade, or of the downgrade after it.
type releaseChange struct {
	swapped   bool
	swappedAt timeline.Time
	// earlierFailed says that something had broken before the upgrade.
	earlierFailed bool
	// rollsPodsUpTo is as in timeline.Swap, and rolling says that the controller has begun to replace those pods.
	rollsPodsUpTo uint64
	rolling       bool
}

func (j *Judge) observeSwap(swap *timeline.Swap) {
	before := j.world.release
	j.world.release = releaseChange{
		swapped: true, swappedAt: j.clock.now, rollsPodsUpTo: swap.RollsPodsUpTo,
		earlierFailed: before.earlierFailed || !before.swapped && len(j.findings) > 0,
	}
	j.intent.change = upgrade
	if swap.Back {
		j.intent.change = downgrade
	}
	// Until the next apply, it is the change of release that explains what the controller does.
	s := j.intent.latest()
	s.kind, s.change = j.intent.change, "the "+string(j.intent.change)
}

// blamesEarlierRelease reports whether the first finding came before the release under test had started.
func (j *Judge) blamesEarlierRelease() bool {
	return j.rules.Upgrades && (!j.world.release.swapped || j.world.release.earlierFailed)
}

// rollsWithRelease reports whether the target says that the change of release may replace this pod.
func (v *view) rollsWithRelease(p *pod) bool {
	upTo := v.world.release.rollsPodsUpTo
	return upTo > 0 && p.bornVersion <= upTo && !v.rules.Manual && !v.protects(p)
}

// awaitsNewRelease reports whether the pod is one that a roll which the change of release has begun has yet to reach.
func (v *view) awaitsNewRelease(p *pod) bool { return v.world.release.rolling && v.rollsWithRelease(p) }

// noteRollWithRelease takes in a takedown that nothing but the change of release explains.
func (j *Judge) noteRollWithRelease(t takedown) {
	v := j.present
	if t.replaced && v.rollsWithRelease(t.pod) && v.belongs(t.pod) && v.wants(t.pod) && v.healthy(t.pod) && !v.surplus() {
		j.world.release.rolling = true
	}
}
