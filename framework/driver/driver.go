// Package driver runs cases against a cluster that the caller has set up. Most callers
// want package engine or package suites, which also start clusters and grade the results.
package driver

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/framework/workload"
	"github.com/rollcall/rollcall/internal/lab/drive"
)

// RunLabel is the label that holds the run's ID, on every namespace that a run makes.
const RunLabel = drive.RunLabel

// Config is a cluster, and the terms on which cases run there.
type Config struct {
	REST *rest.Config
	// RunID goes into the name and the labels of every namespace.
	RunID string
	// Deadline is the controller's time for each expectation, and Patience the environment's. A Deadline of 0 is each target's own.
	Deadline, Patience time.Duration
	Workload           workload.Options

	// Health returns why the cluster or the controller cannot be experimented on, or nil.
	Health func(context.Context) error
	// Restart kills the controller under test and waits until it is back. Nil means that it is not ours to kill.
	Restart func(context.Context) error
	// OwnsNodes says that the cluster's node is ours to change.
	OwnsNodes bool
	Cleanup   Cleanup
	// KeepFailed spares what a failed case made.
	KeepFailed bool
}

// Cleanup is how much of a finished case is removed.
type Cleanup int

// The degrees of cleanup. Less is cheaper, and a throwaway cluster needs little.
const (
	RemoveNamespaces = Cleanup(drive.RemoveNamespaces)
	RemoveWorkloads  = Cleanup(drive.RemoveWorkloads)
	RemoveNothing    = Cleanup(drive.RemoveNothing)
)

// Record is what a case leaves behind.
type Record struct {
	Timeline *timeline.Timeline
	Workload *workload.Workload
	// Objects are the workload, pods and claims at the moment of the verdict, before any remedy.
	Objects []runtime.Object
}

// Driver runs any number of cases at once on one set of watches.
type Driver struct {
	Config
	inner *drive.Driver
}

// Start connects to the cluster and begins to watch it. The caller must Close the driver.
func Start(ctx context.Context, config Config) (*Driver, error) {
	inner, err := drive.Start(ctx, drive.Config{
		REST: config.REST, RunID: config.RunID, Deadline: config.Deadline, Patience: config.Patience, Workload: config.Workload,
		Health: config.Health, Restart: config.Restart,
		OwnsNodes: config.OwnsNodes, Cleanup: drive.Cleanup(config.Cleanup), KeepFailed: config.KeepFailed,
	})
	if err != nil {
		return nil, err
	}
	return &Driver{Config: config, inner: inner}, nil
}

// Run runs one case to its end. It calls begun as soon as the case counts toward Load.
func (d *Driver) Run(ctx context.Context, c plan.Case, begun func()) Record {
	record := d.inner.Run(ctx, c, drive.Terms{Begun: begun})
	return Record{Timeline: record.Timeline, Workload: record.Workload, Objects: record.Objects}
}

// Probe waits until the target's controller shows that it is at work.
func (d *Driver) Probe(ctx context.Context, t *target.Target) error { return d.inner.Probe(ctx, t) }

// Load returns how many cases are making work for the cluster, as opposed to waiting, and whether it is too slow just now.
func (d *Driver) Load() (busy int, stalled bool) { return d.inner.Load() }

// Close stops watching and, if namespaces are to be removed, waits until ctx is done for them to go.
func (d *Driver) Close(ctx context.Context) error { return d.inner.Close(ctx) }

// Unsupported returns an error that makes a case unsupported.
func Unsupported(format string, args ...any) error { return drive.Unsupported(format, args...) }

// IsUnsupported reports whether err came from Unsupported.
func IsUnsupported(err error) bool { return drive.IsUnsupported(err) }

// Sentence spells an error as a verdict's reason.
func Sentence(err error) string { return drive.Sentence(err) }

// Abandoned returns the namespaces of runs that have ended.
func Abandoned(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	return drive.Abandoned(ctx, client)
}

// RemoveAll deletes namespaces, and waits until ctx is done for them to go.
func RemoveAll(ctx context.Context, client kubernetes.Interface, namespaces []string) error {
	return drive.RemoveAll(ctx, client, namespaces)
}
