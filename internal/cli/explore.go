package cli

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/cli/runflags"
	"github.com/rollcall/rollcall/internal/commands/explore"
	"github.com/rollcall/rollcall/internal/runner/console"
)

func exploreCommand() *cobra.Command {
	var flags runflags.Flags
	var options explore.Options
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Search for rollout bugs that no scenario has been written for",
		Example: `  rollcall explore --target statefulset --for 10m
  rollcall run --target statefulset --scenario _artifacts/findings`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, out := cmd.Context(), console.New(cmd.OutOrStdout())
			explorer, err := newExplorer(cmd, &flags, options, out)
			if err != nil {
				return err
			}
			if err := explorer.Open(ctx); err != nil {
				return err
			}
			defer explorer.Runner().Release()
			whole, err := explorer.Run(ctx)
			Summarize(out, whole, explorer.Runner())
			err = conclude(ctx, whole, err)
			AwaitCtrlC(ctx, out, explorer.Runner().Keeps())
			return err
		},
	}
	set := cmd.Flags()
	flags.BindExploration(set)
	set.Uint64Var(&options.Seed, "seed", 0, "the `number` that the scenarios are drawn from (default: a new one each time)")
	set.DurationVar(&options.For, "for", 10*time.Minute, "how long to search; shrinking and confirming the last failures takes a little longer")
	set.IntVar(&options.Cases, "cases", 0, "search `N` cases, however long they take")
	set.BoolVar(&options.Nodes, "nodes", false, "give each case nodes of its own, and drain, taint, lose, delete and add them")
	set.BoolVar(&options.FailFast, "fail-fast", false, "stop at the first finding that is no known gap")
	completeNames(cmd)
	return cmd
}

func newExplorer(cmd *cobra.Command, flags *runflags.Flags, options explore.Options, out *console.Console) (*explore.Explorer, error) {
	switch given := cmd.Flags().Changed; {
	case len(flags.Selection.Targets) != 1:
		return nil, errors.New("explore takes exactly one --target, such as --target statefulset")
	case given("for") && given("cases"):
		return nil, errors.New("--for and --cases each say when to stop; give one")
	case options.For < time.Second, given("cases") && options.Cases < 1:
		return nil, errors.New("--for must be at least 1s, and --cases at least 1")
	case given("cases"):
		options.For = 0
	}
	if !cmd.Flags().Changed("seed") {
		options.Seed = rand.Uint64N(1_000_000)
	}
	// The modes and the shard are the explorer's. Here they would pick among the catalogue's cases.
	for _, mode := range flags.Selection.Modes {
		options.Modes = append(options.Modes, scenario.Mode(mode))
	}
	options.Shard, flags.Selection.Shard, flags.Selection.Modes = flags.Selection.Shard, options.Shard, nil
	cases, err := flags.Cases()
	if err != nil {
		return nil, err
	}
	WarnOfCRDs(out, cases)
	options.Run = flags.Options
	options.Run.Progress = out
	options.Status = func(status explore.Status) { out.Status(status.String()) }
	return explore.New(cases[0].Target, options)
}
