package driver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/host/process"
	"github.com/rollcall/rollcall/internal/lab/driver/background"
	"github.com/rollcall/rollcall/internal/lab/driver/health"
)

// CaseController is a controller that runs for one case.
type CaseController struct {
	Program clusters.Program
	// Log returns all that it has logged, even after Stop.
	Log  clusters.Log
	Stop func()
}

// ownController is a session's CaseController.
type ownController struct {
	CaseController
	// mu is held while the program is down on purpose.
	mu      sync.Mutex
	stopped bool
}

func (c *ownController) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.Stop()
}

func (c *ownController) health(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return nil
	}
	return c.Program.Health(ctx)
}

// startOwnController starts the target's program, if each case has its own, and ends the case if that exits.
func (s *Session) startOwnController(ctx context.Context) error {
	start := s.driver.config.StartController
	if start == nil {
		return nil
	}
	started, err := start(ctx, s.namespace)
	if err != nil {
		return fmt.Errorf("starting the controller for this case: %w", err)
	}
	s.own, s.log = &ownController{CaseController: started}, started.Log
	canary := isCanary(s.workload.Scenario)
	go func() {
		for background.Sleep(ctx, time.Second) == nil {
			if s.noteExit(s.own.health(ctx), canary) != nil {
				return
			}
		}
	}()
	return nil
}

// checkOwnController returns why the case cannot go on with its own controller, or nil.
func (s *Session) checkOwnController(ctx context.Context) error {
	if s.own == nil {
		return nil
	}
	return s.noteExit(s.own.health(ctx), isCanary(s.workload.Scenario))
}

// noteExit blames a controller that has exited over a case. One that cannot even outlast a canary is set up wrongly.
func (s *Session) noteExit(cause error, canary bool) error {
	if _, died := errors.AsType[process.Died](cause); died && !canary {
		s.recorder.Add(timeline.Entry{Crash: &timeline.Crash{Alone: true, Reason: "With no other case to work on, " + cause.Error()}})
		return errDecided
	}
	if cause != nil {
		s.recorder.Abort(cause)
	}
	return cause
}

// awaitOwnControllerStable gives a canary's controller the time to fail, since a stock controller may have answered for it.
func (s *Session) awaitOwnControllerStable(ctx context.Context) error {
	if s.own == nil {
		return nil
	}
	if err := background.Sleep(ctx, time.Second); err != nil {
		return err
	}
	return s.checkOwnController(ctx)
}

func (s *Session) restartOwnController(ctx context.Context) error {
	defer s.recorder.Block(health.Restarting)()
	s.own.mu.Lock()
	defer s.own.mu.Unlock()
	if err := s.own.Program.Restart(ctx); err != nil {
		return fmt.Errorf("restarting the controller: %w", err)
	}
	return nil
}
