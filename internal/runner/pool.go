package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/lab"
	"github.com/rollcall/rollcall/internal/runner/admission"
)

// pool holds the open labs of one provider, up to what the machine can carry. To make room for another, it closes one that nobody is using.
type pool struct {
	runner   *Runner
	provider provider
	// cases are those that are known beforehand, and nodes says how many the largest case of each target needs for itself.
	cases []plan.Case
	nodes map[*target.Target]int
	// machine may serve another pool too. busyWeight is how many of the machine's busy cases one of this pool's counts for.
	machine    *admission.Machine
	busyWeight int
	// places has one for each cluster that may run.
	places  *semaphore.Weighted
	closing sync.WaitGroup

	mu   sync.Mutex
	labs []*OpenLab
	// waiting counts the labs that need a place.
	waiting int
}

func (r *Runner) newPool(provider provider, cases []plan.Case, machine *admission.Machine) *pool {
	p := &pool{
		runner: r, provider: provider, cases: cases, nodes: map[*target.Target]int{},
		machine: machine, busyWeight: 1, places: semaphore.NewWeighted(int64(provider.clusters)),
	}
	for _, c := range supported(cases) {
		p.nodes[c.Target] = max(p.nodes[c.Target], lab.Nodes(c))
	}
	return p
}

// shares reports whether two targets use one lab. Real workers take long to start, so a target that needs none does not wait for another's.
func (p *pool) shares(a, b *target.Target) bool {
	waitsForWorkers := p.provider.source.Traits.RunsPods && !p.provider.source.Traits.UserOwned && (p.nodes[a] == 0) != (p.nodes[b] == 0)
	return !waitsForWorkers && lab.Shares(a, b, p.runner.options.FeatureGates)
}

func (p *pool) groups() []group { return groupsOf(p.cases, p.shares) }

// maxCases returns the most cases that may be under way on one lab.
func (p *pool) maxCases() int { return cmp.Or(p.runner.options.Parallel, p.provider.cases) }

// maxCasesOf is maxCases for the lab of one target.
func (p *pool) maxCasesOf(t *target.Target) int {
	if isHeavy(t) {
		return cmp.Or(p.runner.options.Parallel, p.provider.heavyCases, p.provider.cases)
	}
	return p.maxCases()
}

// isHeavy reports whether a target's cases run a real application, a few of which can keep a machine busy.
func isHeavy(t *target.Target) bool { return t.NeedsRealPods() && len(t.Workload.Images) > 0 }

// MaxCases returns the most cases that may be under way on one lab.
func (r *Runner) MaxCases() int { return r.labs.maxCases() }

// Lab returns a target's lab, which stays open until the runner closes.
func (r *Runner) Lab(ctx context.Context, t *target.Target) (*OpenLab, error) {
	l := r.labs.acquire(t, 1)
	return l, l.await(ctx)
}

// SpareLab opens one more lab for a target, on a cluster of its own. It returns nil if there can be no other cluster.
func (r *Runner) SpareLab(t *target.Target) (*OpenLab, error) {
	p := r.labs
	p.mu.Lock()
	if len(p.labs) >= p.provider.clusters || p.provider.source.Traits.UserOwned {
		p.mu.Unlock()
		return nil, nil
	}
	l := p.newLab(t, 1)
	l.spare, l.users = true, 1
	p.labs = append(p.labs, l)
	p.mu.Unlock()
	return l, l.await(r.ctx)
}

// StartLabs opens the labs of as many of these targets as the machine has room for. It leaves a failure for the cases to report.
func (r *Runner) StartLabs(ctx context.Context, targets []*target.Target) {
	var cases []plan.Case
	for _, t := range targets {
		cases = append(cases, plan.Case{Target: t})
	}
	groups := groupsOf(cases, r.labs.shares)
	for _, group := range groups[:min(len(groups), r.labs.provider.clusters)] {
		l := r.labs.acquire(group.target(), 1)
		_ = l.await(ctx)
		r.labs.release(l)
	}
	if ctx.Err() != nil {
		r.MarkIncomplete()
	}
}

// acquire returns a target's lab for a round, which may not have started. The caller must release or finish it.
func (p *pool) acquire(t *target.Target, round int) *OpenLab {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.labs, func(l *OpenLab) bool {
		return !l.spare && l.round == round && p.shares(l.targets[0], t)
	})
	if i < 0 {
		i = len(p.labs)
		p.labs = append(p.labs, p.newLab(t, round))
	}
	p.labs[i].users++
	return p.labs[i]
}

// release leaves a lab open for later cases, unless another needs its place.
func (p *pool) release(l *OpenLab) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.users--
	if p.waiting > 0 {
		p.evictIdle()
	}
}

// finish is release for a caller who expects no more cases. It closes the lab, unless someone else is using it.
func (p *pool) finish(l *OpenLab, mayKeep bool) {
	p.mu.Lock()
	l.users--
	unused := l.users == 0
	if unused {
		p.remove(l)
	}
	p.mu.Unlock()
	if unused {
		l.close(mayKeep)
	}
}

// reserve waits for the place of one more cluster.
func (p *pool) reserve(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if p.places.TryAcquire(1) {
		return nil
	}
	p.mu.Lock()
	p.waiting++
	p.evictIdle()
	p.mu.Unlock()

	err := p.places.Acquire(ctx, 1)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting--
	if err != nil {
		return context.Cause(ctx)
	}
	return nil
}

// evictIdle closes the oldest lab that has no user. The caller holds the lock.
func (p *pool) evictIdle() {
	i := slices.IndexFunc(p.labs, func(l *OpenLab) bool { return l.users == 0 })
	if i < 0 {
		return
	}
	idle := p.labs[i]
	p.remove(idle)
	p.closing.Go(func() { idle.close(false) })
	if !idle.created.Load() {
		// It may never have had a place to free.
		p.evictIdle()
	}
}

func (p *pool) remove(l *OpenLab) {
	p.labs = slices.DeleteFunc(p.labs, func(other *OpenLab) bool { return other == l })
}

// close closes every lab. The runner's context has ended, so none starts any more.
func (p *pool) close() {
	p.mu.Lock()
	for _, l := range p.labs {
		p.closing.Go(func() { l.close(true) })
	}
	p.labs = nil
	p.mu.Unlock()
	p.closing.Wait()
}
