package main

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func (p *pass) createMissing(ctx context.Context, places []*corev1.Pod) error {
	if p.recreates() && slices.ContainsFunc(p.pods, func(pod corev1.Pod) bool { return p.outdated(&pod) }) {
		return nil
	}
	for index, pod := range places {
		if err := p.createClaims(ctx, index, pod); err != nil {
			return err
		}
		if pod == nil && !p.waitsForSpare() && p.owesPod(p.name(index)) && !p.abandons(p.name(index)) {
			if err := p.createPod(ctx, p.newPod(index)); err != nil {
				p.noteFailedCreation(p.name(index), err)
				// Retries in turn would be too few to show on a busy machine.
				for retries := 0; retries < 10 && p.has("retries-without-pause"); retries++ {
					go func(pod *corev1.Pod) { _ = p.Create(ctx, pod) }(p.newPod(index))
				}
				return err
			}
		}
		held := pod != nil && pod.DeletionTimestamp != nil && p.has("waits-for-terminating-pods")
		if held || p.ordered() && !p.available(pod) && !p.has("creates-all-at-once") {
			break
		}
	}
	return nil
}

// waitsForSpare reports whether a spare that is stopping, after maxSurge was lowered, leaves no room for another pod.
func (p *pass) waitsForSpare() bool {
	running := slices.DeleteFunc(slices.Clone(p.pods), func(pod corev1.Pod) bool { return ended(&pod) })
	stoppingSpare := func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil && pod.Labels[spareKey] == "true" }
	full := len(running) >= int(*p.Spec.Replicas)+p.maxSurge()
	return full && slices.ContainsFunc(running, stoppingSpare) && !p.has("ignores-terminating-pods")
}

func (p *pass) templateOf(index int) *corev1.PodTemplateSpec {
	current := p.Status.Current
	switch {
	case p.has("scales-on-old-template") && p.once(fmt.Sprint(index)) && current != nil:
		return current
	case (p.has("regresses") || p.has("regresses-late")) && p.Status.Previous != nil:
		return p.Status.Previous
	case current == nil, p.forgot(current), p.inherits("drops-old-status"):
	case p.protected(index) && !p.has("recreates-on-new-revision"):
		return current
	case p.has("updates-first-container"):
		mixed := current.DeepCopy()
		mixed.Spec.Containers[0] = p.Spec.Template.Spec.Containers[0]
		return mixed
	}
	return &p.Spec.Template
}

// forgot reports whether a defect has lost a template, because it keeps them only in memory and has been restarted.
func (p *pass) forgot(template *corev1.PodTemplateSpec) bool {
	_, known := memory.Load(p.namespace + "/template/" + p.revision(template))
	return p.has("keeps-old-templates-in-memory") && !known
}

func (p *pass) ownerReferences() []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(p.object, p.object.GroupVersionKind())}
}

func (p *pass) newPod(index int) *corev1.Pod {
	template := p.templateOf(index)
	pod := &corev1.Pod{Spec: *template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Name: p.name(index), Namespace: p.namespace,
		Labels:          labels.Merge(template.Labels, labels.Set{revisionKey: p.revision(template)}),
		Annotations:     labels.Merge(template.Annotations, labels.Set{defectKey: p.object.GetAnnotations()[defectKey], replacementKey: fmt.Sprint(p.changed())}),
		OwnerReferences: p.ownerReferences(),
	}}
	pod.Annotations[releaseKey], pod.Labels[spareKey] = release, fmt.Sprint(index >= int(*p.Spec.Replicas))
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, p.Spec.ServiceName
	if p.has("drops-template-labels") && p.changed() {
		pod.Labels = labels.Set{revisionKey: p.revision(template)}
	}
	p.spread(pod)
	if p.has("makes-pods-with-a-short-grace") {
		pod.Spec.TerminationGracePeriodSeconds = new(int64(1))
	}
	for i, claim := range p.claimsOf(pod.Name) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		if p.has("loses-volumes") {
			source = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: p.Spec.VolumeClaimTemplates[i].Name, VolumeSource: source})
	}
	if p.has("leaves-orphans") {
		pod.OwnerReferences = nil
	}
	if p.queued {
		pod.Finalizers, pod.Spec.SchedulingGates = []string{hold}, []corev1.PodSchedulingGate{{Name: hold}}
	}
	return pod
}
