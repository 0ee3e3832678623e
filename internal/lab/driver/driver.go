// Package driver runs cases against one cluster. A Session takes a case's steps, and asks the judge when each is over.
// The Driver holds what the sessions share, each part of which has a package of its own:
//
//   - recorder watches the cluster, and writes each case's timeline
//   - health notices a slow API server, and restarts the controller
//   - janitor creates namespaces, and removes what cases leave behind
//   - nodes leases nodes to a case, and acts on them
//   - appclient writes to the real application, and reads the records back
//   - apiclient retries requests
package driver

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/internal/lab/driver/apiclient"
	"github.com/rollcall/rollcall/internal/lab/driver/background"
	"github.com/rollcall/rollcall/internal/lab/driver/health"
	"github.com/rollcall/rollcall/internal/lab/driver/janitor"
	"github.com/rollcall/rollcall/internal/lab/driver/nodes"
	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
	"github.com/rollcall/rollcall/internal/lab/tap"
	"github.com/rollcall/rollcall/internal/workload"
	"github.com/rollcall/rollcall/internal/workload/app"
)

// Config describes a cluster, and how cases run there.
type Config struct {
	REST *rest.Config
	// RunID goes into the name and the labels of every namespace.
	RunID string
	// Deadline is the controller's time for each expectation, and Patience the cluster's.
	// A Deadline of 0 is each target's own.
	Deadline, Patience time.Duration
	Workload           workload.Options

	// Health returns why the cluster or the controller is unfit for cases, or nil. See health.Crashed.
	Health func(context.Context) error
	// Restart kills the controller under test and waits until it is back. It is nil if Rollcall did not start that.
	Restart func(context.Context) error
	// RestartAll restarts every controller that works on the cases, which empties their queues.
	// It is nil unless Rollcall started them all.
	RestartAll func(context.Context) error
	// Swap stops the controller under test, calls whileStopped, and starts its other release. It is nil unless the earlier one started first.
	Swap func(ctx context.Context, whileStopped func() error) error
	// StartController starts the target's program for one namespace. It is nil unless each case has its own.
	StartController func(ctx context.Context, namespace string) (CaseController, error)
	// FollowLog marks the present end of the log of the target's own program. It is nil if there is none.
	FollowLog func() clusters.Log

	// Tap is nil if there is none. Programs holds the programs that talk through it, by their names there.
	Tap      *tap.Tap
	Programs map[string]Killable
	// Tapped says that every program which creates or deletes the cases' pods talks through the tap.
	Tapped bool
	// Hint, if set, returns a likely cause of the controller doing nothing, such as a permission that it lacks.
	Hint func() string
	// Say, if set, tells the user what no verdict will.
	Say func(string)

	// OwnsNodes says that Rollcall may change the cluster's nodes.
	OwnsNodes bool
	// NodePool is nil if the cluster has no nodes to lease.
	NodePool clusters.NodePool
	Cleanup  janitor.Policy
	// KeepFailed leaves what a failed case made on the cluster.
	KeepFailed bool
}

// Killable is a program on this host.
type Killable interface {
	Kill()
	Restart(context.Context) error
}

// Driver runs any number of cases at once on one set of watches. Its fields do not change after Start.
type Driver struct {
	config Config
	client *apiclient.Client
	// group lasts until Close. Watches and canaries belong to no one case.
	group *background.Group

	recorders  *recorder.Registry
	watcher    *recorder.Watcher
	janitor    *janitor.Janitor
	heartbeat  *health.Heartbeat
	supervisor *health.Supervisor
	canaries   *canaries
	// said holds the messages that the user has had.
	said sync.Map
}

// Start connects to the cluster and begins to watch it. The caller must Close the driver.
func Start(ctx context.Context, config Config) (*Driver, error) {
	recorders := recorder.NewRegistry()
	client, err := apiclient.New(config.REST, config.Patience, recorders.Stalled)
	if err != nil {
		return nil, err
	}
	return start(ctx, config, client, recorders)
}

func start(ctx context.Context, config Config, client *apiclient.Client, recorders *recorder.Registry) (*Driver, error) {
	d := &Driver{config: config, client: client, recorders: recorders, group: background.NewGroup(ctx)}
	d.watcher = recorder.NewWatcher(client, recorders, d.group)
	d.janitor = janitor.Start(client, d.group, config.RunID, config.Cleanup)
	d.canaries = newCanaries(d)
	err := d.watcher.WatchCore(ctx, config.NodePool != nil)
	if err == nil {
		d.heartbeat, err = health.StartHeartbeat(ctx, client, recorders, d.janitor, d.group)
	}
	if err != nil {
		_ = d.Close(ctx)
		return nil, err
	}
	controller := health.Controller{Check: config.Health, Restart: config.Restart}
	d.supervisor = health.StartSupervisor(controller, recorders, d.janitor, d.group)
	d.group.Every(recorder.TickInterval, func(context.Context) { recorders.Tick() })
	if config.Tap != nil {
		config.Tap.Decide(recorders.Decide)
	}
	return d, nil
}

// Close stops watching and, if namespaces are to be removed, waits for them until ctx ends.
func (d *Driver) Close(ctx context.Context) error {
	d.group.Stop()
	return d.janitor.Close(ctx)
}

// Load returns how many cases are making work for the cluster, as opposed to waiting, and whether they are stalled.
func (d *Driver) Load() (busy int, stalled bool) { return d.recorders.Busy(), d.recorders.Stalled() }

// Backlog returns how many cases wait for the controller to observe a change.
func (d *Driver) Backlog() int { return d.recorders.Backlog() }

// Overloaded reports whether the API server has been slow for most of the last seconds.
func (d *Driver) Overloaded() bool { return d.heartbeat.Overloaded() && !d.recorders.Failed() }

// CheckNodes says why the cluster cannot give a case the nodes that it needs, or returns nil.
func (d *Driver) CheckNodes(c plan.Case) error {
	return nodes.Check(d.config.NodePool, d.workloadOf(c, "").NodeNeeds())
}

// ReloadController restarts the controller and forgets its failures, since its program may have changed.
// No case may be running.
func (d *Driver) ReloadController(ctx context.Context) error { return d.supervisor.Reload(ctx) }

// ResetControllers gives the next cases controllers that have nothing else to do. No case may be running.
func (d *Driver) ResetControllers(ctx context.Context) {
	d.janitor.RemoveLeftovers(ctx)
	// A controller's retries share one rate limit, and those of finished cases may have used it up far ahead.
	if d.config.RestartAll == nil {
		_ = background.Sleep(ctx, cmp.Or(d.config.Deadline, workload.DefaultDeadline))
		return
	}
	if err := d.supervisor.WhileDown(func() error { return d.config.RestartAll(ctx) }); err != nil {
		d.recorders.Fail(fmt.Errorf("restarting the controllers: %w", err))
	}
}

func (d *Driver) sayOnce(message string) {
	if _, said := d.said.LoadOrStore(message, true); !said && d.config.Say != nil {
		d.config.Say(message)
	}
}

func (d *Driver) workloadOf(c plan.Case, namespace string) *workload.Workload {
	options := d.config.Workload
	options.SharedNodes = !d.config.OwnsNodes
	options.ZonalClass = app.ZonalClass
	options.AnyNode = isCanary(c.Scenario)
	return workload.New(c.Target, c.Scenario, c.Mode, namespace, options)
}
