package main

import (
	"context"
	"slices"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/internal/commands/explore"
)

// exploration explores statefulset for six minutes.
func exploration() {
	const span = 6 * time.Minute
	ctx := context.Background()
	var memory []float64
	options := explore.Options{Seed: 1, For: span, Run: engine.Options{Cluster: clusters.Local, Out: out}}
	options.Status = func(explore.Status) { memory = append(memory, family().resident) }
	explorer := must(explore.New(must(plan.Selection{Targets: []string{"statefulset"}}.Cases())[0].Target, options))
	must(0, explorer.Open(ctx))
	done := must(explorer.Run(ctx)).Explorations[0]

	rate := float64(done.Cases) / span.Minutes()
	show("generated cases a minute", rate, "%s", done)
	third := len(memory) / 3
	second, last := slices.Max(memory[third:2*third]), slices.Max(memory[2*third:])
	show("peak memory of the last third, beside the second", last/second, "%.0f MB and %.0f MB, both control planes included.", last, second)
}
