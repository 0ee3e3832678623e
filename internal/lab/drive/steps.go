package drive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/framework/workload"
)

// step records a step and then performs it, so that the mark precedes all of its effects.
func (r *run) step(ctx context.Context, index int, state scenario.State, mark *timeline.Step) (err error) {
	step, act := r.workload.Scenario.Steps[index], func() error { return nil }
	switch {
	case step.Apply != nil:
		if mark.Spec, err = r.workload.Spec(state); err != nil {
			return err
		}
		act = func() error { return r.apply(ctx, state, r.workload.Owes(index)) }
	case step.ExpectPod != nil:
		mark.Expect, mark.Pod = scenario.OnePod, r.workload.Scenario.PodExpectation(index)
	case step.Wait != "":
		mark.Expect, mark.Wait = scenario.Elapsed, timeline.Span(step.Wait.Duration(r.recorder.timeline.Rules.Deadline.Duration()))
	case step.ReleasePod != nil:
		return r.releasePods(ctx, *step.ReleasePod, mark)
	case step.Expect != "":
		mark.Expect = step.Expect
	case step.Ordinal() != nil:
		return r.stepOnReplica(ctx, step, state, mark)
	case step.Create != nil:
		mark.Creates = new(step.Create.Name())
		act = func() error { return r.writePlain(ctx, step.Create, false) }
	case step.Update != nil:
		mark.Creates = new(step.Update.Name())
		act = func() error { return r.writePlain(ctx, step.Update, true) }
	case step.Delete != nil:
		mark.Deletes, mark.Removes = step.Delete, r.uidsOf(*step.Delete)
		act = func() error { return r.deletePlain(ctx, *step.Delete) }
	case step.SetQuota != nil:
		mark.Quota = new(r.workload.PodsIn(*step.SetQuota))
		act = func() error { return r.setQuota(ctx, *mark.Quota) }
	case step.DeleteWorkload:
		mark.Spec, mark.Expect = workload.Spec(state), scenario.Converged
		mark.Removes = r.uidsOf(scenario.ObjectName{})
		act = func() error { return r.deleteObject(ctx, r.applied) }
	case step.RestartController:
		act = func() error { return r.driver.restartController(ctx) }
	}
	r.recorder.add(timeline.Entry{Step: mark})
	return act()
}

// uidsOf returns the UID of the named pod or claim, or of all of them for an empty name.
func (r *run) uidsOf(name scenario.ObjectName) (uids []string) {
	all := name == scenario.ObjectName{}
	r.recorder.locked(func() {
		for _, pod := range r.recorder.existing() {
			if all || name == (scenario.ObjectName{Kind: "Pod", Name: pod.Name}) {
				uids = append(uids, pod.UID)
			}
		}
		for _, claim := range r.recorder.claims {
			if all || name == (scenario.ObjectName{Kind: "PersistentVolumeClaim", Name: claim.Name}) {
				uids = append(uids, claim.UID)
			}
		}
	})
	slices.Sort(uids)
	return uids
}

func (r *run) stepOnReplica(ctx context.Context, step scenario.Step, state scenario.State, mark *timeline.Step) error {
	var pods []timeline.Pod
	withheld := false
	err := r.recorder.await(ctx, r.recorder.timeline.Rules.Deadline, func() bool {
		pods, withheld = r.replica(*step.Ordinal(), state), r.recorder.judge.Withheld()
		return len(pods) > 0 || withheld
	})
	switch {
	case errors.Is(err, errTimeout):
		return fmt.Errorf("the step %q found no such pod; expect something before it that makes sure of one", step)
	case err != nil:
		return err
	case len(pods) == 0:
		return Unsupported("the controller makes no pod of a faulty revision, so the step %q has none to act on", step)
	case step.DeleteClaim != nil:
		return r.deleteClaims(ctx, pods[0], mark)
	case step.HoldPod != nil:
		r.held[*step.HoldPod] = pods
	}
	for _, pod := range pods {
		mark.Removes = append(mark.Removes, pod.UID)
	}
	if step.EndPod == nil && step.HoldPod == nil {
		mark.Expect = scenario.Gone
	}
	r.recorder.add(timeline.Entry{Step: mark})
	for _, pod := range pods {
		err := r.driver.persist(ctx, "removing "+pod.Name, func(ctx context.Context) error {
			switch {
			case step.EvictPod != nil:
				return r.evictPod(ctx, pod.Name, pod.UID)
			case step.EndPod != nil:
				return r.endPod(ctx, pod.Name, pod.UID)
			case step.HoldPod != nil:
				if err := r.patchPod(ctx, pod.Name, workload.HoldPatch); err != nil {
					return err
				}
			}
			return r.deletePod(ctx, pod.Name, pod.UID)
		})
		if err == nil {
			err = r.awaitCluster(ctx, pod.Name+" to end", func() bool { return !new(r.recorder.pods[pod.UID]).Live() })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) releasePods(ctx context.Context, ordinal int, mark *timeline.Step) error {
	for _, pod := range r.held[ordinal] {
		mark.Removes = append(mark.Removes, pod.UID)
	}
	mark.Expect = scenario.Gone
	r.recorder.add(timeline.Entry{Step: mark})
	for _, pod := range r.held[ordinal] {
		err := r.driver.persist(ctx, "releasing "+pod.Name, func(ctx context.Context) error {
			return ctrlclient.IgnoreNotFound(r.patchPod(ctx, pod.Name, workload.ReleasePatch))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) patchPod(ctx context.Context, name, patch string) error {
	_, err := r.driver.core.CoreV1().Pods(r.namespace).Patch(ctx, name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

// replica returns the live pods with an ordinal. Unnumbered replicas count in order of name. The caller holds the lock.
func (r *run) replica(ordinal int, state scenario.State) []timeline.Pod {
	pods := slices.DeleteFunc(r.recorder.existing(), func(pod timeline.Pod) bool { return !pod.Live() })
	if r.recorder.timeline.Rules.Ordinals {
		return slices.DeleteFunc(pods, func(pod timeline.Pod) bool { return pod.Ordinal != ordinal })
	}
	var replicas []string
	for _, pod := range pods {
		replicas = append(replicas, pod.Replica)
	}
	replicas = slices.Compact(slices.Sorted(slices.Values(replicas)))
	index := ordinal - state.StartOrdinal
	return slices.DeleteFunc(pods, func(pod timeline.Pod) bool { return index >= len(replicas) || pod.Replica != replicas[index] })
}

func (r *run) deleteClaims(ctx context.Context, pod timeline.Pod, mark *timeline.Step) error {
	var claims []timeline.Claim
	err := r.awaitCluster(ctx, "a claim of "+pod.Name, func() bool {
		claims = nil
		for _, name := range pod.Claims {
			if claim, exists := r.recorder.claims[name]; exists && !claim.Gone && strings.HasSuffix(name, pod.Name) {
				claims = append(claims, claim)
			}
		}
		return len(claims) > 0
	})
	if err != nil {
		return err
	}
	claim := claims[0]
	mark.Removes = []string{claim.UID}
	r.recorder.add(timeline.Entry{Step: mark})
	err = r.driver.persist(ctx, "deleting "+claim.Name, func(ctx context.Context) error {
		return ignoreReplaced(r.driver.core.CoreV1().PersistentVolumeClaims(r.namespace).Delete(ctx, claim.Name, only(claim.UID)))
	})
	if err != nil {
		return err
	}
	return r.awaitCluster(ctx, claim.Name+" to go", func() bool {
		now := r.recorder.claims[claim.Name]
		// A claim that a scheduled pod uses stays until that pod goes.
		return now.Gone || now.UID != claim.UID || now.Deleting && pod.Scheduled
	})
}

// awaitCluster waits for something that the controller has no part in.
func (r *run) awaitCluster(ctx context.Context, what string, done func() bool) error {
	err := r.recorder.await(ctx, r.recorder.timeline.Rules.Patience, done)
	if errors.Is(err, errTimeout) {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return err
}

func (r *run) deletePod(ctx context.Context, name, uid string) error {
	return ignoreReplaced(r.driver.core.CoreV1().Pods(r.namespace).Delete(ctx, name, only(uid)))
}

func (r *run) evictPod(ctx context.Context, name, uid string) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: r.namespace}, DeleteOptions: new(only(uid))}
	return ignoreReplaced(r.driver.core.CoreV1().Pods(r.namespace).EvictV1(ctx, eviction))
}

// endPod writes the phase that a node reports for an evicted pod that exits 0. The node then stops its containers.
func (r *run) endPod(ctx context.Context, name, uid string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"phase":"Succeeded"}}`, uid)
	_, err := r.driver.core.CoreV1().Pods(r.namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return ignoreReplaced(err)
}

func only(uid string) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(uid)}
}

// ignoreReplaced accepts that the object has gone already, whether or not another has its name by now.
func ignoreReplaced(err error) error {
	if apierrors.IsConflict(err) && strings.Contains(err.Error(), "UID") {
		return nil
	}
	return ctrlclient.IgnoreNotFound(err)
}
