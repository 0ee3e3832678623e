package driver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/appclient"
	"github.com/rollcall/rollcall/internal/lab/driver/background"
	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
)

// startClient keeps the target's client writing until the case ends. It runs outside the case's
// namespace, where neither a quota nor a selector can take it for one of the workload's pods.
func (s *Session) startClient(ctx context.Context) error {
	spec := s.workload.Target.Client
	if spec == nil || isCanary(s.workload.Scenario) {
		return nil
	}
	if err := s.createSecondNamespace(ctx); err != nil {
		return err
	}
	if err := s.createDefaultAccount(ctx, s.second.Namespace); err != nil {
		return err
	}
	s.appClient = appclient.New(s.client, s.driver.config.REST, spec, s.namespace, s.second.Namespace)
	go func() {
		if err := s.appClient.Write(ctx, s.recorder.ObserveOperation); ctx.Err() == nil {
			s.recorder.Abort(fmt.Errorf("running the client: %w", err))
		}
	}()
	return nil
}

// comesToRest reports whether the next step does not have to catch a passing state, so that the records can be read first.
func comesToRest(met scenario.Expectation) bool {
	return met == scenario.Converged || met == scenario.Settled
}

// readRecordsBack waits for the client's next acknowledged write, and then has it read all the records. It does
// nothing while the application lacks its quorum. So no update begins before the client is known to work.
func (s *Session) readRecordsBack(ctx context.Context) error {
	if s.appClient == nil {
		return nil
	}
	rules := s.recorder.Rules()
	through, err := s.awaitWrite(ctx, rules.Client.MaxOutage+rules.Deadline)
	if err != nil && !errors.Is(err, recorder.ErrTimeout) {
		return err
	}
	giveUp := time.Now().Add(rules.Deadline.Duration())
	for s.clientShouldWork() {
		read := &timeline.ReadBack{Through: through.Record}
		records, err := s.appClient.Read(ctx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case through.Result != timeline.Acknowledged && !s.hasAcknowledged():
			read.Failure = s.appClient.WhyNoWrite(ctx, through)
		case err == nil:
			read.Records = timeline.NumbersOf(records)
		case time.Now().After(giveUp):
			read.Failure = fmt.Sprintf("Its read failed: %v", err)
		default:
			_ = background.Sleep(ctx, time.Second)
			continue
		}
		s.recorder.Add(timeline.Entry{ReadBack: read})
		break
	}
	return s.endIfDecided()
}

// awaitWrite returns the client's last write, once that is a new one and acknowledged, or is no longer to be expected.
func (s *Session) awaitWrite(ctx context.Context, timeout timeline.Time) (last timeline.Operation, err error) {
	var began timeline.Time
	s.recorder.Read(func(state *recorder.State) { began = state.Now })
	maxOutage := s.recorder.Rules().Client.MaxOutage
	worked := s.hasAcknowledged()
	err = s.recorder.Await(ctx, timeout, func(state *recorder.State) bool {
		last = state.LastOperation
		if last.Result == timeline.Acknowledged && last.Ended >= began {
			return true
		}
		// An outage that is under way has to be seen to its end, or until it has lasted too long.
		watchesOutage := worked && state.Judge.ClientIsPromisedService() && last.Began <= began+maxOutage+maxOutage/2
		return !state.Judge.ClientShouldWork() && !watchesOutage
	})
	return last, err
}

func (s *Session) clientShouldWork() (should bool) {
	s.recorder.Read(func(state *recorder.State) { should = state.Judge.ClientShouldWork() })
	return should
}

func (s *Session) hasAcknowledged() (has bool) {
	s.recorder.Read(func(state *recorder.State) { has = state.Judge.ClientHasWritten() })
	return has
}

func (s *Session) endIfDecided() (err error) {
	s.recorder.Read(func(state *recorder.State) {
		if state.Judge.Progress() == judge.Over {
			err = errDecided
		}
	})
	return err
}
