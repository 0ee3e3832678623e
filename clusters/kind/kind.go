// Package kind runs a cluster with a real kubelet, on kind's Go API, under Docker or Podman.
package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/internal/host/await"
	"github.com/rollcall/rollcall/internal/host/kindengine"
	"github.com/rollcall/rollcall/internal/host/process"
	"github.com/rollcall/rollcall/internal/host/programs"
	"github.com/rollcall/rollcall/internal/host/provider"
	"github.com/rollcall/rollcall/internal/host/scratch"
	"github.com/rollcall/rollcall/internal/workload/app"
)

// Options are a kind cluster's settings. The zero value is kind's default image with default gates.
type Options struct {
	// Image is the node image. Without it, Version picks one.
	Image        string
	Version      string
	FeatureGates map[string]bool
	// WorkloadImages are put on the node before any case starts. They default to Rollcall's own.
	WorkloadImages []string
	Cache          programs.Cache
}

// Cluster is a kind cluster of one node, and of any workers that were reserved.
type Cluster struct {
	provider.Base
	options Options

	engine  kindengine.Engine
	image   string
	folder  *scratch.Folder
	node    nodes.Node
	manager *staticPod
	// controlPlane are the control plane's pods whose death would invalidate a verdict.
	controlPlane []*staticPod
	workers      workers
}

var _ clusters.Provider = (*Cluster)(nil)

// New returns a cluster that has yet to be created.
func New(options Options) *Cluster {
	if len(options.WorkloadImages) == 0 {
		options.WorkloadImages = app.Images()
	}
	c := &Cluster{options: options}
	c.Base = provider.Base{Self: c, Version: options.Version}
	return c
}

// Prepare finds the engine and the node image, unless it has already.
func (c *Cluster) Prepare(ctx context.Context) (err error) {
	if c.image != "" && c.options.Version == c.Version {
		return nil
	}
	c.options.Version, c.image = c.Version, ""
	if c.engine, err = kindengine.Detect(ctx); err == nil {
		c.image, err = c.engine.NodeImage(ctx, c.options.Image, c.options.Version, c.options.Cache)
	}
	return err
}

// ClusterName returns the name that kind knows the cluster by. No other cluster has it.
func (c *Cluster) ClusterName() string { return scratch.Prefix + c.folder.ID }

// Create starts the cluster, waits until it can run pods, and returns the path of
// its kubeconfig. After a failure the node is still there for ExportLogs, until Destroy.
func (c *Cluster) Create(ctx context.Context, _ ...string) (_ string, err error) {
	if err := c.Prepare(ctx); err != nil {
		return "", err
	}
	if err := c.engine.CheckGates(ctx, c.image, c.options.FeatureGates); err != nil {
		return "", err
	}
	if c.folder, err = scratch.New(); err != nil {
		return "", err
	}
	kubeconfig := filepath.Join(c.folder.Path, "kubeconfig")
	offline := c.engine.IsOfflineImage(ctx, c.image)
	if err := c.boot(ctx, c.config(offline, c.engine.HasCgroupV1(ctx)), kubeconfig); err != nil {
		return "", err
	}
	if err := c.Connect(kubeconfig); err != nil {
		return "", err
	}
	all, err := c.engine.Provider().ListNodes(c.ClusterName())
	if err != nil || len(all) == 0 {
		return "", errors.Join(err, errors.New("kind lists no node"))
	}
	// The control plane's name comes first.
	slices.SortFunc(all, func(a, b nodes.Node) int { return strings.Compare(a.String(), b.String()) })
	c.node, c.workers.nodes = all[0], all[1:]
	c.manager = &staticPod{Cluster: c, component: "kube-controller-manager"}
	c.controlPlane = []*staticPod{c.manager, {Cluster: c, component: "kube-scheduler"}, {Cluster: c, component: "kube-apiserver"}}
	if err := c.awaitReady(ctx); err != nil {
		return "", err
	}
	if err := c.openWorkers(ctx); err != nil {
		return "", err
	}
	for _, image := range c.options.WorkloadImages {
		if err := c.Provide(ctx, image); err != nil {
			return "", err
		}
	}
	return kubeconfig, nil
}

// boot calls kind, which takes no context. Removing the node is what makes it return early.
func (c *Cluster) boot(ctx context.Context, config *v1alpha4.Cluster, kubeconfig string) error {
	done := make(chan error, 1)
	go func() {
		done <- c.engine.Provider().Create(c.ClusterName(), cluster.CreateWithV1Alpha4Config(config),
			cluster.CreateWithNodeImage(c.image), cluster.CreateWithKubeconfigPath(kubeconfig), cluster.CreateWithRetain(true))
	}()
	for cancelled := ctx.Done(); ; {
		select {
		case err := <-done:
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err != nil {
				return fmt.Errorf("creating a kind cluster: %w", withOutput(err))
			}
			return nil
		case <-cancelled:
			_ = c.engine.Delete(c.ClusterName())
			time.Sleep(time.Second)
		}
	}
}

var stackFrame = regexp.MustCompile(`(?m)^\S+\n\t\S+:\d+$\n?`)

// withOutput adds what a command printed, which kind leaves out of its errors. kubeadm's stack trace would crowd out its cause.
func withOutput(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil {
		return fmt.Errorf("%w\n%s", err, process.Tail(string(stackFrame.ReplaceAll(failed.Output, nil))))
	}
	return err
}

func (c *Cluster) config(offline, cgroupV1 bool) *v1alpha4.Cluster {
	const (
		// A lost lease would end a program on a busy machine, and there is no second one to elect.
		controlPlane = `kind: ClusterConfiguration
controllerManager:
  extraArgs: {leader-elect: "false", kube-api-qps: "500", kube-api-burst: "1000", concurrent-statefulset-syncs: "16",
    pvclaimbinder-sync-period: 2s, node-monitor-grace-period: 10m, v: "2"}
scheduler:
  extraArgs: {leader-elect: "false", kube-api-qps: "500", kube-api-burst: "1000"}
etcd:
  local:
    extraArgs: {unsafe-no-fsync: "true"}`
		kubelet = "kind: KubeletConfiguration\nmaxPods: 250\nkubeAPIQPS: 200\nkubeAPIBurst: 400\nregistryPullQPS: 0\nserializeImagePulls: false"
	)
	config := &v1alpha4.Cluster{FeatureGates: c.options.FeatureGates, KubeadmConfigPatches: []string{controlPlane, kubelet}}
	if cgroupV1 {
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, "kind: KubeletConfiguration\nfailCgroupV1: false")
	}
	if offline {
		config.Networking.DisableDefaultCNI = true
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, "kind: InitConfiguration\nskipPhases: [preflight]")
	}
	c.addWorkers(config)
	return config
}

// awaitReady is ours because kind only warns when its own wait runs out.
func (c *Cluster) awaitReady(ctx context.Context) error {
	return await.Ready(ctx, startLimit, "the kind node", func(ctx context.Context) error {
		node, err := c.Client().CoreV1().Nodes().Get(ctx, c.node.String(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if len(node.Spec.Taints) > 0 {
			return fmt.Errorf("it has the taint %s", node.Spec.Taints[0].Key)
		}
		for _, pod := range c.controlPlane {
			if err := pod.markRunning(ctx); err != nil {
				return err
			}
		}
		return nodeReady(node)
	})
}

func nodeReady(node *corev1.Node) error {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			return fmt.Errorf("the node is not Ready: %s", condition.Message)
		}
	}
	return nil
}

// Health implements clusters.Provider.
func (c *Cluster) Health(ctx context.Context) error {
	for _, pod := range c.controlPlane {
		if err := pod.Health(ctx); err != nil {
			return err
		}
	}
	return c.workers.health()
}

// ControllerManager implements clusters.Provider.
func (c *Cluster) ControllerManager() clusters.Program { return c.manager }

// HostAddress returns where a program on the host must listen, and the name by which the node reaches it there.
func (c *Cluster) HostAddress(ctx context.Context) (listen, name string, err error) {
	if runtime.GOOS != "linux" || c.engine.IsDesktop(ctx) {
		return "127.0.0.1", "host.docker.internal", nil
	}
	route, err := kindexec.Output(c.node.CommandContext(ctx, "ip", "-4", "route", "show", "default"))
	words := strings.Fields(string(route))
	if len(words) < 3 {
		return "", "", errors.Join(err, errors.New("the kind node has no route to the host"))
	}
	gateway := words[2]
	listener, err := net.Listen("tcp", net.JoinHostPort(gateway, "0"))
	if err != nil {
		return "", "", fmt.Errorf("the kind node cannot call a command's webhooks, "+
			"because its gateway %s is not this host, as under a rootless engine. "+
			"Use --cluster local, or give the controller an image or a module", gateway)
	}
	return gateway, gateway, listener.Close()
}

// ExportLogs writes the node's logs into dest.
func (c *Cluster) ExportLogs(_ context.Context, dest string) error {
	if c.folder == nil {
		return nil
	}
	return c.engine.Provider().CollectLogs(c.ClusterName(), dest)
}

// Destroy removes the cluster.
func (c *Cluster) Destroy(context.Context) error {
	if c.folder == nil {
		return nil
	}
	// systemd would otherwise be given time to stop each pod.
	kill := []string{"kill", c.ClusterName() + "-control-plane"}
	for _, worker := range c.workers.nodes {
		kill = append(kill, worker.String())
	}
	_ = c.engine.Run(context.Background(), io.Discard, kill...)
	return errors.Join(c.engine.Delete(c.ClusterName()), c.Release())
}

// Release leaves the cluster running, and removes its temporary folder with the kubeconfig in it.
func (c *Cluster) Release() error {
	if c.workers.stopVolumes != nil {
		c.workers.stopVolumes()
	}
	if c.folder == nil {
		return nil
	}
	folder := c.folder
	c.folder = nil
	return folder.Remove()
}
