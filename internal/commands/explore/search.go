package explore

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
)

const (
	// restartEvery spaces the cases that restart the controller, since each holds up all the others.
	restartEvery = 45 * time.Second
	// maxUnjudged is how many cases in a row may end without a verdict before the search gives up.
	maxUnjudged = 150
)

// search runs generated cases until it has had enough.
type search struct {
	*exploration
	steering *steering
	running  sync.WaitGroup
	// resumed holds cases that are made from one that has run, with the manual remedy. They run before any new one.
	resumed   chan plan.Case
	restarted time.Time

	mu      sync.Mutex
	tallies map[scenario.Mode]*modeTally
	// unjudged counts the cases since the last that had a verdict.
	unjudged int
	// suspects holds the cases that were under way at a crash, until they are looked into.
	suspects  []plan.Case
	bisecting bool
}

// modeTally counts a mode's cases, and the reasons why some had no verdict.
type modeTally struct {
	report.Tally
	unjudged reasons
}

func newSearch(e *exploration) *search {
	s := &search{exploration: e, steering: newSteering(e.target, e.options.Nodes), resumed: make(chan plan.Case, 8), tallies: map[scenario.Mode]*modeTally{}}
	for _, mode := range e.modes {
		s.tallies[mode] = &modeTally{}
	}
	return s
}

// run starts cases until starting ends, and waits for them.
func (s *search) run(starting context.Context) {
	defer s.running.Wait()
	for number := 0; s.options.Cases == 0 || number < s.options.Cases; number++ {
		// Each case has a stream of its own, so that one draw more or less does not shift all that follow.
		random := rand.New(rand.NewPCG(s.options.Seed, uint64(s.options.Shard.Index)<<40|uint64(number)))
		_ = wait.PollUntilContextCancel(starting, 100*time.Millisecond, true, func(context.Context) (bool, error) { return !s.yields(), nil })
		c, err := s.next(random)
		if err != nil {
			s.stop(err)
			return
		}
		job := s.labs.busy.Submit(c, s.labs.fast(1))
		if job.Wait(starting) != nil {
			return
		}
		s.running.Go(func() {
			record, _ := job.Run(s.searching)
			s.process(attempt{c, record}, random)
		})
	}
}

// yields reports whether the machine should go to the failures that are in hand.
func (s *search) yields() bool {
	return s.options.FailFast && len(s.tracker.open()) > 0
}

func (s *search) next(random *rand.Rand) (plan.Case, error) {
	select {
	case c := <-s.resumed:
		return c, nil
	default:
	}
	allowed := func(c plan.Case) bool { return !c.Scenario.Restarts() || time.Since(s.restarted) > restartEvery }
	for range 100 {
		if c, picked := s.steering.pick(s.mode(random), random, allowed); picked {
			if c.Scenario.Restarts() {
				s.restarted = time.Now()
			}
			return c, nil
		}
	}
	return plan.Case{}, errors.New("no scenario could be generated that the target supports")
}

// mode draws a mode. Those that roll have far more that can go wrong.
func (s *search) mode(random *rand.Rand) scenario.Mode {
	for {
		if mode := s.modes[random.IntN(len(s.modes))]; s.target.Standard(mode).Rolls() || random.IntN(3) == 0 {
			return mode
		}
	}
}

// process takes in a case that has run.
func (s *search) process(t attempt, random *rand.Rand) {
	if s.searching.Err() != nil && t.Outcome.Verdict == judge.Error {
		return
	}
	s.count(t)
	reached := len(t.Scenario.Steps)
	switch {
	case t.crashed() && !t.Outcome.Verdict.Failed():
		s.suspect(t)
		return
	case t.Outcome.Verdict == judge.Error:
		return
	case t.Outcome.Verdict == judge.Unsupported:
		s.steering.avoid(t.Case, t.lastStep())
		return
	case t.Outcome.Verdict.Failed():
		reached = t.stepAt(t.Outcome.Findings[0].At)
	}
	s.steering.learn(t, reached, random)
	stale := s.triageAll(s.working, t)
	for _, index := range stale {
		s.steering.avoid(t.Case, index)
	}
	if c, helps := t.remedied(); helps && len(stale) > 0 && !c.Scenario.Restarts() {
		s.resume(c)
	}
}

func (s *search) resume(c plan.Case) {
	select {
	case s.resumed <- c:
	default:
	}
}

func (s *search) count(t attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tally := s.tallies[t.Mode]
	tally.Add(t.Outcome.Verdict)
	if t.Outcome.Verdict == judge.Pass || t.Outcome.Verdict.Failed() || t.crashed() {
		s.unjudged = 0
		return
	}
	tally.unjudged.add(t.Outcome.Reason)
	s.unjudged++
	if s.unjudged == maxUnjudged {
		s.stop(fmt.Errorf("%d cases in a row had no verdict. %s", maxUnjudged, tally.unjudged))
	}
}

// suspect takes in a case that ended because the controller did. It cannot tell whether it was the cause.
func (s *search) suspect(t attempt) {
	s.steering.avoid(t.Case, t.lastStep())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.findings.crashes() || len(s.suspects) >= s.runner.MaxCases() {
		return
	}
	s.suspects = append(s.suspects, t.upTo(t.lastStep()))
	if s.bisecting {
		return
	}
	s.bisecting = true
	s.triaging.Go(func() {
		// The other cases of the same crash end at the same moment.
		time.Sleep(time.Second)
		s.mu.Lock()
		suspects := s.suspects
		s.mu.Unlock()
		s.findCrasher(s.working, suspects)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.suspects, s.bisecting = nil, false
	})
}

// total returns the verdicts of all modes together.
func (s *search) total() (all report.Tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tallies {
		all.Pass, all.Stuck, all.Unsafe = all.Pass+t.Pass, all.Stuck+t.Stuck, all.Unsafe+t.Unsafe
		all.Unsupported, all.Error = all.Unsupported+t.Unsupported, all.Error+t.Error
	}
	return all
}
