package main

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
)

func (p *pass) report(ctx context.Context, replicas []*corev1.Pod) (err error) {
	next := p.Status
	next.ObservedGeneration, next.Updated, next.Ready = p.object.GetGeneration(), 0, 0
	for _, pod := range replicas {
		if !p.withholds && !p.outdated(pod) && (p.available(pod) || p.has("reports-early") && p.readyFor(pod, 0)) {
			next.Updated++
		}
		if p.readyFor(pod, 0) {
			next.Ready++
		}
	}
	for i := range p.pods {
		// The old set serves until the switch.
		if old := &p.pods[i]; p.has("switches-whole-sets") && !slices.Contains(replicas, old) && p.readyFor(old, 0) {
			next.Ready++
		}
	}
	// With no replicas, a partition still holds the update back.
	complete := next.Updated == len(replicas) && (!p.protected(0) || len(replicas) > 0 || p.has("forgets-the-old-revision-at-zero"))
	next.Conditions = p.progressing(complete)
	if next.Current == nil || complete && p.revision(next.Current) != p.revision(&p.Spec.Template) {
		next.Previous, next.Current = next.Current, &p.Spec.Template
	}
	switch {
	case p.has("reports-without-updating"):
		next.Updated = len(replicas)
	case p.has("acknowledges-with-old-counts") && next.ObservedGeneration != p.Status.ObservedGeneration:
		next.Updated = p.Status.Updated
	case p.has("counts-only-whole-sets") && slices.Contains(replicas, nil):
		next.Ready = p.Status.Ready
	case p.has("stamps-its-status") && complete:
		// Each write sets off the next pass, as fast as a client's rate limit allows.
		time.Sleep(150 * time.Millisecond)
		next.CheckedAt = time.Now().Format(time.RFC3339Nano)
	}
	if equality.Semantic.DeepEqual(next, p.Status) {
		return nil
	}
	if p.object.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&next); err != nil {
		return err
	}
	return p.Client.Status().Update(ctx, p.object)
}
