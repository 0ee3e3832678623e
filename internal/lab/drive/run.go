package drive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/framework/workload"
)

// Record is what a case leaves behind.
type Record struct {
	Timeline *timeline.Timeline
	Workload *workload.Workload
	// Objects are the workload, pods and claims at the moment of the verdict, before any remedy.
	Objects []runtime.Object
}

// run is one case under way.
type run struct {
	*Driver
	*recorder
	namespace    string
	namespaceUID types.UID
	// applied is the workload as last sent, and holder the object that has the queue's quota.
	applied, holder *unstructured.Unstructured
	// plain holds the objects that the scenario has created.
	plain map[scenario.ObjectName]*unstructured.Unstructured
	// held holds the pods under the scenario's finalizer, by ordinal.
	held map[int][]timeline.Pod
}

// errOver ends a case whose verdict the judge already has.
var errOver = errors.New("the case is over")

// Run runs one case to its end. It calls begun as soon as the case counts toward Load.
func (d *Driver) Run(ctx context.Context, c plan.Case, begun func()) Record {
	caseCtx, r, end := d.newRun(ctx, c)
	begun()
	err := r.perform(caseCtx, c)
	if !errors.Is(err, errOver) && caseCtx.Err() == nil {
		// A step may have failed because the controller has died.
		err = cmp.Or(d.healthy(caseCtx), err)
	}
	objects := r.snapshot()
	crashed, isCrash := errors.AsType[*crash](context.Cause(caseCtx))
	switch {
	case isCrash:
		r.add(timeline.Entry{Crash: crashed.explain(ctx)})
	case err == nil:
		r.add(timeline.Entry{Finished: true})
	case errors.Is(err, errOver):
		r.tryRemedy(caseCtx)
		r.add(timeline.Entry{Finished: true})
	default:
		r.abort(err)
	}
	end()

	record := Record{Workload: r.workload, Objects: objects}
	r.locked(func() { record.Timeline = new(*r.timeline) })
	if verdict := judge.Timeline(record.Timeline).Verdict; d.KeepFailed && (verdict.Failed() || verdict == judge.Error) {
		d.spareNamespace(r.namespace)
		d.leave(r.namespace, kept)
	} else {
		r.remove(ctx)
	}
	return record
}

func (d *Driver) newRun(ctx context.Context, c plan.Case) (_ context.Context, _ *run, end func()) {
	// No case begins while the controller is down.
	d.restarting.RLock()
	defer d.restarting.RUnlock()
	ctx, cancel := context.WithCancelCause(ctx)
	options := d.Workload
	options.SharedNodes = !d.OwnsNodes
	w := workload.New(c.Target, c.Scenario, c.Mode, d.nextNamespace(), options)
	skew := func() time.Duration { return time.Duration(d.skew.Load()) }
	r := &run{
		Driver: d, recorder: newRecorder(w, w.Rules(d.Deadline, d.Patience), skew, cancel),
		namespace: w.Namespace, plain: map[scenario.ObjectName]*unstructured.Unstructured{}, held: map[int][]timeline.Pod{},
	}
	r.timeline.Case = timeline.Case{Target: c.Target.Name, Scenario: c.Scenario.Name, Mode: c.Mode, Provisional: c.Provisional()}
	leave := d.enrol(r.recorder)
	return ctx, r, func() { leave(); cancel(nil) }
}

func (r *run) perform(ctx context.Context, c plan.Case) error {
	switch {
	case c.Scenario.Restarts() && r.Restart == nil:
		return Unsupported("the scenario restarts the controller, and Rollcall did not start this one")
	case c.Scenario.Injects(scenario.Oversized) && !r.OwnsNodes:
		return Unsupported("the scenario has to fill a node, and this cluster's nodes are not Rollcall's to change")
	}
	if err := r.prepare(ctx, c.String()); err != nil {
		return err
	}
	states := c.Scenario.States()
	for i, step := range c.Scenario.Steps {
		mark := &timeline.Step{Text: step.String(), Last: i == len(states)-1}
		if err := r.step(ctx, i, states[i], mark); err != nil {
			return err
		}
		if mark.Expect != "" {
			if err := r.expect(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// expect waits for the judge's word on the current expectation.
func (r *run) expect(ctx context.Context) error {
	for {
		progress, err := r.progress(ctx)
		switch {
		case err != nil:
			return err
		case progress == judge.Met:
			return nil
		case progress == judge.Over:
			return errOver
		}
		canary, err := r.canary(ctx, r.workload.Target)
		if err != nil {
			return err
		}
		r.add(timeline.Entry{Canary: &canary})
	}
}

func (r *run) progress(ctx context.Context) (progress judge.Progress, err error) {
	err = r.await(ctx, 0, func() bool {
		progress = r.judge.Progress()
		return progress != judge.Waiting
	})
	return progress, err
}

// tryRemedy does what an operator would to a stuck rollout, for the explanation's sake.
func (r *run) tryRemedy(ctx context.Context) {
	var remedy *timeline.Remedy
	r.locked(func() { remedy = r.judge.Remedy() })
	if remedy == nil {
		return
	}
	r.add(timeline.Entry{Remedy: remedy})
	err := r.persist(ctx, "intervening", func(ctx context.Context) error {
		if len(remedy.Finalizers) > 0 {
			return dropFinalizers(ctx, r.core, r.namespace, remedy.Pod)
		}
		return r.deletePod(ctx, remedy.Pod, remedy.UID)
	})
	if err == nil {
		_, _ = r.progress(ctx)
	}
}

// remove frees what the case holds. Close checks that namespaces have gone, so failures here can be let pass.
func (r *run) remove(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, failureWindow)
	defer cancel()
	if r.Cleanup == RemoveNothing && !r.tidy.Load() && !r.isCanary() {
		r.leave(r.namespace, leftOver)
		return
	}
	_ = r.removeWorkload(ctx, r.namespace)
	if r.namespaceUID != "" && r.Cleanup == RemoveNamespaces {
		_ = r.core.CoreV1().Namespaces().Delete(ctx, r.namespace, metav1.DeleteOptions{})
	}
}

func (d *Driver) restartController(ctx context.Context) error {
	_, err := d.restarts.do(ctx, &d.background, func() (struct{}, error) {
		const cause = "the controller is being restarted"
		d.stall(cause, true)
		defer d.stall(cause, false)
		d.restarting.Lock()
		defer d.restarting.Unlock()
		return struct{}{}, d.Restart(d.ctx)
	})
	if err != nil {
		return fmt.Errorf("restarting the controller: %w", err)
	}
	return nil
}
