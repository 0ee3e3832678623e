package explore

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/internal/text/plural"
)

// reasons counts why cases had no verdict. Those that differ only in their numbers are one.
type reasons []reason

type reason struct {
	first string
	cases int
}

var numbers = regexp.MustCompile(`[\d.]*\d`)

func (all *reasons) add(text string) {
	alike := func(r reason) bool {
		return numbers.ReplaceAllString(r.first, "") == numbers.ReplaceAllString(text, "")
	}
	if at := slices.IndexFunc(*all, alike); at >= 0 {
		(*all)[at].cases++
	} else {
		*all = append(*all, reason{first: text, cases: 1})
	}
}

// String quotes the most common ones.
func (all reasons) String() string {
	const most = 3
	common := slices.SortedStableFunc(slices.Values(all), func(a, b reason) int { return b.cases - a.cases })
	var sentences []string
	for _, r := range common[:min(len(common), most)] {
		sentences = append(sentences, fmt.Sprintf("In %s: %s", plural.Of(r.cases, "case"), r.first))
	}
	return strings.Join(sentences, " ")
}
