package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	defectKey   = "flawed.test/defect"
	revisionKey = "flawed.test/revision"
)

// pass is one look at one workload.
type pass struct {
	reconciler
	workload
	namespace string
	object    *unstructured.Unstructured
	pods      []corev1.Pod
	queued    bool
	again     time.Duration
}

func (p *pass) has(defect string) bool { return p.object.GetAnnotations()[defectKey] == defect }

func (p *pass) changed() bool { return p.object.GetGeneration() > 1 }

func revision(template *corev1.PodTemplateSpec) string {
	data, _ := json.Marshal(template)
	return fmt.Sprint(crc32.ChecksumIEEE(data))
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (p *pass) name(index int) string {
	if p.Spec.Ordinals != nil && !p.has("ignores-start-ordinal") {
		index += int(p.Spec.Ordinals.Start)
	}
	return fmt.Sprintf("%s-%d", workloadName, index)
}

// replicas has a place for each wanted pod, which is nil while the pod is missing.
func (p *pass) replicas() []*corev1.Pod {
	replicas := make([]*corev1.Pod, *p.Spec.Replicas)
	for index := range replicas {
		if at := slices.IndexFunc(p.pods, func(pod corev1.Pod) bool { return pod.Name == p.name(index) }); at >= 0 {
			replicas[index] = &p.pods[at]
		}
	}
	return replicas
}

// readyFor reports whether the pod has been Ready for so many seconds, and otherwise asks for another pass.
func (p *pass) readyFor(pod *corev1.Pod, seconds int32) bool {
	if pod == nil || pod.DeletionTimestamp != nil || ended(pod) {
		return false
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			left := time.Until(condition.LastTransitionTime.Add(time.Duration(seconds) * time.Second))
			if left > 0 && (p.again == 0 || left < p.again) {
				p.again = left
			}
			return left <= 0
		}
	}
	return false
}

func (p *pass) available(pod *corev1.Pod) bool {
	if p.has("ignores-min-ready") {
		return p.readyFor(pod, 0)
	}
	return p.readyFor(pod, p.Spec.MinReadySeconds)
}

func (p *pass) protected(index int) bool {
	update := p.Spec.UpdateStrategy.RollingUpdate
	return update != nil && update.Partition != nil && index < int(*update.Partition) && !p.has("ignores-partition")
}

func (p *pass) outdated(pod *corev1.Pod) bool {
	return pod != nil && pod.Labels[revisionKey] != revision(&p.Spec.Template)
}

func (p *pass) run(ctx context.Context) error {
	if p.has("forgets-on-restart") && p.object.GetCreationTimestamp().Add(time.Second).Before(started) {
		return nil
	}
	if left := 5*time.Second - time.Since(p.object.GetCreationTimestamp().Time); p.has("starts-late") && left > 0 {
		p.again = left
		return nil
	}
	if p.has("loses-pods-at-zero") && p.changed() {
		// It takes the scale to 0 for the workload's end, and never looks at the count again.
		return p.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(p.namespace))
	}
	replicas := p.replicas()
	var doomed []*corev1.Pod
	for i := range p.pods {
		surplus := !slices.Contains(replicas, &p.pods[i]) && !p.has("never-scales-down")
		if surplus || ended(&p.pods[i]) && !p.has("ignores-ended-pods") {
			doomed = append(doomed, &p.pods[i])
		}
	}
	if !p.has("reports-without-updating") {
		doomed = append(doomed, p.toReplace(replicas)...)
	}
	faults := []error{p.report(ctx, replicas)}
	for _, pod := range doomed {
		if pod.DeletionTimestamp == nil {
			faults = append(faults, p.remove(ctx, pod))
		}
	}
	return errors.Join(append(faults, p.createMissing(ctx, replicas))...)
}

func (p *pass) toReplace(replicas []*corev1.Pod) (doomed []*corev1.Pod) {
	strategy := p.Spec.UpdateStrategy
	if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType && !p.has("ignores-on-delete") {
		return nil
	}
	budget := 1
	if strategy.RollingUpdate != nil && strategy.RollingUpdate.MaxUnavailable != nil {
		budget, _ = intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxUnavailable, len(replicas), true)
	}
	if strategy.Type == "Recreate" && !p.has("overlaps-revisions") || p.has("deletes-all-at-once") {
		budget = len(replicas)
	}
	order := make([]int, len(replicas))
	for index, pod := range replicas {
		order[index] = index
		overlooked := p.has("ignores-unready-lower") && pod != nil && p.outdated(pod) && pod.DeletionTimestamp == nil || p.has("ignores-missing-pods") && pod == nil
		if !p.available(pod) && !overlooked {
			budget--
		}
	}
	if !p.has("rolls-upward") {
		slices.Reverse(order)
	}
	for _, index := range order {
		pod := replicas[index]
		switch {
		case pod == nil || p.protected(index) || !p.outdated(pod) && !p.relapses(pod, index):
		case !p.available(pod):
			doomed = append(doomed, pod)
		case budget > 0:
			doomed, budget = append(doomed, pod), budget-1
		}
	}
	return doomed
}

// relapses picks an updated pod to replace all the same.
func (p *pass) relapses(pod *corev1.Pod, index int) bool {
	regresses := p.has("regresses") && p.Status.Previous != nil && index == 0 && p.readyFor(pod, 1)
	return regresses || p.has("recreates-in-a-loop") && p.changed() && p.available(pod)
}

func (p *pass) remove(ctx context.Context, pod *corev1.Pod) error {
	faults := []error{client.IgnoreNotFound(p.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}))}
	for _, claim := range p.claimsOf(pod.Name) {
		if p.has("deletes-claims") {
			faults = append(faults, client.IgnoreNotFound(p.Delete(ctx, claim)))
		}
	}
	return errors.Join(faults...)
}

func (p *pass) claimsOf(pod string) (claims []*corev1.PersistentVolumeClaim) {
	for _, template := range p.Spec.VolumeClaimTemplates {
		claims = append(claims, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: template.Name + "-" + pod, Namespace: p.namespace}, Spec: template.Spec})
	}
	return claims
}

func (p *pass) createMissing(ctx context.Context, replicas []*corev1.Pod) error {
	if p.Spec.UpdateStrategy.Type == "Recreate" && !p.has("overlaps-revisions") &&
		slices.ContainsFunc(p.pods, func(pod corev1.Pod) bool { return p.outdated(&pod) }) {
		return nil
	}
	for index, pod := range replicas {
		for _, claim := range p.claimsOf(p.name(index)) {
			absent := pod == nil || pod.Spec.NodeName == "" && !p.has("forgets-claims") && p.Get(ctx, client.ObjectKeyFromObject(claim), claim.DeepCopy()) != nil
			if absent {
				if err := client.IgnoreAlreadyExists(p.Create(ctx, claim)); err != nil {
					return err
				}
			}
		}
		if pod == nil {
			if err := p.Create(ctx, p.newPod(index)); err != nil {
				return err
			}
		}
		if p.Spec.PodManagementPolicy != appsv1.ParallelPodManagement && !p.available(pod) {
			break
		}
	}
	return nil
}

func (p *pass) newPod(index int) *corev1.Pod {
	template := &p.Spec.Template
	switch {
	case p.has("regresses") && p.Status.Previous != nil:
		template = p.Status.Previous
	case p.protected(index) && p.Status.Current != nil && !p.has("recreates-on-new-revision"):
		template = p.Status.Current
	}
	pod := &corev1.Pod{Spec: *template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Name: p.name(index), Namespace: p.namespace,
		Labels:          map[string]string{revisionKey: revision(template)},
		Annotations:     map[string]string{defectKey: p.object.GetAnnotations()[defectKey], replacementKey: fmt.Sprint(p.changed())},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.object, p.object.GroupVersionKind())},
	}}
	for i, claim := range p.claimsOf(pod.Name) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: p.Spec.VolumeClaimTemplates[i].Name, VolumeSource: source})
	}
	if p.queued {
		pod.Finalizers, pod.Spec.SchedulingGates = []string{hold}, []corev1.PodSchedulingGate{{Name: hold}}
	}
	return pod
}

func (p *pass) report(ctx context.Context, replicas []*corev1.Pod) (err error) {
	next := p.Status
	next.ObservedGeneration, next.Updated = p.object.GetGeneration(), 0
	for _, pod := range replicas {
		if !p.outdated(pod) && (p.available(pod) || p.has("reports-early") && p.readyFor(pod, 0)) {
			next.Updated++
		}
	}
	if next.Current == nil || next.Updated == len(replicas) && revision(next.Current) != revision(&p.Spec.Template) {
		next.Previous, next.Current = next.Current, &p.Spec.Template
	}
	if p.has("reports-without-updating") {
		next.Updated = len(replicas)
	}
	if equality.Semantic.DeepEqual(next, p.Status) {
		return nil
	}
	if p.object.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&next); err != nil {
		return err
	}
	return p.Client.Status().Update(ctx, p.object)
}
