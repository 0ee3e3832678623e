package generate

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/framework/scenario"
)

// option is something that a workload may start with. Each case takes only a few, since one can hide the bugs of another.
type option struct {
	chance float64
	set    func(*draft, *scenario.Scenario)
}

var options = []option{
	// Each pod costs time, and most bugs need no more than three.
	{0.8, func(d *draft, s *scenario.Scenario) { s.Workload.Replicas = new(oneOf(d, 1, 2, 2, 2, 2, 4)) }},
	{0.3, withStorage},
	{0.6, func(d *draft, s *scenario.Scenario) {
		s.Workload.WhenScaled = new(oneOf(d, scenario.Retain, scenario.Delete, scenario.Delete))
	}},
	{0.15, func(_ *draft, s *scenario.Scenario) { s.Workload.BareStrategy = new(true) }},
	{0.3, func(d *draft, s *scenario.Scenario) { s.Workload.MaxUnavailable = d.budget() }},
	{0.25, func(d *draft, s *scenario.Scenario) { s.Workload.MaxSurge = d.surge() }},
	{0.12, withPartition},
	{0.08, withProbe},
	{0.25, func(d *draft, s *scenario.Scenario) { s.Workload.MinReadySeconds = new(oneOf(d, 3, 4)) }},
	{0.12, func(d *draft, s *scenario.Scenario) { s.Workload.StartOrdinal = new(oneOf(d, 1, 9)) }},
	{0.08, func(_ *draft, s *scenario.Scenario) { s.Workload.Sidecar = new(true) }},
	{0.35, func(d *draft, s *scenario.Scenario) { s.Workload.StopSeconds = new(oneOf(d, 2, 2, 5)) }},
	{0.2, holdTo(scenario.Status)},
	{0.12, holdTo(scenario.FreshTemplate)},
	{0.6, func(d *draft, s *scenario.Scenario) {
		if s.Workload.MaxSurge != nil {
			holdTo(scenario.StrictSurge)(d, s)
		}
	}},
}

func holdTo(invariant scenario.Invariant) func(*draft, *scenario.Scenario) {
	return func(_ *draft, s *scenario.Scenario) { s.Invariants = append(s.Invariants, invariant) }
}

// open chooses the settings, first those that the topics need, and creates the workload.
func (d *draft) open(drawn []topic) bool {
	plain := apply(scenario.Apply{Revision: "v1"})
	var all []option
	for _, one := range drawn {
		if one.needs != nil {
			all = append(all, option{1, one.needs})
		}
	}
	all = append(all, options...)
	if d.Scenario.Nodes != nil {
		all = append(all, nodeOptions...)
	}
	for _, o := range all {
		if with := With(d.Case, plain); d.chance(o.chance) {
			if o.set(d, with.Scenario); fairSoFar(with) {
				d.Case = With(with)
			}
		}
	}
	if len(drawn) > 0 {
		return d.add(slices.Concat(plain, expect(scenario.Converged)))
	}
	if d.chance(0.15) {
		d.add(oneOf(d, podQuota(d.random.IntN(3)), []scenario.Step{{SetQuota: new(d.random.IntN(3))}}))
	}
	if !d.chance(0.3) || !d.add(apply(d.broken("v1", d.first()))) {
		if !d.add(plain) {
			return false
		}
	}
	if !d.chance(0.7) || !d.add(expect(scenario.Converged)) {
		d.addOne(waits)
	}
	return true
}

// first returns the state that the workload is created in.
func (d *draft) first() scenario.State {
	return With(d.Case, apply(scenario.Apply{Revision: "v1"})).Scenario.States()[0]
}

func (d *draft) budget() *intstr.IntOrString {
	return new(intstr.Parse(oneOf(d, "0", "1", "2", "2", "2", "3", "50%", "100%")))
}

func (d *draft) surge() *intstr.IntOrString { return new(intstr.Parse(oneOf(d, "0", "1", "2", "50%"))) }

// broken returns a revision with a fault, which may be limited to one of the workload's pods.
func (d *draft) broken(name string, state scenario.State) scenario.Apply {
	if state.Replicas > 1 && d.chance(0.3) {
		return d.brokenInOnePod(name, state)
	}
	return scenario.Apply{Revision: name, Fault: oneOf(d, scenario.Faults()...)}
}

func (d *draft) brokenInOnePod(name string, state scenario.State) scenario.Apply {
	faults := slices.DeleteFunc(scenario.Faults(), func(fault scenario.Fault) bool { return !fault.PerPod() })
	ordinal := state.StartOrdinal + d.random.IntN(max(state.Replicas, 1))
	return scenario.Apply{Revision: name, Fault: oneOf(d, faults...), Ordinals: []int{ordinal}}
}
