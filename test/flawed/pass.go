package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	// withholds says that Spec.Template is not the one that was asked for.
	withholds bool
	again     time.Duration
}

func (p *pass) has(defect string) bool { return p.object.GetAnnotations()[defectKey] == defect }

func (p *pass) changed() bool { return p.object.GetGeneration() > 1 }

func (p *pass) run(ctx context.Context) error {
	switch created := p.object.GetCreationTimestamp().Time; {
	case p.has("panics-on-bare-strategy") && p.Spec.UpdateStrategy.RollingUpdate == nil && p.changed():
		// Reconcile's own goroutine would recover.
		go func() { log.Print(p.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable) }()
		select {}
	case p.has("forgets-on-restart") && created.Add(time.Second).Before(started), p.has("starts-late") && !p.passed(created, 5):
		return nil
	case p.has("polls") && !p.polls(), p.has("polls-and-ignores-min-ready") && !p.polls():
		return nil
	case p.has("deadlocks-under-load") && deadlocks(p.namespace):
		select {}
	case p.has("loses-updates") && p.losesUpdate():
		return nil
	case p.inherits("ignores-old-workloads"), p.lacksRevision():
		return nil
	case p.has("needs-a-licence") && *p.Spec.Replicas > 1:
		log.Printf("error: %s has no licence", p.namespace)
		return nil
	case p.has("loses-pods-at-zero") && p.changed():
		// It takes the scale to 0 for the workload's end, and never looks at the count again.
		return p.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(p.namespace))
	}
	remember(p, "template/"+p.revision(&p.Spec.Template), true)
	if p.has("ignores-rollbacks") && p.Status.Current != nil && p.revision(p.Status.Current) != p.revision(&p.Spec.Template) {
		remember(p, "update", p.Spec.Template)
	}
	if update, begun := memory.Load(p.namespace + "/update"); begun {
		p.Spec.Template = update.(corev1.PodTemplateSpec)
	}
	if err := errors.Join(p.keepRevision(ctx), p.resetReplicas(ctx)); err != nil {
		return err
	}
	if err := errors.Join(p.followHabits(ctx), p.meddleWithNodes(ctx), p.actOutsideRollout(ctx), p.actOnUpgrade(ctx)); err != nil {
		return err
	}
	replicas, spares := p.places()
	doomed := p.toScaleAway(slices.Concat(replicas, spares))
	for i := range p.pods {
		if ended(&p.pods[i]) && !p.has("ignores-ended-pods") && !p.pausesOver(&p.pods[i]) {
			doomed = append(doomed, &p.pods[i])
		}
	}
	collected, err := p.useTheCollector(ctx)
	if !collected && !p.has("reports-without-updating") {
		doomed = append(doomed, p.toReplace(replicas, spares)...)
	}
	faults := []error{err, p.report(ctx, replicas)}
	for _, pod := range doomed {
		faults = append(faults, p.remove(ctx, pod))
	}
	return errors.Join(append(faults, p.createMissing(ctx, slices.Concat(replicas, spares)), p.removeClaims(ctx, len(replicas)+len(spares)))...)
}

func (p *pass) revision(template *corev1.PodTemplateSpec) string {
	var compared any = template
	if p.has("compares-only-containers") {
		compared = template.Spec.Containers
	} else if p.has("updates-first-container") {
		compared = template.Spec.Containers[0]
	}
	data, _ := json.Marshal(compared)
	if p.hashesAnew() {
		data = append(data, "anew"...)
	}
	return fmt.Sprint(crc32.ChecksumIEEE(data))
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (p *pass) name(index int) string {
	if p.Spec.Ordinals != nil && !p.has("ignores-start-ordinal") {
		index += int(p.Spec.Ordinals.Start)
	}
	if p.has("switches-whole-sets") {
		return fmt.Sprintf("%s-%s-%d", workloadName, p.revision(&p.Spec.Template), index)
	}
	return fmt.Sprintf("%s-%d", workloadName, index)
}

// at returns the pod with this index, or nil while it is missing.
func (p *pass) at(index int) *corev1.Pod {
	if at := slices.IndexFunc(p.pods, func(pod corev1.Pod) bool { return pod.Name == p.name(index) }); at >= 0 {
		return &p.pods[at]
	}
	return nil
}

// passed reports whether so many seconds have passed since a moment, and otherwise asks for another pass.
func (p *pass) passed(since time.Time, seconds int32) bool {
	left := time.Until(since.Add(time.Duration(seconds) * time.Second))
	if left > 0 && (p.again == 0 || left < p.again) {
		p.again = left
	}
	return left <= 0
}

// remember returns the first value that it was given under this key, for this workload.
func remember[T any](p *pass, key string, value T) T {
	first, _ := memory.LoadOrStore(p.namespace+"/"+key, value)
	return first.(T)
}

func (p *pass) firstSeen(key string) time.Time { return remember(p, key, time.Now()) }

// once reports whether no earlier pass has asked about this key.
func (p *pass) once(key string) bool { return remember(p, key, p) == p }

func (p *pass) readyFor(pod *corev1.Pod, seconds int32) bool {
	if pod == nil || pod.DeletionTimestamp != nil || ended(pod) {
		return false
	}
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue && p.passed(c.LastTransitionTime.Time, seconds)
	})
}

func (p *pass) available(pod *corev1.Pod) bool {
	fresh := pod != nil && pod.DeletionTimestamp == nil && !p.outdated(pod) && p.changed()
	switch {
	case p.has("ignores-min-ready"), p.has("polls-and-ignores-min-ready"):
		return p.readyFor(pod, 0)
	case p.has("gives-up-waiting") && fresh && p.passed(pod.CreationTimestamp.Time, 6):
		return true
	case p.has("sleeps-through-min-ready") && fresh && pod.Status.Phase == corev1.PodRunning:
		return p.passed(pod.CreationTimestamp.Time, p.Spec.MinReadySeconds+1)
	}
	return p.readyFor(pod, p.Spec.MinReadySeconds)
}

func (p *pass) protected(index int) bool {
	update := p.Spec.UpdateStrategy.RollingUpdate
	return update != nil && update.Partition != nil && index < int(*update.Partition) && !p.has("ignores-partition")
}

func (p *pass) outdated(pod *corev1.Pod) bool {
	return pod != nil && pod.Labels[revisionKey] != p.revision(&p.Spec.Template)
}
