package explore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/commands/explore/generate"
)

const (
	// candidates is how many cases are drawn for each one that runs.
	candidates = 8
	// mostBeginnings bounds the cases that are kept to build on.
	mostBeginnings = 200
)

// steering picks the cases to run: those that do most that is new, and are least likely to end in a failure that is no news.
// All that it holds is bounded by the vocabulary, however long it runs.
type steering struct {
	target *target.Target
	// nodes says that every case has nodes of its own.
	nodes bool

	mu      sync.Mutex
	tallies map[situation]*tally
	// states and transitions are those that the cluster has been seen in.
	states      map[state]bool
	transitions map[transition]bool
	// beginnings holds cases that are cut off where they came to something new.
	beginnings []plan.Case
}

// situation is what a step does, with one fact about when it does so. Bugs tend to need two things at once.
type situation struct {
	mode        scenario.Mode
	step, given string
}

// tally counts the cases that have had a situation, and those that were wasted in it.
type tally struct{ tried, wasted float64 }

func newSteering(t *target.Target, nodes bool) *steering {
	return &steering{target: t, nodes: nodes, tallies: map[situation]*tally{}, states: map[state]bool{}, transitions: map[transition]bool{}}
}

// situations returns those of each step.
func situations(c plan.Case) [][]situation {
	s := c.Scenario
	all, states := make([][]situation, len(s.Steps)), s.States()
	// previous holds the words of the step before, unfinished those of every step since the pods last converged, and finished the rest.
	var previous, unfinished, finished []string
	for i, words := range generate.Words(s) {
		facts := append(generate.Circumstances(states[i]), "")
		for _, invariant := range s.Invariants {
			facts = append(facts, string(invariant))
		}
		for _, word := range words {
			facts = append(facts, "with "+word)
		}
		for _, word := range previous {
			facts = append(facts, "just after "+word)
		}
		for _, word := range unfinished {
			facts = append(facts, "after "+word)
		}
		// What a controller remembers of a change can do harm long after it.
		for _, word := range finished {
			facts = append(facts, "long after "+word)
		}
		for _, word := range words {
			for _, fact := range facts {
				all[i] = append(all[i], situation{c.Mode, word, fact})
			}
		}
		previous, unfinished = words, slices.Compact(slices.Sorted(slices.Values(append(unfinished, words...))))
		if s.Steps[i].Expect == scenario.Converged {
			finished, unfinished = slices.Compact(slices.Sorted(slices.Values(append(finished, unfinished...)))), nil
		}
	}
	return all
}

// pick returns the best of some random cases that are allowed, or false if it could draw none.
func (s *steering) pick(mode scenario.Mode, random *rand.Rand, allowed func(plan.Case) bool) (best plan.Case, _ bool) {
	bestScore := -1.0
	for range candidates {
		c, from, drawn := s.draw(mode, random)
		if !drawn || !allowed(c) {
			continue
		}
		if score := s.score(c, from); score > bestScore {
			best, bestScore = c, score
		}
	}
	if bestScore >= 0 {
		s.count(best, func(_ int, t *tally) { t.tried++ })
	}
	return best, bestScore >= 0
}

// draw returns a case, and the index of its first step that is new.
func (s *steering) draw(mode scenario.Mode, random *rand.Rand) (c plan.Case, from int, drawn bool) {
	s.mu.Lock()
	beginnings := slices.DeleteFunc(slices.Clone(s.beginnings), func(c plan.Case) bool { return c.Mode != mode })
	s.mu.Unlock()
	if which := random.IntN(3 * max(len(beginnings), 1)); which < len(beginnings) {
		c, drawn = generate.Extend(beginnings[which], random)
		return c, len(beginnings[which].Scenario.Steps), drawn
	}
	// A workload with a pod on each node has nodes in any case, so half of its cases trouble them.
	c, drawn = generate.Draw(s.target, mode, s.nodes || s.target.Workload.Pods.PerNode && random.IntN(2) == 0, random)
	return c, 0, drawn
}

// score is how much a case is likely to do for the first time, for the time that it takes.
func (s *steering) score(c plan.Case, from int) (score float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	survival := 1.0
	for _, step := range situations(c)[from:] {
		var novelty, risk float64
		for _, one := range step {
			t := tally{}
			if seen := s.tallies[one]; seen != nil {
				t = *seen
			}
			novelty += 1 / (1 + t.tried) / float64(len(step))
			risk = max(risk, t.wasted/(t.tried+1))
		}
		survival *= 1 - min(risk, 0.9)
		score += novelty
	}
	return score * survival / cost(c)
}

// cost is roughly the work that a case makes for a cluster, in pods.
func cost(c plan.Case) float64 {
	const overhead = 6
	pods, before := overhead, scenario.State{}
	for i, state := range c.Scenario.States() {
		switch {
		case state.Revision.ID() != before.Revision.ID():
			pods += state.Replicas
		case c.Scenario.Steps[i].Ordinal() != nil:
			pods++
		default:
			pods += max(state.Replicas-before.Replicas, 0)
		}
		before = state
	}
	return float64(pods)
}

func (s *steering) count(c plan.Case, count func(step int, t *tally)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, step := range situations(c) {
		for _, one := range step {
			if s.tallies[one] == nil {
				s.tallies[one] = &tally{}
			}
			count(i, s.tallies[one])
		}
	}
}

// avoid notes that a case came to nothing new at one of its steps.
func (s *steering) avoid(c plan.Case, index int) {
	s.count(c, func(step int, t *tally) {
		if step == index {
			t.wasted++
		}
	})
}

// learn takes in the states that a case went through, as far as the step with this index.
func (s *steering) learn(t attempt, until int, random *rand.Rand) {
	s.mu.Lock()
	defer s.mu.Unlock()
	states, atSteps := t.states()
	for _, one := range states {
		s.states[one] = true
	}
	// A beginning has to leave room for a change and its expectations.
	const room = 4
	words, newest := generate.Words(t.Scenario), -1
	for i, at := range atSteps[:min(until, len(atSteps))] {
		if step := (transition{at, fmt.Sprint(words[i])}); !s.transitions[step] {
			if s.transitions[step] = true; i < generate.MaxSteps-room && canGoOn(generate.With(t.Case, t.Scenario.Steps[:i+1]).Scenario) {
				newest = i
			}
		}
	}
	if newest < 0 {
		return
	}
	beginning := generate.With(t.Case, t.Scenario.Steps[:newest+1])
	if len(s.beginnings) < mostBeginnings {
		s.beginnings = append(s.beginnings, beginning)
	} else {
		s.beginnings[random.IntN(mostBeginnings)] = beginning
	}
}

// canGoOn reports whether a scenario leaves a workload that more can be done with.
func canGoOn(s *scenario.Scenario) bool {
	return s.HasStep(func(step scenario.Step) bool { return step.Apply != nil }) &&
		!s.HasStep(func(step scenario.Step) bool { return step.DeleteWorkload })
}

func (s *steering) seen() (states, transitions int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.states), len(s.transitions)
}
