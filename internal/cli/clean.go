package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/rollcall/rollcall/clusters/existing"
	"github.com/rollcall/rollcall/clusters/kind"
	"github.com/rollcall/rollcall/framework/driver"
	"github.com/rollcall/rollcall/internal/scratch"
)

func cleanCommand() *cobra.Command {
	var access existing.Access
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove the folders and kind clusters of runs that have ended, or their namespaces from a named cluster",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found := 0
			remove := func(what string, names []string, err error, act func() error) error {
				verb := map[bool]string{true: "Would remove", false: "Removing"}[dryRun]
				for _, name := range names {
					fmt.Fprintf(cmd.OutOrStdout(), "%s the %s %s\n", verb, what, name)
				}
				if found += len(names); err != nil || dryRun || len(names) == 0 {
					return err
				}
				return act()
			}
			var faults []error
			if access != (existing.Access{}) {
				config, err := access.Config()
				if err != nil {
					return err
				}
				config.QPS = -1
				client, err := kubernetes.NewForConfig(config)
				if err != nil {
					return err
				}
				ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Minute)
				defer cancel()
				namespaces, err := driver.Abandoned(ctx, client)
				faults = append(faults, remove("namespace", namespaces, err, func() error { return driver.RemoveAll(ctx, client, namespaces) }))
			} else if engine, err := kind.DetectEngine(cmd.Context()); err == nil {
				// A cluster that the user names may be a kept one, so then none is removed.
				names, err := engine.Abandoned()
				faults = append(faults, remove("kind cluster", names, err, func() error { return each(names, engine.Delete) }))
			}
			folders, err := scratch.Abandoned()
			faults = append(faults, remove("folder", folders, err, func() error { return each(folders, os.RemoveAll) }))
			if err = errors.Join(faults...); err == nil && found == 0 {
				fmt.Fprintln(cmd.OutOrStdout(), "Nothing to clean.")
			}
			return failed(err)
		},
	}
	cmd.Flags().StringVar(&access.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` of a cluster to remove leftover namespaces from")
	cmd.Flags().StringVar(&access.Context, "context", "", "the `name` of that cluster's context")
	cmd.Flags().BoolVar(&access.InCluster, "in-cluster", false, "use the cluster that this pod runs in")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would be removed")
	return cmd
}

func each(names []string, act func(string) error) (err error) {
	for _, name := range names {
		err = errors.Join(err, act(name))
	}
	return err
}
