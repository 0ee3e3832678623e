package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/rollcall/rollcall/internal/host/kindengine"
	"github.com/rollcall/rollcall/internal/workload/app"
)

// Load puts an image archive, which write produces, on every node.
func (c *Cluster) Load(write func(io.Writer) error) error {
	return c.onEachNode(func(node nodes.Node) error { return load(node, write) })
}

func (c *Cluster) onEachNode(work func(nodes.Node) error) error {
	for _, node := range append([]nodes.Node{c.node}, c.workers.nodes...) {
		if err := work(node); err != nil {
			return err
		}
	}
	return nil
}

// Build has the engine build an image under some names, from a Dockerfile's text, a folder or both. It needs Prepare, and no node.
func (c *Cluster) Build(ctx context.Context, names []string, dockerfile, dir string) error {
	c.options.Cache.Say("Building the image %s", names[0])
	return c.engine.Build(ctx, names, dockerfile, dir, c.options.Cache.IsOffline())
}

func load(node nodes.Node, write func(io.Writer) error) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(writer)
		writer.CloseWithError(err)
		written <- err
	}()
	err := withOutput(nodeutils.LoadImageArchive(node, reader))
	_ = reader.Close()
	if writeErr := <-written; err != nil {
		return errors.Join(err, writeErr)
	}
	return nil
}

// Provide makes sure that every node has an image. It goes through the engine, which has the user's
// mirrors and logins, and keeps the image for the next cluster. Failing that, the node pulls it.
func (c *Cluster) Provide(ctx context.Context, image string) error {
	return c.onEachNode(func(node nodes.Node) error { return c.provide(ctx, node, image) })
}

func (c *Cluster) provide(ctx context.Context, node nodes.Node, image string) error {
	full, offline := app.FullImageName(image), c.options.Cache.IsOffline()
	if nodeHas(ctx, node, full) {
		return nil
	}
	var err error
	switch {
	case c.engine.HasImage(ctx, image):
		err = c.copyFromEngine(ctx, node, image)
	case offline:
		return fmt.Errorf("neither the node nor %s has the image %s, and the run is offline", c.engine, image)
	default:
		if err = c.engine.Run(ctx, io.Discard, "pull", "--", full); err == nil {
			err = c.copyFromEngine(ctx, node, full)
		}
	}
	if err != nil && !offline {
		pullErr := withOutput(node.CommandContext(ctx, "crictl", "pull", full).Run())
		if pullErr == nil {
			return nil
		}
		err = errors.Join(err, pullErr)
	}
	if err != nil {
		return fmt.Errorf("getting %s onto the kind node: %w", image, err)
	}
	return nil
}

func nodeHas(ctx context.Context, node nodes.Node, image string) bool {
	listing, _ := kindexec.Output(node.CommandContext(ctx, "ctr", "--namespace=k8s.io", "images", "list", "--quiet",
		"name=="+image))
	return len(strings.TrimSpace(string(listing))) > 0
}

func (c *Cluster) copyFromEngine(ctx context.Context, node nodes.Node, image string) error {
	save := func(args ...string) error {
		return load(node, func(w io.Writer) error { return c.engine.Run(ctx, w, append(args, "--", image)...) })
	}
	// With the containerd image store, a plain archive lists platforms that were never pulled, and the
	// node refuses it (https://github.com/kubernetes-sigs/kind/issues/3795). Before Docker 28 there is no such flag.
	if c.engine != kindengine.Docker || save("save", "--platform=linux/"+runtime.GOARCH) != nil {
		if err := save("save"); err != nil {
			return err
		}
	}
	if full := app.FullImageName(image); !nodeHas(ctx, node, full) {
		return fmt.Errorf("the archive from %s does not name it %s", c.engine, full)
	}
	return nil
}
