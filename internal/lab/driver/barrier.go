package driver

import (
	"context"
	"sync"

	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
)

// Barrier lets some cases share one restart or upgrade of the controller, or one hold of a watch. That happens once each
// of them waits for it or has ended, so each case meets it at the moment that its scenario names.
type Barrier struct {
	// second is where the same cases meet again, for a downgrade. It has no second of its own.
	second *Barrier

	mu sync.Mutex
	// remaining counts the cases that have neither arrived nor ended.
	remaining int
	arrivals  []arrival
	action    func([]arrival) error
	// err is set before done is closed.
	err  error
	done chan struct{}
}

// arrival is a case that waits at a barrier.
type arrival struct {
	recorder           *recorder.Recorder
	target             *target.Target
	versionBeforeApply uint64
}

// NewBarrier returns a barrier for so many cases. They must have the same kind of disturbance, and be able to run at
// once. Give it to each in its CaseOptions, or call Skip for one that does not begin.
func NewBarrier(cases int) *Barrier {
	return &Barrier{remaining: cases, done: make(chan struct{}), second: &Barrier{remaining: cases, done: make(chan struct{})}}
}

// Skip says that one of the cases will not arrive.
func (b *Barrier) Skip() {
	b.pass()
	b.second.pass()
}

func (b *Barrier) pass() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.countDown()
}

func (b *Barrier) arrive(a arrival, action func([]arrival) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.arrivals = append(b.arrivals, a)
	b.action = action
	b.countDown()
}

func (b *Barrier) countDown() {
	b.remaining--
	if b.remaining != 0 || len(b.arrivals) == 0 {
		return
	}
	action, arrivals := b.action, b.arrivals
	go func() {
		b.err = action(arrivals)
		close(b.done)
	}()
}

// participant is one case's place at a barrier. It counts once, whether the case arrives or ends first.
type participant struct {
	barrier *Barrier
	once    sync.Once
	arrived bool
}

// wait returns once all the cases have arrived or ended, and the action of one of them has run.
func (p *participant) wait(ctx context.Context, a arrival, action func([]arrival) error) error {
	p.once.Do(func() {
		p.arrived = true
		p.barrier.arrive(a, action)
	})
	if !p.arrived {
		// The case has ended meanwhile.
		return nil
	}
	select {
	case <-p.barrier.done:
		return p.barrier.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *participant) leave() { p.once.Do(p.barrier.pass) }
