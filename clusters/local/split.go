package local

import (
	"context"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/internal/host/process"
)

var _ clusters.Splitter = (*Cluster)(nil)

// workloadControllers are the stock controllers that can be under test.
var workloadControllers = []string{"statefulset", "deployment", "replicaset", "daemonset"}

// Split implements clusters.Splitter.
func (c *Cluster) Split() { c.split = true }

// StartWorkloadControllers implements clusters.Splitter.
func (c *Cluster) StartWorkloadControllers(ctx context.Context, kubeconfig string) error {
	program := c.newWorkloadManager(kubeconfig)
	c.components = append(c.components, program)
	return program.Restart(ctx)
}

// ControllerManager implements clusters.Provider.
func (c *Cluster) ControllerManager() clusters.Program {
	if slices.ContainsFunc(c.components, func(one *process.Program) bool { return one.Name == workloadManager }) {
		return c.component(workloadManager)
	}
	return c.component(manager)
}

// controllers returns those of the cluster's own controller manager, as its flag takes them.
func (c *Cluster) controllers() string {
	// These have nothing to do where no container runs, and no disk is attached.
	off := []string{
		"attachdetach", "persistentvolume-expander", "ttl", "csrapproving", "csrsigning", "csrcleaner",
	}
	if c.split {
		off = append(off, workloadControllers...)
	}
	return "*,-" + strings.Join(off, ",-")
}
