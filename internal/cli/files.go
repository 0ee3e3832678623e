package cli

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/lab/install"
	"github.com/rollcall/rollcall/internal/names"
	"github.com/rollcall/rollcall/internal/suggest"
	"github.com/rollcall/rollcall/internal/yamlfile"
	"github.com/rollcall/rollcall/schemas"
)

//go:embed starter
var starters embed.FS

var fileKinds = []string{"target", "scenario"}

func initCommand() *cobra.Command {
	var kind string
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented starter for a target file, or for a scenario",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := suggest.Check("kind", kind, fileKinds); err != nil {
				return err
			}
			starter, err := starters.ReadFile("starter/" + kind + ".yaml")
			if err != nil {
				return failed(err)
			}
			path := append(args, kind+".yaml")[0]
			if path == "-" {
				_, err := cmd.OutOrStdout().Write(starter)
				return failed(err)
			}
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, os.ErrExist) {
				return fmt.Errorf("%s exists already; name another file", path)
			} else if err != nil {
				return err
			}
			_, err = file.Write(starter)
			if err := errors.Join(err, file.Close()); err != nil {
				return failed(err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Edit it, then: %s\n", path, names.Command("rollcall", "run", "--"+kind, path))
			return nil
		},
	}
	cmd.Flags().StringVar(&kind, "kind", "target", "the `kind` of file: target or scenario")
	return cmd
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema target|scenario",
		Short:     "Print a JSON Schema for editors",
		Args:      cobra.ExactArgs(1),
		ValidArgs: fileKinds,
		RunE: func(cmd *cobra.Command, args []string) error {
			schema, err := schemas.Files.ReadFile(args[0] + ".json")
			if err != nil {
				return suggest.Unknown("schema", args[0], fileKinds)
			}
			_, err = cmd.OutOrStdout().Write(schema)
			return failed(err)
		},
	}
}

func validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE|FOLDER...",
		Short: "Check target and scenario files, without a cluster",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			catalog, err := plan.Builtin()
			if err != nil {
				return failed(err)
			}
			var targetFiles, scenarios []string
			for _, arg := range args {
				found := plan.Files(arg)
				if len(found) == 0 {
					return fmt.Errorf("%s: no such file, or no YAML file in it", arg)
				}
				for _, file := range found {
					if isTarget(file) {
						targetFiles = append(targetFiles, file)
					} else {
						scenarios = append(scenarios, file)
					}
				}
			}
			loader := sync.OnceValue(func() target.Loader { return catalog.Loader(scenarios...) })
			var targets []*target.Target
			var faults []error
			// Targets go first, since a scenario may name one of their modes.
			for i, file := range slices.Concat(targetFiles, scenarios) {
				var summary string
				if i < len(targetFiles) {
					var t *target.Target
					if t, err = loader().Load(file); err == nil {
						targets, summary, err = append(targets, t), coverage(t, catalog), install.Check(t.Controller, clusters.TraitsOf(clusters.Auto))
					}
				} else {
					summary = "a valid scenario"
					_, err = plan.ReadScenario(file, catalog.Modes(targets...))
				}
				if faults = append(faults, err); err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", report.Printable(file), summary)
				}
			}
			return errors.Join(faults...)
		},
	}
}

func isTarget(file string) bool {
	documents, err := yamlfile.ReadFile(file)
	if err != nil || len(documents) == 0 {
		return false
	}
	first := documents[0]
	return first.String("kind") == "Target" || first.String("kind") != "Scenario" && !first.Has("steps") && (first.Has("extends") || first.Has("workload"))
}

func coverage(t *target.Target, catalog *plan.Catalog) string {
	cases := plan.Cross(t, catalog.Scenarios)
	all := len(cases)
	cases = slices.DeleteFunc(cases, func(c plan.Case) bool { return c.Unsupported() != "" })
	return fmt.Sprintf("a valid target, whose API supports %d of its %d cases", len(cases), all)
}
