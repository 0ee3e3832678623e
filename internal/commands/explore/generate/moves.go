package generate

import (
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
)

// move proposes what might come next. It need not know whether that makes sense: a draft takes only what leaves it fair.
type move struct {
	weight float64
	steps  func(*draft) []scenario.Step
}

// acts change something.
var acts = []move{
	{12, changeWorkload},
	{8, takeBack},
	{5, shrinkAndRegrow},
	{1, deletePod},
	{0.4, evictPod},
	{0.6, endPod},
	{1, holdPod},
	{12, onPod(func(ordinal *int) scenario.Step { return scenario.Step{DeleteClaim: ordinal} })},
	{8, unreadyPod},
	{3, holdOneAndLoseAnother},
	{1, release},
	{3, cure},
	{100, func(d *draft) []scenario.Step {
		// Each further change would have the controller refused again, and back off for longer than any deadline allows for.
		if !d.appliedWhileRefused() {
			return nil
		}
		return endRefusal(d)
	}},
	{0.6, limitPods},
	{0.4, refusePods},
	{0.5, autoscale},
	{2, setQuota},
	{0.3, restartController},
}

var (
	deletePod  = onPod(func(ordinal *int) scenario.Step { return scenario.Step{DeletePod: ordinal} })
	evictPod   = onPod(func(ordinal *int) scenario.Step { return scenario.Step{EvictPod: ordinal} })
	endPod     = onPod(func(ordinal *int) scenario.Step { return scenario.Step{EndPod: ordinal} })
	holdPod    = onPod(func(ordinal *int) scenario.Step { return scenario.Step{HoldPod: ordinal} })
	unreadyPod = onPod(func(ordinal *int) scenario.Step { return scenario.Step{UnreadyPod: ordinal} })
)

func autoscale(d *draft) []scenario.Step {
	return []scenario.Step{{Autoscale: new(1 + d.random.IntN(mostReplicas))}}
}

func restartController(*draft) []scenario.Step { return []scenario.Step{{RestartController: true}} }

// bound holds the rest of the case to the floor that its budget implies, or to a revision for each change that can still fit.
func bound(d *draft) []scenario.Step {
	state, applies := d.state(), 0
	if floor := state.Replicas - state.Budget(); floor > 0 && d.room() > 3 {
		return []scenario.Step{{ExpectAlways: &scenario.Bounds{Available: &floor}}}
	}
	for _, step := range d.Scenario.Steps {
		if step.Apply != nil || step.Autoscale != nil {
			applies++
		}
	}
	return []scenario.Step{{ExpectAlways: &scenario.Bounds{Revisions: new(applies + d.room()/3)}}}
}

// waits let the controller get to some point before the next act.
var waits = []move{
	{3, expecting(scenario.Converged)},
	{8, expecting(scenario.FaultVisible)},
	{2, expecting(scenario.Settled)},
	{0.3, expecting(scenario.StatusDone)},
	{0.5, expecting(scenario.StatusReady)},
	{6, expecting(scenario.Gated)},
	{20, expecting(scenario.BudgetUsed)},
	{2, expecting(scenario.QuotaBalanced)},
	{6, expecting(scenario.Drained)},
	{3, midRollout},
	{4, expectingPod(scenario.PodTakenDown)},
	{1.5, expectingPod(scenario.PodReady)},
	{0.3, bound},
	{0.15, linger},
	{1, func(d *draft) []scenario.Step {
		if d.last().Expect != scenario.FaultVisible {
			return nil
		}
		return linger(d)
	}},
	{10, whileRefused(linger)},
	{10, whileRefused(func(*draft) []scenario.Step {
		return []scenario.Step{{Expect: scenario.Settled}, {Expect: scenario.StatusReady}}
	})},
}

// repairs each remove one reason why a rollout cannot finish.
var repairs = []move{
	{100, release},
	{100, endRefusal},
	{100, liftQueueQuota},
	{100, mendNode},
	{30, cure},
	{5, addNode},
	{10, func(d *draft) []scenario.Step {
		fault := d.state().Revision.Fault
		turnedUnready := d.Scenario.HasStep(func(step scenario.Step) bool { return step.UnreadyPod != nil })
		if !turnedUnready && (fault == "" || d.cured(fault)) {
			return nil
		}
		return apply(oneOf(d, d.next(), d.earlier()))
	}},
	{1, func(*draft) []scenario.Step {
		return apply(scenario.Apply{Settings: scenario.Settings{Partition: new(0)}})
	}},
	{0.01, deleteByHand},
}

// endings follow a rollout that has finished.
var endings = []move{
	{3, expecting(scenario.StatusDone)},
	{1, expecting(scenario.StatusReady)},
	{1, bound},
	{20, expecting(scenario.ClaimsRemoved)},
	{6, expecting(scenario.QuotaBalanced)},
	{1, func(*draft) []scenario.Step { return []scenario.Step{{DeleteWorkload: true}} }},
	{3, func(*draft) []scenario.Step {
		return []scenario.Step{{DeleteWorkload: true}, {Expect: scenario.QuotaBalanced}}
	}},
	{1.5, func(d *draft) []scenario.Step { return append(linger(d), expect(scenario.Converged)...) }},
}

func apply(a scenario.Apply) []scenario.Step { return []scenario.Step{{Apply: &a}} }

// ordinal returns that of one of the pods. With no pod, it returns one that no step will take.
func (d *draft) ordinal() int {
	state := d.state()
	return state.StartOrdinal + d.random.IntN(max(state.Replicas, 1))
}

func onPod(step func(ordinal *int) scenario.Step) func(*draft) []scenario.Step {
	return func(d *draft) []scenario.Step { return []scenario.Step{step(new(d.ordinal()))} }
}

func expecting(e scenario.Expectation) func(*draft) []scenario.Step {
	return func(d *draft) []scenario.Step {
		if d.last().Expect == e {
			return nil
		}
		return expect(e)
	}
}

func expectingPod(state scenario.PodState) func(*draft) []scenario.Step {
	return func(d *draft) []scenario.Step {
		// The pod that is taken down may be one that has just lost its place.
		ordinal := d.ordinal() + oneOf(d, 0, d.state().Replicas)
		return []scenario.Step{{ExpectPod: &scenario.PodExpectation{Ordinal: ordinal, State: state}}}
	}
}

func midRollout(d *draft) []scenario.Step {
	replicas := d.state().Replicas
	if replicas == 0 || d.last().Apply == nil {
		return nil
	}
	some := 1 + d.random.IntN(replicas)
	point := oneOf(d, scenario.RolloutPoint{Updated: &some}, scenario.RolloutPoint{Ready: &some}, scenario.RolloutPoint{Outdated: new(some - 1)})
	return []scenario.Step{{ExpectRollout: &point}}
}

// linger gives a controller that runs out of patience the time to do so.
func linger(d *draft) []scenario.Step {
	if d.last().Wait != "" {
		return nil
	}
	return []scenario.Step{{Wait: "8s"}}
}

// held returns the ordinals of the pods that a step holds.
func (d *draft) held() (ordinals []int) {
	for _, step := range d.Scenario.Steps {
		if step.HoldPod != nil {
			ordinals = append(ordinals, *step.HoldPod)
		} else if step.ReleasePod != nil {
			ordinals = slices.DeleteFunc(ordinals, func(ordinal int) bool { return ordinal == *step.ReleasePod })
		}
	}
	return ordinals
}

func release(d *draft) []scenario.Step {
	if held := d.held(); len(held) > 0 {
		return []scenario.Step{{ReleasePod: new(oneOf(d, held...))}}
	}
	return nil
}

// holdOneAndLoseAnother asks whether a held pod keeps the controller from looking after the rest.
func holdOneAndLoseAnother(d *draft) []scenario.Step {
	state := d.state()
	if state.Replicas < 2 {
		return nil
	}
	order := d.random.Perm(state.Replicas)
	held, lost := state.StartOrdinal+order[0], state.StartOrdinal+order[1]
	return []scenario.Step{{HoldPod: &held}, {DeletePod: &lost}, {ExpectPod: &scenario.PodExpectation{Ordinal: lost, State: scenario.PodReady}}}
}

// deleteByHand replaces every pod, which is how a rollout is done under on-delete.
func deleteByHand(d *draft) (steps []scenario.Step) {
	if d.Target.Standard(d.Mode) != scenario.OnDelete {
		return nil
	}
	if d.last().Expect != scenario.Settled {
		steps = expect(scenario.Settled)
	}
	for i := range d.state().Replicas {
		steps = append(steps, scenario.Step{DeletePod: new(d.state().StartOrdinal + i)})
	}
	return steps
}

func (d *draft) cured(fault scenario.Fault) bool {
	missing, curable := fault.Missing()
	return curable && d.Scenario.HasStep(func(step scenario.Step) bool { return step.Create.Name() == missing })
}

// cure creates the object that the latest revision is missing.
func cure(d *draft) []scenario.Step {
	missing, curable := d.state().Revision.Fault.Missing()
	if !curable {
		return nil
	}
	created := object(missing)
	if missing.Kind == "PersistentVolumeClaim" {
		created["spec"] = map[string]any{"accessModes": []any{"ReadWriteOnce"}, "resources": map[string]any{"requests": map[string]any{"storage": "1Gi"}}}
	}
	return []scenario.Step{{Create: created}}
}

func object(name scenario.ObjectName) scenario.Object {
	return scenario.Object{"apiVersion": "v1", "kind": name.Kind, "metadata": map[string]any{"name": name.Name}}
}
