package janitor

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/internal/lab/driver/apiclient"
	"github.com/rollcall/rollcall/internal/lab/driver/background"
)

// A throwaway cluster saves the cost of removing finished cases. But their workloads go on making work for the
// controller, so the janitor tracks them, and can remove them later.

type trackedWorkload struct {
	// parts are the objects that make it up.
	parts []trackedPart
	phase phase
}

type trackedPart struct {
	kind schema.GroupVersionKind
	name string
}

// phase is what has become of a workload's case.
type phase int

const (
	running phase = iota
	leftOver
	// kept is for the user to look at.
	kept
)

// Track notes the objects of a workload that is about to be created.
func (j *Janitor) Track(objects ...*unstructured.Unstructured) {
	var workload trackedWorkload
	for _, object := range objects {
		workload.parts = append(workload.parts, trackedPart{object.GroupVersionKind(), object.GetName()})
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.workloads[objects[0].GetNamespace()] = workload
}

func (j *Janitor) setPhase(namespace string, p phase) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if workload, tracked := j.workloads[namespace]; tracked {
		workload.phase = p
		j.workloads[namespace] = workload
	}
}

// namespacesIn returns the namespaces whose workloads are in one of these phases.
func (j *Janitor) namespacesIn(phases ...phase) (namespaces []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for namespace, workload := range j.workloads {
		if slices.Contains(phases, workload.phase) {
			namespaces = append(namespaces, namespace)
		}
	}
	slices.Sort(namespaces)
	return namespaces
}

// onWorkload makes a request about each object of a namespace's workload, if it has one.
func (j *Janitor) onWorkload(namespace string, request func(_ dynamic.ResourceInterface, name string) error) error {
	j.mu.Lock()
	workload := j.workloads[namespace]
	j.mu.Unlock()
	var faults []error
	for _, part := range workload.parts {
		mapping, err := j.client.Mapper.RESTMapping(part.kind.GroupKind(), part.kind.Version)
		if err == nil {
			err = ctrlclient.IgnoreNotFound(request(j.client.Dynamic.Resource(mapping.Resource).Namespace(namespace), part.name))
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// removeWorkload deletes a namespace's workload. If that fails, it counts as left over.
func (j *Janitor) removeWorkload(ctx context.Context, namespace string) {
	err := j.onWorkload(namespace, func(client dynamic.ResourceInterface, name string) error {
		return client.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	})
	if err != nil {
		j.setPhase(namespace, leftOver)
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.workloads, namespace)
}

func (j *Janitor) removeFromNowOn() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.alwaysRemove = true
}

// Finished returns how many workloads of finished cases may still exist.
func (j *Janitor) Finished() int { return len(j.namespacesIn(leftOver, kept)) }

// Purger returns a function that removes the workloads which exist now, and their pods, without the controller's help.
// No later workload is left over.
func (j *Janitor) Purger() func(context.Context) {
	j.removeFromNowOn()
	namespaces := j.namespacesIn(running, leftOver, kept)
	return func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, apiclient.Timeout)
		defer cancel()
		for _, namespace := range namespaces {
			j.purge(ctx, namespace)
		}
	}
}

func (j *Janitor) purge(ctx context.Context, namespace string) {
	_ = j.onWorkload(namespace, func(client dynamic.ResourceInterface, name string) error {
		_, err := client.Patch(ctx, name, types.MergePatchType, []byte(noFinalizers), metav1.PatchOptions{})
		return err
	})
	j.removeWorkload(ctx, namespace)
	_ = removeAllPodFinalizers(ctx, j.client.Typed, namespace)
	_ = j.client.Typed.CoreV1().Pods(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
}

// RemoveLeftovers removes the workloads of finished cases, now and from now on, and waits for their pods to go.
func (j *Janitor) RemoveLeftovers(ctx context.Context) {
	const timeout, pollInterval = time.Minute, 2 * time.Second
	j.removeFromNowOn()
	leftovers := j.namespacesIn(leftOver)
	if len(leftovers) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for _, namespace := range leftovers {
		j.removeWorkload(ctx, namespace)
	}
	// Some pods never go, such as those of the cluster itself, so it is enough that their number stops falling.
	previous := int64(-1)
	for {
		pods, err := j.client.Typed.CoreV1().Pods("").List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil || pods.RemainingItemCount == nil {
			return
		}
		steady := *pods.RemainingItemCount == previous && !j.client.Stalled()
		if steady || background.Sleep(ctx, pollInterval) != nil {
			return
		}
		previous = *pods.RemainingItemCount
	}
}
