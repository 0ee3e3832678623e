// Package runner runs cases and reports on them. The command line, Ginkgo, the Go API, check and the explorer all use it.
//
// It picks the provider and opens the labs that the cases need. Each attempt at a case is a job, which waits in
// its lab's admission queue, and is retried in more isolation if the cases beside it may have decided its verdict.
package runner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/host/interrupt"
	"github.com/rollcall/rollcall/internal/host/programs"
	"github.com/rollcall/rollcall/internal/host/scratch"
	"github.com/rollcall/rollcall/internal/lab"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/runner/outdir"
)

// Runner is one run. Once it is open, any goroutine may give it cases.
type Runner struct {
	options Options
	// cases are those that are known beforehand, and targets theirs.
	cases   []plan.Case
	targets []*target.Target
	cache   programs.Cache
	// findKind looks for a container engine, and prepareLab gets the programs of a lab. A test replaces them.
	findKind   func(context.Context) (provider, error)
	prepareLab func(context.Context, lab.Config) (Lab, error)
	results    *results

	// Open sets the rest. ctx lasts until Close, since a lab belongs to no one caller.
	ctx        context.Context
	cancel     context.CancelFunc
	started    time.Time
	folder     *scratch.Folder
	releaseOut func()
	// labs has the clusters of the run's provider. tail is nil, unless the run gives some of its cases to simulated nodes instead.
	labs, tail *pool
	// batchOnly says that the run has no case but those known beforehand.
	batchOnly bool
	// cached holds the cases of a batch that need not run.
	cached map[plan.Case]lab.Record

	mu sync.Mutex
	// kept ends the clusters that have been left up.
	kept []func()
	// reportFile is set once Close has written it.
	reportFile string
}

// New checks the options against the cases that are known beforehand. It starts nothing.
func New(cases []plan.Case, options Options) (*Runner, error) {
	targets := targetsOf(cases)
	if err := options.complete(targets); err != nil {
		return nil, err
	}
	r := &Runner{options: options, cases: cases, targets: targets, prepareLab: options.Warm.prepare, results: newResults()}
	r.cache = programs.Cache{Offline: options.Offline, Progress: options.Progress.Say}
	r.findKind = r.kindProvider
	return r, nil
}

// Cases returns the cases that the runner was made for.
func (r *Runner) Cases() []plan.Case { return r.cases }

// Prepare builds or downloads all that the cases need, and starts nothing.
func (r *Runner) Prepare(ctx context.Context) error {
	interrupt.Hold(ctx)
	r.batchOnly = true
	r.makePools(r.chooseProvider(ctx))
	r.announceProviders()
	for _, p := range r.pools() {
		if p.provider.fault != nil {
			return p.provider.fault
		}
		for _, group := range p.groups() {
			config := p.labConfig(group.target())
			config.Earlier = slices.ContainsFunc(group, func(c plan.Case) bool { return c.Scenario.Upgrades() })
			if _, err := lab.Prepare(ctx, config); err != nil && !abort.IsUnsupported(err) {
				return err
			}
		}
	}
	return nil
}

// Run runs all of the cases, and closes the runner. An interruption shows in the report, and is no error.
func (r *Runner) Run(ctx context.Context) (*report.Report, error) {
	if err := r.OpenForBatch(ctx); err != nil {
		return report.New(), err
	}
	r.RunBatch(ctx, func(Finished) {})
	return r.Close()
}

// Complete is Run for a caller to whom an interruption is an error.
func (r *Runner) Complete(ctx context.Context) (*report.Report, error) {
	whole, err := r.Run(ctx)
	if whole.Interrupted {
		err = errors.Join(err, context.Cause(ctx))
	}
	return whole, err
}

// Open takes the output folder and picks the provider, for a caller that gives its cases as they come.
// Cancelling ctx interrupts the start of any lab. The caller must Close the runner.
func (r *Runner) Open(ctx context.Context) (err error) {
	interrupt.Hold(ctx)
	r.releaseOut = func() {}
	if r.options.Out != "" {
		if r.releaseOut, err = outdir.Claim(r.options.Out); err != nil {
			return err
		}
	}
	if r.folder, err = scratch.New(); err != nil {
		r.releaseOut()
		return err
	}
	r.started = time.Now()
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.settleProviders()
	return nil
}

// Close ends the labs and writes the report, which is returned even if writing it failed. No case may be under way.
func (r *Runner) Close() (*report.Report, error) {
	defer r.releaseOut()
	r.cancel()
	for _, p := range r.pools() {
		p.close()
	}
	whole := r.report()
	err := r.write(whole)
	if !r.Keeps() {
		err = errors.Join(err, r.folder.Remove())
	}
	return whole, err
}

// ReportFile returns the page that Close wrote, or "".
func (r *Runner) ReportFile() string { return r.reportFile }

// Keeps reports whether the closed runner holds clusters that live only as long as this process.
func (r *Runner) Keeps() bool { return len(r.kept) > 0 }

// Release ends those clusters.
func (r *Runner) Release() {
	if !r.Keeps() {
		return
	}
	for _, end := range r.kept {
		end()
	}
	r.kept = nil
	// `rollcall clean` finds a folder that would not go.
	_ = r.folder.Remove()
}

func (r *Runner) say(format string, args ...any) {
	r.options.Progress.Say(fmt.Sprintf(format, args...))
}

func tenths(span time.Duration) float64 { return math.Round(span.Seconds()*10) / 10 }
