package main

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// replacementKey says whether a pod was made after the workload's first change. The defects
// of the queue spare first pods, as the real ones that they are modelled on do.
const replacementKey = "flawed.test/replacement"

// unqueued reports whether an earlier pass has found pods and no queue. A queue is made first, so it need not be looked for again.
func (p *pass) unqueued() bool {
	_, known := memory.Load(p.namespace + "/unqueued")
	return known
}

// serveQueue lets gated pods in while the quota lasts, and releases those that have ended.
// The queue is a ConfigMap with a limit and a count of CPU.
func (p *pass) serveQueue(ctx context.Context) error {
	queue := &corev1.ConfigMap{}
	if p.unqueued() {
		return nil
	}
	if err := p.live.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: queueName}, queue); err != nil {
		return client.IgnoreNotFound(err)
	}
	p.queued = true
	limit, used := resource.MustParse(queue.Data["limit"]), resource.Quantity{}
	for _, pod := range p.pods {
		freed := pod.DeletionTimestamp != nil && pod.Annotations[defectKey] == "frees-quota-early" ||
			pod.Annotations[defectKey] == "forgets-old-quota" && madeByEarlierRelease(pod) && !isEarlierRelease()
		if len(pod.Spec.SchedulingGates) == 0 && slices.Contains(pod.Finalizers, hold) && !freed {
			used.Add(*pod.Spec.Containers[0].Resources.Requests.Cpu())
		}
	}
	for i := range p.pods {
		pod := &p.pods[i]
		defect, wanted := pod.Annotations[defectKey], used.DeepCopy()
		wanted.Add(*pod.Spec.Containers[0].Resources.Requests.Cpu())
		switch {
		case pod.DeletionTimestamp != nil && slices.Contains(pod.Finalizers, hold) && (ended(pod) || pod.Spec.NodeName == "") && defect != "keeps-finalizer":
			pod.Finalizers = slices.DeleteFunc(pod.Finalizers, func(name string) bool { return name == hold })
		case pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) == 0:
			continue
		case defect == "keeps-gate" && pod.Annotations[replacementKey] == "true", wanted.Cmp(limit) > 0 && defect != "ignores-quota":
			continue
		default:
			pod.Spec.SchedulingGates, used = nil, wanted
		}
		if err := client.IgnoreNotFound(p.Update(ctx, pod)); err != nil {
			return err
		}
	}
	counted, _ := resource.ParseQuantity(queue.Data["used"])
	if counted.Equal(used) || queue.Data["defect"] == "leaks-quota" && used.Cmp(counted) < 0 {
		return nil
	}
	queue.Data["used"] = used.String()
	return p.Update(ctx, queue)
}
