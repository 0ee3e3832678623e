// Package lab keeps one cluster warm, with one target installed, and runs cases on it until it is closed.
// It knows nothing of which cases there are, of their order, or of reports.
package lab

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"reflect"
	"regexp"
	"sync"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/host/process"
	"github.com/rollcall/rollcall/internal/host/programs"
	"github.com/rollcall/rollcall/internal/host/provider"
	"github.com/rollcall/rollcall/internal/host/scratch"
	"github.com/rollcall/rollcall/internal/lab/driver"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/lab/driver/health"
	"github.com/rollcall/rollcall/internal/lab/driver/janitor"
	"github.com/rollcall/rollcall/internal/lab/install"
	"github.com/rollcall/rollcall/internal/lab/tap"
	"github.com/rollcall/rollcall/internal/text/redact"
	"github.com/rollcall/rollcall/internal/workload"
)

// Config says what a lab is made of.
type Config struct {
	Source clusters.Source
	// Target gives the feature gates and the controller. The lab also takes the cases of any target that Shares it.
	Target *target.Target
	// Earlier starts the release before the one under test. The lab then takes only the cases that share its one upgrade.
	Earlier bool
	// Gates are added to the target's.
	Gates map[string]bool
	// Nodes is how many the largest case needs for itself.
	Nodes int
	// Install lets the target's controller be installed or started on a user's cluster.
	Install bool
	// NoTap has the controllers talk to the API server directly. RBAC gives one on the host only the rights that its manifests grant.
	NoTap, RBAC bool
	// Folder names the lab's namespaces, and holds the controller's files.
	Folder *scratch.Folder
	Cache  programs.Cache
	// Say, if set, tells the user what no verdict will.
	Say func(string)

	// Deadline is the controller's time for each expectation, and Patience the cluster's. A Deadline of 0 is each target's own.
	Deadline, Patience time.Duration
	Workload           workload.Options
	// KeepFailed spares what a failed case made.
	KeepFailed bool
	// Brief says that the lab will take few cases. A throwaway cluster then saves the cost of clearing them away.
	Brief bool
}

// Gates returns the feature gates of a target's cluster.
func Gates(t *target.Target, added map[string]bool) map[string]bool {
	gates := map[string]bool{}
	maps.Copy(gates, t.FeatureGates)
	maps.Copy(gates, added)
	return gates
}

// Shares reports whether two targets can use one lab, because they have the same gates, releases of the controller, and images.
func Shares(a, b *target.Target, added map[string]bool) bool {
	return maps.Equal(Gates(a, added), Gates(b, added)) && reflect.DeepEqual(a.Controller, b.Controller) &&
		reflect.DeepEqual(a.UpgradeFrom, b.UpgradeFrom) && a.UpgradeFromKubernetes == b.UpgradeFromKubernetes &&
		reflect.DeepEqual(a.Images, b.Images) && a.NeedsRealPods() == b.NeedsRealPods()
}

// Lab is one running cluster with one target installed. Once it is open, any goroutine may give it a case.
type Lab struct {
	config       Config
	cluster      clusters.Provider
	installation *install.Installation
	// tap is nil if no controller talks through one.
	tap     *tap.Tap
	driver  *driver.Driver
	version string
	// preflight is nil on a cluster of our own.
	preflight *preflight

	secrets redact.Secrets

	admitting sync.Mutex
	// admitted holds why each target that has been tried cannot run here, or nil.
	admitted map[*target.Target]error
	// lastReset is when the controllers were last restarted for a retry. hangs holds the latest hang of each target, by its name.
	lastReset time.Time
	hangs     sync.Map
}

// Prepare builds or downloads the programs of a lab, and starts nothing.
func Prepare(ctx context.Context, config Config) (*Lab, error) {
	l := &Lab{config: config, cluster: config.Source.New(Gates(config.Target, config.Gates)), admitted: map[*target.Target]error{}}
	controller := config.Target.Controller
	if err := install.CheckConsent(controller, config.Source.Traits, config.Install); err != nil {
		return nil, err
	}
	if config.Source.Traits.UserOwned && !config.Install {
		controller = nil // the cluster's own copy is under test
	}
	if err := install.CheckTraits(controller, config.Source.Traits); err != nil {
		return nil, err
	}
	// The control plane comes first, since every lab needs it.
	err := l.cluster.Prepare(ctx)
	if err == nil {
		err = l.buildImages(ctx)
	}
	if err == nil && controller != nil {
		l.installation, err = install.Prepare(ctx, controller, config.Source.Traits, config.Cache)
	}
	l.secrets.Learn(config.Target)
	l.learnInstalledSecrets()
	if err == nil && config.Earlier {
		err = l.prepareEarlier(ctx)
	}
	return l, err
}

// Start creates the cluster and installs the controller. The caller must Close the lab, even after a failure.
func (l *Lab) Start(ctx context.Context) (err error) {
	defer func() {
		l.learnInstalledSecrets()
		err = l.secrets.Error(err)
	}()
	if err := l.create(ctx); err != nil {
		return err
	}
	if l.version, err = provider.Version(ctx, l.cluster.KubernetesRestConfig()); err != nil {
		return err
	}
	if l.config.Source.Traits.UserOwned {
		if l.preflight, err = newPreflight(ctx, l.cluster.KubernetesRestConfig(), l.config); err != nil {
			return err
		}
	}
	if err := l.provideImages(ctx); err != nil {
		return err
	}
	if err := l.startTap(ctx); err != nil {
		return err
	}
	if l.installation != nil {
		dir, err := os.MkdirTemp(l.config.Folder.Path, "controller")
		if err != nil {
			return err
		}
		l.installation.RunID = l.config.Folder.ID
		if err := l.installation.Start(ctx, l.cluster, dir); err != nil {
			return l.explain(err)
		}
	}
	if err := l.awaitDNS(ctx); err != nil {
		return err
	}
	l.driver, err = driver.Start(ctx, l.driverConfig())
	return err
}

var unknownGate = regexp.MustCompile(`unrecognized feature gate: (\w+)|cannot set feature gate (\w+)[^\n]*`)

// ClusterError says that the provider could not make a cluster, whatever the target.
type ClusterError struct{ Cause error }

func (e *ClusterError) Error() string { return e.Cause.Error() }
func (e *ClusterError) Unwrap() error { return e.Cause }

func (l *Lab) create(ctx context.Context) error {
	l.splitManager()
	if pool, isPool := l.cluster.(clusters.NodePool); isPool {
		pool.ReserveNodes(l.config.Nodes)
	}
	_, err := l.cluster.Create(ctx)
	if err == nil {
		return nil
	}
	refusal := unknownGate.FindStringSubmatch(err.Error())
	if refusal == nil {
		return &ClusterError{err}
	}
	if _, added := l.config.Gates[refusal[1]+refusal[2]]; !added {
		return abort.Unsupported("the target's feature gates do not fit this version of Kubernetes: %s", refusal[0])
	}
	return err
}

// Nodes returns how many nodes of its own a case needs.
func Nodes(c plan.Case) int {
	return workload.New(c.Target, c.Scenario, c.Mode, "", workload.Options{}).NodeNeeds().Max
}

func (l *Lab) driverConfig() driver.Config {
	c := l.config
	config := driver.Config{
		REST: l.cluster.KubernetesRestConfig(), RunID: c.Folder.ID, Deadline: c.Deadline, Patience: c.Patience, Workload: c.Workload,
		Health: l.health, OwnsNodes: !c.Source.Traits.UserOwned, Cleanup: c.cleanup(), KeepFailed: c.KeepFailed, Say: l.say,
		Tap: l.tap, Programs: l.tappedPrograms(), Tapped: l.Tapped(), Hint: l.lackedRights,
	}
	if !c.Source.Traits.UserOwned {
		config.NodePool, _ = l.cluster.(clusters.NodePool)
	}
	if l.installation != nil && l.installation.Program != nil {
		config.FollowLog = func() clusters.Log { return l.follow(l.installation.Program) }
	}
	if c.Earlier {
		config.Swap = l.swap
	}
	if l.runsPerCase() {
		config.StartController = l.startController
	}
	if program := l.program(); program != nil {
		config.Restart = program.Restart
	}
	if manager := l.cluster.ControllerManager(); manager != nil {
		config.RestartAll = func(ctx context.Context) error {
			if err := manager.Restart(ctx); err != nil || l.program() == manager {
				return err
			}
			return l.program().Restart(ctx)
		}
	}
	return config
}

func (c Config) cleanup() janitor.Policy {
	switch {
	case c.Source.Traits.UserOwned:
		return janitor.RemoveNamespaces
	case !c.Brief:
		return janitor.FinalizeNamespaces
	case c.Source.Traits.RunsPods:
		return janitor.RemoveWorkloads
	}
	return janitor.RemoveNothing
}

// Version returns the cluster's version of Kubernetes, or "" if it never answered.
func (l *Lab) Version() string { return l.version }

// Cluster returns the cluster.
func (l *Lab) Cluster() clusters.Provider { return l.cluster }

// program returns the controller under test, or nil if it is not ours.
func (l *Lab) program() clusters.Program {
	if l.installation != nil && l.installation.Program != nil {
		return l.installation.Program
	}
	return l.cluster.ControllerManager()
}

func (l *Lab) health(ctx context.Context) error {
	clusterErr, program := l.cluster.Health(ctx), l.program()
	if program == nil {
		return clusterErr
	}
	// The stock controllers are part of the cluster, so their death shows in both.
	err := program.Health(ctx)
	if _, died := errors.AsType[process.Died](err); died && (clusterErr == nil || clusterErr.Error() == err.Error()) {
		return health.Crashed(l.explain(err))
	}
	return cmp.Or(clusterErr, err)
}
