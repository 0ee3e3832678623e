package runner

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/Masterminds/semver/v3"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/host/programs"
	"github.com/rollcall/rollcall/internal/lab"
	"github.com/rollcall/rollcall/internal/lab/driver"
	"github.com/rollcall/rollcall/internal/lab/install"
)

// upgradingLab is the lab of a target that has an earlier release. An upgrade has to start from a cluster that has never had
// the later one, so each batch of such cases gets a new cluster, and so do any other cases after it. One runs at a time.
// The admission queue sees to it that no case is under way when the cluster changes.
type upgradingLab struct {
	// Lab is the first. It answers for what all have in common, such as the version of Kubernetes.
	Lab
	// ctx is the runner's, since a cluster outlives the case that needed it.
	ctx     context.Context
	prepare func(earlier bool) (Lab, error)
	// started is the last that has started. It can be read while the next starts.
	started atomic.Pointer[Lab]

	mu      sync.RWMutex
	current Lab
	// batch is that of the cases which current is for, or nil if they upgrade nothing. startErr says why it cannot take them.
	batch    *driver.Barrier
	startErr error
}

func (r *Runner) newUpgradingLab(first Lab, config lab.Config) *upgradingLab {
	l := &upgradingLab{Lab: first, current: first, ctx: r.ctx}
	l.started.Store(&first)
	l.prepare = func(earlier bool) (Lab, error) {
		config.Earlier = earlier
		return r.prepareLab(r.ctx, config)
	}
	return l
}

func (l *upgradingLab) Begin(ctx context.Context, c plan.Case, options driver.CaseOptions) (lab.Session, error) {
	var batch *driver.Barrier
	if c.Scenario.Upgrades() {
		options.Barrier = cmp.Or(options.Barrier, driver.NewBarrier(1))
		batch = options.Barrier
		if options.Begun != nil {
			// The cases of other labs need not wait while this one's cluster starts.
			options.Begun()
		}
	}
	current, err := l.labFor(batch)
	if err != nil {
		if options.Barrier != nil {
			options.Barrier.Skip()
		}
		return nil, err
	}
	session, err := current.Begin(ctx, c, options)
	if err != nil {
		return nil, err
	}
	return logKeepingSession{session, ctx}, nil
}

func (l *upgradingLab) labFor(batch *driver.Barrier) (Lab, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if batch != l.batch {
		l.batch, l.startErr = batch, l.replace(batch != nil)
	}
	return l.current, l.startErr
}

func (l *upgradingLab) replace(earlier bool) error {
	if l.current != nil {
		if err := l.current.Close(l.ctx); err != nil {
			return err
		}
		l.current = nil
	}
	next, err := l.prepare(earlier)
	if err != nil {
		return err
	}
	l.current = next
	if err := next.Start(l.ctx); err != nil && earlier {
		return fmt.Errorf("starting the earlier release: %w", err)
	} else if err != nil {
		return err
	}
	l.started.Store(&next)
	return nil
}

func (l *upgradingLab) Load() lab.Load             { return (*l.started.Load()).Load() }
func (l *upgradingLab) Cluster() clusters.Provider { return (*l.started.Load()).Cluster() }

func (l *upgradingLab) Rejudge(record lab.Record) (lab.Record, bool) {
	return (*l.started.Load()).Rejudge(record)
}

// Admit leaves it to Begin if the cluster is not one for any case.
func (l *upgradingLab) Admit(ctx context.Context, c plan.Case) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.batch != nil || l.startErr != nil {
		return lab.Supports(c)
	}
	return l.current.Admit(ctx, c)
}

// ResetControllers has nothing to do after an upgrade, since the next case gets a new cluster.
func (l *upgradingLab) ResetControllers(ctx context.Context) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.batch == nil && l.startErr == nil {
		l.current.ResetControllers(ctx)
	}
}

func (l *upgradingLab) ExportLogs(ctx context.Context, dir string) {
	if l.current != nil {
		l.current.ExportLogs(ctx, dir)
	}
}

func (l *upgradingLab) Keep(ctx context.Context) (lab.Kept, error) {
	if l.current == nil {
		return lab.Kept{}, l.startErr
	}
	return l.current.Keep(ctx)
}

func (l *upgradingLab) Close(ctx context.Context) error {
	if l.current == nil {
		return nil
	}
	return l.current.Close(ctx)
}

// logKeepingSession reads a failed case's log at once, since its cluster may be gone by the time that its artifacts are saved.
type logKeepingSession struct {
	lab.Session
	ctx context.Context
}

func (s logKeepingSession) End() lab.Record {
	record := s.Session.End()
	if record.Outcome.Verdict == judge.Pass {
		return record
	}
	return record.WithLog(s.ctx)
}

// checkUpgrade says what is wrong with a target's earlier release, as far as that shows without a cluster.
func (o *Options) checkUpgrade(t *target.Target) error {
	if t.UpgradeFromKubernetes == "" {
		return install.Check(t.UpgradeFrom, clusters.TraitsOf(clusters.Auto))
	}
	if !isRelease(t.UpgradeFromKubernetes) {
		return fmt.Errorf("--upgrade-from-kubernetes %s is not an exact release such as 1.36.3", t.UpgradeFromKubernetes[1:])
	}
	if o.KubernetesBinDir != "" {
		// The programs there may be of any version.
		return nil
	}
	earlier, later := semver.MustParse(t.UpgradeFromKubernetes), semver.MustParse(cmp.Or(o.KubernetesVersion, programs.DefaultKubernetes))
	if !earlier.LessThan(later) || earlier.Minor()+1 < later.Minor() {
		return fmt.Errorf("--upgrade-from-kubernetes %s must be before %s, by at most one minor release: Kubernetes supports no more skew than that",
			earlier, later)
	}
	return nil
}
