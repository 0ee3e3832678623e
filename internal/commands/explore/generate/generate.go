// Package generate draws random scenarios that a target supports, and that every correct controller passes.
// It has no cluster and no clock: a seed gives the same scenario every time.
package generate

import (
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/workload"
)

// MaxSteps is the most steps that a generated scenario has, so that a person can follow any of them.
const MaxSteps = 10

// Fair reports whether a case can be held against any controller: it is well formed, its target
// supports it, and the model is sure that every correct controller passes it, whatever the timing.
func Fair(c plan.Case) bool {
	steps := c.Scenario.Steps
	return len(steps) > 0 && steps[len(steps)-1].Checks() && fairSoFar(c)
}

func fairSoFar(c plan.Case) bool {
	if len(c.Scenario.Steps) > MaxSteps || c.Scenario.CheckSteps() != nil {
		return false
	}
	_, doubt := withOwnSurge(c).Uncertain(c.Target.Standard(c.Mode), c.Target.Workload.Pods.Identity())
	return doubt == nil && !mayStayOutdated(c) && c.Unsupported() == ""
}

// mayStayOutdated reports whether a case waits for a complete status after a change that an operator may write into the template.
// The model takes no such change for an update, and under on-delete nobody replaces the pods.
func mayStayOutdated(c plan.Case) bool {
	steps := c.Scenario.Steps
	if c.Target.Workload.Pods.RevisionLabel == "" || c.Target.Standard(c.Mode) != scenario.OnDelete {
		return false
	}
	setting := slices.IndexFunc(steps, func(step scenario.Step) bool { return step.Apply != nil && step.Apply.Revision == "" })
	return setting >= 0 && slices.ContainsFunc(steps[setting:], func(step scenario.Step) bool { return step.Expect == scenario.StatusDone })
}

// withOwnSurge returns the case's scenario with the surge that its target sets, where it sets none itself. The model sees only the scenario.
func withOwnSurge(c plan.Case) *scenario.Scenario {
	s := *c.Scenario
	if s.Workload.MaxSurge != nil || c.Target.Workload.Paths.MaxSurge == "" {
		return &s
	}
	plain := Plain(c.Target, c.Mode).Scenario
	spec, err := workload.New(c.Target, plain, c.Mode, "", workload.Options{}).Spec(plain.States()[0])
	if err == nil && spec.MaxSurge != nil && *spec.MaxSurge > 0 {
		s.Workload.MaxSurge = new(intstr.FromInt(*spec.MaxSurge))
	}
	return &s
}

// With returns a copy of the case that has other steps.
func With(c plan.Case, steps ...[]scenario.Step) plan.Case {
	c.Scenario = new(*c.Scenario)
	c.Scenario.Steps = slices.Concat(steps...)
	return c
}

// Ended returns the case with a last step that checks something. The result may not be Fair.
func Ended(c plan.Case) plan.Case {
	if steps := c.Scenario.Steps; len(steps) > 0 && !steps[len(steps)-1].Checks() {
		return With(c, steps, expect(scenario.Settled))
	}
	return c
}

// Plain returns the simplest case, which creates the workload and expects its pods.
func Plain(t *target.Target, mode scenario.Mode) plan.Case {
	return plan.Case{Target: t, Mode: mode, Scenario: &scenario.Scenario{
		APIVersion: scenario.APIVersion, Kind: "Scenario", Name: "generated", Suite: scenario.Recovery, Modes: []scenario.Mode{mode},
		Steps: append(apply(scenario.Apply{Revision: "v1"}), expect(scenario.Converged)...),
	}}
}

// Draw returns a new case, which with nodes has some of its own. It returns false if this draw came to nothing.
func Draw(t *target.Target, mode scenario.Mode, nodes bool, random *rand.Rand) (plan.Case, bool) {
	d := &draft{random: random, Case: With(Plain(t, mode))}
	if nodes {
		d.Scenario.Nodes = &scenario.Nodes{Count: oneOf(d, 2, MostNodes, MostNodes)}
	}
	drawn := d.maybeTopics()
	if !d.open(drawn) {
		return plan.Case{}, false
	}
	return d.finish(drawn)
}

// Extend is Draw for a case that begins with the steps of another.
func Extend(beginning plan.Case, random *rand.Rand) (plan.Case, bool) {
	d := &draft{random: random, Case: beginning}
	return d.finish(d.maybeTopics())
}

// draft is a case that is being drawn. It is fair so far.
type draft struct {
	plan.Case
	random *rand.Rand
}

// add appends the steps if that leaves the case fair, and reports whether it did.
func (d *draft) add(steps []scenario.Step) bool {
	longer := With(d.Case, d.Scenario.Steps, steps)
	fair := len(steps) > 0 && fairSoFar(longer) && len(Words(longer.Scenario)[len(longer.Scenario.Steps)-1]) > 0
	if fair {
		d.Case = longer
	}
	return fair
}

// addOne tries moves in a random order until one fits. So a move that seldom fits is likely to be taken when it does.
func (d *draft) addOne(moves []move) bool {
	type entry struct {
		move
		arrival float64
	}
	var order []entry
	for _, m := range moves {
		order = append(order, entry{m, d.random.ExpFloat64() / m.weight})
	}
	slices.SortFunc(order, func(a, b entry) int { return int(1e6 * (a.arrival - b.arrival)) })
	return slices.ContainsFunc(order, func(e entry) bool { return d.add(e.steps(d)) })
}

func (d *draft) room() int { return MaxSteps - len(d.Scenario.Steps) }

// wander makes some changes, by their weights.
func (d *draft) wander() {
	// The repairs and the last expectation need some of the steps.
	const reserve = 3
	for changes := 1 + d.random.IntN(4); changes > 0 && d.room() > reserve; changes-- {
		d.addOne(slices.Concat(acts, nodeActs))
		for waiting := d.chance(0.8); waiting && d.room() > reserve-1; waiting = d.chance(0.25) {
			d.addOne(waits)
		}
	}
}

// finish makes some changes, and then asks for a whole rollout.
func (d *draft) finish(drawn []topic) (plan.Case, bool) {
	if len(drawn) > 0 {
		d.follow(drawn)
	} else {
		d.wander()
	}
	// What a scale to zero has lost shows only once the pods are back.
	if d.state().Replicas == 0 && d.room() > 1 && d.chance(0.7) {
		d.add(takeBack(d))
	}
	if d.converge() && d.chance(0.4) {
		d.addOne(endings)
	}
	ended := Ended(d.Case)
	return ended, Fair(ended)
}

// converge undoes whatever keeps the rollout from finishing, and expects it to finish.
func (d *draft) converge() bool {
	if d.last().Expect == scenario.Converged {
		return true
	}
	for !d.add(expect(scenario.Converged)) {
		if d.room() < 2 || !d.addOne(repairs) {
			return false
		}
	}
	return true
}

func (d *draft) last() scenario.Step { return d.Scenario.Steps[len(d.Scenario.Steps)-1] }

// state returns the workload that the steps so far ask for.
func (d *draft) state() scenario.State { return d.Scenario.States()[len(d.Scenario.Steps)-1] }

func (d *draft) chance(probability float64) bool { return d.random.Float64() < probability }

func oneOf[T any](d *draft, values ...T) T { return values[d.random.IntN(len(values))] }

func expect(e scenario.Expectation) []scenario.Step { return []scenario.Step{{Expect: e}} }
