package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/fixtures"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/console"
	"github.com/rollcall/rollcall/internal/crd"
	"github.com/rollcall/rollcall/internal/lab/install"
	"github.com/rollcall/rollcall/internal/manifests"
	"github.com/rollcall/rollcall/internal/yamlfile"
)

func validateCommand() *cobra.Command {
	var crdFiles []string
	cmd := &cobra.Command{
		Use:   "validate FILE|FOLDER...",
		Short: "Check target and scenario files, without a cluster",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			catalog, err := plan.Builtin()
			if err != nil {
				return failed(err)
			}
			var crds []*unstructured.Unstructured
			for _, file := range crdFiles {
				objects, err := manifests.Read(file)
				if crds = append(crds, objects...); err != nil {
					return err
				}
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
						targets = append(targets, t)
						summary, err = checkTarget(cmd.Context(), loader(), t, crds)
						summary = coverage(t, catalog) + summary
					}
				} else {
					summary = "a valid scenario"
					_, err = plan.ReadScenario(file, catalog.Modes(targets...))
				}
				if faults = append(faults, err); err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", report.Printable(file), report.Printable(summary))
				}
			}
			return errors.Join(faults...)
		},
	}
	cmd.Flags().StringArrayVar(&crdFiles, "crd", nil, "a `file` or folder with the workload's CRD, for a target whose manifests lack it")
	return cmd
}

// checkTarget reads a target's manifests, and holds it against its CRD. The remark says how far that got.
func checkTarget(ctx context.Context, loader target.Loader, t *target.Target, given []*unstructured.Unstructured) (remark string, err error) {
	if err := install.Check(t.Controller, clusters.TraitsOf(clusters.Auto)); err != nil {
		if _, inChart := errors.AsType[manifests.ChartError](err); inChart {
			return "", loader.Locate(t.File, "controller.chart", err)
		}
		return "", err
	}
	// Kubernetes' own workloads have no CRD.
	if !strings.Contains(t.Workload.Object.Unstructured().GroupVersionKind().Group, ".") {
		return "", nil
	}
	const unchecked = ". Its paths were not checked, because "
	objects := given
	if t.Controller != nil {
		// What is on disk has been read, so this fails only over a download. A file must not be invalid for want of a network.
		own, err := manifests.Source{Controller: t.Controller}.Load(ctx)
		if objects = slices.Concat(given, own); err != nil && len(given) == 0 {
			return fmt.Sprint(unchecked, "its manifests could not be fetched: ", err), nil
		}
	}
	inherited, err := checkAgainstCRD(loader, t, objects)
	switch {
	case errors.Is(err, crd.ErrAbsent):
		return unchecked + "Rollcall has no CRD for the workload. Give one with --crd", nil
	case len(inherited) > 0:
		return ". It fits its CRD, but for what it inherits. Set these to null:\n  " + strings.Join(inherited, "\n  "), err
	}
	return ". It fits its CRD", err
}

// checkAgainstCRD keeps apart what comes from a built-in target, so that a new path in one makes nobody's file invalid.
func checkAgainstCRD(loader target.Loader, t *target.Target, objects []*unstructured.Unstructured) (inherited []string, err error) {
	faults, err := crd.Check(t, objects)
	for _, fault := range faults {
		if loader.Inherits(t.File, fault.Key) {
			inherited = append(inherited, fmt.Sprintf("%s: %v", fault.Key, fault.Cause))
		} else {
			err = errors.Join(err, loader.Locate(t.File, fault.Key, fault.Cause))
		}
	}
	return inherited, err
}

// warnOfCRDs says before a run what validate would, as far as that needs no download. The cases that a fault does not touch can still run.
func warnOfCRDs(out *console.Console, cases []plan.Case) {
	seen := map[*target.Target]bool{}
	for _, c := range cases {
		if t := c.Target; !seen[t] && t.File != "" && t.Controller != nil {
			seen[t] = true
			objects, _ := manifests.OnDisk(t.Controller)
			if _, err := checkAgainstCRD(target.Loader{Builtin: fixtures.Targets()}, t, objects); err != nil && !errors.Is(err, crd.ErrAbsent) {
				out.Say("Warning: the target does not fit its CRD.\n" + err.Error())
			}
		}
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
