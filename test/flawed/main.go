// Command flawed is a small, real workload controller with defects that can be switched
// on, one to a workload. With none, or with one of its sound habits, it passes every scenario.
// The tests hold the verdicts to it.
package main

import (
	"context"
	"log"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	// A namespace has one workload and at most one queue, by these names.
	workloadName, queueName = "web", "queue"
	// hold is the name of the gate and the finalizer of a queued pod.
	hold = "flawed.test/queue"
)

var (
	started = time.Now()
	// memory holds, by namespace, what a defect or a habit keeps from one pass to the next.
	memory sync.Map
)

func newWorkload() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "flawed.test/v1", "kind": "Flawed"}}
}

func main() {
	ctrl.SetLogger(logr.Discard())
	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	options := ctrl.Options{Metrics: server.Options{BindAddress: "0"}, Client: client.Options{Cache: &client.CacheOptions{Unstructured: true}}}
	if len(os.Args) > 1 {
		// An argument is the one namespace to watch.
		options.Cache.DefaultNamespaces = map[string]cache.Config{os.Args[1]: {}}
	}
	manager, err := ctrl.NewManager(config, options)
	if err != nil {
		log.Fatal(err)
	}
	byNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: workloadName}}}
	})
	err = ctrl.NewControllerManagedBy(manager).For(newWorkload()).
		Watches(&corev1.Pod{}, byNamespace).Watches(&corev1.ConfigMap{}, byNamespace).Watches(&corev1.PersistentVolumeClaim{}, byNamespace).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: 16,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](10*time.Millisecond, time.Second),
		}).
		Complete(reconciler{manager.GetClient(), manager.GetAPIReader()})
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		log.Fatal(err)
	}
}

type reconciler struct {
	client.Client
	// live is read instead of a cache, so that the controller's only faults are its defects.
	live client.Reader
}

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	p := &pass{reconciler: r, namespace: request.Namespace, object: newWorkload()}
	if p.unqueued() && apierrors.IsNotFound(r.Get(ctx, request.NamespacedName, newWorkload())) {
		return ctrl.Result{}, nil
	}
	pods := &corev1.PodList{}
	if err := r.live.List(ctx, pods, client.InNamespace(request.Namespace)); err != nil {
		return ctrl.Result{}, err
	}
	p.pods = pods.Items
	if err := p.serveQueue(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if !p.queued && len(p.pods) > 0 {
		remember(p, "unqueued", true)
	}
	if err := r.live.Get(ctx, request.NamespacedName, p.object); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(p.object.Object, &p.workload); err != nil {
		return ctrl.Result{}, err
	}
	p.noteGeneration()
	err := p.run(ctx)
	if err != nil && p.has("retries-without-pause") {
		return ctrl.Result{RequeueAfter: 200 * time.Millisecond}, nil
	}
	return ctrl.Result{RequeueAfter: p.again}, err
}

// workload has a StatefulSet's spec, and a Deployment's surge and progress deadline.
type workload struct {
	Spec struct {
		appsv1.StatefulSetSpec  `json:",inline"`
		MaxSurge                intstr.IntOrString `json:"maxSurge"`
		ProgressDeadlineSeconds int32              `json:"progressDeadlineSeconds"`
	} `json:"spec"`
	Status status `json:"status"`
}

type status struct {
	ObservedGeneration int64 `json:"observedGeneration"`
	Updated            int   `json:"updated"`
	Ready              int   `json:"ready"`
	// Current is the first template, or the last that every pod ran, and Previous the one before it.
	Current    *corev1.PodTemplateSpec `json:"current,omitempty"`
	Previous   *corev1.PodTemplateSpec `json:"previous,omitempty"`
	Conditions []condition             `json:"conditions,omitempty"`
	// CheckedAt is the time of the last pass. Only a defect sets it.
	CheckedAt string `json:"checkedAt,omitempty"`
}

type condition struct {
	Type   string                 `json:"type"`
	Status corev1.ConditionStatus `json:"status"`
}
