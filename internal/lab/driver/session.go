package driver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/lab/driver/apiclient"
	"github.com/rollcall/rollcall/internal/lab/driver/appclient"
	"github.com/rollcall/rollcall/internal/lab/driver/health"
	"github.com/rollcall/rollcall/internal/lab/driver/janitor"
	"github.com/rollcall/rollcall/internal/lab/driver/nodes"
	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
	"github.com/rollcall/rollcall/internal/workload"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

// CaseOptions are what may differ from one case to the next. The zero value changes nothing.
type CaseOptions struct {
	// Rules may change what the case is held to, such as its deadline. The timeline has the result.
	Rules func(*timeline.Rules)
	// Begun is called as soon as the case counts towards Load.
	Begun func()
	// CanaryAge lets the case reuse a canary that answered up to so long ago.
	// That is cheap, but proves too little for a final verdict.
	CanaryAge time.Duration
	// Barrier is shared with other cases that have the same disturbance. Without it, that waits for no other case.
	Barrier *Barrier
}

// Record is what a case leaves behind.
type Record struct {
	Timeline *timeline.Timeline
	Workload *workload.Workload
	// Objects are the workload, its pods and claims and their owners, at the moment of the verdict, before any remedy.
	Objects []runtime.Object
	// Log is that of a controller which the case had to itself, or nil.
	Log clusters.Log
}

// Session is a case that its caller takes through step by step, from one goroutine at a time.
type Session struct {
	driver    *Driver
	client    *apiclient.Client
	recorder  *recorder.Recorder
	workload  *workload.Workload
	nodes     *nodes.Set
	canaryAge time.Duration

	barrier, secondBarrier *participant

	// ctx ends when the case is aborted, and callerCtx only when the caller gives up.
	ctx, callerCtx context.Context
	cancel         context.CancelCauseFunc
	unregister     func()

	stepsTaken int
	// err is why no further step can be taken.
	err error

	namespace    string
	namespaceUID types.UID
	// applied is the workload as last sent, and versionBeforeApply the cluster's resource version just before that.
	applied            *unstructured.Unstructured
	versionBeforeApply uint64
	// stored is the workload as the API last returned it.
	stored *unstructured.Unstructured
	// essentials are those that every template so far has had, so a pod of any revision must have them.
	essentials workload.Essentials
	// quotaHolder is the object that has the queue's quota.
	quotaHolder *unstructured.Unstructured
	// autoscaler and deadWebhook are nil unless a step has made them.
	autoscaler, deadWebhook *unstructured.Unstructured
	// followsRevisions says that the number of revisions is being recorded.
	followsRevisions bool
	// created holds the other objects that steps have created.
	created map[scenario.ObjectName]*unstructured.Unstructured
	// bystanders are those of them that must stay as they are.
	bystanders []*unstructured.Unstructured
	// second is the namespace that has the client and copies of the bystanders, if there is one.
	second janitor.Case
	// appClient is nil unless the target has a client, and own unless it has a controller for each case.
	appClient *appclient.Client
	own       *ownController
	// faultShownAt is the ActiveTime at which a fault showed, until the controller has had its chance to react.
	faultShownAt *timeline.Time
	// log is what the target's own program has logged since the case began. It is nil if there is no such program.
	log clusters.Log
	// pickedPods holds the pods that a step last chose for each ordinal.
	pickedPods map[int][]stepapi.Pod
	// scarceNode is the node that has the case's scarce resource.
	scarceNode string
}

// errDecided ends a case whose verdict the judge already has.
var errDecided = errors.New("the case has its verdict")

// Run runs one case to its end.
func (d *Driver) Run(ctx context.Context, c plan.Case, options CaseOptions) Record {
	s := d.Begin(ctx, c, options)
	for s.Next() {
	}
	return s.End()
}

// Begin makes the case's namespace and starts its timeline. The caller must End the session.
func (d *Driver) Begin(ctx context.Context, c plan.Case, options CaseOptions) *Session {
	s := d.newSession(ctx, c, options)
	if options.Begun != nil {
		options.Begun()
	}
	s.err = s.checkSupport()
	if s.err == nil {
		s.err = s.prepare(s.ctx, c.String())
	}
	return s
}

func (d *Driver) newSession(ctx context.Context, c plan.Case, options CaseOptions) *Session {
	s := &Session{
		driver:     d,
		client:     d.client,
		canaryAge:  options.CanaryAge,
		callerCtx:  ctx,
		namespace:  d.janitor.NextNamespace(),
		created:    map[scenario.ObjectName]*unstructured.Unstructured{},
		pickedPods: map[int][]stepapi.Pod{},
	}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.workload = d.workloadOf(c, s.namespace)
	rules := s.workload.Rules(d.config.Deadline, d.config.Patience)
	rules.Tapped = d.config.Tapped
	if options.Rules != nil {
		options.Rules(&rules)
	}
	if mayActLate(c.Target) {
		c.Scenario = fitMinReady(c.Scenario, rules.Quiet)
		s.workload = d.workloadOf(c, s.namespace)
	}
	if d.config.FollowLog != nil {
		s.log = d.config.FollowLog()
	}
	d.supervisor.WhileUp(func() {
		s.recorder = recorder.New(recorder.Config{
			Workload:  s.workload,
			Case:      timeline.Case{Target: c.Target.Name, Scenario: c.Scenario.Name, Mode: c.Mode},
			Rules:     rules,
			Canary:    isCanary(c.Scenario),
			ClockSkew: d.heartbeat.ClockSkew,
			Cancel:    s.cancel,
		})
		s.unregister = d.recorders.Add(s.recorder)
	})
	s.nodes = nodes.NewSet(d.client, s.recorder, s.namespace)
	s.barrier = &participant{barrier: cmp.Or(options.Barrier, NewBarrier(1))}
	s.secondBarrier = &participant{barrier: s.barrier.barrier.second}
	if promotion := c.Target.Workload.Promote; promotion != nil {
		go s.promoteAtPauses(s.ctx, promotion)
	}
	return s
}

// checkSupport says why the steps that are known so far cannot be taken on this cluster, or returns nil.
func (s *Session) checkSupport() error {
	config, steps := s.driver.config, s.workload.Scenario
	switch {
	case steps.Disturbance() != nil && config.StartController != nil:
		return abort.Unsupported("the scenario disturbs a controller's requests, which Rollcall cannot do to one that runs for each case")
	case steps.Disturbance() != nil && s.driver.actorOf(steps.Disturbance()) == nil:
		return abort.Unsupported("the scenario disturbs a controller's requests, and here those do not go through the tap")
	case steps.Upgrades() && config.Swap == nil:
		return abort.Unsupported("a case that upgrades the controller must start on the earlier release, so its steps have to be in a scenario file")
	case steps.Restarts() && config.Restart == nil && config.StartController == nil:
		return abort.Unsupported("the scenario restarts the controller, and Rollcall did not start this one")
	case steps.FillsNode() && !config.OwnsNodes:
		return abort.Unsupported("the scenario has to fill a node, and Rollcall does not change this cluster's nodes")
	case steps.RejectsPods() && !config.OwnsNodes:
		return abort.Unsupported("the scenario has pods rejected, and a controller with no backoff would fill this cluster with them")
	case steps.HasStep(func(step scenario.Step) bool { return step.RefusePods }) && !config.OwnsNodes:
		return abort.Unsupported("the scenario needs a webhook that is down, and Rollcall does not change this cluster's admission")
	}
	return nodes.Check(config.NodePool, s.workload.NodeNeeds())
}

// Namespace returns the namespace that the case has to itself.
func (s *Session) Namespace() string { return s.namespace }

// Going reports whether the case can take another step.
func (s *Session) Going() bool { return s.err == nil }

// Next takes the scenario's next step, and reports whether there is another to take.
func (s *Session) Next() bool {
	steps := len(s.workload.Scenario.Steps)
	if s.stepsTaken < steps {
		s.takeStep(s.stepsTaken == steps-1)
	}
	return s.Going() && s.stepsTaken < steps
}

// Append adds a step to the scenario and takes it. check says why the longer case cannot run, if it cannot.
func (s *Session) Append(step scenario.Step, last bool, check func(context.Context, plan.Case) error) {
	if s.Going() {
		s.err = s.extend(step, check)
		s.takeStep(last)
	}
}

func (s *Session) extend(step scenario.Step, check func(context.Context, plan.Case) error) error {
	longer := plan.Case{Target: s.workload.Target, Scenario: new(*s.workload.Scenario), Mode: s.workload.Mode}
	longer.Scenario.Steps = append(slices.Clone(longer.Scenario.Steps), step)
	if err := check(s.ctx, longer); err != nil {
		return err
	}
	s.workload = s.driver.workloadOf(longer, s.namespace)
	s.recorder.SetWorkload(s.workload)
	if err := s.checkSupport(); err != nil || s.scarceNode == "" {
		return err
	}
	// The longer scenario may have more replicas.
	return s.setScarceResource(s.ctx)
}

func (s *Session) takeStep(last bool) {
	if s.Going() {
		s.err = s.runStep(s.ctx, s.stepsTaken, last)
		s.stepsTaken++
	}
}

// Abort makes the verdict an error, unless the case is over already.
func (s *Session) Abort(cause error) { s.err = cmp.Or(s.err, cause) }

// End closes the timeline, and removes what the case has made.
func (s *Session) End() Record {
	if s.stepsTaken < len(s.workload.Scenario.Steps) {
		s.Abort(errors.New("the case was ended before its last step"))
	}
	if !errors.Is(s.err, errDecided) && s.ctx.Err() == nil {
		// A step may have failed because the controller has died.
		s.err = cmp.Or(s.driver.supervisor.Check(s.ctx), s.checkOwnController(s.ctx), s.err, s.checkDisturbed())
	}
	objects := s.withOwners(s.callerCtx, s.recorder.Objects())
	s.recordEnd()
	record := Record{Timeline: s.stop(), Workload: s.workload, Objects: objects}
	if s.own != nil {
		record.Log = s.own.Log
	}
	// A workload whose pods are rejected may go on making them without end.
	if s.driver.config.KeepFailed && failedOrErred(record.Timeline) && !s.workload.Scenario.RejectsPods() {
		s.driver.janitor.Keep(s.namespace)
		s.driver.janitor.Keep(s.second.Namespace)
		s.nodes.Release(s.callerCtx, true)
	} else {
		s.cleanUp(s.callerCtx)
	}
	return record
}

func (s *Session) recordEnd() {
	crash, crashed := errors.AsType[*health.Crash](context.Cause(s.ctx))
	switch {
	case crashed:
		s.recorder.Add(timeline.Entry{Crash: crash.Entry(s.callerCtx)})
	case s.err == nil:
		s.recorder.Add(timeline.Entry{Finished: true})
	case errors.Is(s.err, errDecided):
		s.tryRemedy(s.ctx)
		s.recorder.Add(timeline.Entry{Finished: true})
	default:
		s.recorder.Abort(s.err)
	}
}

// stop ends the case's goroutines and its recording, and returns its timeline.
func (s *Session) stop() *timeline.Timeline {
	s.unregister()
	record := s.recorder.Close()
	s.barrier.leave()
	s.secondBarrier.leave()
	s.cancel(nil)
	if s.own != nil {
		s.own.stop()
	}
	return record
}

func failedOrErred(record *timeline.Timeline) bool {
	verdict := judge.Timeline(record).Verdict
	return verdict.Failed() || verdict == judge.Error
}

// cleanUp frees what the case holds.
func (s *Session) cleanUp(ctx context.Context) {
	defer s.nodes.Release(ctx, false)
	ctx, cancel := context.WithTimeout(ctx, apiclient.Timeout)
	defer cancel()
	if s.appClient != nil {
		s.appClient.Remove(ctx)
	}
	// These keep the control plane at work, so they go whatever the policy.
	for _, object := range []*unstructured.Unstructured{s.autoscaler, s.deadWebhook} {
		if object != nil && s.driver.config.OwnsNodes {
			_ = s.deleteObject(ctx, object)
		}
	}
	if s.second.Created {
		s.driver.janitor.CleanUp(ctx, s.second)
	}
	finished := janitor.Case{
		Namespace:  s.namespace,
		Created:    s.namespaceUID != "",
		MustRemove: s.nodes.Leased() || isCanary(s.workload.Scenario) || s.workload.Scenario.RejectsPods(),
	}
	s.recorder.Read(func(state *recorder.State) { finished.HasClaims = len(state.Claims) > 0 })
	// If these cannot be built, none was created.
	finished.Objects, _ = s.workload.Prerequisites()
	for _, object := range s.created {
		finished.Objects = append(finished.Objects, object)
	}
	if removed := s.driver.janitor.CleanUp(ctx, finished); removed && s.scarceNode != "" {
		_ = s.patchScarceResource(ctx, "null")
	}
}
