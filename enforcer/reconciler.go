package enforcer

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Reconciler enforces the policy of each StatefulSet that has opted in.
type Reconciler struct {
	Client client.Client
	// Live reads from the API server, past any cache.
	Live   client.Reader
	Events events.EventRecorder
	// UnreadyFor applies to a set that does not name its own.
	UnreadyFor time.Duration
	// DryRun records what would be deleted, and deletes nothing.
	DryRun bool

	// histories holds a *history for each set, by name.
	histories sync.Map
}

// history is what has been deleted, by name and revision, since the set last changed.
// It stops a loop that nobody foresaw.
type history struct {
	set        types.UID
	generation int64
	deleted    map[[2]string]bool
}

var deletions = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "rollcall_enforcer_deletions_total",
	Help: "Pods that the enforcer set out to delete, by policy and by result: deleted, dry-run or changed.",
}, []string{"policy", "result"})

// Reconcile deletes at most one pod.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	set := &appsv1.StatefulSet{}
	err := r.Client.Get(ctx, request.NamespacedName, set)
	if _, optedIn := set.Annotations[PolicyAnnotation]; !optedIn {
		r.histories.Delete(request.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	d, _, err := r.consider(ctx, r.Client, set)
	if err != nil || d.pod == nil {
		return ctrl.Result{RequeueAfter: d.again}, err
	}

	// A cache can be behind, and a deletion cannot be taken back.
	set = &appsv1.StatefulSet{}
	if err := r.Live.Get(ctx, request.NamespacedName, set); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	d, policy, err := r.consider(ctx, r.Live, set)
	if err != nil || d.pod == nil {
		return ctrl.Result{RequeueAfter: d.again}, err
	}
	return ctrl.Result{}, r.delete(ctx, set, policy, d)
}

func (r *Reconciler) consider(ctx context.Context, reader client.Reader, set *appsv1.StatefulSet) (decision, Policy, error) {
	s, err := settingsOf(set, r.UnreadyFor)
	if err != nil {
		r.Events.Eventf(set, nil, corev1.EventTypeWarning, "InvalidPolicy", "Ignore", "%v", err)
		return decision{}, "", nil
	}
	selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	if err != nil {
		return decision{}, "", err
	}
	pods := &corev1.PodList{}
	if err := reader.List(ctx, pods, client.InNamespace(set.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return decision{}, "", err
	}
	return decide(set, pods.Items, s, time.Now()), s.policy, nil
}

func (r *Reconciler) delete(ctx context.Context, set *appsv1.StatefulSet, policy Policy, d decision) error {
	past, key := r.history(set), [2]string{d.pod.Name, replica{Pod: d.pod}.revision()}
	if past.deleted[key] {
		if !r.DryRun {
			r.Events.Eventf(set, d.pod, corev1.EventTypeWarning, "CameBackOutdated", "Ignore", "Leaving pod %s alone: it came back on the same revision", d.pod.Name)
		}
		return nil
	}
	result, reason, verb := "dry-run", "WouldDeletePod", "Would delete"
	if !r.DryRun {
		// Any change to the pod since it was judged, such as its starting, makes this fail.
		err := r.Client.Delete(ctx, d.pod, client.Preconditions{UID: &d.pod.UID, ResourceVersion: &d.pod.ResourceVersion})
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			deletions.WithLabelValues(string(policy), "changed").Inc()
			return nil
		} else if err != nil {
			return err
		}
		result, reason, verb = "deleted", "DeletedPod", "Deleted"
	}
	past.deleted[key] = true
	deletions.WithLabelValues(string(policy), result).Inc()
	ctrl.LoggerFrom(ctx).Info(verb+" a pod", "pod", d.pod.Name, "policy", policy, "because", d.why)
	r.Events.Eventf(set, d.pod, corev1.EventTypeNormal, reason, "Delete", "%s pod %s under the %s policy: %s", verb, d.pod.Name, policy, d.why)
	return nil
}

func (r *Reconciler) history(set *appsv1.StatefulSet) *history {
	name := client.ObjectKeyFromObject(set)
	if stored, found := r.histories.Load(name); found {
		if past := stored.(*history); past.set == set.UID && past.generation == set.Generation {
			return past
		}
	}
	fresh := &history{set: set.UID, generation: set.Generation, deleted: map[[2]string]bool{}}
	r.histories.Store(name, fresh)
	return fresh
}
