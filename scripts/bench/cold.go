package main

import (
	"os"
	"path/filepath"
)

// fromNothing runs `make e2e` in a checkout, offline and with empty caches.
func fromNothing(checkout string, variables ...string) usage {
	dir := must(os.MkdirTemp("", "rollcall.bench"))
	defer os.RemoveAll(dir)
	return measure("env", append([]string{
		"ROLLCALL_OFFLINE=1", "ROLLCALL_CACHE=" + dir + "/programs", "GOCACHE=" + dir + "/build", "GOMODCACHE=" + dir + "/modules", "GOFLAGS=-modcacherw -buildvcs=false",
		"make", "-C", checkout, "e2e", "CLUSTER=local", "ARGS=--out " + must(filepath.Abs(out)),
	}, variables...)...)
}

// firstVerdict runs one case only. A whole run builds the control plane first too, so its first verdict comes no sooner.
func firstVerdict() {
	source := releasedSource()
	defer os.RemoveAll(source)
	one := []string{"TARGET=statefulset", "SCENARIO=rolling-update"}
	then, now := fromNothing(source, one...).verdicts[0], fromNothing(".", one...).verdicts[0]
	atMost("time to the first verdict with empty caches, beside "+release, now/then, 0.75, "%.0fs and %.0fs.", now, then)
}

func cold() {
	atMost("minutes to the last verdict, with empty caches", fromNothing(".").seconds/60, 20, "")
}
