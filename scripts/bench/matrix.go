package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/report"
)

// release is the commit that the goals of matrix and first-verdict are set against.
const release = "7ee2cf1"

// releasedSource returns a folder with the source of the release.
func releasedSource() string {
	dir := must(os.MkdirTemp("", "rollcall.bench"))
	measure("sh", "-c", `git archive "$0" | tar -x -C "$1"`, release, dir)
	return dir
}

// wholeMatrix runs the default matrix once, and keeps its report.
var wholeMatrix = sync.OnceValue(func() usage { return run("--out", out+"/whole") })

func matrix() {
	source := releasedSource()
	defer os.RemoveAll(source)
	measure("make", "-C", source, "build")
	then := runWith(filepath.Join(source, "bin/rollcall"))
	measure("cp", filepath.Join(out, report.JSONFile), out+"/released.json")

	var selection []string
	for _, result := range results() {
		selection = append(selection, "--target="+result.Target, "--scenario="+result.Scenario)
	}
	now := run(slices.Compact(slices.Sorted(slices.Values(selection)))...)
	measure("cp", filepath.Join(out, report.JSONFile), out+"/current.json")
	cases := results()
	atMost("CPU time of the released cases, beside "+release, now.allCPU/then.allCPU, 0.5, "%.0fs and %.0fs for %d cases, control planes included.", now.allCPU, then.allCPU, len(cases))
	floor, slowest := floorOf(cases)
	atMost("their time, in floors", now.seconds/floor, 2.5, "%.0fs; %s alone in %.0fs.", now.seconds, slowest, floor)
	whole := wholeMatrix()
	atMost("the default matrix, beside the released cases on "+release, whole.seconds/then.seconds, 1, "%.0fs and %.0fs; %.0f CPU-seconds.", whole.seconds, then.seconds, whole.allCPU)
	fmt.Printf("        To compare the verdicts: bin/rollcall diff --exact %s/released.json %[1]s/current.json\n", out)
}

// floorOf returns the time of the slowest case when it runs alone. In a crowd the slowest is one that has much to do,
// and alone it may be one that waits out the deadline, so it tries one of each verdict.
func floorOf(cases []report.Result) (floor float64, slowest string) {
	slices.SortFunc(cases, func(a, b report.Result) int { return cmp.Compare(b.Seconds, a.Seconds) })
	for _, verdict := range []judge.Verdict{judge.Pass, judge.Stuck} {
		result := cases[slices.IndexFunc(cases, func(r report.Result) bool { return r.Verdict == verdict })]
		if alone := run("--target", result.Target, "--scenario", result.Scenario, "--mode", string(result.Mode)).seconds; alone > floor {
			floor, slowest = alone, result.Name()
		}
	}
	return floor, slowest
}

func tap() {
	with, without := wholeMatrix(), run("--no-tap", "--out", out+"/no-tap")
	atMost("the default matrix with the tap, beside without", with.seconds/without.seconds, 1.1, "%.0fs and %.0fs; %.0f and %.0f CPU-seconds.", with.seconds, without.seconds, with.allCPU, without.allCPU)
}
