package local

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/internal/host/process"
	"github.com/rollcall/rollcall/internal/host/programs"
)

var _ clusters.ManagerUpgrader = (*Cluster)(nil)

// StartManagerAs implements clusters.ManagerUpgrader.
func (c *Cluster) StartManagerAs(ctx context.Context, version string) (err error) {
	c.earlierBinDir, err = c.options.Cache.Kubernetes(ctx, version, runtime.GOOS, programs.ControlPlane()...)
	c.runsEarlier = err == nil
	return err
}

// SwapManager implements clusters.ManagerUpgrader.
func (c *Cluster) SwapManager(ctx context.Context, whileStopped func() error) error {
	program := c.ControllerManager().(*process.Program)
	program.Kill()
	if err := whileStopped(); err != nil {
		return err
	}
	c.runsEarlier = !c.runsEarlier
	return program.Restart(ctx)
}

// pathOf returns the program that one of the Kubernetes components runs now.
func (c *Cluster) pathOf(component string) string {
	dir := c.binDir
	hasWorkloadControllers := component == workloadManager || component == manager && !c.split
	if c.runsEarlier && hasWorkloadControllers {
		dir = c.earlierBinDir
	}
	return filepath.Join(dir, strings.TrimSuffix(component, "-for-workloads"))
}
