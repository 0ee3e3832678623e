package suites

import "github.com/rollcall/rollcall/framework/plan"

// CountSelected predicts how many of the cases Ginkgo's filters will let run.
func CountSelected(cases []plan.Case) (count int) {
	for _, c := range cases {
		if passesFilters(c, []string{title}, nil) {
			count++
		}
	}
	return count
}
