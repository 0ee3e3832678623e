package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/apiclient"
	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
	"github.com/rollcall/rollcall/internal/workload"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

// stepper is the stepapi.Cluster that one step of a session acts on.
type stepper struct {
	*Session
	index int
	step  scenario.Step
	// wanted is the workload that the scenario wants after the step.
	wanted scenario.State
	last   bool
	// entry is nil until the step has recorded itself.
	entry *timeline.Step
}

// runStep takes one step, and waits for what it expects.
func (s *Session) runStep(ctx context.Context, index int, last bool) error {
	if err := s.addScarceResource(ctx); err != nil {
		return err
	}
	if err := s.leaseNodes(ctx); err != nil {
		return err
	}
	steps := s.workload.Scenario
	if err := s.holdFault(ctx, steps.Steps[index]); err != nil {
		return err
	}
	cluster := &stepper{Session: s, index: index, step: steps.Steps[index], wanted: steps.States()[index], last: last}
	switch err := steps.StepAt(index).Act(ctx, cluster); {
	case err != nil:
		return err
	case cluster.entry == nil:
		return fmt.Errorf("the step %q did not record itself on the timeline", cluster.step)
	case cluster.entry.Expect == "" && last:
		return s.readRecordsBack(ctx)
	case cluster.entry.Expect == "":
		return nil
	}
	if err := s.awaitExpectation(ctx); err != nil {
		return err
	}
	s.noteFault(cluster.entry.Expect)
	if last || comesToRest(cluster.entry.Expect) {
		return s.readRecordsBack(ctx)
	}
	return nil
}

func (s *stepper) Deadline() time.Duration { return s.recorder.Rules().Deadline.Duration() }

func (s *stepper) Record(e stepapi.Entry) (err error) {
	entry := &timeline.Step{
		Text: s.step.String(), Last: s.last,
		Expect: scenario.Expectation(e.Expect), Pod: e.Pod, Wait: timeline.Span(e.Wait),
		Node: e.Node, Removes: e.Removes, Creates: e.Creates, Deletes: e.Deletes, AdmitsPods: e.AdmitsPods,
	}
	if e.Quota != nil {
		entry.Quota = new(s.workload.PodsIn(*e.Quota))
	}
	if s.step.Condition() != nil {
		entry.Until = new(s.step)
	}
	switch {
	case e.DeletesWorkload:
		entry.Spec = workload.Spec(s.wanted)
		if s.workload.KeepsClaimsWhenDeleted(s.stored) {
			entry.Removes = s.withoutClaims(entry.Removes)
		}
	case e.Applies || s.changesReplicas(e.Node):
		if entry.Spec, err = s.workload.Spec(s.wanted); err != nil {
			return err
		}
	}
	s.entry = entry
	s.recorder.Add(timeline.Entry{Step: entry})
	return nil
}

func (s *stepper) withoutClaims(uids []string) []string {
	for _, claim := range s.Objects().Claims {
		uids = slices.DeleteFunc(uids, func(uid string) bool { return uid == claim.UID })
	}
	return uids
}

// changesReplicas reports whether the change gives a workload that has a pod on each node one more of those, or one fewer.
func (s *stepper) changesReplicas(change *stepapi.NodeChange) bool {
	if change == nil || !s.workload.Target.Workload.Pods.PerNode || s.wanted.Replicas == 0 {
		return false
	}
	before := s.workload.Scenario.States()[s.index-1]
	return before.Nodes != s.wanted.Nodes || len(before.ClosedNodes) != len(s.wanted.ClosedNodes)
}

func (s *stepper) Objects() (objects stepapi.Objects) {
	s.recorder.Read(func(state *recorder.State) { objects = s.objectsIn(state) })
	return objects
}

func (s *stepper) objectsIn(state *recorder.State) stepapi.Objects {
	return stepapi.Objects{Pods: s.forStep(state.Pods()), Claims: maps.Clone(state.Claims)}
}

func (s *stepper) forStep(pods []timeline.Pod) (converted []stepapi.Pod) {
	for _, pod := range pods {
		converted = append(converted, pod.ForStep(s.wanted.Revision.ID()))
	}
	return converted
}

func (s *stepper) Await(ctx context.Context, what string, done func(stepapi.Objects) bool) error {
	return s.recorder.AwaitCluster(ctx, what, func(state *recorder.State) bool { return done(s.objectsIn(state)) })
}

var httpMethods = map[string]string{"create": http.MethodPost, "patch": http.MethodPatch, "delete": http.MethodDelete}

func (s *stepper) Send(ctx context.Context, request stepapi.Request) error {
	path := strings.Split(request.Resource, "/")
	action := fmt.Sprintf("trying to %s %s %s", request.Verb, request.Resource, request.Name)
	return s.client.Retry(ctx, action, func(ctx context.Context) error {
		err := s.client.Typed.CoreV1().RESTClient().Verb(httpMethods[request.Verb]).
			Namespace(s.namespace).Resource(path[0]).Name(request.Name).SubResource(path[1:]...).
			SetHeader("Content-Type", cmp.Or(string(request.Patch), runtime.ContentTypeJSON)).
			Body([]byte(request.Body)).Do(ctx).Error()
		if request.MustExist {
			return err
		}
		return apiclient.IgnoreGone(err)
	})
}

func (s *stepper) RestartController(ctx context.Context) error {
	if s.own != nil {
		return s.restartOwnController(ctx)
	}
	return s.driver.supervisor.Restart(ctx)
}

// leaseNodes gets the case its nodes, if it needs any and has none yet.
func (s *Session) leaseNodes(ctx context.Context) error {
	needs, pool := s.workload.NodeNeeds(), s.driver.config.NodePool
	if needs.Max == 0 || s.nodes.Leased() {
		return nil
	}
	if len(s.workload.Scenario.Steps) < 2 && needs.Exclusive {
		// Steps that are given one by one may yet add nodes.
		needs.Max = min(pool.MaxNodes(), scenario.MaxNodes)
	}
	return s.nodes.Acquire(ctx, pool, needs)
}

func (s *stepper) NextNodeName() string { return s.nodes.NextName() }

func (s *stepper) ChangeNode(ctx context.Context, change stepapi.NodeChange) error {
	podsLeaveLostNodes := s.wanted.EvictAfterSeconds != nil && !s.recorder.Rules().PerNode
	if err := s.nodes.Change(ctx, change, podsLeaveLostNodes); err != nil {
		return err
	}
	if s.entry.Spec != nil {
		// No generation tells when the controller has seen a node come or go.
		s.recorder.Add(timeline.Entry{Accepted: &timeline.Accepted{}})
	}
	return nil
}
