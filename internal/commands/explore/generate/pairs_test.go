package generate_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/commands/explore/generate"
)

// pair is a change, and a setting that is in force at it or a change that has come before it.
type pair struct{ first, then string }

// pairsIn leaves out the expectations, and the names of faults, which would only multiply the pairs.
func pairsIn(s *scenario.Scenario) map[pair]bool {
	pairs, states := map[pair]bool{}, s.States()
	var earlier []string
	for i, words := range generate.Words(s) {
		if s.Steps[i].Checks() || s.Steps[i].Wait != "" {
			continue
		}
		words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "the ") || strings.HasPrefix(word, "create ") })
		for _, word := range words {
			for _, first := range slices.Concat(earlier, generate.Circumstances(states[i])) {
				pairs[pair{first, word}] = true
			}
		}
		earlier = append(earlier, words...)
	}
	return pairs
}

// A pair that is never drawn is a kind of bug that the explorer cannot find. Some make no sense, such as a partition in a bare strategy.
func TestAlmostEveryPairOfChangesIsDrawn(t *testing.T) {
	if testing.Short() {
		t.Skip("SKIPPED: this draws 3,000 scenarios. `make test` runs it.")
	}
	t.Parallel()
	g := NewWithT(t)
	c := plain(g, "statefulset", scenario.Parallel)
	counts, firsts, thens := map[pair]int{}, map[string]bool{}, map[string]bool{}
	regrownUnderPartition := 0
	for seed := range uint64(3000) {
		drawn, fair := generate.Draw(c.Target, c.Mode, false, rand.New(rand.NewPCG(seed, 0)))
		if !fair {
			continue
		}
		pairs := pairsIn(drawn.Scenario)
		for p := range pairs {
			counts[p]++
			firsts[p.first], thens[p.then] = true, true
		}
		if pairs[pair{"a partition", "a scale from zero"}] && pairs[pair{"an update", "a scale from zero"}] {
			regrownUnderPartition++
		}
	}
	var never []pair
	for _, first := range slices.Sorted(maps.Keys(firsts)) {
		for _, then := range slices.Sorted(maps.Keys(thens)) {
			if counts[pair{first, then}] == 0 {
				never = append(never, pair{first, then})
			}
		}
	}
	all := len(firsts) * len(thens)
	t.Logf("%d of %d pairs are never drawn: %q", len(never), all, never)
	g.Expect(len(never)).To(BeNumerically("<", all/12))
	g.Expect(regrownUnderPartition).To(BeNumerically(">", 10))
}
