package main

import (
	"context"
	"log"
	"os"
	"sync"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/rollout"
)

// goAPI runs rolling updates as parallel Go tests would, beside the same ones on the command line.
func goAPI() {
	for _, count := range []int{10, 100} {
		dir := rollingUpdates(count, 3)
		defer os.RemoveAll(dir)
		fromGo, plain := timeLab(plan.Selection{Targets: []string{"statefulset"}, Scenarios: []string{dir}}), run("--target", "statefulset", "--scenario", dir)
		show("the Go API, beside the command line", fromGo/plain.seconds, "%.1fs and %.1fs for %d cases.", fromGo, plain.seconds, count)
	}
}

func timeLab(selection plan.Selection) (seconds float64) {
	ctx, began := context.Background(), time.Now()
	lab := must(rollout.Open(ctx, selection, engine.Options{Cluster: clusters.Local, Out: out}))
	var tests sync.WaitGroup
	for _, c := range must(selection.Cases()) {
		tests.Go(func() {
			if result, _, err := lab.Run(ctx, c); err != nil || result.Verdict != judge.Pass {
				log.Panicf("%s: %v %v", result.Name(), result.Reason, err)
			}
		})
	}
	tests.Wait()
	must(lab.Close())
	return time.Since(began).Seconds()
}
