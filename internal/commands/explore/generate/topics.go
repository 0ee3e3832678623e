package generate

import (
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
)

// Weighted moves find what their weights favour, and seldom put two rare changes into one case. So half of the cases
// are built around a few topics instead. Those are drawn evenly, which gives every pair of them the same chance.

// topic is one kind of change.
type topic struct {
	// needs, if set, gives the workload the settings without which the steps make no sense.
	needs func(*draft, *scenario.Scenario)
	steps func(*draft) []scenario.Step
}

var topics = slices.Concat(templateTopics, settingTopics, podTopics, neighbourTopics)

var templateTopics = []topic{
	{steps: func(d *draft) []scenario.Step { return apply(d.next()) }},
	{steps: func(d *draft) []scenario.Step { return apply(d.broken(d.next().Revision, d.state())) }},
	{steps: func(d *draft) []scenario.Step { return apply(d.brokenInOnePod(d.next().Revision, d.state())) }},
	{steps: func(d *draft) []scenario.Step { return apply(d.oneField()) }},
	{steps: func(d *draft) []scenario.Step {
		return apply(scenario.Apply{Revision: d.next().Revision, SameImage: true})
	}},
	{steps: rollBack},
	{steps: canary},
}

var settingTopics = []topic{
	{steps: scaleBy(1)},
	{steps: scaleBy(-1)},
	{steps: changing(func(_ *draft, s *scenario.Settings) { s.Replicas = new(0) })},
	{steps: scaleToZeroAndBack},
	{steps: changing(func(d *draft, s *scenario.Settings) { s.Partition = new(d.state().Partition + oneOf(d, 1, 2)) })},
	{needs: withPartition, steps: changing(func(d *draft, s *scenario.Settings) { s.Partition = new(max(d.state().Partition-1, 0)) })},
	{steps: changing(maxUnavailable)},
	{steps: changing(maxSurge)},
	{steps: changing(minReadySeconds)},
	{steps: changing(startOrdinal)},
	{needs: withStorage, steps: changing(whenScaled)},
}

var podTopics = []topic{
	{steps: deletePod},
	{steps: evictPod},
	{steps: endPod},
	{steps: holdPod},
	{steps: holdAndRelease},
	{needs: withProbe, steps: unreadyPod},
}

var neighbourTopics = []topic{
	{steps: autoscale},
	{steps: refusePods},
	{steps: limitPods},
	{steps: setQuota},
	{steps: restartController},
}

func withStorage(_ *draft, s *scenario.Scenario)   { s.Workload.Storage = new(true) }
func withProbe(_ *draft, s *scenario.Scenario)     { s.Workload.ReadinessProbe = new(true) }
func withPartition(d *draft, s *scenario.Scenario) { s.Workload.Partition = new(oneOf(d, 1, 2)) }

// maybeTopics returns none half of the time, and otherwise two or three, which need not differ. With nodes, one is about those.
func (d *draft) maybeTopics() (drawn []topic) {
	for range oneOf(d, 0, 0, 0, 2, 3, 3) {
		drawn = append(drawn, oneOf(d, topics...))
	}
	if len(drawn) > 0 && d.Scenario.Nodes != nil {
		drawn[d.random.IntN(len(drawn))] = topic{steps: oneOf(d, nodeActs...).steps}
	}
	return drawn
}

// follow makes the change of each topic in turn, as far as they fit.
func (d *draft) follow(drawn []topic) {
	for i, one := range drawn {
		if !d.addAfterRest(one.steps) {
			continue
		}
		// Each later topic needs a step, and the end a repair and an expectation.
		if reserve := len(drawn) - i + 1; d.room() > reserve && d.chance(0.7) {
			d.addOne(waits)
		}
	}
}

// addAfterRest adds a change. If that does not fit at once, it first lets the rollout finish.
func (d *draft) addAfterRest(change func(*draft) []scenario.Step) bool {
	// A change may only have drawn a value that the workload has already.
	const tries = 3
	for _, rests := range []bool{false, true} {
		trial := *d
		if rests && (d.last().Expect == scenario.Converged || !trial.converge()) {
			return false
		}
		for range tries {
			if steps := change(&trial); len(steps) < trial.room() && trial.add(steps) {
				*d = trial
				return true
			}
		}
	}
	return false
}

// changing proposes an apply of one setting, half of the time together with an update.
func changing(setting func(*draft, *scenario.Settings)) func(*draft) []scenario.Step {
	return func(d *draft) []scenario.Step {
		var a scenario.Apply
		setting(d, &a.Settings)
		if !new(*d).add(apply(a)) {
			return nil
		}
		if d.chance(0.5) {
			a.Revision = d.next().Revision
		}
		return apply(a)
	}
}

func scaleBy(change int) func(*draft) []scenario.Step {
	return changing(func(d *draft, s *scenario.Settings) {
		s.Replicas = new(min(max(d.state().Replicas+change, 1), mostReplicas))
	})
}

// rollBack makes an update first, if there is no revision to go back to.
func rollBack(d *draft) []scenario.Step {
	back := d.earlier()
	if back.Revision != d.next().Revision {
		return apply(back)
	}
	return slices.Concat(apply(back), expect(scenario.Converged), apply(scenario.Apply{Revision: d.state().Revision.Name}))
}

// canary proposes an update that a partition holds back.
func canary(d *draft) []scenario.Step {
	a := d.next()
	a.Partition = new(1 + d.random.IntN(max(d.state().Replicas-1, 1)))
	return apply(a)
}

func scaleToZeroAndBack(d *draft) []scenario.Step {
	zero, back := scenario.Settings{Replicas: new(0)}, scenario.Settings{Replicas: new(d.state().Replicas)}
	return slices.Concat(apply(scenario.Apply{Settings: zero}), expect(scenario.Converged), apply(scenario.Apply{Settings: back}))
}

func holdAndRelease(d *draft) []scenario.Step {
	ordinal := d.ordinal()
	return []scenario.Step{{HoldPod: &ordinal}, {ReleasePod: &ordinal}}
}
