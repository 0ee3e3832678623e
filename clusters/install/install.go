// Package install puts a target's controller to work on a cluster that the caller has set up,
// with its real CRDs and webhooks: as a pod where the node is real, and otherwise on the host.
package install

import (
	"context"
	"io"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/clusters/programs"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/lab/install"
)

// Node is a provider whose node is real, and can be given images.
type Node interface {
	Load(write func(io.Writer) error) error
	Provide(ctx context.Context, image string) error
	HostAddress(ctx context.Context) (listen, name string, err error)
}

// Installation is one controller on one cluster.
type Installation struct {
	// Program is the running controller. It is nil if the target has only manifests.
	Program clusters.Program

	inner *install.Installation
}

// CheckProvider reports why a controller cannot run on a provider.
func CheckProvider(spec *target.Controller, provider string) error {
	return install.CheckTraits(spec, clusters.TraitsOf(provider))
}

// Check is CheckProvider, and also reports why the controller's own manifests cannot be read.
func Check(spec *target.Controller, provider string) error {
	return install.Check(spec, clusters.TraitsOf(provider))
}

// Prepare builds or downloads the controller, and renders its manifests. It needs no cluster.
func Prepare(ctx context.Context, spec *target.Controller, provider string, cache programs.Cache) (*Installation, error) {
	inner, err := install.Prepare(ctx, spec, clusters.TraitsOf(provider), cache)
	return &Installation{inner: inner}, err
}

// Start installs the controller and waits until it is ready. dir is a private folder
// for its files. The caller must Stop the installation, even after a failure.
func (i *Installation) Start(ctx context.Context, cluster clusters.Provider, dir string) error {
	err := i.inner.Start(ctx, cluster, dir)
	i.Program = i.inner.Program
	return err
}

// Stop ends a controller on the host. From an existing cluster it also removes what Start created.
func (i *Installation) Stop(ctx context.Context) error { return i.inner.Stop(ctx) }
