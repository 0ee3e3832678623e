package generate

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
)

// changeWorkload proposes an apply with a new template, new settings, or both at once.
func changeWorkload(d *draft) []scenario.Step {
	// A target that cannot take one change may take another.
	const tries = 6
	for range tries {
		var a scenario.Apply
		if d.chance(0.7) {
			a = d.template()
		}
		for more := a.Revision == "" || d.chance(0.3); more; more = d.chance(0.2) {
			oneOf(d, settings...)(d, &a.Settings)
		}
		if steps := apply(a); new(*d).add(steps) {
			return steps
		}
	}
	return nil
}

// takeBack undoes the last change of size or numbering, which may find the controller halfway through it.
func takeBack(d *draft) []scenario.Step {
	now := d.state()
	for _, was := range slices.Backward(d.Scenario.States()) {
		switch {
		case was.Revision.Name == "":
		case was.Replicas != now.Replicas:
			return apply(scenario.Apply{Settings: scenario.Settings{Replicas: &was.Replicas}})
		case was.StartOrdinal != now.StartOrdinal:
			return apply(scenario.Apply{Settings: scenario.Settings{StartOrdinal: &was.StartOrdinal}})
		}
	}
	return nil
}

// shrinkAndRegrow takes a scale-down back while the last pod is on its way out. Single moves seldom meet so short a moment.
func shrinkAndRegrow(d *draft) []scenario.Step {
	now := d.state()
	if now.Replicas == 0 {
		return nil
	}
	return slices.Concat(
		apply(scenario.Apply{Settings: scenario.Settings{Replicas: new(d.random.IntN(now.Replicas))}}),
		[]scenario.Step{{ExpectPod: &scenario.PodExpectation{Ordinal: now.StartOrdinal + now.Replicas - 1, State: scenario.PodTakenDown}}},
		apply(scenario.Apply{Settings: scenario.Settings{Replicas: &now.Replicas}}),
	)
}

// settings lists a change as often as it should be drawn.
var settings = []func(*draft, *scenario.Settings){
	scale, scale, scale, scale, scale, partition, partition, partition, maxUnavailable, maxSurge, minReadySeconds, startOrdinal, whenScaled,
}

// mostReplicas keeps a case cheap.
const mostReplicas = 4

func scale(d *draft, s *scenario.Settings)           { s.Replicas = new(d.random.IntN(mostReplicas + 1)) }
func maxUnavailable(d *draft, s *scenario.Settings)  { s.MaxUnavailable = d.budget() }
func maxSurge(d *draft, s *scenario.Settings)        { s.MaxSurge = d.surge() }
func minReadySeconds(d *draft, s *scenario.Settings) { s.MinReadySeconds = new(oneOf(d, 0, 4, 8)) }
func whenScaled(d *draft, s *scenario.Settings) {
	s.WhenScaled = new(oneOf(d, scenario.Retentions()...))
}

func startOrdinal(d *draft, s *scenario.Settings) {
	s.StartOrdinal = new(max(d.state().StartOrdinal+oneOf(d, -1, 1, 2), 0))
}

func partition(d *draft, s *scenario.Settings) {
	s.Partition = new(d.random.IntN(d.state().Replicas + 2))
}

func (d *draft) template() scenario.Apply {
	a := d.next()
	switch draw := d.random.IntN(20); {
	case draw < 6:
		return d.broken(a.Revision, d.state())
	case draw < 10:
		return d.earlier()
	case draw < 11:
		a.SameImage = true
	case draw < 12:
		return d.oneField()
	}
	return a
}

// oneField returns a revision that differs in one field, to a value that no other has had: pods show no other sign of it.
func (d *draft) oneField() scenario.Apply {
	a := d.next()
	// The annotation is not kubectl's own, since an operator may keep those through a rollback on purpose.
	a.Only = oneOf(d,
		scenario.Object{"metadata": map[string]any{"annotations": map[string]any{"example.com/config-hash": a.Revision}}},
		scenario.Object{"spec": map[string]any{"imagePullSecrets": []any{map[string]any{"name": "registry-" + a.Revision}}}})
	return a
}

// next returns a sound revision that is new.
func (d *draft) next() scenario.Apply {
	return scenario.Apply{Revision: fmt.Sprint("v", len(d.Scenario.Revisions())+1)}
}

// earlier returns a rollback, or a new revision if there is no sound one to go back to.
func (d *draft) earlier() scenario.Apply {
	var sound []scenario.Apply
	for _, r := range d.Scenario.Revisions() {
		if r.Fault == "" && r.ID() != d.state().Revision.ID() {
			sound = append(sound, scenario.Apply{Revision: r.Name})
		}
	}
	if len(sound) == 0 {
		return d.next()
	}
	return oneOf(d, sound...)
}
