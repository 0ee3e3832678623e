package engine

import (
	"context"
	"sync"
	"time"

	"github.com/rollcall/rollcall/internal/lab/drive"
)

// pacer starts cases no faster than the machine gets through their work. Starting more would not
// be quicker: no deadline runs on a cluster that is behind, so the waits would no longer overlap the work.
type pacer struct {
	// most is how many cases may be busy at once, across all clusters.
	most int
	// longest bounds one wait, so that a broken cluster cannot hold the run up.
	longest time.Duration
	turn    slots
	drivers sync.Map
}

// admit waits for room. The next case is considered once begun is called.
func (p *pacer) admit(ctx context.Context) (begun func(), err error) {
	begun, err = p.turn.take(ctx)
	for limit := time.Now().Add(p.longest); ctx.Err() == nil && time.Now().Before(limit) && !p.hasRoom(); {
		time.Sleep(50 * time.Millisecond)
	}
	return begun, err
}

func (p *pacer) hasRoom() bool {
	total := 0
	for key := range p.drivers.Range {
		busy, stalled := key.(*drive.Driver).Load()
		if total += busy; stalled {
			// A slow cluster gets a little, in case it is slow for reasons of its own.
			total += p.most / 2
		}
	}
	return total < p.most
}

// slots bounds how many goroutines do a thing at once. Waiters are served in turn.
type slots chan struct{}

// take returns the function that frees the slot, which may be called more than once.
func (s slots) take(ctx context.Context) (free func(), err error) {
	select {
	case s <- struct{}{}:
		return sync.OnceFunc(func() { <-s }), nil
	case <-ctx.Done():
		return func() {}, context.Cause(ctx)
	}
}
