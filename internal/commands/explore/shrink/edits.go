package shrink

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/commands/explore/generate"
)

// edit makes a scenario simpler. No edit undoes another, so shrinking ends.
type edit struct {
	name   string
	change func(*scenario.Scenario)
}

// idle reports whether a step has been taken out, or has had all its changes taken away.
func idle(step scenario.Step) bool {
	return reflect.ValueOf(step).IsZero() || step.Apply != nil && reflect.ValueOf(*step.Apply).IsZero()
}

// lengthEdits take steps out. They come first, since a step that has gone needs no other edit tried on it.
func lengthEdits(s slots) []edit {
	var spans, singles []edit
	steps := s.Scenario.Steps
	for i, step := range steps {
		if idle(step) {
			continue
		}
		singles = append(singles, drop(i, i+1))
		// What follows an act often makes no sense without it.
		end := i + 1
		for j := i + 1; j < len(steps)-1 && (idle(steps[j]) || steps[j].Checks()); j++ {
			if !idle(steps[j]) {
				end = j + 1
			}
		}
		if !step.Checks() && end > i+1 {
			spans = append(spans, drop(i, end))
		}
		// So does a step that undoes it.
		for j := i + 1; j < len(steps); j++ {
			if undoes(steps[j], step) {
				spans = append(spans, edit{fmt.Sprintf("drop %d and %d", i, j), func(s *scenario.Scenario) { clear(s.Steps[i : i+1]); clear(s.Steps[j : j+1]) }})
			}
		}
	}
	return append(spans, singles...)
}

func drop(from, to int) edit {
	return edit{fmt.Sprintf("drop %d to %d", from, to), func(s *scenario.Scenario) { clear(s.Steps[from:to]) }}
}

func undoes(later, earlier scenario.Step) bool {
	switch {
	case later.ReleasePod != nil:
		return earlier.HoldPod != nil
	case later.Update != nil:
		return later.Update.Name() == earlier.Create.Name()
	case later.AdmitPods:
		return earlier.RefusePods
	case later.SetQuota != nil:
		return earlier.SetQuota != nil
	case later.RestoreNode != nil:
		return earlier.LoseNode != nil
	}
	return later.UncordonNode != nil && cmp.Or(earlier.CordonNode, earlier.DrainNode, earlier.TaintNode, earlier.RelabelNode) != nil
}

func allEdits(s slots) []edit {
	edits := append(lengthEdits(s), settingEdits("workload", s.Scenario.Workload, func(s *scenario.Scenario) *scenario.Settings { return &s.Workload })...)
	for _, invariant := range s.Scenario.Invariants {
		edits = append(edits, edit{"drop " + string(invariant), func(s *scenario.Scenario) {
			s.Invariants = slices.DeleteFunc(s.Invariants, func(other scenario.Invariant) bool { return other == invariant })
		}})
	}
	if nodes := s.Scenario.Nodes; nodes != nil {
		edits = append(edits, edit{"without nodes", func(s *scenario.Scenario) { s.Nodes = nil }})
		if nodes.Zones > 1 {
			edits = append(edits, edit{"in one zone", func(s *scenario.Scenario) {
				if s.Nodes != nil {
					s.Nodes = &scenario.Nodes{Count: s.Nodes.Count}
				}
			}})
		}
	}
	if start := s.Scenario.Workload.StartOrdinal; start != nil {
		edits = append(edits, edit{"number from 0", func(s *scenario.Scenario) { renumber(s, -*start) }})
	}
	for i, step := range s.Scenario.Steps {
		switch ordinal := step.Ordinal(); {
		case step.Apply != nil:
			edits = append(edits, applyEdits(i, *step.Apply)...)
		case step.Autoscale != nil:
			edits = append(edits, edit{fmt.Sprint("just scale at ", i), func(s *scenario.Scenario) {
				if !idle(s.Steps[i]) {
					s.Steps[i] = scenario.Step{Apply: &scenario.Apply{Settings: scenario.Settings{Replicas: step.Autoscale}}}
				}
			}})
		case step.EvictPod != nil, step.EndPod != nil:
			edits = append(edits, edit{fmt.Sprint("just delete at ", i), func(s *scenario.Scenario) {
				if !idle(s.Steps[i]) {
					s.Steps[i] = scenario.Step{DeletePod: ordinal}
				}
			}})
		}
	}
	return edits
}

// settingEdits leave out each setting that is given, and ask for fewer replicas. find returns the settings in another copy of the scenario.
func settingEdits(place string, settings scenario.Settings, find func(*scenario.Scenario) *scenario.Settings) (edits []edit) {
	for field, value := range reflect.ValueOf(settings).Fields() {
		// To leave the first replicas out would be to ask for three.
		if !value.IsNil() && (field.Name != "Replicas" || place != "workload") {
			edits = append(edits, edit{place + " without " + field.Name, func(s *scenario.Scenario) {
				reflect.ValueOf(find(s)).Elem().FieldByIndex(field.Index).SetZero()
			}})
		}
	}
	replicas := settings.Replicas
	if replicas == nil && place == "workload" {
		replicas = new(scenario.DefaultState().Replicas)
	}
	if replicas != nil && *replicas > 1 {
		edits = append(edits, edit{fmt.Sprint(place, " with fewer than ", *replicas), func(s *scenario.Scenario) { find(s).Replicas = new(*replicas - 1) }})
	}
	return edits
}

func applyEdits(index int, a scenario.Apply) []edit {
	place := fmt.Sprint("step ", index)
	find := func(s *scenario.Scenario) *scenario.Apply {
		if s.Steps[index].Apply == nil {
			// Another edit has taken the step out.
			return &scenario.Apply{}
		}
		return s.Steps[index].Apply
	}
	edits := settingEdits(place, a.Settings, func(s *scenario.Scenario) *scenario.Settings { return &find(s).Settings })
	add := func(applies bool, name string, change func(*scenario.Apply)) {
		if applies {
			edits = append(edits, edit{place + " " + name, func(s *scenario.Scenario) { change(find(s)) }})
		}
	}
	add(a.Revision != "" && a.Settings != scenario.Settings{}, "without its revision", func(a *scenario.Apply) { *a = scenario.Apply{Settings: a.Settings} })
	add(a.Fault != "" || a.Only != nil || a.SameImage, "with a plain revision", func(a *scenario.Apply) { *a = scenario.Apply{Revision: a.Revision, Settings: a.Settings} })
	add(len(a.Ordinals) > 0, "with the fault in every pod", func(a *scenario.Apply) { a.Ordinals = nil })
	add(a.Fault != "" && a.Fault != scenario.BadImage && len(a.Ordinals) == 0, "with the best known fault", func(a *scenario.Apply) {
		if a.Fault != "" {
			a.Fault = scenario.BadImage
		}
	})
	return edits
}

// renumber moves every ordinal that the scenario names, and leaves out a start ordinal that comes to 0.
func renumber(s *scenario.Scenario, by int) {
	move := func(ordinal **int) {
		if *ordinal != nil {
			*ordinal = new(**ordinal + by)
		}
	}
	s.Workload.StartOrdinal = nil
	for i := range s.Steps {
		step := &s.Steps[i]
		for _, ordinal := range []**int{
			&step.DeletePod, &step.EvictPod, &step.EndPod, &step.HoldPod, &step.ReleasePod, &step.DeleteClaim, &step.UnreadyPod,
			&step.TaintNode, &step.RelabelNode, &step.CordonNode, &step.UncordonNode, &step.DrainNode, &step.LoseNode, &step.RestoreNode, &step.DeleteNode,
		} {
			move(ordinal)
		}
		if step.ExpectPod != nil {
			step.ExpectPod = new(*step.ExpectPod)
			step.ExpectPod.Ordinal += by
		}
		if a := step.Apply; a != nil {
			move(&a.StartOrdinal)
			a.Ordinals = slices.Clone(a.Ordinals)
			for j := range a.Ordinals {
				a.Ordinals[j] += by
			}
		}
	}
}

// renamed calls the revisions that are left v1, v2 and so on.
func renamed(c plan.Case) plan.Case {
	c = generate.With(c, c.Scenario.Steps)
	names := map[string]string{}
	for i, step := range c.Scenario.Steps {
		if step.Apply == nil || step.Apply.Revision == "" {
			continue
		}
		a := *step.Apply
		if names[a.Revision] == "" {
			names[a.Revision] = fmt.Sprint("v", len(names)+1)
		}
		a.Revision = names[a.Revision]
		c.Scenario.Steps[i].Apply = &a
	}
	return c
}
