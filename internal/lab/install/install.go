// Package install puts a target's controller to work on a cluster, with its real
// CRDs and webhooks: as a pod where the node is real, and otherwise on the host.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/host/await"
	"github.com/rollcall/rollcall/internal/host/process"
	"github.com/rollcall/rollcall/internal/host/programs"
	"github.com/rollcall/rollcall/internal/lab/install/manifests"
)

// Node is what a provider with the trait TakesImages implements.
type Node interface {
	Load(write func(io.Writer) error) error
	Provide(ctx context.Context, image string) error
	Build(ctx context.Context, names []string, dockerfile, dir string) error
	HostAddress(ctx context.Context) (listen, name string, err error)
}

// Installation is one controller on one cluster.
type Installation struct {
	// Program is the running controller. It is nil if the target has only manifests.
	Program clusters.Program
	// RunID may be set before Start. On an existing cluster, the controller's webhooks then see only
	// that run's namespaces, and `rollcall clean` can remove the installation once the run has ended.
	RunID string
	// Kubeconfig may be set before Start, for a controller on the host to use in place of the cluster's.
	Kubeconfig string
	// Given holds the manifests as Prepare found them.
	Given []*unstructured.Unstructured

	release
	// other is the release to swap in next. It is nil unless there are two.
	other *release
	// stopOutgoing ends the release that is being swapped out, if there is one. It may be called more than once.
	stopOutgoing func() error

	traits clusters.Traits
	cache  programs.Cache

	cluster clusters.Provider
	client  client.Client
	core    kubernetes.Interface
	dir     string
	stop    func()
	// applied holds the objects of the release that runs.
	applied []*unstructured.Unstructured
	// userCluster is nil on a throwaway cluster.
	userCluster *userCluster
}

// release is one version of a controller.
type release struct {
	spec      *target.Controller
	manifests []*unstructured.Unstructured
	// binary is the built or downloaded program, and imageTag the name of the image that is made from it.
	binary, imageTag string
}

// CheckTraits reports why a controller cannot run on a cluster with these traits.
func CheckTraits(spec *target.Controller, traits clusters.Traits) error {
	if !traits.RunsPods && onlyImage(spec) {
		return errors.New("its controller is an image, which the simulated node cannot run. Use --cluster kind, " +
			"or give it a command or a module")
	}
	return nil
}

// CheckConsent refuses to start a command against a user's cluster, unless the user has given --install.
func CheckConsent(spec *target.Controller, traits clusters.Traits, install bool) error {
	if spec == nil || len(spec.Command) == 0 || !traits.UserOwned || install {
		return nil
	}
	return errors.New("its controller is a command, which would run with your rights and act on every namespace " +
		"of this cluster. Give --install (in Go, Options.Install) to allow that, or use --cluster local. " +
		"To test the controller that the cluster already runs, leave controller out of the target")
}

// onlyImage reports whether the controller exists only as an image: the target's, or else the one that its chart names.
func onlyImage(spec *target.Controller) bool {
	return spec.Runs() && len(spec.Command) == 0 && spec.Module == "" && spec.Builtin == ""
}

// Check is CheckTraits, and also reports why the controller's own manifests cannot be read.
func Check(spec *target.Controller, traits clusters.Traits) error {
	if err := CheckTraits(spec, traits); err != nil || spec == nil {
		return err
	}
	_, err := manifests.OnDisk(spec)
	return err
}

// Prepare builds or downloads the controller, and renders its manifests. It needs no cluster.
func Prepare(ctx context.Context, spec *target.Controller, traits clusters.Traits, cache programs.Cache) (_ *Installation, err error) {
	i := &Installation{release: release{spec: spec, imageTag: builtImage}, traits: traits, cache: cache, stop: func() {}}
	i.stopOutgoing = func() error { return nil }
	goos := runtime.GOOS
	if i.asPod() {
		goos = "linux"
	}
	switch {
	case spec.Builtin != "":
		i.binary, err = builtinProgram(ctx, cache, goos)
	case spec.Module != "" && (traits.TakesImages || !i.asPod()):
		i.binary, err = cache.Controller(ctx, spec.Module, spec.Package, spec.Image, goos)
	}
	if err == nil {
		err = i.loadManifests(ctx, nil)
	}
	for _, object := range i.manifests {
		i.Given = append(i.Given, object.DeepCopy())
	}
	return i, err
}

// Manifests returns the objects to install, as they were last rendered.
func (i *Installation) Manifests() []*unstructured.Unstructured { return i.manifests }

// loadManifests renders a chart for the given cluster, or for the default Kubernetes if that is nil.
func (i *Installation) loadManifests(ctx context.Context, cluster discovery.DiscoveryInterface) (err error) {
	source := manifests.Source{Controller: i.spec, Cache: i.cache, Cluster: cluster}
	if i.manifests, err = source.Load(ctx); err != nil || i.spec.Builtin == "" {
		return err
	}
	builtin, err := builtinManifests()
	i.manifests = append(slices.DeleteFunc(builtin, source.Skips), i.manifests...)
	return err
}

// asPod reports whether the controller runs in the cluster. One that takes no images from here can only pull a published one.
func (i *Installation) asPod() bool {
	onHost := len(i.spec.Command) > 0 || i.spec.PerCase
	return !onHost && i.traits.RunsPods && (i.traits.TakesImages || i.spec.Image != "" || onlyImage(i.spec))
}

// Start installs the controller and waits until it is ready. dir is a private folder
// for its files. The caller must Stop the installation, even after a failure.
func (i *Installation) Start(ctx context.Context, cluster clusters.Provider, dir string) (err error) {
	i.cluster, i.dir = cluster, dir
	if i.client, err = client.New(cluster.KubernetesRestConfig(), client.Options{}); err != nil {
		return err
	}
	if i.core, err = kubernetes.NewForConfig(cluster.KubernetesRestConfig()); err != nil {
		return err
	}
	if i.spec.Chart != nil {
		if err := i.loadManifests(ctx, i.core.Discovery()); err != nil {
			return err
		}
	}
	if i.traits.UserOwned {
		if i.userCluster, err = i.newUserCluster(); err != nil {
			return err
		}
	}
	if err := i.startRelease(ctx); err != nil || i.userCluster == nil {
		return err
	}
	return i.userCluster.checkConfined(ctx)
}

func (i *Installation) startRelease(ctx context.Context) error {
	switch {
	case !i.spec.Runs():
		return i.apply(ctx, i.manifests)
	case i.asPod():
		return i.startPod(ctx)
	}
	return i.startOnHost(ctx)
}

// Withdraw takes the controller's webhooks off an existing cluster, and leaves the controller running.
func (i *Installation) Withdraw(ctx context.Context) error {
	if i.userCluster == nil {
		return nil
	}
	return i.userCluster.cluster.Withdraw(ctx, i.userCluster.created)
}

// Stop ends a controller on the host. From an existing cluster it also removes what Start created.
func (i *Installation) Stop(ctx context.Context) error {
	i.stop()
	if i.userCluster == nil {
		return nil
	}
	// A namespace or a CRD takes a while to go, and the next run could not make its own until then.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	return i.userCluster.cluster.Remove(ctx, i.userCluster.created)
}

// apply creates objects in an order in which each finds what it needs. It never changes one that is there already,
// unless that is the other release's.
func (i *Installation) apply(ctx context.Context, objects []*unstructured.Unstructured) error {
	objects = slices.Clone(objects)
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return installOrder(a) - installOrder(b) })
	if i.userCluster != nil {
		if err := i.userCluster.prepare(ctx, objects); err != nil {
			return err
		}
	}
	if err := i.prune(ctx, objects); err != nil {
		return err
	}
	for _, object := range objects {
		if object.GetKind() == "Deployment" {
			if err := i.stopOutgoing(); err != nil {
				return err
			}
		}
		err := await.Ready(ctx, 30*time.Second, "the API", func(ctx context.Context) error { return i.create(ctx, object) })
		if err != nil {
			return fmt.Errorf("installing %s: %w", describe(object), err)
		}
	}
	for _, object := range objects {
		if object.GetKind() == manifests.CRDKind {
			if err := i.awaitEstablished(ctx, object); err != nil {
				return err
			}
		}
	}
	return nil
}

func (i *Installation) create(ctx context.Context, object *unstructured.Unstructured) (err error) {
	if i.userCluster != nil {
		err = i.userCluster.create(ctx, object)
	} else {
		if namespaced, _ := i.client.IsObjectNamespaced(object); namespaced && object.GetNamespace() == "" {
			object.SetNamespace(metav1.NamespaceDefault)
		}
		if i.other == nil {
			err = i.client.Create(ctx, object)
		} else {
			err = i.applyOver(ctx, object)
		}
	}
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return await.Fatal{Cause: err}
	}
	return client.IgnoreAlreadyExists(err)
}

func (i *Installation) awaitEstablished(ctx context.Context, object *unstructured.Unstructured) error {
	return await.Ready(ctx, process.StartLimit, describe(object), func(ctx context.Context) error {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := i.client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		if err := kruntime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd); err != nil {
			return err
		}
		if !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
			return errors.New("it is not established")
		}
		return nil
	})
}

// installOrder puts webhooks last, since one that has no server yet may refuse all that follows it.
func installOrder(object *unstructured.Unstructured) int {
	switch kind := object.GetKind(); {
	case kind == "Namespace":
		return 0
	case kind == manifests.CRDKind:
		return 1
	case isWebhookConfiguration(object):
		return 3
	case kind == "Deployment":
		return 4
	}
	return 2
}

func describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetName()
}
