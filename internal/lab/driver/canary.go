package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/lab/driver/background"
	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
)

// A canary is a fresh workload. A controller that reacts to it is healthy and has worked through its queue,
// so a case that is still stuck afterwards is not merely waiting for its turn.

const (
	// minCanaryTimeout is the least time that a controller gets to react, however short the deadline.
	minCanaryTimeout = 30 * timeline.Second
	// canaryName cannot be a scenario's, since those have no space.
	canaryName = "the canary"
)

var errCanaryRefused = errors.New("the API refused the canary workload")

func isCanary(s *scenario.Scenario) bool { return s.Name == canaryName }

// Probe waits until the target's controller reacts to a canary, so that no case is charged for its start.
// If the API refuses the canary, the user is told once. That is no error, since the API may accept the cases' workloads.
func (d *Driver) Probe(ctx context.Context, t *target.Target) error {
	_, err := d.canaries.run(ctx, t)
	if !errors.Is(err, errCanaryRefused) {
		return err
	}
	if d.config.Say != nil {
		d.canaries.of(t).warnOnce.Do(func() {
			d.config.Say(fmt.Sprintf("%s: check workload.object and modes, since %v", t.Name, err))
		})
	}
	return nil
}

// canaries runs the canaries of every target.
type canaries struct {
	driver *Driver

	mu      sync.Mutex
	targets map[*target.Target]*targetCanaries
}

type targetCanaries struct {
	calls    background.Coalescer[timeline.Canary]
	warnOnce sync.Once
	// reportsGeneration says that a canary has shown an observedGeneration. Only the running call uses it.
	reportsGeneration bool
	// last is the latest answer to a case. The lock of canaries guards it.
	last canaryAnswer
}

type canaryAnswer struct {
	timeline.Canary
	at time.Time
	// interruptions is recorder.Registry.Interruptions, as it was when the answer came.
	interruptions int
}

func newCanaries(d *Driver) *canaries {
	return &canaries{driver: d, targets: map[*target.Target]*targetCanaries{}}
}

func (c *canaries) of(t *target.Target) *targetCanaries {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.targets[t] == nil {
		c.targets[t] = &targetCanaries{}
	}
	return c.targets[t]
}

// recent is run, unless a canary has answered within maxAge.
func (c *canaries) recent(ctx context.Context, t *target.Target, maxAge time.Duration) (timeline.Canary, error) {
	own, recorders := c.of(t), c.driver.recorders
	c.mu.Lock()
	last := own.last
	c.mu.Unlock()
	// How quick the controller was before a restart or a hold says nothing of its backlog afterwards.
	if time.Since(last.at) < maxAge && last.interruptions == recorders.Interruptions() {
		return last.Canary, nil
	}
	canary, err := c.run(ctx, t)
	if err != nil {
		return canary, err
	}
	last = canaryAnswer{Canary: canary, at: time.Now(), interruptions: recorders.Interruptions()}
	c.mu.Lock()
	defer c.mu.Unlock()
	own.last = last
	return canary, nil
}

// run returns the answer to a canary that began after the call.
func (c *canaries) run(ctx context.Context, t *target.Target) (timeline.Canary, error) {
	own, d := c.of(t), c.driver
	return own.calls.Do(ctx, d.group, func(ctx context.Context) (canary timeline.Canary, err error) {
		// A hold is meant for a case. It would delay the canary too, which could then fail a controller that is alive.
		for d.recorders.StalledBy(watchHeld) && ctx.Err() == nil {
			_ = background.Sleep(ctx, recorder.TickInterval)
		}
		for _, candidate := range canaryCases(t) {
			canary.Lag, err = own.try(ctx, d, candidate)
			if !abort.IsUnsupported(err) {
				break
			}
		}
		if abort.IsUnsupported(err) {
			return canary, fmt.Errorf("%w (%s)", errCanaryRefused, err.Error())
		}
		if err != nil {
			return canary, err
		}
		if onlyStockControllerAnswers(t) {
			canary.Caveat = "The target's own controller was running, but only the stock one answered the canary: " +
				"see controller.canary."
		}
		canary.Acknowledged = own.reportsGeneration
		return canary, d.supervisor.Check(ctx)
	})
}

// onlyStockControllerAnswers reports whether the target starts a controller that has no part in its canary.
func onlyStockControllerAnswers(t *target.Target) bool {
	if !t.Controller.Runs() || !usesStockAPI(t) {
		return false
	}
	return t.Controller.Canary != target.Repair && t.Queue == nil
}

// canaryCases lists workloads to try until the API accepts one, the cheapest first.
func canaryCases(t *target.Target) (cases []plan.Case) {
	// A pod that fits no node costs the node nothing.
	choices := [][]scenario.Apply{{{Revision: "v1", Fault: scenario.UnmatchedSelector}}, {{Revision: "v1"}}}
	if t.Controller != nil && t.Controller.Canary == target.Repair {
		choices = [][]scenario.Apply{{{Revision: "v1", Fault: scenario.BadImage}, {Revision: "v2"}}}
	}
	for _, replicas := range []int{max(t.Workload.Replicas.Min, 1), scenario.DefaultState().Replicas} {
		for _, mode := range t.ModeNames() {
			for _, applies := range choices {
				s := &scenario.Scenario{Name: canaryName, Workload: scenario.Settings{Replicas: &replicas}}
				for _, apply := range applies {
					s.Steps = append(s.Steps, scenario.Step{Apply: &apply})
				}
				if c := (plan.Case{Target: t, Scenario: s, Mode: mode}); c.Unsupported() == "" {
					cases = append(cases, c)
					break
				}
			}
		}
	}
	return cases
}

// try applies each revision of a canary, and waits for an ungated pod of it. It returns the slowest reaction.
func (own *targetCanaries) try(ctx context.Context, d *Driver, c plan.Case) (slowest timeline.Time, _ error) {
	s := d.newSession(ctx, c, CaseOptions{})
	defer s.cleanUp(ctx)
	defer s.stop()
	if err := s.prepare(s.ctx, c.String()); err != nil {
		return 0, err
	}
	for _, state := range c.Scenario.States() {
		if err := s.apply(s.ctx, state, false); err != nil {
			return 0, err
		}
		lag, err := s.awaitCanaryPod(s.ctx, state.Revision.ID())
		if err != nil {
			return 0, err
		}
		slowest = max(slowest, lag)
	}
	if !own.reportsGeneration && c.Target.Workload.Status.ObservedGeneration != "" {
		own.reportsGeneration = s.recorder.Await(s.ctx, timeline.Second, hasObservedGeneration) == nil
	}
	return slowest, s.awaitOwnControllerStable(s.ctx)
}

func hasObservedGeneration(state *recorder.State) bool {
	return slices.ContainsFunc(state.Timeline.Entries, func(e timeline.Entry) bool {
		return e.Workload != nil && e.Workload.ObservedGeneration > 0
	})
}

func (s *Session) awaitCanaryPod(ctx context.Context, revision string) (lag timeline.Time, _ error) {
	answers := func(pod timeline.Pod) bool {
		return pod.Revision == revision && (s.workload.Target.Queue == nil || len(pod.SchedulingGates) == 0)
	}
	var began timeline.Time
	s.recorder.Read(func(state *recorder.State) { began = state.ActiveTime })
	timeout := max(minCanaryTimeout, s.recorder.Rules().Deadline)
	err := s.recorder.Await(ctx, timeout, func(state *recorder.State) bool {
		lag = state.ActiveTime - began
		// An operator may have to run a Job before it makes its first pod, and a canary's Job fits no node either.
		return slices.ContainsFunc(slices.AppendSeq(state.Pods(), maps.Values(state.JobPods)), answers)
	})
	if !errors.Is(err, recorder.ErrTimeout) {
		return lag, err
	}
	var progress string
	s.recorder.Read(func(state *recorder.State) { progress = canaryProgress(state, revision) })
	return 0, fmt.Errorf("%w within %s, %s. %s%s", errUnanswered, timeout, s.driver.whyUnanswered(), progress, s.quoteController(ctx))
}

// canaryProgress says how far an unanswered canary got.
func canaryProgress(state *recorder.State, revision string) string {
	if pods := state.Pods(); len(pods) > 0 {
		return fmt.Sprintf("Its pod is %s on %s, and should be ungated on %s.", pods[0].State, pods[0].Revision, revision)
	}
	for _, entry := range slices.Backward(state.Timeline.Entries) {
		if entry.Event != nil && entry.Event.Warning {
			return "The canary got no pod: " + entry.Event.Message
		}
	}
	return "The canary got no pod."
}
