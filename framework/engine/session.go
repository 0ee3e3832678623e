package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/clusters/existing"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/framework/workload"
	"github.com/rollcall/rollcall/internal/lab/drive"
	"github.com/rollcall/rollcall/internal/lab/install"
	"github.com/rollcall/rollcall/internal/process"
)

// session is one cluster, with the group's controller and a driver on it.
type session struct {
	*group
	round        int
	cluster      clusters.Provider
	installation *install.Installation
	driver       *drive.Driver
	version      string
	// preflight is nil on a cluster of our own.
	preflight *preflight
	// fed lets the next cluster start.
	fed func()
	// failed says that the cluster's logs are worth keeping.
	failed atomic.Bool
	// setAside holds the first attempt of each case that has to run again. The run's mu guards it.
	setAside map[plan.Case]*report.Attempt
}

// prepare gets the group's programs. The control plane comes first, since every group needs it.
func (g *group) prepare(ctx context.Context) (*session, error) {
	if g.site.fault != nil {
		return nil, g.site.fault
	}
	s := &session{group: g, cluster: g.site.create(g.gates), setAside: map[plan.Case]*report.Attempt{}}
	controller := g.controller
	if controller != nil && g.site.name == clusters.Existing && !g.options.Install {
		// Nothing may be installed. A command still runs, since it stays on this host.
		if controller = new(*controller); len(controller.Command) == 0 {
			controller = nil
		} else {
			controller.Manifests = nil
		}
	}
	if err := install.CheckTraits(controller, clusters.TraitsOf(g.site.name)); err != nil {
		return nil, err
	}
	err := s.cluster.Prepare(ctx)
	if err == nil && controller != nil {
		s.installation, err = install.Prepare(ctx, controller, clusters.TraitsOf(g.site.name), g.cache)
	}
	return s, err
}

func (s *session) title() string {
	var all []string
	for _, t := range targetsOf(s.cases) {
		all = append(all, t.Name)
	}
	return strings.Join(all, ", ")
}

var unknownGate = regexp.MustCompile(`unrecognized feature gate: (\w+)|cannot set feature gate (\w+)[^\n]*`)

// create starts the cluster, or takes over the trial's.
func (s *session) create(ctx context.Context) (began time.Time, err error) {
	if trial := s.site.trial; trial.take(s.gates) {
		s.cluster = trial.cluster
		return trial.began, nil
	}
	began = time.Now()
	if s.site.name == clusters.Kind {
		s.say("Starting a kind cluster for %s", s.title())
	}
	if _, err = s.cluster.Create(ctx); err != nil {
		if match := unknownGate.FindStringSubmatch(err.Error()); match != nil {
			if _, fromFlag := s.options.FeatureGates[match[1]+match[2]]; !fromFlag {
				return began, drive.Unsupported("the target's feature gates do not fit this version of Kubernetes: %s", match[0])
			}
		}
	}
	return began, err
}

func (s *session) open(ctx context.Context) error {
	began, err := s.create(ctx)
	if err != nil {
		return err
	}
	if err := s.inspect(ctx); err != nil {
		return err
	}
	if s.installation != nil {
		dir, err := os.MkdirTemp(s.folder.Path, "controller")
		if err == nil {
			s.installation.RunID = s.folder.ID
			err = s.installation.Start(ctx, s.cluster, dir)
		}
		if err != nil {
			return err
		}
	}
	config := drive.Config{
		REST: s.cluster.KubernetesRestConfig(), RunID: s.folder.ID,
		Deadline: s.options.Deadline, Patience: cmp.Or(s.options.Patience, s.site.patience),
		Workload: workload.Options{Images: s.options.WorkloadImages, StorageClass: s.options.StorageClass},
		Health:   s.health, OwnsNodes: s.site.name != clusters.Existing, Cleanup: s.site.cleanup, KeepFailed: s.options.Keep,
	}
	if program := s.program(); program != nil {
		config.Restart = program.Restart
	}
	if manager := s.cluster.ControllerManager(); manager != nil {
		config.Refresh = func(ctx context.Context) error {
			if err := manager.Restart(ctx); err != nil || s.program() == manager {
				return err
			}
			return s.program().Restart(ctx)
		}
	}
	if s.driver, err = drive.Start(ctx, config); err == nil {
		s.pacer.drivers.Store(s.driver, true)
		s.say("Kubernetes %s is ready for %s, after %gs", s.version, s.title(), tenths(time.Since(began)))
	}
	return err
}

// inspect reads the cluster's version, and checks that an existing cluster fits before anything is made on it.
func (s *session) inspect(ctx context.Context) error {
	version, err := clusters.Version(ctx, s.cluster.KubernetesRestConfig())
	if err != nil {
		return err
	}
	s.version = version
	s.mu.Lock()
	for _, t := range targetsOf(s.cases) {
		s.versions[t] = version
	}
	s.mu.Unlock()

	borrowed, isBorrowed := s.cluster.(*existing.Cluster)
	if !isBorrowed {
		return nil
	}
	s.preflight = &preflight{cluster: borrowed, workload: workload.Options{StorageClass: s.options.StorageClass}, classes: map[string]error{}}
	return s.preflight.checkCluster(ctx, s.gates)
}

// admit checks that the cluster serves a target's API, and that its controller is at work.
func (s *session) admit(ctx context.Context, t *target.Target) error {
	if s.preflight != nil {
		if err := s.preflight.checkAPI(ctx, t); err != nil {
			return err
		}
		if t.Controller.Runs() && s.installation == nil {
			return s.preflight.probe(ctx, s.driver, t)
		}
	}
	if s.preflight != nil || t.Controller != nil {
		return s.driver.Probe(ctx, t)
	}
	return nil
}

// program returns the controller under test, or nil if it is not ours.
func (s *session) program() clusters.Program {
	if s.installation != nil && s.installation.Program != nil {
		return s.installation.Program
	}
	return s.cluster.ControllerManager()
}

func (s *session) health(ctx context.Context) error {
	clusterErr, program := s.cluster.Health(ctx), s.program()
	if program == nil {
		return clusterErr
	}
	// The stock controllers are part of the cluster, so their death shows in both.
	err := program.Health(ctx)
	if _, died := errors.AsType[process.Died](err); died && (clusterErr == nil || clusterErr.Error() == err.Error()) {
		return drive.Crashed(err)
	}
	return cmp.Or(clusterErr, err)
}

// close tears the session down, even after an interruption. Each stage has its own
// time, so that a namespace which will not go cannot leave a controller on a user's cluster.
func (s *session) close(ctx context.Context) {
	var faults []error
	stage := func(limit time.Duration, work func(context.Context) error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		faults = append(faults, work(ctx))
	}
	if s.installation != nil {
		stage(time.Minute, s.installation.Withdraw)
	}
	if s.driver != nil {
		s.pacer.drivers.Delete(s.driver)
		stage(3*time.Minute, s.driver.Close)
	}
	if s.failed.Load() {
		stage(time.Minute, func(ctx context.Context) error { s.exportLogs(ctx); return nil })
	}
	if !s.options.Keep || s.round < s.options.Repeat || s.version == "" {
		stage(3*time.Minute, s.destroy)
	} else {
		stage(3*time.Minute, s.keep)
	}
	if err := errors.Join(faults...); err != nil {
		s.say("Cleaning up after %s: %v. `rollcall clean` removes what is left.", s.title(), err)
	}
}

func (s *session) destroy(ctx context.Context) (err error) {
	if s.installation != nil {
		err = s.installation.Stop(ctx)
	}
	return errors.Join(err, s.cluster.Destroy(ctx))
}
