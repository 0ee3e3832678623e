package cli

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/rollcall/rollcall/internal/check"
	"github.com/rollcall/rollcall/internal/console"
	"github.com/rollcall/rollcall/internal/runflags"
)

func checkCommand() *cobra.Command {
	var flags runflags.Flags
	var files []string
	cmd := &cobra.Command{
		Use:   "check -f FILE",
		Short: "Find out whether your own StatefulSet would get stuck, and what would fix it",
		Example: `  rollcall check -f statefulset.yaml
  helm template my-release ./chart | rollcall check -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(files) == 0 {
				return errors.New("check needs a manifest: give -f FILE, or -f - for standard input")
			}
			var subjects []*check.Subject
			for _, file := range files {
				found, err := readSubjects(file, cmd.InOrStdin())
				if err != nil {
					return err
				}
				subjects = append(subjects, found...)
			}
			out := console.New(cmd.OutOrStdout())
			trial, err := check.New(files, subjects, flags.Selection.Scenarios, flags.Options, out)
			if err != nil {
				return err
			}
			whole, err := trial.Run(cmd.Context())
			return conclude(cmd.Context(), whole, err)
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a manifest `file`, or - for standard input")
	cmd.Flags().StringArrayVar(&flags.Selection.Scenarios, "scenario", nil, "only the scenarios that match this `glob`")
	// The stock controller reacts within milliseconds or never, so this can be shorter than a run's.
	cmd.Flags().DurationVar(&flags.Options.Deadline, "deadline", 10*time.Second, "the controller's time for each expectation")
	flags.BindLocal(cmd.Flags())
	return cmd
}

func readSubjects(file string, stdin io.Reader) ([]*check.Subject, error) {
	if file == "-" {
		return check.Read("stdin", stdin)
	}
	content, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return check.Read(file, content)
}
