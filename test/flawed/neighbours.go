package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/internal/workload/app"
)

// This file has how the controller gets on with autoscalers, admission, the scheduler and kubelets, and the defects in that.

const (
	spareKey = "flawed.test/spare"
	// rejectionPause is how many seconds a pod that its kubelet has rejected is left in place.
	rejectionPause = 3
)

// keepRevision stores the latest template's revision, once in each run of the controller.
func (p *pass) keepRevision(ctx context.Context) error {
	name := workloadName + "-" + p.revision(&p.Spec.Template)
	if p.has("multiplies-revisions") {
		name += fmt.Sprint("-", started.Unix())
	}
	if _, kept := memory.Load(p.namespace + "/revision/" + name); kept {
		return nil
	}
	err := client.IgnoreAlreadyExists(p.Create(ctx, &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: name, OwnerReferences: p.ownerReferences()},
		Data:       runtime.RawExtension{Raw: []byte("{}")},
	}))
	if err == nil {
		remember(p, "revision/"+name, true)
	}
	return err
}

// resetReplicas has a defect go back to the first number of replicas at an update, as a tool does that applies a whole manifest.
func (p *pass) resetReplicas(ctx context.Context) error {
	first := remember(p, "first-replicas", *p.Spec.Replicas)
	updating := p.Status.Current != nil && p.revision(p.Status.Current) != p.revision(&p.Spec.Template)
	if !p.has("resets-replicas") || !updating || *p.Spec.Replicas == first {
		return nil
	}
	p.Spec.Replicas = &first
	return p.Patch(ctx, p.object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, first)))
}

// progressing is False once a template has had the progress deadline, and has not reached every pod.
func (p *pass) progressing(complete bool) []condition {
	if p.Spec.ProgressDeadlineSeconds == 0 {
		return nil
	}
	since := p.firstSeen(fmt.Sprint("generation/", p.object.GetGeneration()))
	if p.has("times-from-the-last-rollout") {
		since = p.object.GetCreationTimestamp().Time
	}
	if !complete && p.passed(since, p.Spec.ProgressDeadlineSeconds) {
		return []condition{{Type: "Progressing", Status: corev1.ConditionFalse}}
	}
	return []condition{{Type: "Progressing", Status: corev1.ConditionTrue}}
}

// pausesOver reports whether a pod that has ended is to be left for now, because its successor would be rejected too.
func (p *pass) pausesOver(pod *corev1.Pod) bool {
	rejected := pod.Status.Reason == app.SysctlForbidden && !p.has("recreates-rejected-pods-at-once")
	return rejected && !p.passed(p.firstSeen(string(pod.UID)), rejectionPause)
}

// noteFailedCreation has a defect take a server's error for a pod that was made after all.
func (p *pass) noteFailedCreation(name string, err error) {
	if p.has("abandons-failed-creations") && apierrors.IsInternalError(err) {
		remember(p, "abandoned/"+name, true)
	}
}

// spread has the scheduler count the replicas apart from the spares, so that each successor goes to the zone that its predecessor left.
func (p *pass) spread(pod *corev1.Pod) {
	constraints := pod.Spec.TopologySpreadConstraints
	switch {
	case len(constraints) == 0:
	case p.has("drops-the-spread") && p.changed():
		pod.Spec.TopologySpreadConstraints, pod.Spec.NodeSelector[corev1.LabelTopologyZone] = nil, app.Zone(0)
	case p.maxSurge() > 0:
		constraints[0].MatchLabelKeys = append(constraints[0].MatchLabelKeys, spareKey)
	}
}
