package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (p *pass) ordered() bool { return p.Spec.PodManagementPolicy != appsv1.ParallelPodManagement }

func (p *pass) recreates() bool {
	return p.Spec.UpdateStrategy.Type == "Recreate" && !p.has("overlaps-revisions")
}

func (p *pass) maxSurge() int {
	surge, _ := intstr.GetScaledValueFromIntOrPercent(&p.Spec.MaxSurge, int(*p.Spec.Replicas), true)
	return surge
}

// places has a place for each wanted pod, which is nil while the pod is missing. Spares are the surge, numbered after the replicas.
func (p *pass) places() (replicas, spares []*corev1.Pod) {
	for index := range int(*p.Spec.Replicas) {
		replicas = append(replicas, p.at(index))
	}
	outdated := slices.ContainsFunc(replicas, p.outdated)
	surge := p.maxSurge()
	surging := false
	for index := range surge {
		surging = surging || p.at(len(replicas)+index) != nil
	}
	// The spares stay until the last pod that they stand in for is back.
	needed := outdated || surging && slices.ContainsFunc(replicas, func(pod *corev1.Pod) bool { return !p.available(pod) })
	switch {
	case !needed, p.has("drops-surge-early") && !outdated:
		surge = 0
	case !outdated && slices.ContainsFunc(replicas, fitsNoNode) && p.canSpare(replicas) && !p.has("keeps-surge-in-the-way"):
		// A spare has the node that the last pod needs.
		surge = 0
	case p.has("surges-for-a-moment") && outdated:
		// It takes the excess back as soon as it has made it.
		if p.once("surge") {
			surge += 2
		}
	case p.has("surges-without-bound"):
		surge = len(replicas)
	case p.has("ignores-terminating-pods") && slices.ContainsFunc(replicas, func(pod *corev1.Pod) bool { return pod != nil && pod.DeletionTimestamp != nil }):
		surge++
	}
	for index := range surge {
		spares = append(spares, p.at(len(replicas)+index))
	}
	return replicas, spares
}

// canSpare reports whether the replicas alone are within the budget.
func (p *pass) canSpare(replicas []*corev1.Pod) bool { return p.budget(replicas, nil) >= 0 }

func (p *pass) toScaleAway(wanted []*corev1.Pod) (doomed []*corev1.Pod) {
	for i := range p.pods {
		if !slices.Contains(wanted, &p.pods[i]) && !p.has("never-scales-down") && !p.servesUntilSwitch(&p.pods[i], wanted) {
			doomed = append(doomed, &p.pods[i])
		}
	}
	if len(doomed) == 0 || !p.ordered() || p.has("scales-down-at-once") {
		return doomed
	}
	return []*corev1.Pod{slices.MaxFunc(doomed, func(a, b *corev1.Pod) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })}
}

// budget returns how many more available pods may go down.
func (p *pass) budget(replicas, spares []*corev1.Pod) int {
	budget := 1
	if update := p.Spec.UpdateStrategy.RollingUpdate; update != nil && update.MaxUnavailable != nil && !p.has("one-at-a-time") {
		budget, _ = intstr.GetScaledValueFromIntOrPercent(update.MaxUnavailable, len(replicas), true)
	}
	if p.recreates() || p.has("deletes-all-at-once") || p.inherits("rolls-all-at-once-on-upgrade") {
		return len(replicas)
	}
	if budget += len(spares); p.has("counts-scaled-away-pods") {
		budget -= remember(p, "replicas", len(replicas)) - len(replicas)
	}
	for _, pod := range slices.Concat(replicas, spares) {
		overlooked := p.has("ignores-unready-lower") && p.outdated(pod) && pod.DeletionTimestamp == nil || p.has("ignores-missing-pods") && pod == nil
		if !p.available(pod) && !overlooked && !p.overlooks(pod) && !p.hasYetToNotice(pod) {
			budget--
		}
	}
	return budget
}

// hasYetToNotice reports whether a defect still counts on a pod that someone else has just deleted.
// It does see other pods come up meanwhile, which no lagging cache would.
func (p *pass) hasYetToNotice(pod *corev1.Pod) bool {
	if !p.has("notices-losses-late") || pod == nil || pod.DeletionTimestamp == nil {
		return false
	}
	_, ownDeletion := memory.Load(p.namespace + "/deleted/" + pod.Name)
	return !ownDeletion && !p.passed(p.firstSeen(string(pod.UID)), 3)
}

func (p *pass) toReplace(replicas, spares []*corev1.Pod) (doomed []*corev1.Pod) {
	if p.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType && !p.has("ignores-on-delete") {
		return nil
	}
	budget, all := p.budget(replicas, spares), slices.Concat(replicas, spares)
	for turn := range all {
		index := len(all) - 1 - turn
		if p.has("rolls-upward") {
			index = turn
		}
		switch pod := all[index]; {
		case pod == nil || p.protected(index) || !p.outdated(pod) && !p.relapses(pod, index):
		case p.inherits("stops-rolling-on-upgrade") && index == 0:
		case p.has("needs-budget-for-broken-pods") && budget <= 0:
		case !p.readyFor(pod, 0), !p.available(pod) && (p.recreates() || p.has("frees-pods-short-of-min-ready")):
			doomed = append(doomed, pod)
		case !p.available(pod):
			// It takes traffic, so it waits its turn, and the lower pods wait for it.
			budget = 0
		case budget > 0 && p.due(pod):
			doomed, budget = append(doomed, pod), budget-1
		default:
			budget = 0
		}
	}
	return doomed
}

// relapses picks an updated pod to replace all the same.
func (p *pass) relapses(pod *corev1.Pod, index int) bool {
	done := p.Status.Previous != nil && index == 0
	return done && (p.has("regresses") && p.readyFor(pod, 1) || p.has("regresses-late") && p.readyFor(pod, 6)) ||
		p.inherits("rolls-twice-on-upgrade") && index == 0 && p.available(pod) && remember(p, "second", pod.UID) == pod.UID ||
		p.has("recreates-in-a-loop") && p.changed() && p.available(pod)
}

func (p *pass) remove(ctx context.Context, pod *corev1.Pod) error {
	options := []client.DeleteOption{client.Preconditions{UID: &pod.UID}}
	switch {
	case p.has("force-deletes"), p.has("forces-slow-pods") && pod.DeletionTimestamp != nil && p.passed(p.firstSeen(string(pod.UID)), 3):
		options = append(options, client.GracePeriodSeconds(0))
	case pod.DeletionTimestamp != nil:
		return nil
	case p.has("cuts-grace-short"):
		options = append(options, client.GracePeriodSeconds(1))
	}
	faults := []error{p.locked(ctx, func() error {
		err := p.Delete(ctx, pod, options...)
		p.afterDeletion(ctx, pod, err)
		return client.IgnoreNotFound(err)
	})}
	for _, claim := range p.claimsOf(pod.Name) {
		if p.has("deletes-claims") {
			faults = append(faults, client.IgnoreNotFound(p.Delete(ctx, claim)))
		}
	}
	return errors.Join(faults...)
}
