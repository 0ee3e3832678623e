package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// rollingUpdates writes some scenarios into a new folder, which the caller removes.
func rollingUpdates(count, replicas int) (dir string) {
	dir = must(os.MkdirTemp("", "rollcall.bench"))
	for i := range count {
		text := fmt.Sprintf("{apiVersion: rollcall/v1, kind: Scenario, name: update-%d, suite: recovery, rule: It updates., modes: [parallel], workload: {replicas: %d}, "+
			"steps: [{apply: {revision: v1}}, {expect: converged}, {apply: {revision: v2}}, {expect: converged}]}", i, replicas)
		must(0, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(text), 0o644))
	}
	return dir
}

func scale() {
	updates := func(count, replicas int) usage {
		dir := rollingUpdates(count, replicas)
		defer os.RemoveAll(dir)
		return run("--target", "statefulset", "--scenario", dir)
	}
	base, cases, replicas := updates(20, 3), updates(200, 3), updates(20, 30)
	show("CPU time for ten times the cases", cases.cpu/base.cpu, "%.1fs for 20 cases of 3 replicas, %.1fs for 200.", base.cpu, cases.cpu)
	show("CPU time for ten times the replicas", replicas.cpu/base.cpu, "%.1fs for 20 cases of 30 replicas.", replicas.cpu)
	show("peak memory in MB", max(cases.megabytes, replicas.megabytes), "The larger of those two runs.")
}
