package suites

import (
	"context"
	"errors"
	"fmt"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
)

// Describe adds a spec for each selected case to the caller's Ginkgo suite, and runs the cases as one batch.
// That is the quickest way through many cases in a suite that has one process:
//
//	var _ = suites.Describe(
//		plan.Selection{Targets: []string{"my-target.yaml"}},
//		engine.Options{RESTConfig: func() *rest.Config { return config }})
//
// A fault in the selection or the options becomes one failing spec.
func Describe(selection plan.Selection, options engine.Options) bool {
	run, err := newRun(selection, options)
	if err != nil {
		return ginkgo.It("Rollcall has a valid selection", func() { ginkgo.Fail(err.Error()) })
	}
	return DescribeRun(context.Background(), run)
}

// DescribeRun is Describe for a run that the caller holds, and so can ask for its report.
//
// Cases mostly wait, so all that Ginkgo has selected start together, and each spec
// then waits for its own. The container is Ordered only to keep them in one process.
func DescribeRun(ctx context.Context, run *engine.Run) bool {
	return ginkgo.Describe(title, ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
		ginkgo.BeforeAll(func() {
			ginkgo.DeferCleanup(finish, run)
			run.Start(ctx, selectedByGinkgo(run.Cases()))
		})
		for _, suite := range scenario.Suites() {
			ginkgo.Context(string(suite), func() {
				for _, c := range run.Cases() {
					if c.Scenario.Suite == suite {
						ginkgo.It(c.String(), labels(c), func(ctx context.Context) { assert(ctx, run, c) })
					}
				}
			})
		}
	})
}

func assert(ctx context.Context, run *engine.Run, c plan.Case) {
	g := gomega.NewGomega(ginkgo.Fail)
	ginkgo.By(c.Scenario.Rule)
	result, err := run.Result(ctx, c)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	skipIfExcused(result, run.Strict())
	g.Expect(result).To(conform(run.Strict()))
}

func finish(run *engine.Run) error {
	whole, err := run.Finish()
	if err == nil && !whole.Interrupted && whole.AllUnsupported() {
		return errors.New("every selected case that counts is unsupported, so nothing was judged")
	}
	return err
}

// RunCase runs one case on the caller's cluster, for use with the matchers:
//
//	Expect(suites.RunCase(ctx, config, "my-target.yaml", "rolling-update", "ordered")).To(matchers.Pass())
func RunCase(ctx context.Context, config *rest.Config, target, scenario, mode string) (report.Result, error) {
	run, err := newRun(
		plan.Selection{Targets: []string{target}, Scenarios: []string{scenario}, Modes: []string{mode}},
		engine.Options{RESTConfig: func() *rest.Config { return config }})
	if err != nil {
		return report.Result{}, err
	}
	if cases := run.Cases(); len(cases) > 1 {
		return report.Result{}, fmt.Errorf("%q selects %d cases, and RunCase runs one", scenario, len(cases))
	}
	whole, err := run.Complete(ctx)
	if err != nil {
		return report.Result{}, err
	}
	return whole.Results[0], nil
}

func newRun(selection plan.Selection, options engine.Options) (*engine.Run, error) {
	cases, err := selection.Cases()
	if err != nil {
		return nil, err
	}
	options.Shard = selection.Shard.String()
	return engine.New(cases, options)
}
