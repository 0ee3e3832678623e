// Command bench measures the figures of docs/performance.md, from the root of the
// checkout. Its arguments name the measurements to make; without any it makes them all.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/rollcall/rollcall/framework/report"
)

const (
	out          = "_artifacts/bench"
	sixScenarios = "rolling-update,bad-image-rollback,unschedulable-resources,missing-secret,crashloop-rollback,crashloop-max-unavailable"
)

var measurements = []struct {
	name    string
	measure func()
}{
	{"single", single}, {"warm", warm}, {"scale", scale}, {"matrix", matrix}, {"ginkgo", ginkgo}, {"go-api", goAPI}, {"docker", docker},
	{"base", againstBase}, {"tap", tap}, {"saved", saved}, {"check", check}, {"check-static", staticCheck},
	{"endurance", endurance}, {"explore", exploration},
	{"baseline", baseline}, {"chainsaw", chainsaw}, {"cold", cold},
}

func main() {
	if slices.Equal(os.Args[1:], []string{"inside-engine"}) {
		timeBaseline()
		return
	}
	measure("bin/rollcall", "prepare", "--cluster", "local")
	for _, m := range measurements {
		if len(os.Args) == 1 || slices.Contains(os.Args[1:], m.name) {
			m.measure()
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// show prints one figure, and what it is made of.
func show(what string, figure float64, detail string, args ...any) {
	fmt.Printf("%s: %.2f. %s\n", what, figure, fmt.Sprintf(detail, args...))
}

func run(args ...string) usage {
	return measure("bin/rollcall", append([]string{"run", "--cluster", "local", "--verbose", "--out", out}, args...)...)
}

func median(sample func() float64) float64 {
	return slices.Sorted(slices.Values([]float64{sample(), sample(), sample()}))[1]
}

func reportIn(dir string) *report.Report {
	whole, _, err := report.Load(dir)
	return must(whole, err)
}

func resultsIn(dir string) []report.Result { return reportIn(dir).Results }
