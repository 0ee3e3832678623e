// Package local runs a real etcd, API server, controller manager and scheduler as
// child processes on loopback, beside simulated nodes. It needs no root and no container engine.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/internal/host/process"
	"github.com/rollcall/rollcall/internal/host/programs"
	"github.com/rollcall/rollcall/internal/host/provider"
	"github.com/rollcall/rollcall/internal/host/scratch"
	"github.com/rollcall/rollcall/internal/node"
)

// Options are a local cluster's settings. The zero value is the default Kubernetes with default gates.
type Options struct {
	// Version is the release of Kubernetes, such as v1.37.2.
	Version string
	// BinDir holds the three Kubernetes programs to use in place of a release.
	BinDir       string
	FeatureGates map[string]bool
	Cache        programs.Cache
}

// Cluster is a local cluster.
type Cluster struct {
	provider.Base
	options Options

	etcdPath, binDir string
	folder           *scratch.Folder
	// earlierBinDir has an earlier release, and runsEarlier says that the controllers of workloads are that one's.
	earlierBinDir string
	runsEarlier   bool
	// split says that the controllers of workloads are left to the program that newWorkloadManager returns.
	split              bool
	newWorkloadManager func(kubeconfig string) *process.Program
	// components are in the order that they start in.
	components []*process.Program
	// kubelet is nil until the cluster runs.
	kubelet *node.Kubelet
}

var _ clusters.Provider = (*Cluster)(nil)

// New returns a cluster that has yet to be created.
func New(options Options) *Cluster {
	c := &Cluster{options: options}
	c.Base = provider.Base{Self: c, Version: options.Version, Path: options.BinDir}
	return c
}

// Prepare implements clusters.Provider.
func (c *Cluster) Prepare(ctx context.Context) (err error) {
	if c.Path != "" {
		c.binDir, err = filepath.Abs(c.Path)
		err = cmp.Or(err, programs.CheckBinDir(c.Path))
	} else {
		version := "v" + strings.TrimPrefix(cmp.Or(c.Version, programs.DefaultKubernetes), "v")
		c.binDir, err = c.options.Cache.Kubernetes(ctx, version, runtime.GOOS, programs.ControlPlane()...)
	}
	if err == nil {
		c.etcdPath, err = c.options.Cache.Etcd(ctx)
	}
	return err
}

// Create starts the cluster, waits until it can run pods, and returns the path of its kubeconfig.
func (c *Cluster) Create(ctx context.Context, _ ...string) (string, error) {
	if err := c.Prepare(ctx); err != nil {
		return "", err
	}
	for attempt := 1; ; attempt++ {
		err := c.start(ctx)
		if err == nil {
			return c.GetKubeconfig(), nil
		}
		_ = c.Destroy(ctx)
		// Another program can take a port between our finding it free and using it.
		if attempt == 3 || !strings.Contains(err.Error(), "address already in use") {
			return "", err
		}
	}
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.folder, err = scratch.New(); err != nil {
		return err
	}
	if err := c.configure(); err != nil {
		return err
	}
	// The last two need the API server, and not each other.
	for _, stage := range [][]*process.Program{c.components[:1], c.components[1:2], c.components[2:]} {
		for _, component := range stage {
			if err := component.Launch(); err != nil {
				return err
			}
		}
		for _, component := range stage {
			if err := component.AwaitReady(ctx); err != nil {
				return err
			}
		}
	}
	if c.kubelet, err = node.Start(ctx, c.KubernetesRestConfig()); err != nil {
		return fmt.Errorf("starting the simulated node: %w", err)
	}
	return nil
}

// Health implements clusters.Provider.
func (c *Cluster) Health(ctx context.Context) error {
	for _, component := range c.components {
		if err := component.Health(ctx); err != nil {
			return err
		}
	}
	return nil
}

// PID returns the process id of etcd or of one of the Kubernetes programs, for a test that injects faults.
// Of two controller managers, it is the one with the controllers of workloads.
func (c *Cluster) PID(program string) int {
	if program == manager {
		return c.ControllerManager().(*process.Program).PID()
	}
	return c.component(program).PID()
}

// StopNode freezes the simulated node, for a test that injects faults.
func (c *Cluster) StopNode() { c.kubelet.Freeze() }

func (c *Cluster) component(name string) *process.Program {
	return c.components[slices.IndexFunc(c.components, func(one *process.Program) bool { return one.Name == name })]
}

// ExportLogs copies each program's log into dest.
func (c *Cluster) ExportLogs(_ context.Context, dest string) error {
	faults := []error{os.MkdirAll(dest, 0o755)}
	for _, component := range c.components {
		log, err := os.ReadFile(component.Log)
		faults = append(faults, err, os.WriteFile(filepath.Join(dest, filepath.Base(component.Log)), log, 0o644))
	}
	return errors.Join(faults...)
}

// Destroy ends the programs and removes the cluster's folder. Nothing in a
// throwaway cluster needs a graceful end, and an API server may take minutes over one.
func (c *Cluster) Destroy(context.Context) error {
	if c.kubelet != nil {
		c.kubelet.Stop()
	}
	for _, component := range slices.Backward(c.components) {
		component.Kill()
	}
	c.components = nil
	if c.folder == nil {
		return nil
	}
	folder := c.folder
	c.folder = nil
	return folder.Remove()
}
