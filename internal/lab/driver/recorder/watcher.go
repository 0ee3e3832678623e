package recorder

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/rollcall/rollcall/internal/lab/driver/apiclient"
	"github.com/rollcall/rollcall/internal/lab/driver/background"
	"github.com/rollcall/rollcall/internal/workload"
	"github.com/rollcall/rollcall/internal/workload/app"
)

const (
	// NamespaceLabel ties a cluster-scoped object to the case that made it.
	NamespaceLabel = "rollcall/namespace"

	reconnectDelay = 200 * time.Millisecond
)

// Watcher keeps one watch of each resource, over all namespaces, and passes the changes to the recorders.
// It uses no informer, because an informer lists again after a gap and hides that changes were missed.
type Watcher struct {
	client   *apiclient.Client
	registry *Registry
	group    *background.Group
	// crdsChange says that the cases' own steps may change a CRD, which ends every watch of it for good.
	crdsChange atomic.Bool

	mu      sync.Mutex
	watched map[schema.GroupVersionResource]bool
}

// NewWatcher returns a watcher whose watches last until the group stops.
func NewWatcher(client *apiclient.Client, registry *Registry, group *background.Group) *Watcher {
	return &Watcher{client: client, registry: registry, group: group, watched: map[schema.GroupVersionResource]bool{}}
}

// source is a resource that can be watched.
type source struct {
	name string
	// latest returns the resource version to watch from.
	latest func(context.Context) (string, error)
	watch  func(context.Context, metav1.ListOptions) (watch.Interface, error)
	// gapsAllowed says that a missed change cannot hide a broken rule.
	gapsAllowed bool
	// targetsOwn says that it is the resource of a workload or a queue.
	targetsOwn bool
}

type listWatcher[L metav1.ListInterface] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func sourceOf[L metav1.ListInterface](name string, client listWatcher[L]) source {
	latest := func(ctx context.Context) (string, error) {
		list, err := client.List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return "", err
		}
		return list.GetResourceVersion(), nil
	}
	return source{name: name, latest: latest, watch: client.Watch}
}

// WatchCore watches pods, claims, events and, on request, nodes.
func (w *Watcher) WatchCore(ctx context.Context, withNodes bool) error {
	core := w.client.Typed.CoreV1()
	events := sourceOf("events", core.Events(""))
	events.gapsAllowed = true
	sources := []source{sourceOf("pods", core.Pods("")), sourceOf("claims", core.PersistentVolumeClaims("")), events}
	if withNodes {
		sources = append(sources, sourceOf("nodes", core.Nodes()))
	}
	for _, s := range sources {
		if err := w.start(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// Watch watches a target's own resource, unless it does already.
func (w *Watcher) Watch(ctx context.Context, resource schema.GroupVersionResource) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watched[resource] {
		return nil
	}
	own := sourceOf(resource.Resource, w.client.Dynamic.Resource(resource))
	own.targetsOwn = true
	err := w.start(ctx, own)
	w.watched[resource] = err == nil
	return err
}

// ExpectCRDChanges lets the watch of a target's own resource begin again from the present. Pods and claims are still watched without a gap.
func (w *Watcher) ExpectCRDChanges() { w.crdsChange.Store(true) }

func (w *Watcher) start(ctx context.Context, s source) error {
	var version string
	err := w.client.Retry(ctx, "listing "+s.name, func(ctx context.Context) (err error) {
		version, err = s.latest(ctx)
		return err
	})
	if err == nil {
		w.group.Go(func(ctx context.Context) { w.run(ctx, s, version) })
	}
	return err
}

// run resumes the watch until ctx ends. No deadline runs while it is down.
func (w *Watcher) run(ctx context.Context, s source, version string) {
	down := fmt.Sprintf("the watch of %s is down", s.name)
	for ctx.Err() == nil {
		stream, err := s.watch(ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true})
		if err == nil {
			w.registry.SetStalled(down, false)
			version, err = w.consume(ctx, stream, version)
		}
		if ctx.Err() != nil {
			return
		}
		w.registry.SetStalled(down, true)
		expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
		if expired && s.targetsOwn && w.crdsChange.Load() {
			// With no version, a watch opens with each object as it is now.
			version = ""
		} else if expired {
			if fresh, listErr := s.latest(ctx); listErr == nil {
				version = fresh
			}
			if !s.gapsAllowed {
				w.registry.AbortRunning(fmt.Errorf("the watch of %s could not resume, so changes were missed: %w", s.name, err))
			}
		}
		_ = background.Sleep(ctx, reconnectDelay)
	}
}

// consume passes changes on until the stream ends, and returns the last version seen.
func (w *Watcher) consume(ctx context.Context, stream watch.Interface, version string) (string, error) {
	defer stream.Stop()
	defer context.AfterFunc(ctx, stream.Stop)()
	for change := range stream.ResultChan() {
		object, isObject := change.Object.(metav1.Object)
		if change.Type == watch.Error || !isObject {
			return version, apierrors.FromObject(change.Object)
		}
		version = object.GetResourceVersion()
		if change.Type == watch.Bookmark {
			continue
		}
		gone := change.Type == watch.Deleted
		if node, isNode := change.Object.(*corev1.Node); isNode {
			w.routeNode(node, gone)
			continue
		}
		if r := w.registry.get(cmp.Or(object.GetNamespace(), object.GetLabels()[NamespaceLabel])); r != nil {
			object.SetManagedFields(nil)
			r.Observe(change.Object, gone)
		}
	}
	return version, nil
}

// routeNode passes a node's state to the cases that have leased it. The loss of a shared node goes to every case.
func (w *Watcher) routeNode(object *corev1.Node, gone bool) {
	node := workload.ReadNode(object)
	node.Gone = gone
	inPool := slices.ContainsFunc(object.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == app.PoolTaint })
	if !inPool && node.Unreachable {
		for _, r := range w.registry.all() {
			r.ObserveNode(node)
		}
		return
	}
	for _, namespace := range app.PoolsOf(object) {
		if r := w.registry.get(namespace); r != nil {
			r.ObserveNode(node)
		}
	}
}
