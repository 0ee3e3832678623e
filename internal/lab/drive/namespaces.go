package drive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/rollcall/rollcall/internal/plural"
	"github.com/rollcall/rollcall/internal/scratch"
)

const (
	// RunLabel holds the ID of the run that made an object.
	RunLabel = scratch.RunLabel
	// namespaceLabel ties a cluster-scoped object to the case that made it.
	namespaceLabel = "rollcall/namespace"
	caseAnnotation = "rollcall/case"
)

// serial numbers the namespaces of all drivers, since several may share a cluster.
var serial atomic.Int64

func (d *Driver) nextNamespace() string {
	return fmt.Sprintf("%s%s-%d", scratch.Prefix, d.RunID, serial.Add(1))
}

func (d *Driver) labels() map[string]string {
	return map[string]string{RunLabel: d.RunID, "app.kubernetes.io/managed-by": "rollcall"}
}

func (d *Driver) createNamespace(ctx context.Context, name, purpose string) (types.UID, error) {
	host, _ := os.Hostname()
	wanted := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: d.labels(), Annotations: map[string]string{caseAnnotation: purpose, scratch.HostAnnotation: host},
	}}
	d.mu.Lock()
	d.namespaces = append(d.namespaces, name)
	d.mu.Unlock()
	var uid types.UID
	err := d.persist(ctx, "creating a namespace", func(ctx context.Context) error {
		namespace, err := d.core.CoreV1().Namespaces().Create(ctx, wanted, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			namespace, err = d.core.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
		}
		if err == nil {
			uid = namespace.UID
		}
		return err
	})
	return uid, err
}

func (d *Driver) spareNamespace(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.namespaces = slices.DeleteFunc(d.namespaces, func(other string) bool { return other == name })
}

// RemoveAll deletes namespaces that a run made, and waits until they are gone or ctx is done.
func RemoveAll(ctx context.Context, client kubernetes.Interface, namespaces []string) error {
	// A controller gets this long to drop its finalizers. One that is broken or gone never will.
	const grace = 10 * time.Second
	left := slices.Clone(namespaces)
	for began := time.Now(); ; {
		var faults []error
		left = slices.DeleteFunc(left, func(name string) bool {
			namespace, err := client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
			switch {
			case err != nil:
			case namespace.DeletionTimestamp == nil:
				err = client.CoreV1().Namespaces().Delete(ctx, name, metav1.DeleteOptions{})
			case time.Since(began) > grace:
				err = releasePods(ctx, client, name)
			}
			faults = append(faults, ignoreMissing(err))
			return apierrors.IsNotFound(err)
		})
		if len(left) == 0 {
			return nil
		}
		if pause(ctx, time.Second) != nil {
			if fault := slices.IndexFunc(faults, func(err error) bool { return err != nil && !errors.Is(err, ctx.Err()) }); fault >= 0 {
				return fmt.Errorf("removing %s, such as %s: %w", plural.Of(len(left), "namespace"), left[0], faults[fault])
			}
			return fmt.Errorf("%s still terminating, such as %s", plural.Of(len(left), "namespace"), left[0])
		}
	}
}

func releasePods(ctx context.Context, client kubernetes.Interface, namespace string) error {
	pods, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if len(pod.Finalizers) > 0 {
			err = errors.Join(err, dropFinalizers(ctx, client, namespace, pod.Name))
		}
	}
	return err
}

func dropFinalizers(ctx context.Context, client kubernetes.Interface, namespace, pod string) error {
	_, err := client.CoreV1().Pods(namespace).Patch(ctx, pod, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	return ignoreMissing(err)
}

// Abandoned returns the namespaces of runs that have ended.
func Abandoned(ctx context.Context, client kubernetes.Interface) (names []string, err error) {
	owners, alive, err := survey(ctx, client)
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		if !alive[owners[name]] {
			names = append(names, name)
		}
	}
	return names, err
}

// LiveRuns says which of the runs that have a namespace in the cluster may still be going, by their IDs.
func LiveRuns(ctx context.Context, client kubernetes.Interface) (map[string]bool, error) {
	_, alive, err := survey(ctx, client)
	return alive, err
}

// survey finds the run of each of Rollcall's namespaces. A run on another
// machine counts as alive while its heartbeat or its newest namespace is recent.
func survey(ctx context.Context, client kubernetes.Interface) (owners map[string]string, alive map[string]bool, err error) {
	const recent = 5 * time.Minute
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: RunLabel})
	if err != nil {
		return nil, nil, err
	}
	host, _ := os.Hostname()
	owners, alive = map[string]string{}, map[string]bool{}
	for _, namespace := range namespaces.Items {
		id := namespace.Labels[RunLabel]
		if !scratch.IsID(id) || !strings.HasPrefix(namespace.Name, scratch.Prefix+id) {
			continue
		}
		owners[namespace.Name] = id
		if namespace.Annotations[scratch.HostAnnotation] == host {
			alive[id] = alive[id] || scratch.Alive(id)
			continue
		}
		heartbeat, err := client.CoreV1().ConfigMaps(namespace.Name).Get(ctx, heartbeatName, metav1.GetOptions{})
		if ignoreMissing(err) != nil {
			return nil, nil, err
		}
		last, _ := time.Parse(time.RFC3339Nano, heartbeat.Data["at"])
		alive[id] = alive[id] || time.Since(last) < recent || time.Since(namespace.CreationTimestamp.Time) < recent
	}
	return owners, alive, nil
}
