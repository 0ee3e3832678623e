package generate

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rollcall/rollcall/framework/scenario"
)

// Words says what each step does, with no names or numbers, so that steps of one kind have the same words.
// An apply has some for each thing that it changes, and none if it changes nothing.
func Words(s *scenario.Scenario) [][]string {
	words, states := make([][]string, len(s.Steps)), s.States()
	for i, step := range s.Steps {
		switch {
		case step.Apply != nil:
			words[i] = changes(states[:i], states[i])
		case step.Autoscale != nil:
			words[i] = append(changes(states[:i], states[i]), "an autoscaler")
		case step.ExpectAlways != nil:
			words[i] = []string{"expect always"}
		case step.ExpectRollout != nil:
			words[i] = []string{"expect rollout"}
		default:
			words[i] = []string{strings.Join(slices.DeleteFunc(strings.Fields(step.String()), func(word string) bool { return unicode.IsDigit(rune(word[0])) }), " ")}
		}
	}
	return words
}

// The words that others look for.
const (
	Creation = "the workload's creation"
	// Faulty stands beside the name of the fault.
	Faulty = "a fault"
)

func changes(earlier []scenario.State, now scenario.State) (words []string) {
	add := func(changed bool, word string) {
		if changed {
			words = append(words, word)
		}
	}
	var was scenario.State
	if len(earlier) > 0 {
		was = earlier[len(earlier)-1]
	}
	switch r := now.Revision; {
	case r.ID() == was.Revision.ID():
	case was.Revision.Name == "":
		words = append(words, Creation)
		was = now
		was.Revision = scenario.Revision{}
	case slices.ContainsFunc(earlier, func(state scenario.State) bool { return state.Revision.ID() == r.ID() }):
		add(true, "a rollback")
	case r.Only != nil:
		add(true, "an update of one field")
	case r.SameImage:
		add(true, "an update to another name of the image")
	default:
		add(true, "an update")
	}
	if r := now.Revision; r.Fault != "" && r.ID() != was.Revision.ID() {
		words = append(words, Faulty, "the fault "+string(r.Fault))
		add(len(r.Ordinals) > 0, "one faulty pod")
	}
	add(was.Replicas > 0 && now.Replicas == 0, "a scale to zero")
	add(was.Replicas == 0 && now.Replicas > 0, "a scale from zero")
	add(was.Replicas > 0 && now.Replicas > was.Replicas, "a scale-up")
	add(now.Replicas > 0 && now.Replicas < was.Replicas, "a scale-down")
	add(now.Partition > was.Partition, "a higher partition")
	add(now.Partition < was.Partition, "a lower partition")
	add(now.MaxUnavailable != was.MaxUnavailable, "a new maxUnavailable")
	add(now.MaxSurge.String() != was.MaxSurge.String(), "a new maxSurge")
	add(now.MinReadySeconds != was.MinReadySeconds, "a new minReadySeconds")
	add(now.StartOrdinal != was.StartOrdinal, "a new start ordinal")
	add(now.WhenScaled != was.WhenScaled, "a new policy on claims")
	return words
}

// Circumstances names what is unusual about a workload.
func Circumstances(state scenario.State) (words []string) {
	for _, c := range []struct {
		holds bool
		word  string
	}{
		{state.Replicas == 1, "one replica"},
		{state.Storage, "storage"},
		{state.WhenScaled == scenario.Delete, "claims that go with their pods"},
		{state.BareStrategy, "a bare strategy"},
		{state.Budget() == 0, "a maxUnavailable of 0"},
		{state.Budget() > 1, "a maxUnavailable above 1"},
		{state.MaxSurge != nil, "maxSurge"},
		{state.Partition > 0, "a partition"},
		{state.MinReadySeconds > 0, "minReadySeconds"},
		{state.StartOrdinal > 0, "a start ordinal"},
		{state.Sidecar, "a sidecar"},
		{state.StopSeconds > 0, "pods that are slow to stop"},
		{state.Placement == scenario.OnePerNode, "one pod to a node"},
		{state.Placement == scenario.SpreadOverZones, "a spread over zones"},
		{state.DisruptionBudget.MinAvailable > 0, "a disruption budget"},
		{state.EvictAfterSeconds != nil, "pods that soon leave a lost node"},
	} {
		if c.holds {
			words = append(words, c.word)
		}
	}
	return words
}
