// Command bench measures the speed goals of docs/performance.md, from the root of the
// checkout. Its arguments name the measurements to make; without any it makes them all.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rollcall/rollcall/clusters/kind"
	"github.com/rollcall/rollcall/clusters/local"
	"github.com/rollcall/rollcall/framework/report"
)

const (
	out      = "_artifacts/bench"
	founding = "rolling-update,bad-image-rollback,unschedulable-resources,missing-secret,crashloop-rollback,crashloop-max-unavailable"
)

var measurements = []struct {
	name    string
	measure func()
}{{"single", single}, {"scale", scale}, {"matrix", matrix}, {"tap", tap}, {"check", check}, {"endurance", endurance}, {"explore", exploration}, {"baseline", baseline}, {"cold", cold}}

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

func goal(what string, figure, limit float64, met bool, detail string, args ...any) {
	fmt.Printf("%-7s %s: %.2f, against a goal of %g. %s\n", map[bool]string{true: "met", false: "MISSED"}[met], what, figure, limit, fmt.Sprintf(detail, args...))
}

func atMost(what string, figure, limit float64, detail string, args ...any) {
	goal(what, figure, limit, figure <= limit, detail, args...)
}

func run(args ...string) usage {
	return measure("bin/rollcall", append([]string{"run", "--cluster", "local", "--out", out}, args...)...)
}

func median(sample func() float64) float64 {
	return slices.Sorted(slices.Values([]float64{sample(), sample(), sample()}))[1]
}

func single() {
	bare := median(func() float64 {
		cluster, began := local.New(local.Options{}), time.Now()
		defer cluster.Destroy(context.Background())
		must(cluster.Create(context.Background()))
		return time.Since(began).Seconds()
	})
	one := median(func() float64 {
		return run("--target", "statefulset", "--scenario", "rolling-update", "--mode", "parallel").firstVerdict
	})
	atMost("one passing case, in control plane starts", one/bare, 2, "%.1fs and %.1fs, each the median of three.", one, bare)
}

func matrix() {
	whole := run()
	results, _, err := report.Load(out)
	must(0, err)
	// The slowest case in the crowd need not be the slowest alone, so the slowest of each of three targets is tried.
	slices.SortFunc(results.Results, func(a, b report.Result) int { return int(10 * (b.Seconds - a.Seconds)) })
	floor, slowest, tried := 0.0, "", map[string]bool{}
	for _, result := range results.Results {
		if !tried[result.Target] && len(tried) < 3 {
			tried[result.Target] = true
			if alone := run("--target", result.Target, "--scenario", result.Scenario, "--mode", string(result.Mode)).seconds; alone > floor {
				floor, slowest = alone, result.Name()
			}
		}
	}
	atMost("the default matrix, in floors", whole.seconds/floor, 3, "%d cases in %.0fs; %s alone in %.0fs.", len(results.Results), whole.seconds, slowest, floor)
}

func tap() {
	without, with := run("--no-tap"), run()
	atMost("the default matrix with the tap, beside without", with.seconds/without.seconds, 1.1, "%.0fs and %.0fs.", with.seconds, without.seconds)
}

func scale() {
	updates := func(count, replicas int) usage {
		dir := must(os.MkdirTemp("", "rollcall.bench"))
		defer os.RemoveAll(dir)
		for i := range count {
			text := fmt.Sprintf("{apiVersion: rollcall/v1, kind: Scenario, name: update-%d, suite: recovery, rule: It updates., modes: [parallel], workload: {replicas: %d}, "+
				"steps: [{apply: {revision: v1}}, {expect: converged}, {apply: {revision: v2}}, {expect: converged}]}", i, replicas)
			must(0, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(text), 0o644))
		}
		return run("--target", "statefulset", "--scenario", dir)
	}
	base, cases, replicas := updates(20, 3), updates(200, 3), updates(20, 30)
	atMost("CPU time for ten times the cases", cases.cpu/base.cpu, 12, "%.1fs for 20 cases of 3 replicas, %.1fs for 200.", base.cpu, cases.cpu)
	atMost("CPU time for ten times the replicas", replicas.cpu/base.cpu, 12, "%.1fs for 20 cases of 30 replicas.", replicas.cpu)
	atMost("peak memory in MB", max(cases.megabytes, replicas.megabytes), 400, "The larger of those two runs.")
}

func baseline() {
	ours := run("--target", "statefulset", "--scenario", founding).seconds
	measure("scripts/with-engine.sh", "true")
	script := measure("scripts/with-engine.sh", must(os.Executable()), "inside-engine").seconds
	goal("speed-up over a kubectl script on kind", script/ours, 10, script/ours >= 10, "%.0fs and %.0fs, cluster start included.", script, ours)
}

// timeBaseline runs the script on a kind cluster, with the kubectl of its node.
func timeBaseline() {
	cluster := kind.New(kind.Options{})
	defer cluster.Destroy(context.Background())
	kubeconfig, err := cluster.Create(context.Background())
	if err != nil {
		log.Panic(err)
	}
	dir := filepath.Dir(kubeconfig)
	measure(string(must(kind.DetectEngine(context.Background()))), "cp", cluster.ClusterName()+"-control-plane:/usr/bin/kubectl", dir)
	measure("env", "KUBECONFIG="+kubeconfig, "PATH="+dir+":"+os.Getenv("PATH"), "scripts/kubectl-baseline.sh")
}

func cold() {
	dir := must(os.MkdirTemp("", "rollcall.bench"))
	defer os.RemoveAll(dir)
	first := measure("env", "-u", "GOFLAGS", "ROLLCALL_OFFLINE=1", "ROLLCALL_CACHE="+dir+"/programs", "GOCACHE="+dir+"/build", "GOMODCACHE="+dir+"/modules",
		"GOFLAGS=-modcacherw -buildvcs=false", "make", "e2e", "CLUSTER=local", "ARGS=--out "+out)
	atMost("minutes to the first verdict, with empty caches", first.firstVerdict/60, 12, "")
	atMost("minutes to the last", first.seconds/60, 20, "")
}
