package local

import (
	"context"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/internal/process"
)

// startLimit is how long a program may take to get ready, on a machine that may be very busy.
const startLimit = 2 * time.Minute

// component is one program of the control plane.
type component struct {
	name, path, log string
	args            []string
	ready           func(context.Context) error
	process         atomic.Pointer[process.Process]
}

func (c *component) running() *process.Process { return c.process.Load() }

func (c *component) launch() error {
	cmd := exec.Command(c.path, c.args...)
	// The user's ETCD_* and KUBE* variables must not reach the programs.
	cmd.Env = append(process.Frugal(), "PATH="+os.Getenv("PATH"))
	started, err := process.Start(c.name, cmd, c.log)
	c.process.Store(started)
	return err
}

func (c *component) awaitReady(ctx context.Context) error {
	return c.running().AwaitReady(ctx, startLimit, c.ready)
}

func (c *component) Health(context.Context) error { return c.running().Health() }

func (c *component) Restart(ctx context.Context) error {
	c.running().Stop(0)
	if err := c.launch(); err != nil {
		return err
	}
	return c.awaitReady(ctx)
}

func (c *component) Follow() clusters.Log { return clusters.FollowFile(c.log) }
