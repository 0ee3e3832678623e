// Package clusters defines what a run needs from a cluster. The providers in its
// subfolders also satisfy e2e-framework's interface, so they work in its suites too.
package clusters

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/support"
)

// The providers' names.
const (
	Auto     = "auto"
	Kind     = "kind"
	Local    = "local"
	Existing = "existing"
)

// Names lists the providers, and auto.
func Names() []string { return []string{Auto, Kind, Local, Existing} }

// Provider makes one cluster, or hands one over.
type Provider interface {
	support.E2EClusterProvider
	// Prepare builds or downloads what Create needs. Create calls it too.
	Prepare(ctx context.Context) error
	// Health returns why the cluster cannot be experimented on, or nil.
	Health(ctx context.Context) error
	// ControllerManager returns the program that holds the stock controllers, or nil if it is not ours.
	ControllerManager() Program
}

// Program is a running controller.
type Program interface {
	// Health returns why the program is not at work, with the end of its log, or nil.
	Health(ctx context.Context) error
	// Restart kills the program, and waits until it is back.
	Restart(ctx context.Context) error
	// Follow marks the present end of the log.
	Follow() Log
}

// Log returns what a program has logged since a mark, or the last LogLimit bytes of that.
type Log func(ctx context.Context) ([]byte, error)

// LogLimit bounds what a Log returns.
const LogLimit = 4 << 20

// FollowFile marks the present end of a log file.
func FollowFile(path string) Log {
	var mark int64
	if info, err := os.Stat(path); err == nil {
		mark = info.Size()
	}
	return func(context.Context) ([]byte, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		end, err := file.Seek(0, io.SeekEnd)
		if err != nil {
			return nil, err
		}
		start := max(mark, end-LogLimit)
		return io.ReadAll(io.NewSectionReader(file, start, end-start))
	}
}

// FollowPod marks the present end of the log of a pod, whose name may change with a restart.
func FollowPod(client kubernetes.Interface, namespace, container string, name func() string) Log {
	since := metav1.Now()
	return func(ctx context.Context) ([]byte, error) {
		options := &corev1.PodLogOptions{Container: container, SinceTime: &since, LimitBytes: new(int64(LogLimit))}
		return client.CoreV1().Pods(namespace).GetLogs(name(), options).DoRaw(ctx)
	}
}

// FormatGates spells feature gates as a flag takes them.
func FormatGates(gates map[string]bool) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		pairs = append(pairs, fmt.Sprintf("%s=%t", name, gates[name]))
	}
	return strings.Join(pairs, ",")
}

// Base implements the plain parts of e2e-framework's interface, for a provider to embed.
type Base struct {
	// Self is the provider that embeds this.
	Self support.E2EClusterProvider
	// Name, Version and Path hold what WithName, WithVersion and WithPath were given.
	Name, Version, Path string

	kubeconfig, context string
	config              *rest.Config
	client              kubernetes.Interface
}

// Connect makes the kubeconfig at path the way into the cluster.
func (b *Base) Connect(path string) error {
	file, err := clientcmd.LoadFromFile(path)
	if err != nil {
		return err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return err
	}
	b.context = file.CurrentContext
	return b.ConnectTo(config, path)
}

// ConnectTo is Connect for a configuration that is already loaded.
func (b *Base) ConnectTo(config *rest.Config, path string) (err error) {
	b.kubeconfig, b.config = path, rest.CopyConfig(config)
	b.config.QPS, b.config.WarningHandler = -1, rest.NoWarnings{}
	b.client, err = kubernetes.NewForConfig(b.config)
	return err
}

// Client returns a client of the cluster, once it is created.
func (b *Base) Client() kubernetes.Interface { return b.client }

// WithName labels the cluster. Clusters of the same name never share anything.
func (b *Base) WithName(name string) support.E2EClusterProvider {
	b.Name = name
	return b.Self
}

// WithVersion sets the version of Kubernetes.
func (b *Base) WithVersion(version string) support.E2EClusterProvider {
	b.Version = version
	return b.Self
}

// WithPath sets the folder of the Kubernetes programs, for a provider that runs them itself.
func (b *Base) WithPath(path string) support.E2EClusterProvider {
	b.Path = path
	return b.Self
}

// WithOpts applies e2e-framework options.
func (b *Base) WithOpts(opts ...support.ClusterOpts) support.E2EClusterProvider {
	for _, opt := range opts {
		opt(b.Self)
	}
	return b.Self
}

// SetDefaults does nothing, since the constructors set them.
func (b *Base) SetDefaults() support.E2EClusterProvider { return b.Self }

// CreateWithConfig is Create. These providers take their settings from their constructors, and refuse a file.
func (b *Base) CreateWithConfig(ctx context.Context, file string) (string, error) {
	if file != "" {
		return "", fmt.Errorf("this provider reads no configuration file such as %s; pass options to its constructor", file)
	}
	return b.Self.Create(ctx)
}

// GetKubeconfig returns the path of the cluster's private kubeconfig.
func (b *Base) GetKubeconfig() string { return b.kubeconfig }

// GenerateKubeconfig is GetKubeconfig, since Create has written the file.
func (b *Base) GenerateKubeconfig(...string) (string, error) {
	if b.kubeconfig == "" {
		return "", errors.New("the cluster has not been created")
	}
	return b.kubeconfig, nil
}

// GetKubectlContext returns the context in that kubeconfig.
func (b *Base) GetKubectlContext() string { return b.context }

// KubernetesRestConfig returns the configuration of a client of the cluster.
func (b *Base) KubernetesRestConfig() *rest.Config { return b.config }

// WaitForControlPlane checks that the cluster answers. Create has done the waiting.
func (b *Base) WaitForControlPlane(ctx context.Context, client klient.Client) error {
	return client.Resources().Get(ctx, metav1.NamespaceDefault, "", &corev1.Namespace{})
}
