package main

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The defects in this file show only when a node is in trouble.

func hasCondition(pod *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus) bool {
	return pod != nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == status })
}

func fitsNoNode(pod *corev1.Pod) bool {
	return hasCondition(pod, corev1.PodScheduled, corev1.ConditionFalse)
}

func disrupted(pod *corev1.Pod) bool {
	return hasCondition(pod, corev1.DisruptionTarget, corev1.ConditionTrue)
}

// cutOff reports whether it was the cluster, and not the kubelet, that called the pod unready.
func cutOff(pod *corev1.Pod) bool {
	return hasCondition(pod, corev1.ContainersReady, corev1.ConditionTrue) && hasCondition(pod, corev1.PodReady, corev1.ConditionFalse)
}

// overlooks reports whether a defect takes a pod that is down for one that serves.
func (p *pass) overlooks(pod *corev1.Pod) bool {
	return p.has("counts-unscheduled-pods") && fitsNoNode(pod) || p.has("counts-evicted-pods") && disrupted(pod)
}

// abandons reports whether a defect has given this pod up, and so never makes it again.
func (p *pass) abandons(name string) bool {
	_, seen := memory.Load(p.namespace + "/abandoned/" + name)
	return seen
}

func (p *pass) meddleWithNodes(ctx context.Context) (err error) {
	for i := range p.pods {
		switch pod := &p.pods[i]; {
		case p.has("abandons-disrupted-pods") && disrupted(pod):
			remember(p, "abandoned/"+pod.Name, true)
		case pod.DeletionTimestamp != nil && (p.has("replaces-lost-pods") && cutOff(pod) || p.has("hurries-drains") && disrupted(pod)):
			err = errors.Join(err, client.IgnoreNotFound(p.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})))
		case p.has("drops-the-disruption-budget") && (fitsNoNode(pod) || ended(pod)) && p.once("budget"):
			err = errors.Join(err, p.DeleteAllOf(ctx, &policyv1.PodDisruptionBudget{}, client.InNamespace(p.namespace)))
		case p.has("drops-claims-of-unscheduled-pods") && fitsNoNode(pod) && p.passed(pod.CreationTimestamp.Time, 2):
			for _, claim := range p.claimsOf(pod.Name) {
				err = errors.Join(err, client.IgnoreNotFound(p.Delete(ctx, claim)))
			}
		}
	}
	return err
}
