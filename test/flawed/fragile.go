package main

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The defects in this file do no harm until the controller is killed, sees stale pods or loses a reply.

const busyKey = "flawed.test/busy"

// locked has the defect "leaves-a-lock" mark the workload while it deletes a pod. Nothing else takes the mark off.
func (p *pass) locked(ctx context.Context, deletion func() error) error {
	mark := func(value string) error {
		return p.Patch(ctx, p.object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"`+busyKey+`":`+value+`}}}`)))
	}
	if !p.has("leaves-a-lock") {
		return deletion()
	}
	if _, busy := p.object.GetAnnotations()[busyKey]; busy {
		return nil
	}
	return errors.Join(mark(`"true"`), deletion(), mark("null"))
}

// owesPod reports whether a missing pod is to be made. After a restart, "remembers-what-it-owes" makes only those that it has deleted since.
func (p *pass) owesPod(name string) bool {
	_, deleted := memory.Load(p.namespace + "/deleted/" + name)
	witnessed, _ := memory.Load(p.namespace + "/generation")
	return !p.has("remembers-what-it-owes") || deleted || witnessed != nil
}

// noteGeneration remembers that this process has seen a change come in.
func (p *pass) noteGeneration() {
	if p.object.GetGeneration() != p.Status.ObservedGeneration {
		remember(p, "generation", true)
	}
}

// afterDeletion follows up a request to delete a pod.
func (p *pass) afterDeletion(ctx context.Context, pod *corev1.Pod, err error) {
	remember(p, "deleted/"+pod.Name, true)
	_, answered := errors.AsType[*apierrors.StatusError](err)
	lost := err != nil && !answered
	if !p.has("trusts-its-cache") && (!p.has("repeats-a-lost-deletion") || !lost) {
		return
	}
	time.AfterFunc(2*time.Second, func() {
		cached := &corev1.Pod{}
		stillThere := p.Get(ctx, client.ObjectKeyFromObject(pod), cached) == nil && cached.UID == pod.UID && cached.DeletionTimestamp == nil
		// The second request is slow on its way.
		for tries := 0; (lost || stillThere) && tries < 50; tries++ {
			if live := (&corev1.Pod{}); p.live.Get(ctx, client.ObjectKeyFromObject(pod), live) == nil && live.UID != pod.UID {
				_ = p.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}})
				return
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	// The successor is made even if no event comes.
	p.passed(time.Now(), 1)
}
