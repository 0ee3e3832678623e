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
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/commands/crd"
	"github.com/rollcall/rollcall/internal/files/yamlfile"
	"github.com/rollcall/rollcall/internal/lab/install"
	"github.com/rollcall/rollcall/internal/lab/install/manifests"
	"github.com/rollcall/rollcall/internal/runner/console"
	"github.com/rollcall/rollcall/internal/text/names"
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
			var errs []error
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
				if errs = append(errs, err); err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", names.Printable(file), names.Printable(summary))
				}
			}
			return errors.Join(errs...)
		},
	}
	cmd.Flags().StringArrayVar(&crdFiles, "crd", nil, "a `file` or folder with the workload's CRD, for a target whose manifests lack it")
	return cmd
}

// checkTarget reads a target's manifests, and validates it against its CRD. The remark says how far that got.
func checkTarget(ctx context.Context, loader target.Loader, t *target.Target, given []*unstructured.Unstructured) (remark string, err error) {
	const unchecked = ". Its paths were not checked, because "
	// Kubernetes' own workloads have no CRD, so nothing is downloaded for them.
	hasCRD := strings.Contains(t.Workload.Object.Unstructured().GroupVersionKind().Group, ".")
	var objects []*unstructured.Unstructured
	// What is on disk comes first, so that a download that fails hides no mistake there.
	if err = install.Check(t.Controller, clusters.TraitsOf(clusters.Auto)); err == nil && hasCRD && t.Controller != nil {
		objects, err = manifests.Source{Controller: t.Controller}.Load(ctx)
	}
	// A file must not be invalid for want of a network.
	unfetched, lacksSome := errors.AsType[manifests.FetchError](err)
	if _, inChart := errors.AsType[manifests.ChartError](err); inChart && !lacksSome {
		return "", loader.Locate(t.File, "controller.chart", err)
	} else if err != nil && !lacksSome {
		return "", loader.Locate(t.File, "controller.manifests", err)
	}
	if t.Workload.Object.IsList() {
		return unchecked + "the workload is a List", nil
	}
	if !hasCRD {
		return "", nil
	}
	if lacksSome && len(given) == 0 {
		return fmt.Sprint(unchecked, "its manifests could not be fetched: ", unfetched), nil
	}
	objects = slices.Concat(given, objects)
	remarks, err := checkAgainstCRD(loader, t, objects)
	switch open := crd.Undescribed(t, objects); {
	case errors.Is(err, crd.ErrAbsent):
		return unchecked + "Rollcall has no CRD for the workload. Give one with --crd", nil
	case len(remarks) > 0:
		return ". It fits its CRD, but for these. Remove them, or set what is inherited to null:\n  " + strings.Join(remarks, "\n  "), err
	case len(open) > 0:
		return ". Its CRD has no schema for these paths, so they were not checked: " + strings.Join(open, ", "), err
	}
	return ". It fits its CRD", err
}

// checkAgainstCRD keeps apart what comes from a built-in target, so that a new path in one makes nobody's file invalid.
func checkAgainstCRD(loader target.Loader, t *target.Target, objects []*unstructured.Unstructured) (remarks []string, err error) {
	mismatches, err := crd.Check(t, objects)
	for _, mismatch := range mismatches {
		if loader.Inherits(t.File, mismatch.Key) {
			remarks = append(remarks, fmt.Sprintf("%s: %v", mismatch.Key, mismatch.Cause))
		} else {
			err = errors.Join(err, loader.Locate(t.File, mismatch.Key, mismatch.Cause))
		}
	}
	return remarks, err
}

// WarnOfCRDs says before a run what validate would, as far as that needs no download. The cases that a mismatch does not touch can still run.
func WarnOfCRDs(out *console.Console, cases []plan.Case) {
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
