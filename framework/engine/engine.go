// Package engine runs cases. It starts the clusters and controllers that they
// need, runs them side by side, and gathers their results into a report.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/rollcall/rollcall/clusters/programs"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/grade"
	"github.com/rollcall/rollcall/internal/interrupt"
	"github.com/rollcall/rollcall/internal/outdir"
	"github.com/rollcall/rollcall/internal/scratch"
	"github.com/rollcall/rollcall/internal/version"
)

// Run is one run of a set of cases.
type Run struct {
	cases   []plan.Case
	options Options
	cache   programs.Cache

	// unclaim is set while the run holds its output folder.
	unclaim func()

	// Start sets these.
	site                        site
	folder                      *scratch.Folder
	started                     time.Time
	cancel                      context.CancelFunc
	interrupted                 <-chan struct{}
	clusters, feeding, parallel slots
	pacer                       *pacer
	groups                      sync.WaitGroup

	mu       sync.Mutex
	outcomes map[plan.Case]*outcome
	done     int
	versions map[*target.Target]string
	kept     []func()

	finish func() (*report.Report, error)
}

// outcome gathers the rounds of one case.
type outcome struct {
	rounds []report.Result
	whole  chan struct{}
}

// New checks the options against the cases. It starts nothing.
func New(cases []plan.Case, options Options) (*Run, error) {
	if err := options.complete(cases); err != nil {
		return nil, err
	}
	r := &Run{
		cases: cases, options: options, cache: programs.Cache{Offline: options.Offline, Progress: options.Progress.Say},
		outcomes: map[plan.Case]*outcome{}, versions: map[*target.Target]string{}, cancel: func() {},
	}
	r.finish = sync.OnceValues(r.conclude)
	return r, nil
}

// Cases returns the run's cases.
func (r *Run) Cases() []plan.Case { return r.cases }

// Strict reports whether known gaps fail the run.
func (r *Run) Strict() bool { return r.options.Strict }

func (r *Run) say(format string, args ...any) { r.options.Progress.Say(fmt.Sprintf(format, args...)) }

func (r *Run) settle(ctx context.Context) {
	r.site = r.chooseSite(ctx)
	r.say("Cluster: %s (%s). Node: %s.", r.site.name, r.site.why, r.site.node)
}

// Prepare builds or downloads all that the run would, and starts nothing.
func (r *Run) Prepare(ctx context.Context) error {
	interrupt.Hold(ctx)
	r.settle(ctx)
	for _, g := range r.group(r.cases) {
		if _, err := g.prepare(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Claim takes the output folder until the run finishes, and fails if another run has it.
// Start does so too, but can only turn that fault into an error for every case.
func (r *Run) Claim() (err error) {
	if r.options.Out != "" && r.unclaim == nil {
		r.unclaim, err = outdir.Claim(r.options.Out)
	}
	return err
}

// Start begins the cases that wanted picks, and returns at once. Cancelling ctx interrupts them.
// The caller must Finish the run.
func (r *Run) Start(ctx context.Context, wanted func(plan.Case) bool) {
	interrupt.Hold(ctx)
	ctx, r.cancel = context.WithCancel(ctx)
	r.started, r.interrupted = time.Now(), ctx.Done()
	r.settle(ctx)
	err := r.Claim()
	if err == nil {
		r.folder, err = scratch.New()
	}
	r.site.fault = cmp.Or(err, r.site.fault)
	r.clusters, r.feeding = make(slots, r.site.clusters), make(slots, r.site.feeding)
	r.pacer = &pacer{most: r.site.busy, longest: r.site.patience / 10, turn: make(slots, 1)}
	r.parallel = make(slots, cmp.Or(r.options.Parallel, math.MaxInt32))

	cases := slices.DeleteFunc(slices.Clone(r.cases), func(c plan.Case) bool { return !wanted(c) })
	for _, c := range cases {
		r.outcomes[c] = &outcome{whole: make(chan struct{})}
	}
	cases = slices.DeleteFunc(cases, func(c plan.Case) bool {
		lack := c.Unsupported()
		for round := 0; lack != "" && round < r.options.Repeat; round++ {
			r.record(c, r.result(c, judge.Outcome{Verdict: judge.Unsupported, Reason: lack}))
		}
		return lack != ""
	})
	for i, g := range r.group(cases) {
		r.groups.Go(func() {
			// A head start is enough to keep the order, and holds no group up behind another's build.
			time.Sleep(time.Duration(i) * 250 * time.Millisecond)
			for round := 1; round <= r.options.Repeat && ctx.Err() == nil; round++ {
				g.run(ctx, round)
			}
		})
	}
}

func (r *Run) result(c plan.Case, outcome judge.Outcome) report.Result {
	r.mu.Lock()
	kubernetes := r.versions[c.Target]
	r.mu.Unlock()
	s, result := c.Scenario, grade.For(c, kubernetes).Result(outcome)
	result.Target, result.Scenario, result.Mode, result.Cluster = c.Target.Name, s.Name, c.Mode, r.site.name
	result.Suite, result.Rule, result.Basis, result.References = s.Suite, s.Rule, s.Basis, s.References
	if outcome.Verdict != judge.Unsupported {
		result.Rerun = r.options.rerun(c, r.site.name)
	}
	return result
}

func (r *Run) record(c plan.Case, result report.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	o := r.outcomes[c]
	o.rounds = append(o.rounds, result)
	r.done++
	r.options.Progress.Finished(result, r.done, len(r.outcomes)*r.options.Repeat)
	if len(o.rounds) == r.options.Repeat {
		close(o.whole)
	}
}

// Result waits for a case to finish.
func (r *Run) Result(ctx context.Context, c plan.Case) (report.Result, error) {
	o := r.outcomes[c]
	if o == nil {
		return report.Result{}, fmt.Errorf("%s was not started", c)
	}
	select {
	case <-o.whole:
		return grade.Rounds(o.rounds), nil
	case <-r.interrupted:
		return report.Result{}, errors.New("the run was interrupted")
	case <-ctx.Done():
		return report.Result{}, context.Cause(ctx)
	}
}

// Complete runs every case and finishes the run, for a caller that has no specs.
func (r *Run) Complete(ctx context.Context) (*report.Report, error) {
	interrupt.Hold(ctx)
	if err := r.Claim(); err != nil {
		return report.New(), err
	}
	r.Start(ctx, func(plan.Case) bool { return true })
	r.groups.Wait()
	whole, err := r.Finish()
	if whole.Interrupted {
		err = errors.Join(err, context.Cause(ctx))
	}
	return whole, err
}

// Finish interrupts any case that is still running, tears the clusters down, and writes the
// report of what finished. The report is returned even if writing it failed. Later calls return the same.
func (r *Run) Finish() (*report.Report, error) { return r.finish() }

func (r *Run) conclude() (*report.Report, error) {
	r.cancel()
	r.groups.Wait()
	if r.unclaim != nil {
		defer r.unclaim()
	}
	o := r.options
	whole := report.New()
	whole.Rollcall, whole.Started, whole.Seconds = version.String(), r.started, tenths(time.Since(r.started))
	whole.Cluster, whole.ClusterReason, whole.Node = r.site.name, r.site.why, r.site.node
	whole.DeadlineSeconds, whole.Strict, whole.Shard, whole.Notes = cmp.Or(o.Deadline, DefaultDeadline).Seconds(), o.Strict, o.Shard, o.Notes
	var started []plan.Case
	for _, c := range r.cases {
		if outcome := r.outcomes[c]; outcome != nil {
			started = append(started, c)
			if whole.Interrupted = whole.Interrupted || len(outcome.rounds) < o.Repeat; len(outcome.rounds) > 0 {
				whole.Results = append(whole.Results, grade.Rounds(outcome.rounds))
			}
		}
	}
	for _, t := range targetsOf(started) {
		whole.Targets = append(whole.Targets, r.describe(t))
	}
	// A deadline that every target has for its own is the run's.
	if all := whole.Targets; len(all) > 0 && !slices.ContainsFunc(all, func(t report.Target) bool { return t.DeadlineSeconds != all[0].DeadlineSeconds }) {
		whole.DeadlineSeconds = cmp.Or(all[0].DeadlineSeconds, whole.DeadlineSeconds)
	}
	whole.Complete()
	if r.folder == nil {
		whole.Interrupted = len(r.outcomes) == 0
		return whole, nil
	}
	var err error
	if o.Out != "" {
		if err = whole.Write(o.Out); err == nil {
			r.pruneArtifacts()
		}
	}
	if len(r.kept) == 0 {
		err = errors.Join(err, r.folder.Remove())
	}
	return whole, err
}

// Keeps reports whether the finished run holds clusters that live only as long as this process.
func (r *Run) Keeps() bool { return len(r.kept) > 0 }

// Release ends those clusters.
func (r *Run) Release() {
	for _, destroy := range r.kept {
		destroy()
	}
	if r.Keeps() {
		r.kept, _ = nil, r.folder.Remove()
	}
}

func targetsOf(cases []plan.Case) (targets []*target.Target) {
	for _, c := range cases {
		if !slices.Contains(targets, c.Target) {
			targets = append(targets, c.Target)
		}
	}
	return targets
}

func tenths(span time.Duration) float64 { return math.Round(span.Seconds()*10) / 10 }
