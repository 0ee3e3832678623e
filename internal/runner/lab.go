package runner

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/lab"
	"github.com/rollcall/rollcall/internal/lab/driver"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/runner/admission"
	"github.com/rollcall/rollcall/internal/text/names"
	"github.com/rollcall/rollcall/internal/workload"
)

// Lab is one cluster with one target installed. Package lab has the real one, and documents the methods.
type Lab interface {
	admission.Lab
	Start(context.Context) error
	Admit(context.Context, plan.Case) error
	Begin(context.Context, plan.Case, driver.CaseOptions) (lab.Session, error)

	Rejudge(lab.Record) (lab.Record, bool)

	Cluster() clusters.Provider
	Version() string
	Tapped() bool
	AcceptsOlder(actor, resource string) bool

	ExportLogs(ctx context.Context, dir string)
	Keep(context.Context) (lab.Kept, error)
	Close(context.Context) error
}

// firstLimit is how many cases of a long or open-ended list share a lab at first.
const firstLimit = 32

// OpenLab is a lab of the runner's pool, with its admission queue.
type OpenLab struct {
	runner *Runner
	pool   *pool
	// targets all share the lab. Each round of a repeated run has labs of its own.
	targets []*target.Target
	round   int
	// spare says that only the caller who opened the lab uses it.
	spare bool

	// prepare gets the programs, once, and sets lab.
	prepare func() error
	lab     Lab
	// started is closed once the lab is ready, or startErr says why it is not.
	starting sync.Once
	started  chan struct{}
	startErr error
	// created says that the lab has a place in the pool, and must be closed.
	created atomic.Bool
	queue   *admission.Queue
	// failed says that the cluster's logs are worth keeping.
	failed atomic.Bool
	// users is guarded by the pool's lock.
	users int
}

func (p *pool) newLab(t *target.Target, round int) *OpenLab {
	r := p.runner
	l := &OpenLab{runner: r, pool: p, round: round, targets: []*target.Target{t}, started: make(chan struct{})}
	for _, other := range targetsOf(p.cases) {
		if other != t && p.shares(other, t) {
			l.targets = append(l.targets, other)
		}
	}
	l.prepare = sync.OnceValue(func() (err error) {
		if p.provider.fault != nil {
			return p.provider.fault
		}
		config := p.labConfig(t)
		if l.lab, err = r.prepareLab(r.ctx, config); err == nil && t.Upgrades() {
			l.lab = r.newUpgradingLab(l.lab, config)
		}
		return err
	})
	return l
}

// maxShortList is the most cases that a throwaway cluster carries well with none cleared away.
const maxShortList = 400

// hasShortList reports whether a target's lab has so few cases that all are started before there is a result to learn from.
func (p *pool) hasShortList(t *target.Target) bool {
	sharing, _ := partition(p.cases, func(c plan.Case) bool { return p.shares(c.Target, t) })
	return p.runner.batchOnly && len(sharing) <= maxShortList && len(p.runner.options.Disturb) == 0
}

func (p *pool) labConfig(t *target.Target) lab.Config {
	r, o := p.runner, p.runner.options
	nodes := 0
	for other, needed := range p.nodes {
		if p.shares(other, t) {
			nodes = max(nodes, needed)
		}
	}
	return lab.Config{
		Source:  p.provider.source,
		Target:  t,
		Gates:   o.FeatureGates,
		Nodes:   nodes,
		Install: o.Install,
		NoTap:   o.NoTap,
		RBAC:    o.RBAC,
		Folder:  r.folder,
		Cache:   r.cache,
		Say:     o.Progress.Say,

		Deadline:   o.Deadline,
		Patience:   cmp.Or(o.Patience, p.provider.patience),
		Workload:   workload.Options{Images: o.WorkloadImages, StorageClass: o.StorageClass},
		KeepFailed: o.Keep,
		Brief:      p.hasShortList(t),
	}
}

func (l *OpenLab) start() error {
	r, p := l.runner, l.pool
	if err := l.prepare(); err != nil {
		return err
	}
	if err := p.reserve(r.ctx); err != nil {
		return err
	}
	l.created.Store(true)
	began, source := time.Now(), p.provider.source
	if source.Traits.RunsPods && !source.Traits.UserOwned {
		r.say("Starting a %s cluster for %s", source.Name, title(l.targets))
	}
	err := l.lab.Start(r.ctx)
	r.results.noteLab(p, l.targets, labFacts{kubernetes: l.lab.Version(), tapped: l.lab.Tapped()})
	if err != nil {
		return err
	}
	first, most := firstLimit, p.maxCasesOf(l.targets[0])
	if p.hasShortList(l.targets[0]) {
		first = most
	}
	l.queue = p.machine.NewQueue(weighted{l.lab, p.busyWeight}, first, most)
	r.say("Kubernetes %s is ready for %s, after %gs", l.lab.Version(), title(l.targets), tenths(time.Since(began)))
	return nil
}

// weighted is a lab each of whose busy cases counts for several.
type weighted struct {
	admission.Lab
	weight int
}

func (w weighted) Load() lab.Load {
	load := w.Lab.Load()
	load.Busy *= w.weight
	return load
}

// await starts the lab, unless that has been done, and returns once it is ready or has failed. If ctx ends, the start goes on without this caller.
func (l *OpenLab) await(ctx context.Context) error {
	l.starting.Do(func() {
		go func() {
			l.startErr = l.start()
			close(l.started)
		}()
	})
	select {
	case <-l.started:
		return l.startErr
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Admit says why a case cannot run on the lab, if it cannot.
func (l *OpenLab) Admit(ctx context.Context, c plan.Case) error { return l.lab.Admit(ctx, c) }

// Cluster returns the lab's cluster.
func (l *OpenLab) Cluster() clusters.Provider { return l.lab.Cluster() }

// close ends the lab. With mayKeep, it leaves the cluster up if the user has asked for that.
func (l *OpenLab) close(mayKeep bool) {
	r := l.runner
	// This waits for a start that is still under way.
	startErr := l.await(context.Background())
	if !l.created.Load() {
		return
	}
	defer l.pool.places.Release(1)
	if l.queue != nil {
		l.queue.Close()
	}
	brokeAtStart := startErr != nil && r.ctx.Err() == nil && !abort.IsUnsupported(startErr)
	if (l.failed.Load() || brokeAtStart) && r.options.Out != "" {
		l.lab.ExportLogs(r.ctx, filepath.Join(r.options.Out, r.artifactFolder(l.targets[0].Name, l.logsFolder(), l.round)))
	}
	end := l.lab.Close
	if mayKeep && r.options.Keep && l.round == r.options.Repeat && l.lab.Version() != "" {
		end = l.keep
	}
	if err := end(r.ctx); err != nil {
		r.say("Cleaning up after %s: %v. `rollcall clean` removes what is left.", title(l.targets), err)
	}
}

// logsFolder keeps apart the logs of a target that has two labs.
func (l *OpenLab) logsFolder() string {
	if l.runner.tail == nil {
		return "cluster-logs"
	}
	return "cluster-logs-" + l.pool.provider.source.Name
}

// keep leaves the cluster up, and says how to get in.
func (l *OpenLab) keep(ctx context.Context) error {
	r, title := l.runner, title(l.targets)
	kept, err := l.lab.Keep(ctx)
	command := names.Command("kubectl", "--kubeconfig", kept.Kubeconfig, "get", "pods", "-A")
	switch {
	case kept.Name != "":
		r.say("Kept the %s cluster %s of %s. `rollcall clean` removes it. To get in: %s", l.pool.provider.source.Name, kept.Name, title, command)
	case kept.End != nil:
		r.say("Keeping the cluster of %s while Rollcall runs. To get in: %s", title, command)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.kept = append(r.kept, kept.End)
	default:
		r.say("Kept the namespaces of any failed case of %s. `rollcall clean` removes them.", title)
	}
	return err
}
